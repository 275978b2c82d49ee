import { greatest, group, least, max, rollups, sort, sum } from 'd3-array';
import { DateTime } from 'luxon';
import { chainUpTo } from '../../model/chains.js';
import type { ChainSegment } from '../../model/comparison.js';
import type { Edit, EditsByDag } from '../../model/edit.js';
import type { Ledger } from '../../model/ledger.js';
import { cronOf } from '../../model/profile.js';
import type { CauseTotal, Fix, Miss } from '../../model/review.js';
import { kindOfRun } from '../../model/run-ids.js';
import { timeOfCron } from '../../model/schedule.js';
import { DAY_MS } from '../../model/time.js';
import { duration } from '../../model/wording.js';
import { doesWork, type Workload } from '../../model/workload.js';
import { median } from '../../statistics/summary.js';
import { type Candidate, type DailyTime, moveTo, MOVES_IN_MINUTES } from './across.js';
import { higherLimits, largerSizes } from './suggestions.js';

// The changes that might have saved some missed nights. Each has the flags with which `what-if` prices it on today's.

/** Each change costs a replay of every night that it bears on. */
const MOST_CAUSES = 4;
const MOST_TASKS = 4;
const MOST_POOLS = 2;
const MOST_NEIGHBOURS = 2;

export interface Night {
  miss: Miss;
  /** Of the run that was late. */
  workload: Workload;
  /** What its end waited for, in any DAG. */
  path: readonly ChainSegment[];
}

export interface Change extends Omit<Fix, 'saved'> {
  edits: EditsByDag;
  /** Only a change to what a night waited for can make it earlier. */
  bearsOn: (night: Night) => boolean;
}

/** Each list holds changes of one kind, the smallest first, of which one is offered. The changes that undo a cause come before the others. */
export function changesToTry(nights: readonly Night[], causes: readonly CauseTotal[], ledger: Ledger): Change[][] {
  const [first] = nights;
  if (!first) return [];
  const segments = nights.flatMap(({ path }) => path);
  const undone = causes.flatMap((total) => undoing(total, nights, ledger) ?? []).slice(0, MOST_CAUSES);
  const single = [...undone, ...movedBack(nights, ledger)].map((change) => [change]);
  const { dagId } = first.miss;
  const hasQueued = ({ path }: Night): boolean =>
    path.some((segment) => segment.key === dagId && segment.slotWaitSeconds > 0);
  return [
    ...single,
    ...largerPools(segments, nights, ledger),
    ...movedNeighbours(nights, ledger),
    (nights.some(hasQueued) ? higherLimits(first.workload) : []).map(({ words, ...candidate }) =>
      changeOf({ ...candidate, words: [...words, ' in ', { name: dagId }] }, dagId, `limit ${dagId}`, hasQueued),
    ),
    halvedTasks(segments, ledger).filter(({ subject }) => !undone.some((change) => change.subject === subject)),
  ].filter(({ length }) => length > 0);
}

function changeOf(
  { words, flags, edits }: Candidate,
  key: string,
  subject: string,
  bearsOn: Change['bearsOn'],
): Change {
  return { words, flags, edits: new Map([[key, edits]]), subject, bearsOn, isDone: false };
}

function taskWords(dagId: string, taskId: string): Fix['words'] {
  return [{ name: taskId }, ' in ', { name: dagId }];
}

/** Flags name a task as it is called today. */
function existsToday(dagId: string, taskId: string, ledger: Ledger): boolean {
  return (
    ledger
      .factsOf(dagId)
      .profiles.at(-1)
      ?.tasks.some(({ id }) => id === taskId) === true
  );
}

function changeOfTask(dagId: string, taskId: string, candidate: Candidate): Change {
  const isOnPath = ({ path }: Night): boolean => path.some(({ key, task }) => key === dagId && task.id === taskId);
  return changeOf(candidate, dagId, `${dagId}:${taskId}`, isOnPath);
}

function scaled(dagId: string, taskId: string, percent: number, words: Fix['words']): Change {
  const edits: Edit[] = [{ kind: 'scale', taskId, factor: percent / 100 }];
  return changeOfTask(dagId, taskId, { words, flags: ['--scale', `${dagId}:${taskId}=${percent}%`], edits });
}

/** A slow task back at its usual time, or a new dependency taken out. */
function undoing({ cause, misses, isFixed }: CauseTotal, nights: readonly Night[], ledger: Ledger): Change | undefined {
  const { kind, dagId, taskId, step, shape } = cause;
  if (taskId === null || !existsToday(dagId, taskId, ledger)) return undefined;
  const [upstreamId] = shape?.kind === 'new_dependency' ? (shape.others ?? []) : [];
  if (upstreamId !== undefined) {
    return changeOfTask(dagId, taskId, {
      words: [
        'Let ',
        ...taskWords(dagId, taskId),
        ' start without waiting for ',
        { name: upstreamId },
        ', as it used to',
      ],
      flags: ['--drop-dependency', `${dagId}:${upstreamId}:${taskId}`],
      edits: [{ kind: 'drop-dependency', taskId, upstreamId }],
    });
  }
  const times = nights.flatMap(({ miss, path }) => {
    const slow = misses.includes(miss) && path.find(({ key, task }) => key === dagId && task.id === taskId);
    const seconds = slow ? (max(slow.task.workSeconds, (each) => each) ?? 0) : 0;
    return kind === 'work' && seconds > 0 ? { seconds, usual: seconds - (miss.cause.extraSeconds ?? 0) } : [];
  });
  const percent = Math.floor(100 * median(times.map(({ seconds, usual }) => usual / seconds)));
  if (percent <= 0) return undefined;
  const usual = duration(median(times.map((time) => time.usual)));
  const words =
    step === null
      ? ['Keep ', ...taskWords(dagId, taskId), ` to its usual ${usual}`]
      : [
          'Keep the dbt model ',
          { name: step },
          ' to its usual time, so that ',
          ...taskWords(dagId, taskId),
          ` takes ${usual}`,
        ];
  // On the other nights it had its usual time already.
  return { ...scaled(dagId, taskId, percent, words), isDone: isFixed, bearsOn: ({ miss }) => misses.includes(miss) };
}

function halvedTasks(segments: readonly ChainSegment[], ledger: Ledger): Change[] {
  const working = segments.filter(({ task, isLink }) => doesWork(task) && !isLink);
  return longestAmong(
    working,
    ({ key, task }) => `${key}:${task.id}`,
    ({ seconds }) => seconds,
  )
    .filter(({ key, task }) => existsToday(key, task.id, ledger))
    .slice(0, MOST_TASKS)
    .map(({ key, task }) => scaled(key, task.id, 50, ['Make ', ...taskWords(key, task.id), ' twice as fast']));
}

/** One step for each name, the one with the most seconds in all first. */
function longestAmong(
  segments: readonly ChainSegment[],
  nameOf: (segment: ChainSegment) => string,
  secondsOf: (segment: ChainSegment) => number,
): ChainSegment[] {
  const totals = rollups(segments, (alike) => ({ segment: alike.at(-1)!, seconds: sum(alike, secondsOf) }), nameOf);
  return sort(totals, ([, { seconds }]) => -seconds).flatMap(([, { segment, seconds }]) =>
    seconds > 0 ? segment : [],
  );
}

function largerPools(segments: readonly ChainSegment[], nights: readonly Night[], ledger: Ledger): Change[][] {
  const queued = longestAmong(
    segments,
    ({ task }) => task.pool,
    ({ slotWaitSeconds }) => slotWaitSeconds,
  );
  return queued.slice(0, MOST_POOLS).map(({ key, task: { pool } }) => {
    const hasQueued = ({ path }: Night): boolean =>
      path.some((segment) => segment.task.pool === pool && segment.slotWaitSeconds > 0);
    const { deadlineMs } = nights.findLast(hasQueued)!.miss.occurrence;
    const then = ledger.factsOf(key).profiles.findLast(({ dueMs }) => dueMs <= deadlineMs);
    const size = then?.limits.poolSlots.get(pool);
    return (size === undefined ? [] : largerSizes(size)).map((slots) => {
      const words = [
        'Give the pool ',
        { name: pool },
        ` ${slots} slots, not ${size}, so that more tasks can run at once`,
      ];
      const candidate: Candidate = {
        words,
        flags: ['--pool', `${pool}=${slots}`],
        edits: [{ kind: 'pool-size', pool, slots }],
      };
      const isDone = (ledger.pools.poolSlots.get(pool) ?? 0) >= slots;
      return { ...changeOf(candidate, key, `pool ${pool}`, hasQueued), isDone };
    });
  });
}

/** The time of day of a DAG's scheduled run that is nearest to a moment, if it runs once a day. */
function dailyTimeOf(key: string, ms: number, ledger: Ledger): DailyTime | undefined {
  const { runs, setups } = ledger.factsOf(key);
  const cron = cronOf(setups.at(-1)?.setup);
  if (!cron || !timeOfCron(cron)) return undefined;
  const near = runs.filter((run) => kindOfRun(run) === 'scheduled' && Math.abs(run.dueMs - ms) < DAY_MS);
  const run = least(near, ({ dueMs }) => Math.abs(dueMs - ms));
  const { hour, minute } = DateTime.fromMillis(run?.dueMs ?? NaN, { zone: cron.zone });
  return run && { hour, minute, zone: cron.zone };
}

/** A DAG that is linked to no other, and is on the path all the same, held a slot that the path waited for. */
function movedNeighbours(nights: readonly Night[], ledger: Ledger): Change[][] {
  const isFree = ({ key }: ChainSegment): boolean =>
    key !== nights[0]?.miss.dagId && ledger.waitersOf(key).length + ledger.awaitedBy(key).length === 0;
  const holders = longestAmong(
    nights.flatMap(({ path }) => path).filter(isFree),
    ({ key }) => key,
    ({ seconds }) => seconds,
  );
  return holders.slice(0, MOST_NEIGHBOURS).map(({ key }) => {
    const isInTheWay = ({ path }: Night): boolean => path.some((segment) => segment.key === key);
    const time = dailyTimeOf(key, nights.findLast(isInTheWay)!.miss.occurrence.chainDueMs, ledger);
    return (time ? MOVES_IN_MINUTES : []).map((minutes) =>
      changeOf(moveTo(key, time!, minutes), key, `schedule ${key}`, isInTheWay),
    );
  });
}

/** The DAGs that were due at another time on the last night that was on time. Those of one chain go back together. */
function movedBack(nights: readonly Night[], ledger: Ledger): Change[] {
  const changes = nights.flatMap((night): Change[] => {
    const { dagId, occurrence } = night.miss;
    const met = ledger
      .occurrencesOf(dagId)
      .findLast((each) => each.status === 'met' && each.deadlineMs < occurrence.deadlineMs);
    const keys = new Set([...chainUpTo(dagId, ledger), ...night.path.map(({ key }) => key)]);
    const moves = [...keys].flatMap((key) => {
      const [old, then, today] = [met?.chainDueMs ?? NaN, occurrence.chainDueMs, ledger.nowMs].map((ms) =>
        dailyTimeOf(key, ms, ledger),
      );
      const minutesOf = ({ hour, minute }: DailyTime): number => 60 * hour + minute;
      if (!old || !then || minutesOf(old) === minutesOf(then)) return [];
      const isDone = today !== undefined && minutesOf(today) === minutesOf(old);
      return { key, isDone, ...moveTo(key, then, minutesOf(old) - minutesOf(then), ' back') };
    });
    if (moves.length === 0) return [];
    const words = moves.flatMap((move, index) => (index > 0 ? [', and move ', ...move.words.slice(1)] : move.words));
    const change = { words, flags: moves.flatMap(({ flags }) => flags), isDone: moves.every(({ isDone }) => isDone) };
    const edits = new Map(moves.map(({ key, edits: ofDag }) => [key, ofDag]));
    return [{ ...change, edits, subject: `schedule ${moves[0]!.key}`, bearsOn: () => true }];
  });
  const alike = group(changes, ({ flags }) => flags.join()).values();
  return greatest(alike, ({ length }) => length)?.slice(0, 1) ?? [];
}
