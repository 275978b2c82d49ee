import type { Break } from '../../model/breaks.js';
import {
  type Declared,
  type ParsedDag,
  type ParsedTask,
  type Producers,
  producersIn,
  type Sensed,
  sensedAmong,
} from '../../model/parse.js';
import { assetsIn, isMet, ticksOf } from '../../model/schedule.js';
import { suggest } from '../../model/suggest.js';
import { byId } from '../../model/workload.js';
import { withNamesOf } from '../../history/renames.js';
import { CHECKED_MS, isDormant, stoppedAmong } from './stopped.js';

/** Every DAG of the checkout, or of its base. */
interface Side {
  dags: Map<string, ParsedDag>;
  producers: Producers;
  /** For each DAG, one that triggers it. */
  triggers: Map<string, string>;
}

/** A break, with the DAGs whose change may have caused it, the likeliest first. */
export interface Blamed {
  broken: Break;
  suspectIds: string[];
}

/** The links that a change breaks. `recordedIds` are DAGs that Airflow has, whether or not this repository does. */
export function linkBreaks(declared: Declared, recordedIds: readonly string[], nowMs: number): Blamed[] {
  const changes = [...declared.dags.values()];
  const base = sideOf([...changes.flatMap((change) => change.base ?? []), ...declared.removedDags], new Set());
  const head = sideOf(
    changes.map((change) => change.head),
    stoppedAmong(changes, nowMs),
  );
  // What was not read may hold whatever seems to be missing.
  const isWhole = declared.broken.length === 0;
  const unreadIds = declared.broken.flatMap(({ dagIds }) => dagIds);
  const mayBeElsewhere = (id: string): boolean =>
    unreadIds.includes(id) || (recordedIds.includes(id) && !base.dags.has(id));

  const found: Blamed[] = [];
  for (const change of changes) {
    const dag = change.head;
    const old = change.base && withNamesOf(dag, change.base);
    const oldTasks = byId(old?.tasks ?? []);
    const isLost = (id: string, oldId: string | undefined): boolean => {
      if (head.dags.has(id) || mayBeElsewhere(id) || (id === oldId && !base.dags.has(id))) return false;
      // A DAG that this repository has never had may be another's, unless its id is a slip for one here.
      return (
        base.dags.has(id) ||
        base.dags.has(oldId ?? '') ||
        suggest(
          id,
          [...head.dags.keys()].filter((dagId) => dagId !== dag.dagId),
        ) !== ''
      );
    };
    for (const task of dag.tasks) {
      const before = oldTasks.get(task.id);
      const { sensed, triggers } = task.waiting ?? {};
      const ids = { dagId: dag.dagId, taskId: task.id };
      const blame = (broken: Break | undefined, otherId: string): void => {
        if (broken) found.push({ broken, suspectIds: [otherId, dag.dagId] });
      };
      if (triggers && isLost(triggers.dagId, before?.waiting?.triggers?.dagId)) {
        blame({ ...ids, kind: 'trigger', lacks: 'target', otherId: triggers.dagId }, triggers.dagId);
      }
      if (!sensed) continue;
      if (isLost(sensed.dagId, before?.waiting?.sensed?.dagId)) {
        blame({ ...ids, kind: 'sensor', lacks: 'dag', otherId: sensed.dagId }, sensed.dagId);
      } else if (change.files.length > 0 || declared.dags.get(sensed.dagId)?.files.length) {
        const wasBroken = old && before && sensorBreak(old, before, base, nowMs);
        if (!wasBroken) blame(sensorBreak(dag, task, head, nowMs), sensed.dagId);
      }
    }
    if (old && isWhole) found.push(...startBreaks(old, dag, base, head));
  }
  return found;
}

/** A stopped DAG starts no other. */
function sideOf(dags: readonly ParsedDag[], stoppedIds: ReadonlySet<string>): Side {
  const running = dags.filter(({ dagId }) => !stoppedIds.has(dagId));
  const triggers = new Map<string, string>();
  for (const { dagId, tasks } of running) {
    for (const { waiting } of tasks) if (waiting?.triggers) triggers.set(waiting.triggers.dagId, dagId);
  }
  return { dags: new Map(dags.map((dag) => [dag.dagId, dag])), producers: producersIn(running), triggers };
}

function sensorBreak(
  dag: ParsedDag,
  { id: taskId, waiting }: ParsedTask,
  side: Side,
  nowMs: number,
): Break | undefined {
  const sensed = waiting?.sensed;
  const other = sensed && side.dags.get(sensed.dagId);
  if (!other) return undefined;
  const ids = { kind: 'sensor', dagId: dag.dagId, taskId, otherId: other.dagId } as const;
  const known = byId(other.tasks);
  const isGroupGone =
    sensed.groupId !== null &&
    sensedAmong({ ...sensed, taskIds: [] }, other.tasks).length === 0 &&
    !other.groupIds?.includes(sensed.groupId);
  const otherTaskId = isGroupGone ? sensed.groupId : sensed.taskIds.find((id) => !known.has(id));
  if (otherTaskId != null) return { ...ids, lacks: 'task', otherTaskId };
  const logicalMs = side.triggers.has(other.dagId) ? undefined : missingDate(dag, other, sensed, nowMs);
  return logicalMs === undefined ? undefined : { ...ids, lacks: 'date', logicalMs };
}

/** The first logical date of the coming week that a sensor would poke for, and that the other DAG's schedule lacks. */
function missingDate(dag: ParsedDag, other: ParsedDag, { offsetsSeconds }: Sensed, nowMs: number): number | undefined {
  const own = dag.schedule?.timetable && ticksOf(dag.schedule.timetable, nowMs, nowMs + CHECKED_MS);
  if (!own || !offsetsSeconds || !other.schedule || isDormant(dag, nowMs)) return undefined;
  const coming = own
    .filter(({ dueMs }) => dueMs >= nowMs)
    .filter(({ dueMs }, index) => index === 0 || dueMs <= nowMs + CHECKED_MS);
  const wanted = coming.flatMap(({ logicalMs }) => offsetsSeconds.map((seconds) => logicalMs - 1000 * seconds));
  const { timetable } = other.schedule;
  if (!timetable || wanted.length === 0 || isDormant(other, nowMs)) return wanted[0];
  // It is not known when such runs fall, but they all lie whole periods apart.
  if (timetable.kind === 'every')
    return wanted.find((ms) => (ms - (wanted[0] ?? ms)) % (1000 * timetable.seconds) !== 0);
  const ticks = ticksOf(timetable, Math.min(...wanted), Math.max(...wanted) + CHECKED_MS / 2);
  const made = new Set(ticks?.map(({ logicalMs }) => logicalMs));
  // A run that covers a long interval is due long after its date, and is past the ticks that were asked for.
  const lastMs = Math.max(...made);
  return ticks && wanted.find((ms) => !made.has(ms) && (ms < lastMs || timetable.kind === 'cron'));
}

/** A DAG that only other DAGs start, and that none does any more. */
function startBreaks(old: ParsedDag, dag: ParsedDag, base: Side, head: Side): Blamed[] {
  const { dagId, schedule: { timetable, assets } = {} } = dag;
  if (timetable || head.triggers.has(dagId)) return [];
  if (assets === undefined) {
    const otherId = base.triggers.get(dagId);
    const hadSchedule = old.schedule?.timetable !== undefined || old.schedule?.assets !== undefined;
    // A trigger whose target became a template, or a slip, is said for itself.
    const isStillTriggering = head.dags
      .get(otherId ?? '')
      ?.tasks.some(
        ({ settings, waiting }) => settings?.has('trigger_dag_id') && !head.dags.has(waiting?.triggers?.dagId ?? ''),
      );
    if (otherId === undefined || hadSchedule || isStillTriggering) return [];
    return [{ broken: { dagId, taskId: null, kind: 'trigger', lacks: 'source', otherId }, suspectIds: [otherId] }];
  }

  // An asset that no DAG here ever produced gets its events from elsewhere, unless it has replaced one that a DAG did.
  const before = assetsIn(old.schedule?.assets);
  const replaced = before.filter((asset) => base.producers.has(asset) && !assetsIn(assets).includes(asset));
  const isLost = (asset: string): boolean =>
    !head.producers.has(asset) && (base.producers.has(asset) || (replaced.length > 0 && !before.includes(asset)));
  if (isMet(assets, (asset) => !isLost(asset))) return [];
  const lost = assetsIn(assets).filter(isLost);
  const suspectIds = lost.flatMap((asset) => (base.producers.get(asset) ?? []).map((producer) => producer.dagId));
  const names = lost.map((asset) => dag.assetNames?.get(asset) ?? asset);
  return [{ broken: { dagId, taskId: null, kind: 'asset', assets: names }, suspectIds: [...suspectIds, dagId] }];
}

/** The limits that a change sets to 0. */
export function limitBreaks(base: ParsedDag | undefined, head: ParsedDag): Break[] {
  const { dagId } = head;
  const breaks: Break[] = [];
  const add = (taskId: string | null, setting: string, before: unknown, after: unknown): void => {
    if (after === 0 && before !== 0) breaks.push({ dagId, taskId, kind: 'limit', setting });
  };
  add(null, 'max_active_tasks', base?.limits.maxActiveTasks, head.limits.maxActiveTasks);
  add(null, 'max_active_runs', base?.maxActiveRuns, head.maxActiveRuns);
  const old = byId(base ? withNamesOf(head, base).tasks : []);
  for (const { id, mode, maxActive, settings } of head.tasks) {
    const setting = settings?.has('max_active_tis_per_dagrun') ? 'max_active_tis_per_dagrun' : 'max_active_tis_per_dag';
    if (mode !== 'marker') add(id, setting, old.get(id)?.maxActive, maxActive);
  }
  return breaks;
}
