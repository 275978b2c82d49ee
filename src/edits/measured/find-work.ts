import { min, sum } from 'd3-array';
import { isFamiliar } from '../../statistics/level.js';
import type { Edit, Finding } from '../../model/edit.js';
import type { WorkloadTask } from '../../model/workload.js';
import { allowingFor, hasLoadLifted, type WorkerLoad } from './worker-load.js';
import type { Level } from '../../statistics/levels.js';
import { agreedExcess, areBeyond, toLog, toSeconds } from '../../statistics/noise.js';
import type { Timing } from './timings.js';
import type { Usual } from './usual.js';

/** A task that the change could have slowed, with what the judged runs show of it. */
export interface Suspect {
  task: WorkloadTask;
  level: Level;
  /** One for each judged run. */
  timings: readonly Timing[];
  /** Its share of the false-alarm rate. */
  rate: number;
}

export interface WorkFindings {
  faster: Finding[];
  slower: Finding[];
  /** Slower, but no slower than the base branch has been by chance. */
  familiar: Finding[];
  /** The suspects in which nothing was found. */
  cleared: Suspect[];
}

/** The share of harmless runs in which some task is found slower. Only the few that cost enough then raise an alarm. */
export const FALSE_ALARM_RATE = 0.05;

/** Below this, a task's time is all start-up, and a ratio of it means nothing. */
const SHORTEST_SCALED_SECONDS = 1;

/** A long task gets more of the rate: it takes a much larger ratio in a short one to matter. */
export function suspectsOf(usual: Usual, tasks: readonly WorkloadTask[], runs: number): Suspect[] {
  const timed = tasks.filter(({ id }) => usual.judged.get(id)?.length === runs);
  const weightOf = ({ id }: WorkloadTask): number => Math.exp(usual.levels.get(id)!.centre);
  const totalWeight = sum(timed, weightOf);
  return timed.map((task) => ({
    task,
    level: usual.levels.get(task.id)!,
    timings: usual.judged.get(task.id)!,
    rate: (FALSE_ALARM_RATE * weightOf(task)) / totalWeight,
  }));
}

/** The second step of judging: which tasks lie beyond their own noise, once the host's part is taken out. */
export function findWork(suspects: readonly Suspect[], loads: readonly WorkerLoad[]): WorkFindings {
  const found: WorkFindings = { faster: [], slower: [], familiar: [], cleared: [] };
  for (const suspect of suspects) {
    const { level, timings } = suspect;
    const [estimate, rate] = allowingFor(loads, level, suspect.rate);
    const factors = loads.map(({ factor, isUnusual }) => (isUnusual ? factor : 1));
    // A host can excuse a change, and never make one: a task that only sleeps does not speed up with the rest.
    const rises = timings.map(({ value }, run) => value - toLog(level.seconds * Math.max(1, factors[run]!)));
    const falls = timings.map(({ value }, run) => toLog(level.seconds * Math.min(1, factors[run]!)) - value);

    if (areBeyond(rises, estimate, rate)) {
      const finding = changedTo(suspect, toSeconds(level.centre + agreedExcess(rises, estimate)));
      (wasSeen(level, rises, 1) ? found.familiar : found.slower).push(finding);
    } else if (!hasLoadLifted(loads) && areBeyond(falls, estimate, rate) && !wasSeen(level, falls, -1)) {
      found.faster.push(changedTo(suspect, toSeconds(level.centre - agreedExcess(falls, estimate))));
    } else {
      found.cleared.push(suspect);
    }
  }
  found.slower.sort((a, b) => growthOf(b) - growthOf(a));
  return found;
}

/** A task with two humps has wider tails than its spread says, so what the base has itself reached is no proof. */
function wasSeen({ centre, spread, all, current }: Level, excesses: readonly number[], sign: 1 | -1): boolean {
  const isReached = current.some(({ value }) => sign * (value - centre) >= min(excesses)!);
  return isReached || excesses.some((excess) => isFamiliar(centre + sign * excess, all, current, spread.size));
}

function growthOf({ cause }: Finding): number {
  return cause!.to! - cause!.from!;
}

function changedTo({ task, level, timings }: Suspect, to: number): Finding {
  const { id: taskId } = task;
  const from = level.seconds;
  const edit: Edit =
    from >= SHORTEST_SCALED_SECONDS
      ? { kind: 'scale', taskId, factor: to / from }
      : { kind: 'lengthen', taskId, seconds: to - from };
  const counts = [task.workSeconds.length, timings[0]!.task.workSeconds.length] as const;
  const instances = counts[0] === counts[1] ? undefined : counts;
  return { edits: [edit], cause: { kind: to > from ? 'slower' : 'faster', taskId, from, to, instances } };
}
