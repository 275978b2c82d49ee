import type { RunRecord } from '../../src/model/run.js';
import { analyse } from '../../src/trace/analysis.js';
import { seeded } from '../../test/support/random.js';
import { readRecording } from './recordings.js';
import type { Change, Trial } from './score.js';
import { makeWorld, simulate, slowed, withBranch, withMappedJobs, type Noise, type World } from './simulator.js';

/** Constants are chosen on the tuning split, and figures are published from the reporting split. */
export type Split = 'tuning' | 'reporting';

export const BASELINE_RUNS = 10;
export const EVENTS = [
  'a merged slowdown',
  'a merged speed-up',
  'a merge and its revert',
  'a branch',
  'mapped tasks',
] as const;

export const profileOf = (run: RunRecord) => analyse(run).profile;

/** The first third, in the order in which they ran, is for tuning. */
export function splitOf<T>(runs: readonly T[], split: Split): T[] {
  const third = Math.floor(runs.length / 3);
  return split === 'tuning' ? runs.slice(0, third) : runs.slice(third);
}

export function simulatedTrial(seed: number, noise: Noise, event?: (typeof EVENTS)[number]): Trial {
  const random = seeded(seed);
  let first = makeWorld(random, noise);
  if (event === 'a branch') first = withBranch(first, random);
  if (event === 'mapped tasks') first = withMappedJobs(first, random);

  let worlds = Array<World>(BASELINE_RUNS).fill(first);
  if (event?.includes('merge')) {
    const { world: slow } = slowed(first, random.between(15, 60), random);
    const from = random.whole(2, 7);
    const isSlow = {
      'a merged slowdown': (index: number) => index > from,
      'a merged speed-up': (index: number) => index <= from,
      'a merge and its revert': (index: number) => index === from || index === from + 1,
    }[event as string]!;
    worlds = worlds.map((world, index) => (isSlow(index) ? slow : world));
  }

  const usual = worlds.at(-1)!;
  const change = ({ world, taskId }: { world: World; taskId: string | null }): Change => ({
    runs: [profileOf(simulate(world, random)), profileOf(simulate(world, random))],
    taskId,
  });
  return {
    baseline: worlds.map((world) => profileOf(simulate(world, random))),
    none: change({ world: usual, taskId: null }),
    plus10: change(slowed(usual, 10, random)),
    plus20: change(slowed(usual, 20, random)),
  };
}

/** Draws from the runs of bench/data/busy.json. */
export function busyTrials(split: Split): (seed: number) => Trial {
  const runs = splitOf(readRecording<{ percent: number; task: string | null }>('busy'), split);
  const samples = runs.map((run) => ({ ...run, profile: profileOf(run.record) }));
  return (seed) => {
    const order = seeded(seed).shuffled(samples);
    const unchanged = order.filter(({ percent }) => percent === 0).map(({ profile }) => profile);
    const change = (percent: number): Change => {
      const first = order.find((run) => run.percent === percent)!;
      const second = order.findLast((run) => run.percent === percent && run.task === first.task)!;
      return { runs: [first.profile, second.profile], taskId: first.task };
    };
    return {
      baseline: unchanged.slice(-BASELINE_RUNS),
      none: { runs: [unchanged[0]!, unchanged[1]!], taskId: null },
      plus10: change(10),
      plus20: change(20),
    };
  };
}
