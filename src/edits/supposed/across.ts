import { rollups, sort, sum } from 'd3-array';
import type { Chain, ChainSegment } from '../../model/comparison.js';
import type { Edit } from '../../model/edit.js';
import type { Suggestion } from '../../model/forecast.js';
import { type Cron, timeOfCron } from '../../model/schedule.js';
import { doesWork } from '../../model/workload.js';

// Suggestions for other DAGs than the one that is late.

export interface Candidate extends Omit<Suggestion, 'changeSeconds'> {
  /** The DAG that it edits, if that is another. */
  key?: string;
  edits: Edit[];
}

/** Each candidate costs a replay of a night. */
const MOST_TASKS = 6;
const MOST_NEIGHBOURS = 2;
/** Later first, since a run that is moved earlier may not have its data. */
export const MOVES_IN_MINUTES = [15, 30, 60, 120, 240, -30, -60, -120];
const DAY_MINUTES = 24 * 60;

export function halvedUpstream(path: readonly ChainSegment[], chain: Chain): Candidate[] {
  const working = path.filter(({ key, task, isLink }) => key !== chain.key && doesWork(task) && !isLink);
  return sort(working, ({ seconds }) => -seconds)
    .slice(0, MOST_TASKS)
    .map(({ key, task: { id: taskId } }) => ({
      key,
      words: ['Halve the time of ', { name: `${key}:${taskId}` }],
      flags: ['--scale', `${key}:${taskId}=50%`],
      edits: [{ kind: 'scale', taskId, factor: 0.5 }],
    }));
}

/** A DAG that is linked to no other, and is on the path all the same, holds a slot that the path waits for. */
export function movedNeighbours(path: readonly ChainSegment[], chain: Chain): Candidate[] {
  const others = rollups(
    path.filter(({ key }) => key !== chain.key),
    (segments) => sum(segments, ({ seconds }) => seconds),
    ({ key }) => key,
  );
  const free = sort(others, ([, seconds]) => -seconds).flatMap(([key]) => {
    const time = chain.freeCronOf(key);
    return time ? [{ key, ...time }] : [];
  });
  return free
    .slice(0, MOST_NEIGHBOURS)
    .flatMap(({ key, ...time }) => MOVES_IN_MINUTES.map((minutes) => moveTo(key, time, minutes)));
}

export type DailyTime = NonNullable<ReturnType<Chain['freeCronOf']>>;

/** Moves a DAG that runs once a day. `way` follows its name. */
export function moveTo(key: string, { hour, minute, zone }: DailyTime, minutes: number, way = ''): Candidate {
  const cronAfter = (later: number): Cron => {
    const total = (60 * hour + minute + later + DAY_MINUTES) % DAY_MINUTES;
    return { kind: 'cron', expression: `${total % 60} ${Math.floor(total / 60)} * * *`, zone, intervalSeconds: 0 };
  };
  const timetable = cronAfter(minutes);
  return {
    key,
    words: ['Move ', { name: key }, `${way} from ${timeOfCron(cronAfter(0))} to ${timeOfCron(timetable)} ${zone}`],
    flags: ['--schedule', `${key}=${timetable.expression}${zone === 'UTC' ? '' : ` ${zone}`}`],
    edits: [{ kind: 'schedule', schedule: { timetable } }],
  };
}
