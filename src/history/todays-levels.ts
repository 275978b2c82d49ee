import type { NonEmpty } from '../model/lists.js';
import type { Profile } from '../model/profile.js';
import type { Makespan } from '../replay/makespan.js';
import { isSameLevel, type Point, segmentsOf, stepNoiseOf } from '../statistics/change-points.js';
import { toSeconds } from '../statistics/noise.js';
import { LASTING_RUNS } from '../statistics/tuning.js';
import { timingsOf } from './timings.js';

/**
 * For each run: what a task's work is to be multiplied by, where that task's time has lastingly changed since.
 * Odd runs keep their oddity, as tonight may be odd too.
 */
export function factorsToToday(runs: readonly Profile[], makespanOf: Makespan): Map<Profile, Map<string, number>> {
  const factors = new Map(runs.map((run) => [run, new Map<string, number>()]));
  for (const [taskId, timings] of timingsOf(runs, makespanOf)) {
    for (const [{ run }, factor] of factorsAmong(timings)) factors.get(run)?.set(taskId, factor);
  }
  return factors;
}

/** The same for one series. Its points at today's level have none. */
export function factorsAmong<Item extends Point>(series: NonEmpty<Item>): [Item, number][] {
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

export function scaledBy(run: Profile, factors: ReadonlyMap<string, number> | undefined): Profile {
  if (!factors?.size) return run;
  const tasks = run.tasks.map((task) => {
    const factor = factors.get(task.id);
    return factor === undefined ? task : { ...task, workSeconds: task.workSeconds.map((own) => own && own * factor) };
  });
  return { ...run, tasks };
}
