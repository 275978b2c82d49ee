import { max } from 'd3-array';
import type { Candidate } from '../../edits/recorded/candidate.js';
import { chainUpTo } from '../../model/chains.js';
import type { Run } from '../../model/facts.js';
import type { Between, Inquiry, Target } from '../../model/inquiry.js';
import { isJudged, type Ledger, type RunCause } from '../../model/ledger.js';
import { cronOf, type Profile } from '../../model/profile.js';
import { kindOfRun } from '../../model/run-ids.js';
import { timeOfCron } from '../../model/schedule.js';
import { DAY_MS } from '../../model/time.js';
import type { LateFinding, StepFinding, StoppedFinding, WatchFinding } from '../../model/watch.js';
import { LASTING_RUNS } from '../../statistics/tuning.js';
import { FEWEST_DAGS } from './shared-rises.js';

// Where to look for the merge behind a finding: when it must have come, and what it must have touched.

export function inquiryOfStep(
  dagId: string,
  step: Candidate & Pick<StepFinding, 'shared' | 'wait'>,
  ledger: Ledger,
): Inquiry {
  const { lastUsual, firstChanged, taskId, shape, shared, wait } = step;
  const window: Between = {
    between: `${lastUsual.runId} ${firstChanged.runId}${shared ? ' shared' : ''}`,
    usualMs: lastUsual.startMs,
    changedMs: startMsOf(taskId, firstChanged) ?? firstChanged.endMs,
    usualCommit: lastUsual.commit,
    changedCommit: firstChanged.commit,
  };
  if (wait) return { window, targets: targetsOf(dagId, wait, window, ledger) };
  if (shared) return { window, targets: shared.dagIds.map((id) => whole(id, 'work')), isOfMost: true };
  if (step.models)
    return {
      window,
      targets: step.models.map((model) => ({ dagId, taskId, step: model, aspect: 'work' })),
      isOfMost: true,
    };
  const isPooled = shape?.kind === 'pool_size';
  return { window, targets: [{ dagId, taskId, step: step.step, aspect: 'work', shape, isPooled }] };
}

/** A task may read its code as late as its own start. */
function startMsOf(taskId: string | null | undefined, { tasks, startMs }: Profile): number | undefined {
  const seconds = max(tasks.find(({ id }) => id === taskId)?.admittedSeconds ?? [], (admitted) => admitted);
  return seconds === undefined ? undefined : startMs + 1000 * seconds;
}

function whole(dagId: string, aspect: Target['aspect']): Target {
  return { dagId, taskId: null, step: null, aspect };
}

/** What stopped a DAG, or made the first of a row of runs late. */
export function firstCauseOf(finding: LateFinding | StoppedFinding): RunCause | undefined {
  return finding.kind === 'stopped' ? finding.cause : finding.misses[0]?.cause;
}

/** The DAGs in which a task of one name began to fail or hang on one night. Empty unless they are too many for chance. */
export function stoppedAlike(finding: WatchFinding, all: readonly WatchFinding[]): string[] {
  const stopIn = (other: WatchFinding): { dagId: string; name: string } | undefined => {
    const cause = other.kind === 'late' || other.kind === 'stopped' ? firstCauseOf(other) : undefined;
    if ((cause?.kind !== 'failed' && cause?.kind !== 'running') || !cause.taskId) return undefined;
    return { dagId: cause.otherId ?? other.dagId, name: `${cause.kind} ${cause.taskId}` };
  };
  const stopped = stopIn(finding);
  if (!stopped) return [];
  const stops = all.filter(({ sinceMs }) => Math.abs(sinceMs - finding.sinceMs) < DAY_MS / 2).map(stopIn);
  const dagIds = new Set(stops.flatMap((stop) => (stop?.name === stopped.name ? stop.dagId : [])));
  return dagIds.size >= FEWEST_DAGS ? [...dagIds].sort() : [];
}

/** Only for trouble that began after good runs. A task that took longer is left to the test of steps. */
export function inquiryOfTrouble(
  finding: LateFinding | StoppedFinding,
  all: readonly WatchFinding[],
  ledger: Ledger,
): Inquiry | undefined {
  const cause = firstCauseOf(finding);
  const goodMs = lastGoodMsBefore(finding, ledger);
  if (!cause || goodMs === undefined) return undefined;
  const key = cause.otherId ?? finding.dagId;
  const runs = ledger.factsOf(key).runs.filter((run) => kindOfRun(run) !== 'backfill');
  const index = runs.findLastIndex(({ dueMs }) => dueMs <= goodMs);
  const [usual, changed] = [runs[index], runs[index + 1]];
  if (!usual) return undefined;

  const taskId = 'taskId' in cause ? cause.taskId : undefined;
  const profile = changed && ledger.profileOf(key, changed.runId);
  const hasNoRun = !changed || cause.kind === 'no-run' || cause.kind === 'import-error';
  const silentMs = finding.sinceMs > usual.dueMs ? finding.sinceMs : usual.dueMs + 2 * DAY_MS;
  const window: Between = {
    between: `${usual.runId} ${changed?.runId ?? ''}`,
    usualMs: usual.startMs ?? usual.dueMs,
    changedMs: hasNoRun
      ? silentMs
      : (changed.active?.find((task) => task.taskId === taskId)?.startMs ??
        (profile && startMsOf(taskId, profile)) ??
        Math.min(changed.startMs ?? changed.dueMs, changed.failures?.[0]?.atMs ?? Infinity)),
    usualCommit: ledger.profileOf(key, usual.runId)?.commit ?? null,
    changedCommit: hasNoRun ? null : (profile?.commit ?? null),
  };
  const alike = stoppedAlike(finding, all).map((dagId) => ({ ...whole(dagId, 'behaviour'), taskId: taskId ?? null }));
  if (alike.length > 0) return { window, targets: alike, isOfMost: true };
  const targets = targetsOf(finding.dagId, cause, window, ledger);
  return targets.length > 0 ? { window, targets } : undefined;
}

/** When the last good run before a finding was due. Undefined unless those before it were good too. */
function lastGoodMsBefore(finding: LateFinding | StoppedFinding, ledger: Ledger): number | undefined {
  const { dagId, sinceMs } = finding;
  if (finding.kind === 'late') {
    const firstMs = finding.misses[0]?.deadlineMs ?? 0;
    const before = ledger.occurrencesOf(dagId).filter((each) => isJudged(each) && each.deadlineMs < firstMs);
    const usual = before.slice(-LASTING_RUNS);
    return usual.every(({ status }) => status === 'met') ? usual.at(-1)?.finishMs : undefined;
  }
  const isGood = ({ finishMs }: Run): boolean => finishMs !== undefined;
  const isBefore = (run: Run): boolean => kindOfRun(run) !== 'backfill' && run.dueMs <= sinceMs;
  const before = ledger.factsOf(dagId).runs.filter(isBefore);
  const usual = before.slice(0, before.findLastIndex(isGood) + 1).slice(-LASTING_RUNS);
  const last = usual.at(-1);
  if (!last || !usual.every(isGood)) return undefined;
  return finding.cause.otherId === undefined ? last.dueMs : last.finishMs;
}

/** Follows a cause to what a merge would have had to touch. Empty where no merge can be why. */
function targetsOf(ownId: string, cause: RunCause, window: Between, ledger: Ledger): Target[] {
  const dagId = cause.otherId ?? ownId;
  const task: Target = { ...whole(dagId, 'behaviour'), taskId: ('taskId' in cause && cause.taskId) || null };
  const reshaped = (): Target[] =>
    ledger
      .awaitedBy(dagId)
      .filter((other) => wasReshaped(other, window, ledger))
      .map((other) => whole(other, 'behaviour'));
  switch (cause.kind) {
    case 'slot':
    case 'no-slot': {
      const holders = cause.holders.map((holder): Target => {
        const [holderId = '', taskId = null] = holder.split(':');
        return { dagId: holderId, taskId, step: null, aspect: 'behaviour', isPooled: true };
      });
      return holders.length > 0 ? holders : [{ ...task, isPooled: true }];
    }
    case 'scheduler':
      return [whole(dagId, 'workers')];
    case 'sensor':
    case 'waiting':
    case 'failed':
    case 'timed-out':
      return [task, ...reshaped()];
    case 'running':
      // With no task at work, it is the scheduler that has stopped.
      return task.taskId === null ? [] : [task];
    case 'skipped':
    case 'import-error':
      return [whole(dagId, 'behaviour')];
    case 'moved':
    case 'less-time':
      return chainUpTo(dagId, ledger)
        .filter((key) => ledger.factsOf(key).setups.at(-1)?.setup.timetable)
        .map((key) => whole(key, 'behaviour'));
    case 'no-run': {
      const { setups } = ledger.factsOf(dagId);
      const awaited = ledger.awaitedBy(dagId);
      const hadSchedule = setups.some(({ endMs, setup }) => endMs > window.usualMs - DAY_MS && setup.timetable);
      // One that has always been called from outside has no code that starts it.
      if (setups.at(-1)?.setup.timetable || (awaited.length === 0 && !hadSchedule)) return [];
      return [dagId, ...awaited].map((key) => whole(key, 'behaviour'));
    }
    default:
      return [];
  }
}

/** Whether a DAG that another waits for has had other tasks or another schedule since a window began. */
function wasReshaped(key: string, { usualMs }: Between, ledger: Ledger): boolean {
  const { profiles } = ledger.factsOf(key);
  const outlineOf = (run: Profile | undefined): string =>
    JSON.stringify([run?.setup?.timetable, run?.tasks.map(({ id }) => id).sort()]);
  const [usual, newest] = [profiles.findLast(({ startMs }) => startMs <= usualMs), profiles.at(-1)];
  return usual === newest || outlineOf(usual) !== outlineOf(newest) || isMoved(usual, newest);
}

/** A first recording gives old runs today's schedule, so their own times have to tell. */
function isMoved(usual: Profile | undefined, newest: Profile | undefined): boolean {
  const cron = cronOf(newest?.setup);
  return Boolean(cron && timeOfCron(cron) && usual && newest && (newest.dueMs - usual.dueMs) % DAY_MS !== 0);
}
