import { max, min, pairs, sort } from 'd3-array';
import { sampleCorrelation } from 'simple-statistics';
import type { TaskTime } from '../../history/timings.js';
import { lastOf, type NonEmpty } from '../../model/lists.js';
import { hasOtherCode, type Point, segmentsOf, stepNoiseOf } from '../../statistics/change-points.js';
import { isFamiliar } from '../../statistics/current-level.js';
import type { Level } from '../../statistics/levels.js';
import { toSeconds } from '../../statistics/noise.js';
import { median } from '../../statistics/summary.js';
import {
  BEGUN_SHARE,
  CLIMBING_STEPS,
  FEW_RUNS,
  FEWEST_TASKS_FOR_OUTLIERS,
  LASTING_RUNS,
  LIKE_SHARE,
  PEER_CORRELATION,
} from '../../statistics/tuning.js';
import type { Usual, UsualTask } from './usual.js';

// Real tasks have humps, flukes and steps that no spread describes. What the base branch has done by itself is no proof.

/** Whether the base branch has given times like these. `excesses` are from the level's centre, in the direction of `sign`. */
export function wasSeen(
  { centre, spread, all, current }: Level<TaskTime>,
  excesses: readonly number[],
  sign: 1 | -1,
): boolean {
  const isReached = current.some(({ value }) => sign * (value - centre) >= Math.min(...excesses));
  return isReached || excesses.some((excess) => isFamiliar(centre + sign * excess, all, current, spread.size));
}

/** Whether a task was already on its way up before the change. */
export function wasRising(usualTask: UsualTask, rises: readonly number[]): boolean {
  const { level, recent } = usualTask;
  const { centre, spread, all } = level;
  const leastRise = BEGUN_SHARE * Math.min(...rises);
  const newestRise = lastOf(all).value - centre;
  const hadBegun = newestRise >= leastRise && newestRise <= Math.max(...rises) + spread.size;
  const newest = recent.slice(-LASTING_RUNS);
  const wasAsSlow = newest.length === LASTING_RUNS && newest.every(({ value }) => value - centre >= leastRise);
  return hadBegun || wasAsSlow || climbs(recent, secondsOfRise(usualTask, Math.min(...rises)));
}

/** It has stepped up by about as much before, as a task does whose data grows: several times, or once with the same code. */
function climbs(timings: NonEmpty<TaskTime>, riseSeconds: number): boolean {
  let steps = 0;
  for (const [before, after] of pairs(segmentsOf(timings, stepNoiseOf(timings)))) {
    const isAlike = toSeconds(after.level) - toSeconds(before.level) >= LIKE_SHARE * riseSeconds;
    if (!isAlike || after.isNewCode) continue;
    const stillStands = after.points.at(-1) === lastOf(timings);
    if (stillStands && hasSameCode(before.points.at(-1), after.points[0])) return true;
    steps++;
  }
  return steps >= CLIMBING_STEPS;
}

function hasSameCode(a: Point | undefined, b: Point | undefined): boolean {
  if (!a || !b) return false;
  return (
    (a.commit !== null && a.commit === b.commit) || (a.fingerprint !== undefined && a.fingerprint === b.fingerprint)
  );
}

/** A task that may show whether something other than the change was slow, and the least that it rose in the judged runs. */
interface Peer extends UsualTask {
  rise: number;
}

/** Each is compared with every slower task, and those that rose most are the ones that could excuse any. */
const MOST_PEERS = 30;

/** What the tasks that a change is not known to reach say of a rise in another. */
export interface Peers {
  risen: Peer[];
  restlessSeconds: number;
}

export function peersAmong(tasks: readonly UsualTask[], { judged }: Usual): Peers {
  const peers = tasks.map((usualTask): Peer => {
    const value = min(judged.get(usualTask.task.id) ?? [], (timing) => timing.value) ?? -Infinity;
    return { ...usualTask, rise: value - usualTask.level.centre };
  });
  const risen = sort(peers, (peer) => -secondsOfRise(peer, peer.rise)).slice(0, MOST_PEERS);
  return { risen, restlessSeconds: restlessSecondsOf(tasks) };
}

/** Whether most tasks jump by as much now and then, or one that moves with this task rose too. */
export function isLikePeers(usualTask: UsualTask, rise: number, { risen, restlessSeconds }: Peers): boolean {
  return restlessSeconds >= LIKE_SHARE * secondsOfRise(usualTask, rise) || roseWithPeer(usualTask, rise, risen);
}

/** Whether a task whose time has always moved with this one's rose too, as when both use one warehouse. */
function roseWithPeer(usualTask: UsualTask, rise: number, peers: readonly Peer[]): boolean {
  const roseAlike = (peer: Peer): boolean =>
    peer.rise >= LIKE_SHARE * rise && secondsOfRise(peer, peer.rise) >= LIKE_SHARE * secondsOfRise(usualTask, rise);
  return peers.some((peer) => peer.task !== usualTask.task && roseAlike(peer) && moveTogether(usualTask, peer));
}

function secondsOfRise({ level }: UsualTask, rise: number): number {
  return toSeconds(level.centre + rise) - level.seconds;
}

function moveTogether(usualTask: UsualTask, other: UsualTask): boolean {
  const others = new Map(other.recent.map(({ run, value }) => [run, value]));
  const both = usualTask.recent.filter(({ run }) => others.has(run));
  if (both.length < FEW_RUNS) return false;
  const values = both.map(({ value }) => value);
  const otherValues = both.map(({ run }) => others.get(run) ?? 0);
  return sampleCorrelation(values, otherValues) >= PEER_CORRELATION;
}

/** How far most tasks have jumped from one run to the next with no change to their code. One or two may be merges. */
function restlessSecondsOf(tasks: readonly UsualTask[]): number {
  if (tasks.length < FEWEST_TASKS_FOR_OUTLIERS) return 0;
  const largestJumps = tasks.map(({ level }) => {
    const jumps = pairs(level.all, (before, after) =>
      hasOtherCode(before, after) ? 0 : Math.abs(after.seconds - before.seconds),
    );
    return max(jumps) ?? 0;
  });
  return median(largestJumps);
}
