import { recordedWaiters } from '../edits/declared/outside.js';
import { isAlike } from '../edits/declared/waiting.js';
import { withNamesOf } from '../history/renames.js';
import type { Break } from '../model/breaks.js';
import type { Gap } from '../model/comparison.js';
import type { History } from '../model/history.js';
import type { Ledger } from '../model/ledger.js';
import { type DagChange, type ParsedDag, type ParsedTask, sensedAmong } from '../model/parse.js';
import type { Profile } from '../model/profile.js';
import { assetsIn } from '../model/schedule.js';
import { byId, hasRun, upstreamsOf, withDownstreams } from '../model/workload.js';
import { isLateOften } from './slowdowns.js';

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
    before: skipsOf(base, unrunIn(recorded, base)),
    after: skipsOf(head, unrunIn(recorded, head)),
  }));
  const heads = [...(ledger?.changes.values() ?? [])].map((dagChange) => dagChange.head);
  const all = [
    skippedTasks(base, head, nights, waitersAmong(head, heads, ledger), true),
    skippedOutlets(base, head, nights, heads),
    ...(ledger ? head.tasks.map((task) => skippedTarget(task, base, ledger)) : []),
  ];
  return { breaks: all.flatMap(({ breaks }) => breaks).slice(0, 1), gaps: all.flatMap(({ gaps }) => gaps) };
}

/** The same with no history, where a branch spells out its choices and each would skip a task anew. */
export function sureSkipsIn(change: DagChange, heads: readonly ParsedDag[], ledger: Ledger | undefined): Break[] {
  const { head } = change;
  const base = change.base && withNamesOf(head, change.base);
  for (const { id, choices = [null] } of head.tasks) {
    const old = base?.tasks.find((task) => task.id === id);
    if (!base || choices.includes(null) || !isAlike(old?.choices, choices)) continue;
    const nights = choices.map((choice) => ({
      before: skipsOf(base, passedOver(base, id, choice ?? [])),
      after: skipsOf(head, passedOver(head, id, choice ?? [])),
    }));
    const { breaks } = skippedTasks(base, head, nights, waitersAmong(head, heads, ledger), false);
    if (breaks.length > 0) return breaks;
  }
  return [];
}

type Nights = readonly { before: Skips; after: Skips }[];
/** By the id of a task: the other DAG that it starts, or the sensor there that waits for it. */
type Waiters = Map<string, Pick<Break, 'dagId' | 'taskId'>>;

function waitersAmong(dag: ParsedDag, heads: readonly ParsedDag[], ledger: Ledger | undefined): Waiters {
  const waiters: Waiters = new Map();
  for (const { waiterId, link } of ledger ? recordedWaiters(dag.dagId, ledger) : []) {
    if (link.otherTaskId !== null && !heads.some(({ dagId }) => dagId === waiterId))
      waiters.set(link.otherTaskId, { dagId: waiterId, taskId: link.taskId });
  }
  for (const { dagId, tasks, schedule } of heads) {
    for (const task of tasks) {
      const sensed = task.waiting?.sensed?.dagId === dag.dagId && !takesSkips(task) && task.waiting.sensed;
      for (const id of sensed ? sensedAmong(sensed, dag.tasks) : []) waiters.set(id, { dagId, taskId: task.id });
    }
    const assets = assetsIn(schedule?.assets);
    for (const { id, waiting } of assets.length > 0 ? dag.tasks : [])
      if (waiting?.outlets?.some((asset) => assets.includes(asset))) waiters.set(id, { dagId, taskId: null });
  }
  for (const { id, waiting } of dag.tasks)
    if (waiting?.triggers) waiters.set(id, { dagId: waiting.triggers.dagId, taskId: null });
  return waiters;
}

function takesSkips({ settings }: ParsedTask): boolean {
  return STATE_SETTINGS.some((name) => /skipped|True/.test(settings?.get(name)?.text ?? ''));
}

/** It is a break if a branch's skip would always reach a task, or if another DAG would go without it on several nights. */
function skippedTasks(base: ParsedDag, head: ParsedDag, nights: Nights, waiters: Waiters, isRecorded: boolean): Found {
  const known = byId(base.tasks);
  const { dagId } = head;
  const lostIn = (id: string): Nights => nights.filter(({ before, after }) => after.has(id) && !before.has(id));
  const skipped = head.tasks.filter(({ id }) => known.has(id) && lostIn(id).length > 0);
  const isAlways = ({ id }: ParsedTask): boolean => lostIn(id).length === nights.length;
  const isOften = (task: ParsedTask): boolean =>
    isRecorded ? isLateOften(lostIn(task.id).length, nights.length) : isAlways(task);
  const upstreamIdOf = ({ id }: ParsedTask): string | null => lostIn(id)[0]?.after.get(id) ?? null;

  const awaited = skipped.find((task) => waiters.has(task.id) && isOften(task));
  const first = awaited
    ? skipped.find(({ id }) => withDownstreams([id], head.tasks).has(awaited.id))
    : skipped.find(
        (task) => isAlways(task) && isOften(task) && (upstreamIdOf(task) !== null || task.waiting?.outlets?.length),
      );
  if (!first)
    return {
      breaks: [],
      gaps: skipped.length > 0 ? [{ kind: 'new-skips', taskIds: skipped.map(({ id }) => id) }] : [],
    };
  const broken: Break = {
    kind: 'skip',
    ...((awaited && waiters.get(awaited.id)) ?? { dagId, taskId: first.id }),
    skipped: { dagId, taskId: first.id, upstreamId: upstreamIdOf(first), rule: first.triggerRule },
    runs: isRecorded ? { lost: lostIn((awaited ?? first).id).length, all: nights.length } : undefined,
  };
  return { breaks: [broken], gaps: [] };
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
function skippedTarget(sensor: ParsedTask, base: ParsedDag, ledger: Ledger): Found {
  const { id, waiting } = sensor;
  const { sensed } = waiting ?? {};
  const old = sensed && base.tasks.find((task) => task.id === id)?.waiting?.sensed;
  const other = sensed && JSON.stringify(old) !== JSON.stringify(sensed) && ledger.changes.get(sensed.dagId)?.head;
  if (!other) return { breaks: [], gaps: [] };
  const kept = old?.dagId === sensed.dagId ? sensedAmong(old, other.tasks) : [];
  const awaited = sensedAmong(sensed, other.tasks).filter((taskId) => !kept.includes(taskId));
  const nights = (ledger.historyOf(sensed.dagId)?.runs ?? []).map(({ recorded }) =>
    skipsOf(other, unrunIn(recorded, other)),
  );
  const taskIds = awaited.filter((taskId) => nights.some((skips) => skips.has(taskId)));
  const otherTaskId = taskIds.find((taskId) => nights.every((skips) => skips.has(taskId)));
  if (otherTaskId === undefined || takesSkips(sensor))
    return { breaks: [], gaps: taskIds.length > 0 ? [{ kind: 'skipped-link', dagId: other.dagId, taskIds }] : [] };
  return {
    breaks: [{ kind: 'sensor', lacks: 'success', dagId: base.dagId, taskId: id, otherId: other.dagId, otherTaskId }],
    gaps: [],
  };
}

function unrunIn(run: Profile, dag: ParsedDag): string[] {
  return withNamesOf(dag, run).tasks.flatMap((task) => (hasRun(task) ? [] : task.id));
}

/** A branch skips the tasks right after it, unless it chooses them or a task before them. */
function passedOver({ tasks }: ParsedDag, branchId: string, choice: readonly string[]): string[] {
  const chosen = tasks.filter(({ id }) => choice.some((each) => id === each || id.startsWith(`${each}.`)));
  const followed = withDownstreams(
    chosen.map(({ id }) => id),
    tasks,
  );
  return tasks.filter((task) => upstreamsOf(task).includes(branchId) && !followed.has(task.id)).map(({ id }) => id);
}

/** What a graph would skip, once it has skipped some tasks. */
function skipsOf(dag: ParsedDag, skippedIds: readonly string[]): Skips {
  const skips: Skips = new Map(skippedIds.map((id) => [id, null]));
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
