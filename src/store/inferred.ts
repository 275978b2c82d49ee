import { max, min, sort } from 'd3-array';
import { type DagFacts, type DatedSetup, NO_FACTS, originAmong, type Run } from '../model/facts.js';
import { MOST_DAYS } from '../model/history.js';
import type { Profile } from '../model/profile.js';
import { DAY_MS } from '../model/time.js';
import { mergedFacts } from './merge.js';

/** The facts that some runs' tasks give by themselves. They say nothing of the runs between them. */
export function factsOf(profiles: readonly Profile[]): DagFacts {
  return mergedFacts(NO_FACTS, { ...NO_FACTS, profiles, runs: profiles.map(runOf) });
}

/**
 * The same for a history that kept nothing else, and that was last written at `readMs`. If it has set-ups, it was recorded
 * with every run that ended in its last days. A set-up is that of the day on which a run was read, so it is sure only for the last.
 */
export function inferredFacts(profiles: readonly Profile[], readMs: number): DagFacts {
  const facts = factsOf(profiles);
  const setups: DatedSetup[] = [];
  for (const [index, { setup, endMs }] of facts.profiles.entries()) {
    if (setup && JSON.stringify(setup) !== JSON.stringify(facts.profiles[index + 1]?.setup))
      setups.push({ setup, isPaused: false, hasImportError: false, startMs: endMs, endMs });
  }
  const [first, last] = [facts.runs[0], facts.profiles.at(-1)];
  if (!first || !last?.setup) return facts;
  const startMs = Math.max(first.dueMs, last.endMs - MOST_DAYS * DAY_MS);
  return { ...facts, setups, coverage: [{ startMs, endMs: readMs }] };
}

function runOf(profile: Profile): Run {
  const { runId, runType, dueMs, startMs, endMs, isUnfit, hasFailed, tasks } = profile;
  const run: Run = { runId, runType, dueMs, startMs, endMs, outcome: 'succeeded', origin: originAmong(profile.links) };
  // Its earlier passes are not known here, and may be to Airflow.
  if (isUnfit) run.unread = 'details';

  const failed = tasks.filter(({ failedItems }) => failedItems);
  if (hasFailed || failed.length > 0) {
    const failures = failed.map(({ id, mode, endedSeconds = [] }) => {
      const atMs = startMs + Math.round(1000 * (min(endedSeconds, (seconds) => seconds) ?? 0));
      return { taskId: id, atMs, isSensor: mode === 'sensor' };
    });
    return {
      ...run,
      outcome: 'task-failed',
      failures: failed.length > 0 ? sort(failures, ({ atMs }) => atMs) : undefined,
    };
  }
  if (isUnfit) return { ...run, finishMs: endMs, mayHaveFinishedEarlier: true };
  const lastSeconds = (): number | undefined =>
    max(tasks, ({ endedSeconds = [] }) => max(endedSeconds, (ended) => ended));
  const seconds = profile.endTaskId === undefined ? profile.wallSeconds : lastSeconds();
  return { ...run, finishMs: seconds === undefined ? endMs : startMs + Math.round(1000 * seconds) };
}
