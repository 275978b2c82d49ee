import { readFileSync } from 'node:fs';
import type { Profile } from '../../src/model/profile.js';
import type { RunRecord } from '../../src/model/run.js';
import { analyse } from '../../src/pipeline/analysis.js';
import { seeded } from '../../test/support/random.js';
import { at, instance, record, task } from '../../test/support/records.js';
import { makeWorld, simulate, slowed, type Noise } from './simulator.js';

const BASELINE_RUNS = 10;

/** Two runs of the same code: the second is for a confirmation. */
export interface Change {
  runs: [Profile, Profile];
  taskId: string | null;
}

export interface Trial {
  baseline: Profile[];
  none: Change;
  plus10: Change;
  plus20: Change;
}

const profileOf = (run: RunRecord) => analyse(run).profile;

export function simulatedTrial(seed: number, noise: Noise): Trial {
  const random = seeded(seed);
  const usual = makeWorld(random, noise);
  const change = ({ world, taskId }: { world: typeof usual; taskId: string | null }): Change => ({
    runs: [profileOf(simulate(world, random)), profileOf(simulate(world, random))],
    taskId,
  });
  return {
    baseline: Array.from({ length: BASELINE_RUNS }, () => profileOf(simulate(usual, random))),
    none: change({ world: usual, taskId: null }),
    plus10: change(slowed(usual, 10, random)),
    plus20: change(slowed(usual, 20, random)),
  };
}

/** Draws from the recorded runs. The first third, in the order they ran, is for tuning, and the rest for reporting. */
export function realTrials(part: 'tuning' | 'reporting'): (seed: number) => Trial {
  const { graph, pool_slots, runs } = JSON.parse(readFileSync('bench/data/busy.json', 'utf8'));
  const tasks = Object.entries<string[]>(graph).map(([id, downstream]) => task(id, downstream));
  const samples = (part === 'tuning' ? runs.slice(0, runs.length / 3) : runs.slice(runs.length / 3)).map((run: any) => {
    const instances = Object.entries<number[]>(run.instances).map(([id, dates]) => {
      const [scheduled, queued, start, end] = dates.map((ms) => ms / 1000) as [number, number, number, number];
      return instance(id, start, end, { scheduledMs: at(scheduled), queuedMs: at(queued), pool: 'busy' });
    });
    return { ...run, profile: profileOf(record(tasks, instances, { poolSlots: new Map([['busy', pool_slots]]) })) };
  });
  return (seed) => {
    const order = seeded(seed).shuffled<any>(samples);
    const unchanged = order.filter(({ percent }) => percent === 0).map(({ profile }) => profile);
    const change = (percent: number): Change => {
      const first = order.find((run) => run.percent === percent);
      const second = order.findLast((run) => run.percent === percent && run.task === first.task);
      return { runs: [first.profile, second.profile], taskId: first.task };
    };
    return {
      baseline: unchanged.slice(-BASELINE_RUNS),
      none: { runs: [unchanged[0], unchanged[1]], taskId: null },
      plus10: change(10),
      plus20: change(20),
    };
  };
}
