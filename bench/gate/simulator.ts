// A model of a busy Airflow that shares no code with Longpole's replay. It makes what Airflow's API would give.
import { group } from 'd3-array';
import type { RunRecord, TaskInstance } from '../../src/model/run.js';
import type { Random } from '../../test/support/random.js';
import { at, instance, record, task } from '../../test/support/records.js';

export const NOISES = ['normal', 'skewed', 'two-humped', 'outliers'] as const;
export type Noise = (typeof NOISES)[number];

export interface Job {
  id: string;
  after: string[];
  seconds: number;
  /** The share of runs in which the job takes 30% longer. */
  humpShare: number;
  /** A mapped job's items, each as a share of `seconds`. */
  items?: number[];
  /** A run takes one of the two branches, and skips the job of the other. */
  branch?: 'left' | 'right';
}

export interface World {
  jobs: Job[];
  slots: number;
  noise: Noise;
  /** How hard other tenants press on the workers: the mean wait for one, as a share of a usual job. */
  contention: number;
}

const SHAPES: Record<string, (index: number, count: number, random: Random) => number[]> = {
  chain: (index) => [index - 1],
  fan: (index, count) => (index < count - 1 ? [0] : Array.from({ length: count - 2 }, (_, other) => other + 1)),
  lanes: (index) => [index - 3],
  layers: (index, _, random) => [0, 1].map(() => 4 * (Math.floor(index / 4) - 1) + random.whole(0, 3)),
  tree: (index, count) => [2 * index - count, 2 * index - count - 1],
  tangle: (index, _, random) => Array.from({ length: random.whole(1, 3) }, () => random.whole(index - 6, index - 1)),
};

export function makeWorld(random: Random, noise: Noise): World {
  const count = random.whole(4, 30);
  const shape = random.pick(Object.values(SHAPES));
  const jobs = Array.from({ length: count }, (_, index) => ({
    id: `t${index}`,
    after: [...new Set(shape(index, count, random))]
      .filter((other) => other >= 0 && other < index)
      .map((other) => `t${other}`),
    seconds: 60 * Math.exp(0.8 * random.normal()),
    humpShare: noise === 'two-humped' && random.chance(0.25) ? random.between(0.2, 0.5) : 0,
  }));
  return { jobs, slots: random.pick([3, 6, 16, 16]), noise, contention: random.pick([0, 0.1, 0.4]) };
}

/** One job becomes a choice between itself and a twin of another length. */
export function withBranch(world: World, random: Random): World {
  const left = random.pick(world.jobs);
  const right: Job = { ...left, id: 'twin', seconds: left.seconds * random.between(0.3, 3), branch: 'right' };
  const jobs = world.jobs.flatMap((job): Job[] => {
    if (job === left) return [{ ...left, branch: 'left' }, right];
    return [job.after.includes(left.id) ? { ...job, after: [...job.after, right.id] } : job];
  });
  return { ...world, jobs };
}

export function withMappedJobs(world: World, random: Random): World {
  const items = () => Array.from({ length: random.whole(2, 12) }, () => random.between(0.3, 1));
  return { ...world, jobs: world.jobs.map((job) => (random.chance(0.25) ? { ...job, items: items() } : job)) };
}

function workOf(job: Job, noise: Noise, random: Random): number {
  if (noise === 'skewed') return job.seconds * (0.94 + random.exponential(0.06));
  const hump = random.chance(job.humpShare) ? 1.3 : 1;
  // A cold worker or a slow query.
  const outlier = noise === 'outliers' && random.chance(0.005) ? random.between(1.5, 3) : 1;
  return job.seconds * hump * outlier * (1 + 0.05 * random.normal());
}

/** Steps from one job's end to the next. Without `random`, there is no noise and no other tenant. */
function play({ jobs, slots, noise, contention }: World, random?: Random): TaskInstance[] {
  const pressure = random ? random.exponential(60 * contention) : 0;
  const skipped = jobs.some(({ branch }) => branch) && random?.chance(0.5) ? 'left' : 'right';
  const units = jobs.flatMap((job) => (job.items ?? [1]).map((size, item) => ({ job, size, item, end: Infinity })));
  const unitsByJob = group(units, ({ job }) => job.id);
  const isDone = (id: string, now: number) => unitsByJob.get(id)!.every(({ end }) => end <= now);
  let running: number[] = [];
  const instances: TaskInstance[] = [];
  for (let now = 0; instances.length < units.length; now = Math.min(...running)) {
    running = running.filter((end) => end > now);
    for (const unit of units) {
      const { job, size, item } = unit;
      if (unit.end < Infinity || !job.after.every((id) => isDone(id, now))) continue;
      const fields = { mapIndex: job.items ? item : -1, priorityWeight: jobs.length - jobs.indexOf(job) };
      if (job.branch === skipped) {
        unit.end = now;
        instances.push(instance(job.id, now, now, { ...fields, state: 'skipped' }));
      } else if (running.length < slots) {
        const queued = now + (random?.between(0.1, 1) ?? 0.5);
        const start = queued + 0.3 + (random?.chance(0.5) ? random.exponential(2 * pressure) : 0);
        unit.end = start + size * (random ? workOf(job, noise, random) : job.seconds * (1 + 0.3 * job.humpShare));
        running.push(unit.end);
        instances.push(instance(job.id, start, unit.end, { ...fields, queuedMs: at(queued) }));
      }
    }
  }
  return instances;
}

export function simulate(world: World, random: Random): RunRecord {
  const tasks = world.jobs.map(({ id, items }) =>
    task(
      id,
      world.jobs.filter(({ after }) => after.includes(id)).map((job) => job.id),
      { isMapped: items !== undefined, triggerRule: 'none_failed' },
    ),
  );
  return { ...record(tasks, play(world, random), { maxActiveTasks: world.slots }), mayLimitTasks: false };
}

/** The same world with one job, on the path or off it, slowed until a quiet run takes `percent` longer. */
export function slowed(world: World, percent: number, random: Random): { world: World; taskId: string } {
  const quietMs = (other: World) => Math.max(...play(other).map(({ endMs }) => endMs! - at(0)));
  const target = random.pick(world.jobs.filter(({ branch }) => !branch));
  const longer = (extra: number) => ({
    ...world,
    jobs: world.jobs.map((job) => (job === target ? { ...job, seconds: job.seconds + extra } : job)),
  });
  const wantedMs = quietMs(world) * (1 + percent / 100);
  let [low, high] = [0, wantedMs / 1000];
  while (high - low > 0.05) {
    const middle = (low + high) / 2;
    if (quietMs(longer(middle)) < wantedMs) low = middle;
    else high = middle;
  }
  return { world: longer(high), taskId: target.id };
}
