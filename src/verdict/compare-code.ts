import { deviation } from 'd3-array';
import { declaredFindings, declaredGraphOf } from '../edits/declared/findings.js';
import { totalWorkOf } from '../edits/total-work.js';
import { prepareHistory } from '../history/history.js';
import { withNamesOf } from '../history/renames.js';
import { usualSecondsByTask } from '../history/timings.js';
import type { Cause } from '../model/cause.js';
import type { Basis, Comparison, Difference } from '../model/comparison.js';
import { editsOf, type Finding } from '../model/edit.js';
import type { Forecast } from '../model/forecast.js';
import type { Estate, History, Production, Records } from '../model/history.js';
import { lastOf, mapEach } from '../model/lists.js';
import type { DagChange, ParsedDag } from '../model/parse.js';
import type { Profile } from '../model/profile.js';
import { type Rules, toleranceOf } from '../model/rules.js';
import { applyEdits } from '../replay/edits.js';
import { replay, Replayer } from '../replay/replay.js';
import { slackByTask } from '../replay/schedule.js';
import { median, toMillisecond } from '../statistics/summary.js';
import { withRemainder } from './causes.js';
import { forecastOf } from './forecast.js';
import { deadlineGaps, historyGaps, declaredGaps } from './gaps.js';

/** Prices the shape of a change on a history, with no run of the change. */
export function compareCode(
  change: DagChange,
  records: Records,
  rules: Rules,
  production?: Production,
): { comparison: Comparison; basis: Basis; history: History } {
  const { head } = change;
  // Where the base did not load, the history's newest run is the best that is known of it.
  const base = withNamesOf(head, change.base ?? declaredAs(lastOf(records.runs), head));
  const history = prepareHistory(records, rules, { named: head, declared: declaredGraphOf(base, head) });
  const findings = findingsOf(base, head, history, rules);

  const { forecast, basis, difference, staging } =
    history.environment === 'production'
      ? onProduction(findings, history, rules, production?.estate)
      : onStaging(findings, history, rules);
  const gaps = [
    ...historyGaps(findings, base.tasks, history, rules, { ...change, base }),
    ...declaredGaps(change, false),
    ...deadlineGaps(findings, rules, production),
  ];
  const adjustedSeconds = toMillisecond(difference.baselineSeconds + difference.seconds);
  const comparison = { adjustedSeconds, difference, staging, forecast, doubts: [], gaps, warnings: [] };
  return { comparison, basis, history };
}

function findingsOf(base: ParsedDag, head: ParsedDag, history: History, rules: Rules): Finding[] {
  const usualSecondsOf = (taskId: string): number | undefined =>
    usualSecondsByTask(history, new Set([taskId])).get(taskId);
  return declaredFindings(base, head, usualSecondsOf).filter(
    ({ cause }) => !(cause?.kind === 'new' && cause.taskId !== null && rules.ignores?.(cause.taskId)),
  );
}

type Priced = Pick<Comparison, 'forecast' | 'difference' | 'staging'> & { basis: Basis };

function onProduction(
  findings: readonly Finding[],
  history: History,
  rules: Rules,
  estate: Estate | undefined,
): Priced {
  const { forecast, basis } = forecastOf(history, { findings, bounds: [], rules, estate });
  const lengths = history.runs.map(({ seconds }) => seconds);
  return { forecast, basis, difference: differenceFrom(lengths, forecast, basis, rules) };
}

/** Staging's sensors wait for other things than production's, so a change may neither hide behind them nor be sized by them. */
function onStaging(findings: readonly Finding[], history: History, rules: Rules): Priced {
  const replayer = new Replayer(rules.endTaskId);
  const lengths = history.runs.map(({ quiet }) => replayer.secondsOf(quiet));
  const question = { findings, bounds: [], rules, toleranceSeconds: toleranceOf(rules, median(lengths)) };
  const waited = forecastOf(history, question);
  const hasWaits = history.runs.some(({ quiet, workload }) => quiet !== workload);
  const runs = mapEach(history.runs, (run) => ({ ...run, workload: run.quiet }));
  const quiet = hasWaits ? forecastOf({ ...history, runs }, question) : waited;

  const isOver = ({ forecast }: typeof waited): boolean => forecast.changeSeconds > forecast.toleranceSeconds;
  const { forecast, basis } = isOver(quiet) && !isOver(waited) ? quiet : waited;
  return { forecast, basis, staging: forecast, difference: differenceFrom(lengths, forecast, basis, rules) };
}

function differenceFrom(lengths: number[], forecast: Forecast, { findings, typical }: Basis, rules: Rules): Difference {
  const { changeSeconds: seconds, causes, costly } = forecast;
  const baselineSeconds = toMillisecond(median(lengths));
  const isNamed = (cause: Cause): boolean =>
    causes.some(({ kind, taskId }) => kind === cause.kind && taskId === cause.taskId);
  const inSomeRuns = (costly?.causes ?? [])
    .filter((cause) => !isNamed(cause))
    .map((cause) => ({ ...cause, seconds: 0 }));
  return {
    seconds,
    percent: baselineSeconds > 0 ? (100 * seconds) / baselineSeconds : null,
    baselineSeconds,
    spreadSeconds: deviation(lengths) ?? 0,
    detectableSeconds: forecast.toleranceSeconds,
    causes: withRemainder([...causes, ...inSomeRuns], seconds),
    absorbed: [],
    costless: forecast.costless,
    work: totalWorkOf(typical, findings, rules),
    slack: slackByTask(replay(applyEdits(typical, editsOf(findings)), rules.endTaskId)),
    historySeconds: lengths,
    driftSeconds: null,
  };
}

function declaredAs(run: Profile, { dagId }: ParsedDag): ParsedDag {
  const tasks = run.tasks.map((task) => ({ ...task, triggerRule: '', fingerprint: '', files: [] }));
  return { dagId, tasks, limits: run.limits };
}
