import { medianIndex } from 'd3-array';
import { lastOf, type NonEmpty } from '../model/lists.js';
import type { Profile, ProfileTask } from '../model/profile.js';
import type { Makespan } from '../replay/makespan.js';
import { isSameLevel, type Point, segmentsOf, stepNoiseOf } from '../statistics/change-points.js';
import { toSeconds } from '../statistics/noise.js';
import { LASTING_RUNS } from '../statistics/tuning.js';
import { timingsOf } from './timings.js';

type Restate = (task: ProfileTask) => ProfileTask;

/**
 * For each run: what brings a task's work to today's level, where that task's time has lastingly changed since.
 * Odd runs keep their oddness, as tonight may be odd too.
 */
export function restatementsOf(runs: readonly Profile[], makespanOf: Makespan): Map<Profile, Map<string, Restate>> {
  const restatements = new Map(runs.map((run) => [run, new Map<string, Restate>()]));
  for (const [taskId, timings] of timingsOf(runs, makespanOf)) {
    const factors = factorsAmong(timings);
    if (factors.length === 0) continue;
    // A loop's time may have changed with the count of its iterations, so an old run takes on those of a usual one today.
    const todays = lastOf(timings).task.iterations ? timings.slice(-LASTING_RUNS) : [];
    const usual = todays[medianIndex(todays, ({ seconds }) => seconds)];
    for (const [{ run, seconds }, factor] of factors) {
      const restate: Restate = (task) =>
        usual && usual.seconds > 0
          ? { ...task, ...scaled(usual.task, (seconds * factor) / usual.seconds), iterations: usual.task.iterations }
          : { ...task, ...scaled(task, factor) };
      restatements.get(run)?.set(taskId, restate);
    }
  }
  return restatements;
}

function scaled({ workSeconds }: ProfileTask, factor: number): Pick<ProfileTask, 'workSeconds'> {
  return { workSeconds: workSeconds.map((seconds) => seconds && seconds * factor) };
}

/** What each point of a series is to be multiplied by. Those at today's level have no factor. */
export function factorsAmong<Item extends Point>(series: NonEmpty<Item>): [Item, number][] {
  if (series.length === 1) return [];
  const noise = stepNoiseOf(series);
  const segments = segmentsOf(series, noise);
  const index = segments.findLastIndex(({ points, isNewCode }) => isNewCode || points.length >= LASTING_RUNS);
  const today = segments[index];
  if (!today) return [];
  const earlier = segments.slice(0, index);
  // A task that has been at this level before may well go back again, as it does in a weekly pattern.
  if (!today.isNewCode && earlier.some((segment) => isSameLevel(segment, today, noise))) return [];
  return earlier
    .filter(({ points, level }) => (today.isNewCode || points.length >= LASTING_RUNS) && toSeconds(level) > 0)
    .flatMap(({ points, level }) =>
      points.map((point): [Item, number] => [point, toSeconds(today.level) / toSeconds(level)]),
    );
}

export function restatedBy(run: Profile, restatements: ReadonlyMap<string, Restate> | undefined): Profile {
  if (!restatements?.size) return run;
  return { ...run, tasks: run.tasks.map((task) => restatements.get(task.id)?.(task) ?? task) };
}
