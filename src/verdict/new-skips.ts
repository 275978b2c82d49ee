import { withNamesOf } from '../history/renames.js';
import type { Break } from '../model/breaks.js';
import type { Gap } from '../model/comparison.js';
import type { History } from '../model/history.js';
import type { Ledger } from '../model/ledger.js';
import { type DagChange, type ParsedDag, type ParsedTask, sensedAmong } from '../model/parse.js';
import type { Profile } from '../model/profile.js';
import { assetsIn } from '../model/schedule.js';
import { byId, hasRun, upstreamsOf } from '../model/workload.js';

// A replay skips what each run skipped, and takes a skip for an end. This finds where a change makes that untrue.

interface Found {
  breaks: Break[];
  gaps: Gap[];
}

/** For each skipped task, the skipped upstream to blame if there is one. */
type Skips = Map<string, string | null>;

const ANY_SKIP_RULES = ['all_success', 'none_skipped'];
const ALL_SKIPS_RULES = ['none_failed_min_one_success', 'none_failed_or_skipped', 'one_success', 'one_done'];
/** A run in which nothing failed skips a task with one of these. */
const FAILURE_RULES = ['all_failed', 'one_failed'];
/** With these, a sensor may be content with a skip. */
const STATE_SETTINGS = ['allowed_states', 'skipped_states', 'soft_fail'];

export function newSkipsIn(change: DagChange | undefined, history: History, ledger: Ledger | undefined): Found {
  if (!change?.base) return { breaks: [], gaps: [] };
  const { head } = change;
  const base = withNamesOf(head, change.base);
  const nights = history.runs.map(({ recorded }) => ({
    before: skipsOf(base, recorded),
    after: skipsOf(head, recorded),
  }));
  const heads = [...(ledger?.changes.values() ?? [])].map((dagChange) => dagChange.head);
  const all = [
    skippedTasks(base, head, nights, heads),
    skippedOutlets(base, head, nights, heads),
    ...(ledger ? head.tasks.map((task) => skippedTarget(task, base, ledger)) : []),
  ];
  return { breaks: all.flatMap(({ breaks }) => breaks).slice(0, 1), gaps: all.flatMap(({ gaps }) => gaps) };
}

type Nights = readonly { before: Skips; after: Skips }[];

/** It is a break if every run would skip a task, and a branch's skip is why or another DAG waits for it. */
function skippedTasks(base: ParsedDag, head: ParsedDag, nights: Nights, heads: readonly ParsedDag[]): Found {
  const known = byId(base.tasks);
  const sensed = heads.flatMap(({ tasks }) =>
    tasks.flatMap(({ waiting }) =>
      waiting?.sensed?.dagId === head.dagId ? sensedAmong(waiting.sensed, head.tasks) : [],
    ),
  );
  const breaks: Break[] = [];
  const taskIds: string[] = [];
  for (const { id: taskId, triggerRule: rule, waiting } of head.tasks) {
    const lost = nights.filter(({ before, after }) => after.has(taskId) && !before.has(taskId));
    if (lost.length === 0 || !known.has(taskId)) continue;
    taskIds.push(taskId);
    const upstreamId = lost[0]?.after.get(taskId) ?? null;
    const isAwaited = sensed.includes(taskId) || Boolean(waiting?.outlets?.length) || waiting?.triggers !== undefined;
    if (lost.length === nights.length && (upstreamId !== null || isAwaited))
      breaks.push({ kind: 'skip', dagId: head.dagId, taskId, upstreamId, rule });
  }
  return { breaks, gaps: breaks.length === 0 && taskIds.length > 0 ? [{ kind: 'new-skips', taskIds }] : [] };
}

/** A skipped task gives no event. */
function skippedOutlets(base: ParsedDag, head: ParsedDag, nights: Nights, heads: readonly ParsedDag[]): Found {
  const found: Found = { breaks: [], gaps: [] };
  const producersOf = ({ tasks }: ParsedDag, asset: string): string[] =>
    tasks.filter(({ waiting }) => waiting?.outlets?.includes(asset)).map(({ id }) => id);
  for (const { dagId, schedule, assetNames } of heads) {
    for (const asset of assetsIn(schedule?.assets)) {
      const [old, taskIds] = [producersOf(base, asset), producersOf(head, asset)];
      if (taskIds.length === 0 || String(old) === String(taskIds)) continue;
      const lost = nights.filter(
        ({ before, after }) => old.some((id) => !before.has(id)) && taskIds.every((id) => after.has(id)),
      );
      if (lost.length === nights.length)
        found.breaks.push({ kind: 'asset', dagId, taskId: null, assets: [assetNames?.get(asset) ?? asset] });
      else if (lost.length > 0) found.gaps.push({ kind: 'skipped-link', dagId: head.dagId, taskIds });
    }
  }
  return found;
}

/** A sensor waits for a success, unless it is told otherwise. */
function skippedTarget({ id, waiting, settings }: ParsedTask, base: ParsedDag, ledger: Ledger): Found {
  const { sensed } = waiting ?? {};
  const old = sensed && base.tasks.find((task) => task.id === id)?.waiting?.sensed;
  const other = sensed && JSON.stringify(old) !== JSON.stringify(sensed) && ledger.changes.get(sensed.dagId)?.head;
  if (!other) return { breaks: [], gaps: [] };
  const kept = old?.dagId === sensed.dagId ? sensedAmong(old, other.tasks) : [];
  const awaited = sensedAmong(sensed, other.tasks).filter((taskId) => !kept.includes(taskId));
  const nights = (ledger.historyOf(sensed.dagId)?.runs ?? []).map(({ recorded }) => skipsOf(other, recorded));
  const taskIds = awaited.filter((taskId) => nights.some((skips) => skips.has(taskId)));
  const otherTaskId = taskIds.find((taskId) => nights.every((skips) => skips.has(taskId)));
  if (otherTaskId === undefined || STATE_SETTINGS.some((name) => /skipped|True/.test(settings?.get(name)?.text ?? '')))
    return { breaks: [], gaps: taskIds.length > 0 ? [{ kind: 'skipped-link', dagId: other.dagId, taskIds }] : [] };
  return {
    breaks: [{ kind: 'sensor', lacks: 'success', dagId: base.dagId, taskId: id, otherId: other.dagId, otherTaskId }],
    gaps: [],
  };
}

/** What a graph would skip in a run. */
function skipsOf(dag: ParsedDag, run: Profile): Skips {
  const skips: Skips = new Map();
  for (const task of withNamesOf(dag, run).tasks) if (!hasRun(task)) skips.set(task.id, null);
  for (const task of dag.tasks) {
    const { id, triggerRule } = task;
    const upstreams = upstreamsOf(task);
    if (skips.has(id) || upstreams.length === 0) continue;
    const skipped = upstreams.filter((upstreamId) => skips.has(upstreamId));
    const isAll = skipped.length === upstreams.length;
    const [first] = skipped;
    if (first && (ANY_SKIP_RULES.includes(triggerRule) || (isAll && ALL_SKIPS_RULES.includes(triggerRule))))
      skips.set(id, first);
    else if (FAILURE_RULES.includes(triggerRule) || (triggerRule === 'all_skipped' && !isAll)) skips.set(id, null);
  }
  return skips;
}
