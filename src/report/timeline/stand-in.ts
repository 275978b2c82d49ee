import { least } from 'd3-array';
import type { Ledger } from '../../model/ledger.js';
import { type Miss, hadNoRun } from '../../model/review.js';
import type { Span } from '../../model/time.js';

/** What the chart shows of a cause whose run has no tasks in the history, as one that never began or is still going. */
export interface StandIn {
  runId?: string;
  state: string;
  span?: Span;
}

export function standInFor({ cause, occurrence }: Miss, ledger: Ledger): StandIn {
  const { chainDueMs, deadlineMs } = occurrence;
  const near = ledger
    .factsOf(cause.dagId)
    .runs.filter(({ dueMs, endMs }) => dueMs <= Math.max(deadlineMs, chainDueMs) && (endMs ?? Infinity) >= chainDueMs);
  const run = hadNoRun(cause) ? undefined : least(near, ({ dueMs }) => Math.abs(dueMs - chainDueMs));
  if (!run) return { state: hadNoRun(cause) ? 'no run' : 'not kept' };

  const { runId, startMs, endMs, seenMs = ledger.nowMs, failures, active } = run;
  const failure = failures?.find(({ taskId }) => taskId === cause.taskId);
  if (failure) return { runId, state: 'failed', span: { startMs: failure.atMs, endMs: failure.atMs } };
  const task = active?.find(({ taskId }) => taskId === cause.taskId);
  const fromMs = task ? task.startMs : cause.taskId === null ? startMs : null;
  const state = task?.state ?? (endMs !== null ? 'not kept' : startMs === null ? 'queued' : 'running');
  return { runId, state, span: fromMs === null ? undefined : { startMs: fromMs, endMs: endMs ?? seenMs } };
}
