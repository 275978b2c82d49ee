import { max } from 'd3-array';
import type { TaskTime } from '../../history/timings.js';
import { byRise, type Edit, type Finding } from '../../model/edit.js';
import type { Level } from '../../statistics/levels.js';
import { agreedExcess, areBeyond, areFirm, toLog, toSeconds } from '../../statistics/noise.js';
import { SHORTEST_SCALED_SECONDS } from '../../statistics/tuning.js';
import { isLikePeers, type Peers, wasRising, wasSeen } from './familiar.js';
import type { Suspect } from './suspects.js';
import { allowingFor, hasLoadLifted, type Loads, unusualFactorOf } from './worker-load.js';

export interface WorkFindings {
  faster: Finding[];
  slower: Finding[];
  /** Slower, but no slower than the base branch has been by chance. */
  familiar: Finding[];
  /** The suspects in which nothing was found. */
  cleared: Suspect[];
}

/** Which tasks lie beyond their own noise, once the load's part is taken out. */
export function findWork(suspects: readonly Suspect[], loads: Loads, peers: Peers): WorkFindings {
  const found: WorkFindings = { faster: [], slower: [], familiar: [], cleared: [] };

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
      const finding = changedTo(suspect, toSeconds(level.centre + rise));
      const isFamiliar = wasSeen(level, rises, 1) || wasRising(suspect, rises) || isLikePeers(suspect, rise, peers);
      const kind = isFamiliar ? 'familiar' : 'slower';
      found[kind].push({ ...finding, isTentative: !areFirm(rises, estimate, rate, largestFluke) });
    } else if (!hasLoadLifted(loads) && areBeyond(falls, estimate, rate) && !wasSeen(level, falls, -1)) {
      found.faster.push(changedTo(suspect, toSeconds(level.centre - agreedExcess(falls, estimate))));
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

function changedTo(suspect: Suspect, to: number): Finding {
  const { id: taskId } = suspect.task;
  const from = suspect.level.seconds;
  const edit: Edit =
    from >= SHORTEST_SCALED_SECONDS
      ? { kind: 'scale', taskId, factor: to / from }
      : { kind: 'lengthen', taskId, seconds: to - from };
  return { edits: [edit], cause: workCause(suspect, from, to) };
}

export function workCause({ task, readings }: Suspect, from: number, to: number): Finding['cause'] {
  const counts = [task.workSeconds.length, readings[0].timing.task.workSeconds.length] as const;
  const instances = counts[0] === counts[1] ? undefined : counts;
  return { kind: to > from ? 'slower' : 'faster', taskId: task.id, from, to, instances };
}
