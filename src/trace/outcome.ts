import { group, max, min, sort } from 'd3-array';
import type { ActiveTask, FailedTask, Run, RunOutcome, TaskFinish } from '../model/facts.js';
import { dependencyOrder } from '../model/order.js';
import {
  type DagRun,
  isFinished,
  isSensor,
  isSettled,
  type RunRecord,
  type TaskInstance,
  type Try,
} from '../model/run.js';
import { failureOf } from './failure.js';
import { flawOf, wasOnlyMarked } from './flaws.js';
import { CLOCK_TOLERANCE_MS, wasCleared } from './timing.js';

/** Enough to name, and to tell which of them held a deadline up. */
const MOST_NAMED = 10;
/** A run that starts later than this after it was due may be on its second pass. */
const PROMPT_START_MS = 60_000;

/** What a list of runs says of one, before its tasks are read. */
export function unreadRunOf(run: DagRun, seenMs: number): Run {
  const { runId, runType, startMs, endMs, state } = run;
  const outcome = !isFinished(run) ? 'going' : state === 'success' ? 'succeeded' : 'task-failed';
  const dueMs = run.dueMs ?? run.logicalMs ?? seenMs;
  return { runId, runType, dueMs, startMs, endMs, outcome, unread: 'tasks', ...(outcome === 'going' && { seenMs }) };
}

/** What became of a run, over all of its passes. With `keepsTasks`, each task's finish is given whatever happened. */
export function runOf(record: RunRecord, seenMs: number, keepsTasks: boolean): Run {
  const { run: listed, instances } = record;
  const run: Run = { ...unreadRunOf(listed, seenMs), outcome: outcomeOf(record), unread: undefined };
  // A clear dates a run anew, unless its schedule dates it.
  const firstMs = min(instances, (instance) => min(triesOf(instance), ({ startMs }) => startMs));
  if (firstMs !== undefined && firstMs < run.dueMs - CLOCK_TOLERANCE_MS && listed.runType !== 'scheduled')
    run.dueMs = firstMs;

  const finishes = taskFinishesOf(record);
  const all = [...finishes.values()];
  if (!all.includes(null)) run.finishMs = max(all.filter((finish) => typeof finish === 'number'));
  // All that it ran was skipped, as when there was no work.
  if (run.outcome === 'succeeded') run.finishMs ??= listed.endMs ?? undefined;
  const isCleared = instances.some((instance) => wasCleared(instance, listed.startMs ?? 0));
  // Its times alone would not show that such a task was skipped.
  const hasSkippedItself = instances.some(({ state, queuedMs }) => state === 'skipped' && queuedMs !== null);
  if (keepsTasks || isCleared || hasSkippedItself || run.outcome !== 'succeeded') run.taskFinishes = finishes;
  const lacksTries = instances.some(({ tryNumber, earlierTries }) => earlierTries.length < tryNumber - 1);
  if (lacksTries && (listed.startMs ?? seenMs) - run.dueMs > PROMPT_START_MS) run.mayHaveFinishedEarlier = true;
  if (!run.taskFinishes) return run;

  const sensorIds = new Set(record.tasks.filter(({ kind }) => isSensor(kind)).map(({ taskId }) => taskId));
  const [failures, active] = [failuresIn(instances, sensorIds), activeIn(record, sensorIds)];
  if (failures.length > 0) run.failures = failures;
  if (active.length > 0) run.active = active;
  return run;
}

function outcomeOf(record: RunRecord): RunOutcome {
  if (!isFinished(record.run)) return 'going';
  const { kind } = failureOf(record) ?? {};
  if (kind === 'timeout') return 'timed-out';
  if (kind === 'marked-failed') return 'marked-by-hand';
  // A run that skips all of its tasks had no work.
  if (kind === 'no-tasks' && record.instances.length > 0) return 'succeeded';
  if (kind) return 'task-failed';
  const isMarked = flawOf(record) && record.instances.some((other) => !isSettled(other) || wasOnlyMarked(other));
  return isMarked ? 'marked-by-hand' : 'succeeded';
}

/** Oldest first. A task that was cleared, and has yet to go again, is no try. */
function triesOf(instance: TaskInstance): Try[] {
  return instance.state === null ? instance.earlierTries : [...instance.earlierTries, instance];
}

/** A try is retried by itself unless it is the last of its pass. */
function givenUpTriesOf(instance: TaskInstance): Try[] {
  const tries = triesOf(instance);
  const isLastOfPass = (attempt: Try): boolean =>
    attempt === instance || attempt.maxTries !== (tries[tries.indexOf(attempt) + 1] ?? instance).maxTries;
  return tries.filter((attempt) => attempt.state === 'failed' && isLastOfPass(attempt));
}

function taskFinishesOf(record: RunRecord): Map<string, TaskFinish> {
  const { run, tasks } = record;
  const instances = record.instances.filter(({ state }) => state !== 'removed');
  const byTask = group(instances, ({ taskId }) => taskId);
  const upstreams = new Map([...byTask.keys()].map((id): [string, string[]] => [id, []]));
  for (const { taskId, downstream } of tasks) for (const id of downstream) upstreams.get(id)?.push(taskId);
  const lastStartMs = max(instances, (instance) => (wasOnlyMarked(instance) ? null : instance.startMs)) ?? 0;
  // Marking a failed task as a success leaves its dates as they were, and its run failed.
  const wasMarkedAfterwards =
    run.state === 'failed' && instances.every(({ state }) => /success|skipped/.test(state ?? ''));
  const awaitedIds = new Set([...upstreams.values()].flat());

  const finishes = new Map<string, TaskFinish>();
  /** From when on no failure stood in a task or before it. */
  const mendedMs = new Map<string, number>();
  for (const id of dependencyOrder([...byTask.keys()], (taskId) => upstreams.get(taskId) ?? [])) {
    const sinceMs = max(upstreams.get(id) ?? [], (other) => mendedMs.get(other)) ?? -Infinity;
    let [finishMs, ownMendedMs] = [-Infinity, sinceMs];
    for (const instance of byTask.get(id) ?? []) {
      const doneMs = doneMsOf(instance, sinceMs, run, lastStartMs);
      finishMs = Math.max(finishMs, doneMs);
      if (givenUpTriesOf(instance).some(({ endMs }) => (endMs ?? 0) < doneMs))
        ownMendedMs = Math.max(ownMendedMs, doneMs);
    }
    mendedMs.set(id, ownMendedMs);
    const isInDoubt = wasMarkedAfterwards && !awaitedIds.has(id) && byTask.get(id)?.every(hasOnePass);
    finishes.set(id, finishMs === Infinity || isInDoubt ? null : finishMs === -Infinity ? 'skipped' : finishMs);
  }
  return finishes;
}

function hasOnePass({ earlierTries }: TaskInstance): boolean {
  return !earlierTries.some(({ state }) => state === 'success');
}

/** The end of its first success from `sinceMs` on. Infinity if it is not done, and -Infinity if it was passed over. */
function doneMsOf(instance: TaskInstance, sinceMs: number, run: DagRun, lastStartMs: number): number {
  // A task that a person passed over is done only if the run went on after it.
  if (wasOnlyMarked(instance)) return (instance.endMs ?? Infinity) < lastStartMs ? -Infinity : Infinity;
  const tries = triesOf(instance);
  const ends = tries.flatMap(({ state, endMs }) => (state === 'success' ? (endMs ?? run.endMs ?? []) : []));
  if (ends.length > 0) return ends.find((ms) => ms >= sinceMs) ?? sinceMs;
  // The end of a run that fails skips all that was left.
  const wasCutOff = ({ endMs }: Try): boolean =>
    run.state === 'failed' && (endMs ?? Infinity) >= (run.endMs ?? 0) - CLOCK_TOLERANCE_MS;
  return tries.some((attempt) => attempt.state === 'skipped' && !wasCutOff(attempt)) ? -Infinity : Infinity;
}

function failuresIn(instances: readonly TaskInstance[], sensorIds: ReadonlySet<string>): FailedTask[] {
  const failures = new Map<string, FailedTask>();
  for (const instance of instances) {
    const { taskId } = instance;
    const atMs = min(givenUpTriesOf(instance), ({ endMs, startMs }) => endMs ?? startMs ?? 0);
    if (atMs !== undefined && atMs < (failures.get(taskId)?.atMs ?? Infinity))
      failures.set(taskId, { taskId, atMs, isSensor: sensorIds.has(taskId) });
  }
  return sort(failures.values(), ({ atMs }) => atMs).slice(0, MOST_NAMED);
}

/** The longest at work come first. */
function activeIn(record: RunRecord, sensorIds: ReadonlySet<string>): ActiveTask[] {
  const failure = failureOf(record);
  const stuck = sort(failure?.kind === 'timeout' ? failure.stuck : [], ({ startMs }) => startMs ?? Infinity);
  return [...group(stuck, ({ taskId }) => taskId).values()].slice(0, MOST_NAMED).map(([instance]) => {
    const { taskId, state, pool, startMs } = instance!;
    return { taskId, state: state ?? '', pool, startMs, isSensor: sensorIds.has(taskId) };
  });
}
