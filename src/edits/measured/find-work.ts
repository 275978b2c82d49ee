import { max } from 'd3-array';
import type { TaskTime } from '../../history/timings.js';
import { byRise, type Edit, type Modification } from '../../model/edit.js';
import type { WorkloadTask } from '../../model/workload.js';
import type { Level } from '../../statistics/levels.js';
import { agreedExcess, areBeyond, areSure, toLog, toSeconds } from '../../statistics/noise.js';
import { SHORTEST_SCALED_SECONDS } from '../../statistics/tuning.js';
import { isLikePeers, wasRising, wasSeen } from './seen-before.js';
import type { Suspect } from './suspects.js';
import { allowingFor, hasLoadLifted, type Loads, unusualFactorOf } from './worker-load.js';

export interface WorkModifications {
  faster: Modification[];
  slower: Modification[];
  /** Changed, but by no more than chance has been seen to give: on the base branch, or from turn to turn. */
  unsure: Modification[];
  /** The suspects in which nothing was found. */
  cleared: Suspect[];
}

/** Which tasks lie beyond their own noise, once the load's part is taken out. */
export function findWork(suspects: readonly Suspect[], loads: Loads, restlessSeconds: number): WorkModifications {
  const found: WorkModifications = { faster: [], slower: [], unsure: [], cleared: [] };

  const largestFluke = max(suspects, ({ level }) => largestFlukeOf(level)) ?? 0;
  for (const suspect of suspects) {
    const { level, readings } = suspect;
    const [estimate, rate] = allowingFor(loads, level, suspect.rate);
    const rises = risesOf(suspect);
    const falls = readings.map(
      ({ timing, load }) => toLog(level.seconds * Math.min(1, unusualFactorOf(load))) - timing.value,
    );

    if (areBeyond(rises, estimate, rate)) {
      const rise = agreedExcess(rises, estimate);
      const modification = movedTo(suspect, toSeconds(level.centre + rise));
      const wasSeenBefore =
        wasSeen(level, rises, 1) || wasRising(suspect, rises) || isLikePeers(suspect, rise, restlessSeconds);
      const kind = wasSeenBefore ? 'unsure' : 'slower';
      found[kind].push({ ...modification, isTentative: !areSure(rises, estimate, rate, largestFluke) });
    } else if (!hasLoadLifted(loads) && areBeyond(falls, estimate, rate) && !wasSeen(level, falls, -1)) {
      found.faster.push(movedTo(suspect, toSeconds(level.centre - agreedExcess(falls, estimate))));
    } else {
      found.cleared.push(suspect);
    }
  }
  found.slower.sort(byRise);
  return found;
}

/** How far above today's level a task has been in one run, between two runs that were lower. */
function largestFlukeOf({ all, centre }: Level<TaskTime>): number {
  const riseAt = (index: number): number => (all[index]?.value ?? centre) - centre;
  return max(all, (_, index) => riseAt(index) - Math.max(0, Math.min(riseAt(index - 1), riseAt(index + 1)))) ?? 0;
}

/** Load can excuse a change, and never make one: a task that only sleeps does not speed up with the rest. */
export function risesOf({ level, readings }: Suspect): number[] {
  return readings.map(({ timing, load }) => timing.value - toLog(level.seconds * Math.max(1, unusualFactorOf(load))));
}

export function movedTo({ task, level, readings }: Suspect, to: number): Modification {
  return changedTo(task, readings[0].timing.task, level.seconds, to);
}

export function changedTo(before: WorkloadTask, after: WorkloadTask, from: number, to: number): Modification {
  const { id: taskId } = before;
  const edit: Edit =
    from >= SHORTEST_SCALED_SECONDS
      ? { kind: 'scale', taskId, factor: to / from }
      : { kind: 'lengthen', taskId, seconds: to - from };
  const counts = [before.workSeconds.length, after.workSeconds.length] as const;
  const instances = counts[0] === counts[1] ? undefined : counts;
  return { edits: [edit], cause: { kind: to > from ? 'slower' : 'faster', taskId, from, to, instances } };
}
