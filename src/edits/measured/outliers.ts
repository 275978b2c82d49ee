import type { Profile } from '../../model/profile.js';
import { lowerQuantile, median } from '../../statistics/summary.js';
import { toLog } from '../../statistics/noise.js';
import { doesWork, type Timing } from './timings.js';

/** With fewer tasks, a change to one of them cannot be told from a slow load. */
const FEWEST_TASKS = 3;
/** A run is cold or busy if three in four of its tasks took this much longer than in the calm runs. */
const SLOW_SHIFT = Math.log(1.1);
/** As many slow runs in a row at the end of a history are more likely a merge, such as a new image, than bad luck. */
export const LASTING_RUNS = 3;

/**
 * The history without the runs in which nearly every task was slow, as on a cold or a busy load.
 * If the newest `lastingRuns` were slow and the judged runs are too, that is the new normal.
 */
export function withoutOutliers(
  history: readonly Profile[],
  judged: readonly Profile[],
  timings: ReadonlyMap<string, Timing[]>,
  lastingRuns: number,
): readonly Profile[] {
  const deviations = deviationsOf(new Set(history), timings);
  const shifts = new Map([...deviations].map(([run, own]) => [run, lowerQuantile(own, 0.25)]));
  const shiftOf = (run: Profile): number => shifts.get(run) ?? 0;
  // A run sets the calm level only if nearly all of its tasks were quick, and not because one task was.
  const upperShiftOf = (run: Profile): number =>
    -lowerQuantile(
      (deviations.get(run) ?? []).map((value) => -value),
      0.25,
    );
  const calmShift = lowerQuantile(history.map(upperShiftOf), 0.25);
  const isCalm = (run: Profile): boolean => shiftOf(run) <= calmShift + SLOW_SHIFT;

  const lasting = history.slice(history.findLastIndex(isCalm) + 1);
  const judgedShift = Math.min(...judged.map(shiftOf));
  const isNearerLasting = judgedShift > (calmShift + median(lasting.map(shiftOf))) / 2;
  if (lasting.length >= lastingRuns && isNearerLasting) return history;

  const calm = history.filter(isCalm);
  // A host that is slow more often than not is simply noisy.
  return 2 * calm.length >= history.length ? calm : history;
}

/** For each run, how far above its median each of its tasks was. */
function deviationsOf(history: ReadonlySet<Profile>, timings: ReadonlyMap<string, Timing[]>): Map<Profile, number[]> {
  const deviations = new Map<Profile, number[]>();
  for (const own of timings.values()) {
    const earlier = own.filter(({ run }) => history.has(run));
    if (earlier.length === 0 || !doesWork(earlier.at(-1)!.task)) continue;
    const centre = toLog(median(earlier.map(({ seconds }) => seconds)));
    for (const { run, value } of own) {
      if (!deviations.has(run)) deviations.set(run, []);
      deviations.get(run)!.push(value - centre);
    }
  }
  return new Map([...deviations].filter(([, own]) => own.length >= FEWEST_TASKS));
}
