import { bisector, sort } from 'd3-array';
import { chainUpTo } from '../../model/chains.js';
import { type FailedTask, hasFailed, type Run } from '../../model/facts.js';
import type { Ledger, Occurrence, Stop } from '../../model/ledger.js';
import type { ProfileTask } from '../../model/profile.js';
import { kindOfRun } from '../../model/run-ids.js';
import { DAY_MS, HOUR_MS } from '../../model/time.js';
import { hasRun } from '../../model/workload.js';

/** A sensor that fails or waits only shows that something before it has not come. */
type Found = Stop & { isSensor?: boolean };

const byDue = bisector(({ dueMs }: { dueMs: number }) => dueMs);

/** What stopped one run, or still holds it up. With `finishMs`, only what had to be mended before then counts. */
export function stopIn(run: Run, ledger: Ledger, finishMs?: number): Found | undefined {
  const { outcome, failures = [], active = [], startMs, seenMs = ledger.nowMs } = run;
  const heldUp = ({ taskId }: FailedTask): boolean => {
    const finish = run.taskFinishes?.get(taskId);
    return finishMs === undefined || (typeof finish === 'number' && finish <= finishMs);
  };
  const [failure] = sort(failures.filter(heldUp), ({ isSensor }) => Number(isSensor));
  const failed = failure && ({ kind: 'failed', taskId: failure.taskId, isSensor: failure.isSensor } as const);
  if (finishMs !== undefined) return failed;
  const task = active.find(({ isSensor }) => !isSensor) ?? active[0];
  if (outcome === 'timed-out') return { kind: 'timed-out', taskId: task?.taskId, isSensor: task?.isSensor };
  if (failed) return failed;
  if (outcome !== 'going')
    return hasFailed(run) && run.unread !== 'tasks'
      ? { kind: outcome === 'marked-by-hand' ? 'marked' : 'failed' }
      : undefined;

  if (startMs === null) return { kind: 'queued' };
  if (task?.state !== 'scheduled') {
    const forSeconds = (seenMs - (task?.startMs ?? startMs)) / 1000;
    return { kind: task?.isSensor ? 'waiting' : 'running', taskId: task?.taskId, forSeconds, isSensor: task?.isSensor };
  }
  const { taskId, pool } = task;
  return { kind: 'no-slot', taskId, pool, holders: holdersOf(pool, ledger), isMissing: ledger.lacksPool(pool) };
}

function holdersOf(pool: string, ledger: Ledger): string[] {
  const holders = ledger.keys.flatMap((key) =>
    ledger
      .factsOf(key)
      .runs.flatMap(({ outcome, active = [] }) =>
        active
          .filter((task) => outcome === 'going' && task.pool === pool && task.state === 'running')
          .map(({ taskId }) => `${key}:${taskId}`),
      ),
  );
  return [...new Set(holders)];
}

/** Why a DAG had no run at some time, as far as its set-up tells. */
export function absenceOf(key: string, ms: number, ledger: Ledger): Stop {
  const dated = ledger.factsOf(key).setups.find(({ endMs }) => endMs >= ms);
  return { kind: dated?.hasImportError ? 'import-error' : dated?.isPaused ? 'paused' : 'no-run' };
}

/** What stopped the run that was owed for a deadline, in its own DAG or in one before it. */
export function stopOf(key: string, occurrence: Occurrence, ledger: Ledger): Stop | undefined {
  const { runs, isByHand, chainDueMs } = occurrence;
  const finishMs = isByHand ? undefined : occurrence.finishMs;
  const [first] = runs.filter((run) => !isByHand || run !== occurrence.run);
  const inRun = first && stopIn(first, ledger, finishMs);
  const absence = first ? undefined : absenceOf(key, chainDueMs, ledger);
  if (inRun ? !inRun.isSensor : absence && absence.kind !== 'no-run') return inRun ?? absence;
  for (const otherId of chainUpTo(key, ledger).slice(1).reverse()) {
    const stop = upstreamStopOf(otherId, key, occurrence, finishMs, ledger);
    if (stop) return { ...stop, otherId };
  }
  return inRun ?? absence;
}

function upstreamStopOf(
  otherId: string,
  key: string,
  { chainDueMs, deadlineMs }: Occurrence,
  finishMs: number | undefined,
  ledger: Ledger,
): Stop | undefined {
  const { runs: all } = ledger.factsOf(otherId);
  // A DAG that waits in a sensor may be due before or after the one that it waits for.
  const [fromMs, toMs] = [
    Math.min(chainDueMs, deadlineMs - DAY_MS + HOUR_MS),
    Math.max(deadlineMs, chainDueMs + HOUR_MS),
  ];
  const runs = all
    .slice(byDue.left(all, fromMs), byDue.right(all, toMs + DAY_MS / 2))
    .filter((run) => kindOfRun(run) !== 'backfill');
  const { dues } = ledger.calendarOf(otherId);
  const near = dues.slice(byDue.left(dues, fromMs), byDue.left(dues, Math.min(toMs, ledger.nowMs)));
  const due = near[byDue.center(near, chainDueMs)];
  if (due && !due.run) return finishMs === undefined ? absenceOf(otherId, due.dueMs, ledger) : undefined;
  const run =
    due?.run ??
    runs.find((other) => ledger.chainStartOf(otherId, other).run.dueMs === chainDueMs) ??
    runs.findLast(({ dueMs }) => dueMs >= chainDueMs && dueMs < toMs);
  if (!run)
    return finishMs === undefined && absenceOf(otherId, chainDueMs, ledger).kind !== 'no-run'
      ? absenceOf(otherId, chainDueMs, ledger)
      : undefined;
  return stopIn(run, ledger, finishMs) ?? (finishMs === undefined ? skipOf(otherId, run, key, ledger) : undefined);
}

/** A run succeeds even if it skips the task that starts the next DAG. */
function skipOf(otherId: string, { runId, taskFinishes }: Run, key: string, ledger: Ledger): Stop | undefined {
  const links = chainUpTo(key, ledger).flatMap(
    (waiter) => ledger.factsOf(waiter).profiles.findLast((run) => run.links.length > 0)?.links ?? [],
  );
  const isAwaited = ({ id }: ProfileTask): boolean =>
    links.some((link) => link.dagId === otherId && link.otherTaskId === id);
  // A task may also skip itself, after it has begun.
  const isSkipped = (task: ProfileTask): boolean => !hasRun(task) || taskFinishes?.get(task.id) === 'skipped';
  const skipped = ledger.profileOf(otherId, runId)?.tasks.find((task) => isAwaited(task) && isSkipped(task));
  return skipped && { kind: 'skipped', taskId: skipped.id };
}
