// Simpler gates, for scale.
import { mean, sampleStandardDeviation } from 'simple-statistics';
import type { Profile } from '../../src/model/profile.js';
import type { Rule } from './score.js';

/** Student's t at 99%, one-sided, for the 9 degrees of freedom of 10 runs. */
const T_99 = 2.821;
const bound = (values: number[]) =>
  mean(values) + T_99 * sampleStandardDeviation(values) * Math.sqrt(1 + 1 / values.length);
const wall = (run: Profile) => run.wallSeconds;

function runningPath({ tasks }: Profile): number {
  const ends = new Map<string, number>();
  for (const { id, after, workSeconds } of tasks)
    ends.set(id, Math.max(0, ...after.map((other) => ends.get(other)!)) + workSeconds[0]!);
  return Math.max(...ends.values());
}

/** With a confirming run, both runs must be slow. */
function rule(isSlow: (baseline: Profile[], run: Profile, percent: number) => boolean): Rule {
  return (baseline, { runs }, percent) => {
    const answer = (count: number) => ({
      verdict: runs.slice(0, count).every((run) => isSlow(baseline, run, percent)) ? 'regression' : 'unchanged',
    });
    return [answer(1), answer(2)];
  };
}

export const RIVALS: Record<string, Rule> = {
  'Wall time, threshold over the last run': rule(
    (baseline, run, percent) => wall(run) > (1 + percent / 100) * wall(baseline.at(-1)!),
  ),
  'Running-time path, 99% bound and threshold': rule((baseline, run, percent) => {
    const paths = baseline.map(runningPath);
    return runningPath(run) > Math.max(bound(paths), (1 + percent / 100) * mean(paths));
  }),
};
