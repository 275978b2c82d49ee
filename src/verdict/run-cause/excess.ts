import { greatest, group, sum } from 'd3-array';
import { totalRunningSecondsOf } from '../../history/timings.js';
import { type InnerStep, isDbtNode } from '../../model/inner.js';
import type { Excess } from '../../model/ledger.js';
import { iterationOf, iterationsIn } from '../../model/loops.js';
import type { Profile, ProfileTask } from '../../model/profile.js';
import { byId, hasRun } from '../../model/workload.js';
import { type Makespan, makespanUnder } from '../../replay/makespan.js';
import { median, toMillisecond } from '../../statistics/summary.js';

/** One run on the way to a finish. */
export interface PathPart {
  dagId: string;
  run: Profile;
  /** Its tasks that are on the path. */
  taskIds: readonly string[];
  /** Those of them that waited for an earlier part, with how much longer than usual they took to notice its end. */
  awaited: ReadonlyMap<string, number>;
  /** The runs that it is set beside. */
  usual: readonly Profile[];
  /** Who held the slots that its tasks waited for, if some limit was full. It is asked only if they waited longer than usual. */
  slotWait(): { seconds: number; pool?: string | null; holders: string[] } | undefined;
}

/** The most by which one thing on a path exceeded its usual time. `dagId` is the DAG at its end. */
export function largestExcess(parts: readonly PathPart[], dagId: string): Excess | undefined {
  const all = parts
    .filter(({ usual }) => usual.length > 0)
    .flatMap((part) =>
      excessesIn(part).map((excess) => ({
        ...excess,
        seconds: toMillisecond(excess.seconds),
        otherId: part.dagId === dagId ? undefined : part.dagId,
      })),
    );
  return greatest(all, ({ seconds }) => seconds);
}

function excessesIn(part: PathPart): Excess[] {
  const { run, usual, awaited } = part;
  const excessOf = (secondsIn: (profile: Profile) => number): number => secondsIn(run) - median(usual.map(secondsIn));
  const known = byId(run.tasks);
  const onPath = [...new Set(part.taskIds)].flatMap((id) => (awaited.has(id) ? [] : (known.get(id) ?? [])));
  const { tasks, loops, extraHops } = withoutExtraIterations(onPath, part);
  const earlier = usual.map((other) => byId(other.tasks));
  const makespanOf = makespanUnder(run);

  // An earlier run does not tell a wait for another DAG's slot from a wait for the scheduler, so the two are weighed together.
  const waitedSeconds =
    excessOf(({ delaySeconds }) => delaySeconds.slot + delaySeconds.scheduler) - extraHops * run.hopSeconds;
  const wait = waitedSeconds > 0 ? part.slotWait() : undefined;
  const slotSeconds = wait
    ? Math.min(waitedSeconds, wait.seconds - median(usual.map(({ delaySeconds }) => delaySeconds.slot)))
    : 0;
  return [
    ...loops,
    { kind: 'start', seconds: excessOf(({ startMs, dueMs }) => Math.max(0, startMs - dueMs) / 1000) },
    { kind: 'slot', seconds: slotSeconds, pool: wait?.pool, holders: wait?.holders ?? [] },
    { kind: 'scheduler', seconds: waitedSeconds - Math.max(0, slotSeconds) },
    ...[...awaited].map(([taskId, seconds]): Excess => ({ kind: 'sensor', taskId, seconds })),
    ...tasks.flatMap((task) => {
      const usualTasks = earlier.flatMap((other) => other.get(task.id) ?? []).filter(hasRun);
      return excessesOfTask(task, usualTasks, makespanOf).map((excess) => withAwaited(excess, run));
    }),
  ];
}

/** Where the other run is known, it is a part of the path instead. */
function withAwaited(excess: Excess, { links }: Profile): Excess {
  if (excess.kind !== 'sensor') return excess;
  const [link, ...others] = links.filter(({ taskId }) => taskId === excess.taskId);
  return link && others.length === 0 ? { ...excess, awaited: { dagId: link.dagId, taskId: link.otherTaskId } } : excess;
}

function excessesOfTask(task: ProfileTask, earlier: readonly ProfileTask[], makespanOf: Makespan): Excess[] {
  const { id: taskId, steps = [] } = task;
  const excessOf = (secondsIn: (other: ProfileTask) => number): number =>
    secondsIn(task) - median(earlier.map(secondsIn));
  const seconds = excessOf(makespanOf);
  const usualSteps = earlier.flatMap((other) => other.steps ?? []);
  const longest = steps.filter((step) => isDbtNode(step) && step.seconds >= seconds / 2 && usualSteps.length > 0);
  const riseOf = (step: InnerStep): number =>
    step.seconds - median(usualSteps.filter(({ name }) => name === step.name).map((usual) => usual.seconds));
  const model = seconds > 0 ? greatest(longest, riseOf) : undefined;
  return [
    { kind: 'work', taskId, seconds, step: model && riseOf(model) >= seconds / 2 ? model.name : undefined },
    { kind: 'sensor', taskId, seconds: excessOf(({ sensorSeconds }) => sensorSeconds) },
    { kind: 'retry', taskId, seconds: excessOf(({ retrySeconds }) => retrySeconds) },
  ];
}

/** The work and the waits of iterations that a loop does not usually make are all put down to their count. */
function withoutExtraIterations(
  onPath: readonly ProfileTask[],
  { run, usual }: PathPart,
): { tasks: ProfileTask[]; loops: Excess[]; extraHops: number } {
  const found: ReturnType<typeof withoutExtraIterations> = { tasks: [], loops: [], extraHops: 0 };
  for (const [loopId, tasks] of group(onPath, ({ iterations }) => iterations?.loopId)) {
    const count = loopId === undefined ? 0 : iterationsIn(run.tasks, loopId);
    const usualCount =
      loopId === undefined ? 0 : Math.ceil(median(usual.map((other) => iterationsIn(other.tasks, loopId))));
    if (loopId === undefined || usualCount === 0 || count <= usualCount) {
      found.tasks.push(...tasks);
      continue;
    }
    const cut = tasks.map((task) => ({
      ...task,
      workSeconds: task.workSeconds.map((seconds, item) => (iterationOf(task, item) > usualCount ? null : seconds)),
    }));
    const hops = tasks.length * (count - usualCount);
    const seconds = sum(tasks, totalRunningSecondsOf) - sum(cut, totalRunningSecondsOf) + hops * run.hopSeconds;
    found.tasks.push(...cut);
    found.loops.push({ kind: 'iterations', loopId, count, usualCount, seconds });
    found.extraHops += hops;
  }
  return found;
}
