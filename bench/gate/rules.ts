import { mean, sampleStandardDeviation } from 'simple-statistics';
import { compare } from '../../src/compare/compare.js';
import type { Profile } from '../../src/model/profile.js';
import type { Change } from './trials.js';

/** False, or an alarm with the task that is named first, if the rule names one. */
export type Rule = (
  baseline: Profile[],
  change: Change,
  thresholdPercent: number,
) => false | { taskId?: string | null };

const judged = new WeakMap<Change, Map<string, { verdict: string; taskId: string | null | undefined }>>();

/** Remembers its answers, as several tables ask for each. */
function judge(baseline: Profile[], change: Change, thresholdPercent: number, runs: number) {
  const known = judged.get(change) ?? judged.set(change, new Map()).get(change)!;
  const key = `${thresholdPercent} ${runs}`;
  if (!known.has(key)) {
    const result = compare(change.runs.slice(0, runs), baseline, { thresholdPercent, minChangeSeconds: 5 });
    known.set(key, { verdict: result.verdict, taskId: result.change!.causes[0]?.taskId });
  }
  return known.get(key)!;
}

function longpole(confirms: boolean): Rule {
  return (baseline, change, thresholdPercent) => {
    const first = judge(baseline, change, thresholdPercent, 1);
    const { verdict, taskId } =
      confirms && /regression|inconclusive/.test(first.verdict) ? judge(baseline, change, thresholdPercent, 2) : first;
    return verdict === 'regression' && { taskId };
  };
}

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

export const RULES = {
  'Longpole, one run': longpole(false),
  'Longpole, with `confirm-runs`': longpole(true),
  'Wall time, twice the last run': (baseline, { runs }) => wall(runs[0]) > 2 * wall(baseline.at(-1)!) && {},
  'Wall time, threshold over the last run': (baseline, { runs }, percent) =>
    wall(runs[0]) > (1 + percent / 100) * wall(baseline.at(-1)!) && {},
  'Wall time, 99% prediction bound': (baseline, { runs }) => wall(runs[0]) > bound(baseline.map(wall)) && {},
  'Running-time path, 99% bound and threshold': (baseline, { runs }, percent) => {
    const paths = baseline.map(runningPath);
    return runningPath(runs[0]) > Math.max(bound(paths), (1 + percent / 100) * mean(paths)) && {};
  },
} satisfies Record<string, Rule>;
