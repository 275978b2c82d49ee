import type { TaskTime } from '../../history/timings.js';
import { isNonEmpty, lastOf, type NonEmpty } from '../../model/lists.js';
import type { Profile } from '../../model/profile.js';
import { doesWork } from '../../model/workload.js';
import { toLog } from '../../statistics/noise.js';
import { lowerQuantile, median } from '../../statistics/summary.js';
import { FEWEST_TASKS_FOR_OUTLIERS, OUTLIER_SHIFT } from '../../statistics/tuning.js';

/**
 * The history without the runs in which nearly every task was slow, as on cold or busy workers.
 * If the newest `lastingRuns` were slow and the judged runs are too, that is the new normal.
 */
export function withoutOutliers(
  history: NonEmpty<Profile>,
  judged: readonly Profile[],
  timings: ReadonlyMap<string, readonly TaskTime[]>,
  lastingRuns: number,
): NonEmpty<Profile> {
  const deviations = deviationsOf(new Set(history), timings);
  const shifts = new Map([...deviations].map(([run, ofRun]) => [run, lowerQuantile(ofRun, 0.25)]));
  const shiftOf = (run: Profile): number => shifts.get(run) ?? 0;
  // A run sets the calm level only if nearly all of its tasks were quick, and not because one task was.
  const upperShiftOf = (run: Profile): number =>
    -lowerQuantile(
      (deviations.get(run) ?? []).map((value) => -value),
      0.25,
    );
  const calmShift = lowerQuantile(history.map(upperShiftOf), 0.25);
  const isCalm = (run: Profile): boolean => shiftOf(run) <= calmShift + OUTLIER_SHIFT;

  const lasting = history.slice(history.findLastIndex(isCalm) + 1);
  const judgedShift = Math.min(...judged.map(shiftOf));
  const isNearerLasting = judgedShift > (calmShift + median(lasting.map(shiftOf))) / 2;
  if (lasting.length >= lastingRuns && isNearerLasting) return history;

  const calm = history.filter(isCalm);
  // Workers that are slow more often than not are simply noisy.
  return 2 * calm.length >= history.length && isNonEmpty(calm) ? calm : history;
}

/** For each run, how far above its median each of its tasks was. */
function deviationsOf(
  history: ReadonlySet<Profile>,
  timings: ReadonlyMap<string, readonly TaskTime[]>,
): Map<Profile, number[]> {
  const deviations = new Map<Profile, number[]>();
  for (const ofTask of timings.values()) {
    const earlier = ofTask.filter(({ run }) => history.has(run));
    if (!isNonEmpty(earlier) || !doesWork(lastOf(earlier).task)) continue;
    const centre = toLog(median(earlier.map(({ seconds }) => seconds)));
    for (const { run, value } of ofTask) {
      const known = deviations.get(run);
      if (known) known.push(value - centre);
      else deviations.set(run, [value - centre]);
    }
  }
  return new Map([...deviations].filter(([, ofRun]) => ofRun.length >= FEWEST_TASKS_FOR_OUTLIERS));
}
