import type { Run } from '../model/facts.js';
import type { MoreOfRun, RunRow } from './schema.js';
import type { Table } from './table.js';

// The line that every run keeps. A frequent DAG has thousands, so what can be worked out again is left out.

const SCHEDULED = 'scheduled__';

/** Many DAGs have runs at the same times. */
const scheduledIds = new Map<number, string>();

function scheduledIdOf(logicalMs: number): string {
  if (!scheduledIds.has(logicalMs))
    scheduledIds.set(logicalMs, [SCHEDULED, new Date(logicalMs).toISOString().slice(0, 19), '+00:00'].join(''));
  return scheduledIds.get(logicalMs)!;
}

export function rowsOfRuns(runs: readonly Run[], taskLists: Table<string[]>): RunRow[] {
  let previousMs = 0;
  return runs.map((run) => {
    const { runId, runType, dueMs, taskFinishes, origin } = run;
    const after = (ms: number): number => (ms - dueMs) / 1000;
    const at = (ms: number | null | undefined): number | null => (ms == null ? null : after(ms));
    const isDated = runType === 'scheduled' && /^scheduled__\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\+00:00$/.test(runId);
    const id = isDated ? (dueMs - Date.parse(runId.slice(SCHEDULED.length))) / 1000 : runId;
    const row: RunRow = [(dueMs - previousMs) / 1000, at(run.startMs), at(run.finishMs), at(run.endMs), id];
    previousMs = dueMs;

    const { outcome, mayHaveFinishedEarlier, failures, active, seenMs, unread } = run;
    const extra = taskFinishes ?? origin ?? mayHaveFinishedEarlier ?? failures ?? active ?? seenMs ?? unread;
    if (isDated && outcome === 'succeeded' && extra === undefined) return row;

    const more: MoreOfRun = {
      run_type: isDated ? undefined : runType,
      outcome: run.outcome === 'succeeded' ? undefined : run.outcome,
      tasks: taskFinishes && taskLists.indexOf([...taskFinishes.keys()]),
      finishes: taskFinishes && [...taskFinishes.values()].map((finish) => (finish === 'skipped' ? false : at(finish))),
      may_have_finished_earlier: run.mayHaveFinishedEarlier,
      failures: run.failures?.map(({ taskId, atMs, isSensor }) => ({
        task_id: taskId,
        seconds: after(atMs),
        is_sensor: isSensor,
      })),
      active: run.active?.map(({ taskId, state, pool, startMs, isSensor }) => {
        return { task_id: taskId, state, pool, seconds: at(startMs), is_sensor: isSensor };
      }),
      origin: origin && [origin.dagId, origin.runId],
      is_joint: origin?.isJoint,
      seen: at(run.seenMs) ?? undefined,
      unread: run.unread,
    };
    if (Object.values(more).some((value) => value !== undefined)) row.push(more);
    return row;
  });
}

export function runsOfRows(rows: readonly RunRow[], taskLists: readonly string[][]): Run[] {
  let previousMs = 0;
  return rows.map(([due, start, finish, end, id, more]) => {
    const dueMs = (previousMs += Math.round(1000 * due));
    const msOf = (seconds: number): number => dueMs + Math.round(1000 * seconds);
    const at = (seconds: number | null): number | null => (seconds === null ? null : msOf(seconds));
    const run: Run = {
      runId: typeof id === 'string' ? id : scheduledIdOf(msOf(-id)),
      runType: typeof id === 'string' ? more?.run_type : 'scheduled',
      dueMs,
      startMs: at(start),
      endMs: at(end),
      outcome: more?.outcome ?? 'succeeded',
      finishMs: at(finish) ?? undefined,
    };
    if (!more) return run;

    const { tasks = -1, finishes, origin } = more;
    const taskIds = taskLists[tasks] ?? [];
    return {
      ...run,
      taskFinishes:
        finishes && new Map(finishes.map((cell, index) => [taskIds[index]!, cell === false ? 'skipped' : at(cell)])),
      mayHaveFinishedEarlier: more.may_have_finished_earlier,
      failures: more.failures?.map(({ task_id, seconds, is_sensor }) => ({
        taskId: task_id,
        atMs: msOf(seconds),
        isSensor: is_sensor,
      })),
      active: more.active?.map(({ task_id, state, pool, seconds, is_sensor }) => {
        return { taskId: task_id, state, pool, startMs: at(seconds), isSensor: is_sensor };
      }),
      origin: origin && { dagId: origin[0], runId: origin[1], isJoint: more.is_joint },
      seenMs: at(more.seen ?? null) ?? undefined,
      unread: more.unread,
    };
  });
}
