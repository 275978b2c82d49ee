import { deviation } from 'd3-array';
import { limitOf, type Change, type Comparison, type Rules } from '../../model/comparison.js';
import type { DagChange, ParsedDag } from '../../model/parse.js';
import { byId, type Plan } from '../../model/plan.js';
import type { Profile } from '../../model/profile.js';
import { median, toMillisecond } from '../../model/statistics.js';
import { someOf } from '../../model/wording.js';
import { applyEdits } from '../../replay/edits.js';
import { price } from '../../replay/price.js';
import { replay } from '../../replay/replay.js';
import { slackByTask } from '../../replay/schedule.js';
import { alike } from '../alike.js';
import { explain, withRemainder } from '../causes.js';
import { editsOf, type Finding } from '../finding.js';
import { withCurrentNames } from '../renames.js';
import { usualOf } from '../usual.js';
import { declaredFindings, onDeclaredShape } from './edits.js';

export interface Planned {
  comparison: Comparison;
  findings: Finding[];
  /** The history on the base's graph, under the names that the change gives its tasks. */
  history: Profile[];
}

/** Prices the shape of a change on a history, in the order of its commits, with no run of the change. */
export function judgePlan(
  change: DagChange,
  stored: readonly Profile[],
  rules: Rules,
  poolSlots: ReadonlyMap<string, number>,
): Planned {
  const { head } = change;
  const newest = stored.at(-1)!;
  // Where the base did not load, the history's newest run is the best that is known of it.
  const [base] = withCurrentNames([change.base ?? declaredAs(newest, head)], head) as [ParsedDag];
  const named = withCurrentNames(stored, head).map((run) => withPools(run, poolSlots));
  const history = named.map((run) => onDeclaredShape(run, base, head));
  const timed = new Set(named.flatMap(({ tasks }) => tasks.map(({ id }) => id)));
  const lastOnBase = [...named.slice(0, -1), history.at(-1)!];
  const usual = usualOf(alike(history.slice(-1), lastOnBase, rules).history);

  const all = declaredFindings(base, head, (id) => usual.levels.get(id)?.seconds);
  const findings = all.filter(({ cause }) => cause?.kind !== 'new' || !rules.ignores?.(cause.taskId!));
  const edits = editsOf(findings);
  const { seconds, runs } = price(edits, usual.samples, rules.endTaskId);
  const baselineSeconds = toMillisecond(median(runs.map(({ beforeSeconds }) => beforeSeconds)));
  const adjustedSeconds = toMillisecond(baselineSeconds + seconds);
  const limitSeconds = limitOf(rules, baselineSeconds);
  const overBudget = adjustedSeconds > (rules.budgetSeconds ?? Infinity);

  const gaps = gapsIn(base, head, timed, usual.plan);
  const isUntimed = gaps.length > 0 || [...change.touched.keys()].some((id) => !rules.ignores?.(id));
  let verdict: Comparison['verdict'] = seconds < -limitSeconds ? 'improvement' : 'unchanged';
  if (isUntimed) verdict = 'untimed';
  if (overBudget || seconds > limitSeconds) verdict = 'regression';

  const figures: Change = {
    seconds: toMillisecond(seconds),
    percent: baselineSeconds > 0 ? (100 * seconds) / baselineSeconds : null,
    baselineSeconds,
    spreadSeconds: deviation(runs, ({ beforeSeconds }) => beforeSeconds) ?? 0,
    detectableSeconds: limitSeconds,
    causes: withRemainder(explain(usual.plan, findings, rules.endTaskId).causes, toMillisecond(seconds)),
    absorbed: [],
    slack: slackByTask(replay(applyEdits(usual.plan, edits), rules.endTaskId)),
    historySeconds: runs.map(({ beforeSeconds }) => beforeSeconds),
    driftSeconds: null,
  };
  return {
    comparison: { verdict, judged: 0, adjustedSeconds, overBudget, change: figures, warnings: gaps },
    findings,
    history,
  };
}

function declaredAs(run: Profile, { dagId }: ParsedDag): ParsedDag {
  const tasks = run.tasks.map((task) => ({ ...task, triggerRule: '', fingerprint: '', files: [] }));
  return { dagId, tasks, limits: run.limits };
}

function withPools(run: Profile, poolSlots: ReadonlyMap<string, number>): Profile {
  return { ...run, limits: { ...run.limits, poolSlots: new Map([...poolSlots, ...run.limits.poolSlots]) } };
}

/** What the price had to leave out. */
function gapsIn(base: ParsedDag, head: ParsedDag, timed: ReadonlySet<string>, { limits }: Plan): string[] {
  const old = byId(base.tasks);
  const gaps: string[] = [];
  const unseen = head.tasks.filter(({ id, mode }) => old.has(id) && !timed.has(id) && mode !== 'marker');
  if (unseen.length > 0)
    gaps.push(`The history has no run of ${someOf(unseen.map(({ id }) => id))}, which is priced as taking no time.`);
  const moved = head.tasks.filter(
    ({ id, pool }) => pool !== (old.get(id)?.pool ?? 'default_pool') && !limits.poolSlots.has(pool),
  );
  const pools = [...new Set(moved.map(({ pool }) => pool))];
  if (pools.length > 0)
    gaps.push(`The size of the pool ${someOf(pools)} is not known, so it is priced as having no limit.`);
  return gaps;
}
