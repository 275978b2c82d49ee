import { sort, sum } from 'd3-array';
import type { DagFacts, DatedSetup, Run, TaskFinish } from '../model/facts.js';
import type { Profile } from '../model/profile.js';
import type { Span } from '../model/time.js';

/** All that two readings of a DAG know. A later one adds to a run, and never erases what an earlier one saw. */
export function mergedFacts(first: DagFacts, second: DagFacts): DagFacts {
  const isNewer = (second.listedMs ?? 0) >= (first.listedMs ?? 0);
  const areListed = first.listedMs !== undefined && second.listedMs !== undefined;
  const runs = new Map(first.runs.map((run) => [run.runId, run]));
  for (const run of second.runs) {
    const known = runs.get(run.runId);
    runs.set(run.runId, known ? mergedRun(known, run, areListed ? isNewer : undefined) : run);
  }
  const profiles = new Map<string, Profile>();
  for (const profile of [...first.profiles, ...second.profiles]) {
    const pass = `${profile.runId} ${profile.endMs}`;
    const known = profiles.get(pass);
    if (!known || detailIn(profile) > detailIn(known)) profiles.set(pass, profile);
  }
  const [older, newer] = isNewer ? [first, second] : [second, first];
  return {
    dagId: newer.dagId ?? older.dagId,
    runs: [...runs.values()].sort((a, b) => a.dueMs - b.dueMs || a.runId.localeCompare(b.runId)),
    profiles: [...profiles.values()].sort((a, b) => a.endMs - b.endMs || a.runId.localeCompare(b.runId)),
    coverage: mergedSpans([...first.coverage, ...second.coverage]),
    listedMs: newer.listedMs,
    setups: mergedSetups([...first.setups, ...second.setups]),
    graph: newer.graph ?? older.graph,
    taskSettings: newer.taskSettings ?? older.taskSettings,
  };
}

function detailIn({ links, tasks }: Profile): number {
  return links.length + sum(tasks, ({ steps, tries }) => Number(steps !== undefined) + Number(tries !== undefined));
}

/** `isListedLater` tells the order of the two readings, where that is known. A run may end while it is being read. */
function mergedRun(first: Run, second: Run, isListedLater: boolean | undefined): Run {
  const passMsOf = ({ startMs, seenMs, endMs }: Run): number => endMs ?? startMs ?? seenMs ?? 0;
  // An end that has been rounded up is the same end.
  const isSameEnd = first.endMs !== null && second.endMs !== null && Math.abs(first.endMs - second.endMs) < 1000;
  const isLaterPass = passMsOf(second) >= passMsOf(first);
  const isEitherGoing = first.endMs === null || second.endMs === null;
  const isLater = isSameEnd
    ? gapsIn(second) <= gapsIn(first)
    : isEitherGoing
      ? (isListedLater ?? isLaterPass)
      : isLaterPass;
  const [older, newer] = isLater ? [first, second] : [second, first];

  const run: Run = { ...newer, dueMs: Math.min(older.dueMs, newer.dueMs), origin: newer.origin ?? older.origin };
  if (older.unread === 'tasks' || (isSameEnd && older.unread)) return run;
  run.finishMs = earlierOf(older.finishMs, newer.finishMs);
  if (!older.mayHaveFinishedEarlier && (older.finishMs !== undefined || older.outcome !== 'going'))
    run.mayHaveFinishedEarlier = undefined;
  const failures = new Map([...(newer.failures ?? []), ...(older.failures ?? [])].map((task) => [task.taskId, task]));
  if (failures.size > 0) run.failures = sort(failures.values(), ({ atMs }) => atMs);
  run.taskFinishes = mergedFinishes(older, newer);
  return run;
}

function gapsIn({ unread }: Run): number {
  return unread === 'tasks' ? 2 : Number(unread !== undefined);
}

function earlierOf(aMs: number | undefined, bMs: number | undefined): number | undefined {
  return aMs === undefined || bMs === undefined ? (aMs ?? bMs) : Math.min(aMs, bMs);
}

function mergedFinishes(older: Run, newer: Run): Run['taskFinishes'] {
  if (newer.unread === 'tasks') return older.taskFinishes;
  if (!newer.taskFinishes) return undefined;
  const finishes = new Map<string, TaskFinish>();
  for (const [taskId, finish] of newer.taskFinishes) {
    // A run that had finished had finished each of its tasks.
    const before = older.taskFinishes ? older.taskFinishes.get(taskId) : older.finishMs;
    const isEarlier = typeof before === 'number' && (typeof finish !== 'number' || before < finish);
    finishes.set(taskId, isEarlier ? before : (finish ?? before ?? null));
  }
  return finishes;
}

function mergedSpans(spans: readonly Span[]): Span[] {
  const merged: Span[] = [];
  for (const span of sort(spans, ({ startMs }) => startMs)) {
    const last = merged.at(-1);
    if (last && span.startMs <= last.endMs) last.endMs = Math.max(last.endMs, span.endMs);
    else merged.push({ ...span });
  }
  return merged;
}

function mergedSetups(setups: readonly DatedSetup[]): DatedSetup[] {
  const textOf = ({ setup, isPaused, hasImportError, nextDueMs }: DatedSetup): string =>
    JSON.stringify([
      Object.entries(setup)
        .sort()
        .filter(([, value]) => value !== undefined),
      isPaused,
      hasImportError,
      nextDueMs,
    ]);
  const merged: DatedSetup[] = [];
  for (const dated of sort(setups, ({ startMs }) => startMs)) {
    const last = merged.at(-1);
    if (last && textOf(last) === textOf(dated)) last.endMs = Math.max(last.endMs, dated.endMs);
    else merged.push({ ...dated });
  }
  return merged;
}
