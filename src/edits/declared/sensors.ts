import { group, least, min, sum } from 'd3-array';
import type { LongerWait } from '../../model/breaks.js';
import { reachedFrom } from '../../model/chains.js';
import { type ParsedDag, type ParsedTask, type Sensed, sensedAmong } from '../../model/parse.js';
import { ticksOf } from '../../model/schedule.js';
import { DAY_MS } from '../../model/time.js';
import { byId, upstreamsOf } from '../../model/workload.js';
import { tasksBefore } from './differences.js';
import type { Fault, Side } from './side.js';
import { CHECKED_MS, isDormant } from './stopped.js';

// What the schedules of two DAGs say of a sensor between them.

/** The tasks before a sensor are taken to need less than this. A schedule that moves by more has moved the other way. */
const HALF_DAY_SECONDS = DAY_MS / 2000;

/** A logical date that a sensor pokes for. */
interface Poke {
  logicalMs: number;
  /** How far the other schedule's nearest date is from it. Null if that has no dates. */
  offMs: number | null;
  /** From when the sensor's own run is due until the one with that nearest date is. */
  waitSeconds?: number;
}

export function sensorFaults(dag: ParsedDag, task: ParsedTask, side: Side): Fault[] {
  const { sensed, sensorTimeoutSeconds: timeoutSeconds = Infinity } = task.waiting ?? {};
  if (!sensed) return [];
  const ids = { kind: 'sensor', dagId: dag.dagId, taskId: task.id, otherId: sensed.dagId } as const;
  const other = side.dags.get(sensed.dagId);
  if (!other) return [{ broken: { ...ids, lacks: 'dag' }, marks: [sensed.dagId] }];

  const known = byId(other.tasks);
  const isGroupGone =
    sensedAmong({ ...sensed, taskIds: [] }, other.tasks).length === 0 &&
    !other.groupIds?.includes(sensed.groupId ?? '');
  const gone = [
    ...sensed.taskIds.filter((id) => !known.has(id)),
    ...(isGroupGone && sensed.groupId ? [sensed.groupId] : []),
  ];
  const faults = gone.map((otherTaskId): Fault => ({
    broken: { ...ids, lacks: 'task', otherTaskId },
    marks: [`${other.dagId}:${otherTaskId}`],
  }));

  const pokes = pokesOf(dag, sensed, side);
  const vain = pokes.filter(({ offMs }) => offMs !== 0);
  // A job that lacks production's zone may see every date off. By how much tells a new fault from that one.
  if (vain[0])
    faults.push({
      broken: { ...ids, lacks: 'date', logicalMs: vain[0].logicalMs },
      marks: vain.map(({ offMs }) => offMs),
    });
  const waitSeconds = leastWaitAmong(pokes);
  if (waitSeconds - latestStartOf(dag, task, side) > timeoutSeconds)
    faults.push({ broken: { ...ids, lacks: 'time', waitSeconds, timeoutSeconds }, marks: [other.dagId] });
  return faults;
}

/** The dates of the coming week. Empty if they cannot be told, or if any run of the other DAG may have them. */
function pokesOf(dag: ParsedDag, { dagId, offsetsSeconds }: Sensed, { dags, triggers, nowMs }: Side): Poke[] {
  const other = dags.get(dagId);
  const dagTicks = dag.schedule?.timetable && ticksOf(dag.schedule.timetable, nowMs, nowMs + CHECKED_MS);
  if (!dagTicks || !offsetsSeconds || !other?.schedule || triggers.has(dagId) || isDormant(dag, nowMs)) return [];
  const wanted = dagTicks
    .filter(({ dueMs }) => dueMs >= nowMs)
    .filter(({ dueMs }, index) => index === 0 || dueMs <= nowMs + CHECKED_MS)
    .flatMap(({ dueMs, logicalMs }) =>
      offsetsSeconds.map((seconds) => ({ dueMs, logicalMs: logicalMs - 1000 * seconds })),
    );
  const dates = wanted.map(({ logicalMs }) => logicalMs);
  const { timetable } = other.schedule;
  if (!timetable || dates.length === 0 || isDormant(other, nowMs))
    return dates.map((logicalMs) => ({ logicalMs, offMs: null }));
  // It is not known when such runs fall, but they all lie whole periods apart.
  if (timetable.kind === 'every')
    return dates.map((logicalMs) => ({ logicalMs, offMs: (logicalMs - dates[0]!) % (1000 * timetable.seconds) }));

  const ticks = ticksOf(timetable, Math.min(...dates), Math.max(...dates) + CHECKED_MS / 2) ?? [];
  const byDate = new Map(ticks.map((tick) => [tick.logicalMs, tick]));
  return wanted.flatMap(({ dueMs, logicalMs }) => {
    const nearest = byDate.get(logicalMs) ?? least(ticks, (tick) => Math.abs(tick.logicalMs - logicalMs));
    // A run that covers a long interval is due long after its date, and is past the ticks that were asked for.
    if (!nearest || (timetable.kind !== 'cron' && logicalMs > ticks.at(-1)!.logicalMs)) return [];
    return { logicalMs, offMs: logicalMs - nearest.logicalMs, waitSeconds: (nearest.dueMs - dueMs) / 1000 };
  });
}

/** On any run. Negative if what it waits for is due first, and -Infinity if that is not known. */
function leastWaitAmong(pokes: readonly Poke[]): number {
  return pokes.some(({ offMs }) => offMs !== 0)
    ? -Infinity
    : (min(pokes, ({ waitSeconds }) => waitSeconds) ?? -Infinity);
}

function withUpstreams(ids: Iterable<string>, { tasks }: ParsedDag): ParsedTask[] {
  const known = byId(tasks);
  const reached = reachedFrom(ids, (id) => (known.has(id) ? upstreamsOf(known.get(id)!) : []));
  return tasks.filter(({ id }) => reached.has(id));
}

function workBefore(task: ParsedTask, dag: ParsedDag): ParsedTask[] {
  return withUpstreams(upstreamsOf(task), dag).filter(({ mode }) => mode !== 'marker');
}

/** From when its run is due. */
function latestStartOf(dag: ParsedDag, task: ParsedTask, side: Side): number {
  const before = workBefore(task, dag);
  if (before.length === 0) return 0;
  return before.some(({ mode }) => mode === 'sensor')
    ? Infinity
    : (side.startSecondsOf(dag.dagId, task.id) ?? HALF_DAY_SECONDS);
}

/** The first of a DAG's sensors that would wait half a day longer for the same DAG. */
export function longerWaitIn(dagId: string, base: Side, head: Side): LongerWait | undefined {
  const [old, dag] = [base.dags.get(dagId), head.dags.get(dagId)];
  const before = old && dag ? tasksBefore(old, dag) : undefined;
  for (const { id: taskId, waiting } of dag?.tasks ?? []) {
    const [was, sensed] = [before?.get(taskId)?.waiting?.sensed, waiting?.sensed];
    if (!old || !dag || !was || was.dagId !== sensed?.dagId) continue;
    // Dates that are off alike on both sides are the job's own doing.
    const [from, to] = [pokesOf(old, was, base), pokesOf(dag, sensed, head)].map((pokes) =>
      min(pokes, (poke) => poke.waitSeconds),
    );
    if (from !== undefined && to !== undefined && to - Math.max(0, from) >= HALF_DAY_SECONDS)
      return { taskId, otherId: was.dagId, fromSeconds: Math.max(0, from), toSeconds: to };
  }
  return undefined;
}

/** Sensors that start first, and hold so much of a pool that a task which they wait for never gets its slots. */
export function deadlocks(side: Side): Fault[] {
  const holders = [...side.dags.values()].flatMap((dag) =>
    dag.tasks.flatMap((task) => {
      const sensed = task.holdsSlot && side.sizeOf(task.pool) ? task.waiting?.sensed : undefined;
      const other = sensed && side.dags.get(sensed.dagId);
      return other?.tasks.some(({ pool }) => pool === task.pool) ? { dag, task, sensed: sensed!, other } : [];
    }),
  );
  const faults: Fault[] = [];
  for (const alike of group(holders, ({ task, other }) => `${task.pool} ${other.dagId}`).values()) {
    const {
      other,
      task: { pool },
    } = alike[0]!;
    const size = side.sizeOf(pool) ?? Infinity;
    const users = other.tasks.filter((task) => task.pool === pool && task.mode !== 'marker' && task.slots <= size);
    if (users.every(({ slots }) => slots + sum(alike, ({ task }) => task.slots) <= size)) continue;
    const early = alike.map((holder) => {
      const awaited = sensedAmong(holder.sensed, other.tasks);
      const leadSeconds =
        leastWaitAmong(pokesOf(holder.dag, holder.sensed, side)) - latestStartOf(holder.dag, holder.task, side);
      return { ...holder, leadSeconds, needed: awaited.length > 0 ? withUpstreams(awaited, other) : other.tasks };
    });
    for (const user of users) {
      // A task that starts with the sensor may get its slot first.
      const startSeconds = workBefore(user, other).length > 0 ? (side.startSecondsOf(other.dagId, user.id) ?? 1) : 0;
      const blockers = early.filter(
        ({ needed, leadSeconds }) => needed.includes(user) && leadSeconds + startSeconds > 0,
      );
      const held = sum(
        group(blockers, ({ dag }) => dag),
        ([dag, ofDag]) => sum(ofDag.slice(0, dag.limits.maxActiveTasks ?? Infinity), ({ task }) => task.slots),
      );
      if (held + user.slots <= size) continue;
      for (const { dag, task } of blockers)
        faults.push({
          broken: { kind: 'deadlock', dagId: dag.dagId, taskId: task.id, otherId: other.dagId, pool },
          marks: [pool],
        });
      break;
    }
  }
  return faults;
}
