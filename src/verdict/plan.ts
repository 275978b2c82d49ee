import { deviation } from 'd3-array';
import {
  requireSomethingToTime,
  toleranceOf,
  type Difference,
  type Comparison,
  type Rules,
} from '../model/comparison.js';
import { editsOf, type Edit, type Finding } from '../model/edit.js';
import type { Forecast } from '../model/forecast.js';
import type { DagChange, ParsedDag } from '../model/parse.js';
import { byId, hasRun, type Workload } from '../model/workload.js';
import type { Profile } from '../model/profile.js';
import { median, toMillisecond } from '../statistics/summary.js';
import { duration, someOf } from '../model/wording.js';
import { applyEdits } from '../replay/edits.js';
import { price } from '../replay/price.js';
import { replay, secondsOf } from '../replay/replay.js';
import { slackByTask } from '../replay/schedule.js';
import { withItsWaits } from '../replay/waits.js';
import { alike, withoutIgnored } from '../edits/measured/normalise.js';
import { explain, withRemainder } from './causes.js';
import type { Estate } from '../replay/downstream.js';
import { forecastOf, withForecast } from './forecast.js';
import { nightOf, typicalOf } from '../replay/recorded-run.js';
import { withCurrentNames } from '../history/renames.js';
import { usualOf } from '../edits/measured/usual.js';
import { withWorkLimit, workOf } from '../edits/measured/total-work.js';
import { declaredFindings, onDeclaredShape } from '../edits/declared/findings.js';

export interface Ground {
  /** In the order of their commits. */
  runs: readonly Profile[];
  poolSlots: ReadonlyMap<string, number>;
  /** Present if the runs are production's, whose waits are real and whose deadlines count. */
  production?: { key: string; estate: Estate };
}

/** Prices the shape of a change on a history, with no run of the change. */
export function judgePlan(
  change: DagChange,
  { runs: stored, poolSlots, production }: Ground,
  rules: Rules,
): Comparison {
  const { head } = change;
  const { endTaskId } = rules;
  requireSomethingToTime(head.tasks, rules);
  // Where the base did not load, the history's newest run is the best that is known of it.
  const [base] = withCurrentNames([change.base ?? declaredAs(stored.at(-1)!, head)], head) as [ParsedDag];
  const named = withCurrentNames(stored, head).map((run) => withPools(run, poolSlots));
  const newest = onDeclaredShape(named.at(-1)!, base, head);
  const timed = new Set(named.flatMap(({ tasks }) => tasks.filter(hasRun).map(({ id }) => id)));
  const usual = usualOf(alike([newest], [...named.slice(0, -1), newest], rules).history);
  const nights =
    production && named.map((run) => nightOf(withoutIgnored(onDeclaredShape(run, base, head, usual.workload), rules)));
  const history = nights?.map(({ workload }) => workload) ?? usual.samples;
  const typical = nights ? typicalOf(history, endTaskId) : usual.workload;

  const all = declaredFindings(base, head, (id) => usual.levels.get(id)?.seconds);
  const findings = all.filter(({ cause }) => cause?.kind !== 'new' || !rules.ignores?.(cause.taskId!));
  const forecast = nights && forecastOf(production.key, { findings, bounds: [] }, nights, rules, production.estate);
  const figures = figuresOf(findings, history, typical, rules, forecast);
  const adjustedSeconds = toMillisecond(figures.baselineSeconds + figures.seconds);
  const overBudget = !forecast && adjustedSeconds > (rules.budgetSeconds ?? Infinity);

  const warnings = gapsIn(base, head, editsOf(findings), timed, usual.workload);
  const waited = production ? [] : named.map((run) => withItsWaits(onDeclaredShape(run, base, head, usual.workload)));
  const waitedSeconds = price(editsOf(findings), waited, endTaskId).seconds;
  if (figures.seconds <= figures.detectableSeconds && waitedSeconds > figures.detectableSeconds) {
    warnings.push(
      `With the waits that these runs' sensors had, it would cost ${duration(waitedSeconds)}. Those count only in production's history.`,
    );
  }
  const isUntimed = warnings.length > 0 || [...change.touched.keys()].some((id) => !rules.ignores?.(id));
  let verdict: Comparison['verdict'] = figures.seconds < -figures.detectableSeconds ? 'improvement' : 'unchanged';
  if (isUntimed) verdict = 'untimed';
  if (overBudget || figures.seconds > figures.detectableSeconds) verdict = 'regression';
  const basis = { findings, usual: typical, history };
  const comparison = { verdict, judged: 0, adjustedSeconds, overBudget, isUntimed, change: figures, basis, warnings };
  return withWorkLimit(forecast ? withForecast(comparison, forecast, rules) : comparison, rules);
}

function figuresOf(
  findings: Finding[],
  history: readonly Workload[],
  typical: Workload,
  rules: Rules,
  forecast: Forecast | undefined,
): Difference {
  const { endTaskId } = rules;
  const edits = editsOf(findings);
  const priced = price(edits, history, endTaskId);
  const seconds = toMillisecond(priced.seconds);
  const historySeconds = history.map((run) => secondsOf(run, endTaskId));
  const baselineSeconds = forecast?.usualSeconds ?? toMillisecond(median(historySeconds));
  return {
    seconds,
    percent: baselineSeconds > 0 ? (100 * seconds) / baselineSeconds : null,
    baselineSeconds,
    spreadSeconds: deviation(historySeconds) ?? 0,
    detectableSeconds: toleranceOf(rules, baselineSeconds),
    causes: withRemainder((forecast ?? explain(typical, findings, endTaskId)).causes, seconds),
    absorbed: [],
    work: workOf(typical, findings, rules),
    slack: slackByTask(replay(applyEdits(typical, edits), endTaskId)),
    historySeconds,
    driftSeconds: null,
  };
}

function declaredAs(run: Profile, { dagId, schedule }: ParsedDag): ParsedDag {
  const tasks = run.tasks.map((task) => ({ ...task, triggerRule: '', fingerprint: '', files: [] }));
  return { dagId, schedule, tasks, limits: run.limits };
}

function withPools(run: Profile, poolSlots: ReadonlyMap<string, number>): Profile {
  return { ...run, limits: { ...run.limits, poolSlots: new Map([...poolSlots, ...run.limits.poolSlots]) } };
}

/** What the price had to leave out. */
function gapsIn(
  base: ParsedDag,
  head: ParsedDag,
  edits: readonly Edit[],
  timed: ReadonlySet<string>,
  { limits }: Workload,
): string[] {
  const old = byId(base.tasks);
  const gaps: string[] = [];
  const concerned = new Set(
    edits.flatMap((edit) => (edit.kind === 'add-dependency' ? [edit.taskId, edit.upstreamId] : [])),
  );
  const unseen = head.tasks.filter(
    ({ id, mode }) => concerned.has(id) && old.has(id) && !timed.has(id) && mode !== 'marker',
  );
  if (unseen.length > 0)
    gaps.push(`The history has no run of ${someOf(unseen.map(({ id }) => id))}, which is priced as taking no time.`);
  if (base.schedule !== head.schedule)
    gaps.push(
      `Its schedule changes from ${base.schedule} to ${head.schedule}, and what that does to its finish is not priced.`,
    );
  const moved = head.tasks.filter(
    ({ id, pool }) => pool !== (old.get(id)?.pool ?? 'default_pool') && !limits.poolSlots.has(pool),
  );
  const pools = [...new Set(moved.map(({ pool }) => pool))];
  if (pools.length > 0)
    gaps.push(`The size of the pool ${someOf(pools)} is not known, so it is priced as having no limit.`);
  return gaps;
}
