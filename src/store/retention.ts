import { min, sum } from 'd3-array';
import type { DagFacts, Run } from '../model/facts.js';
import { KEPT_DAYS, MOST_DAYS } from '../model/history.js';
import type { Profile } from '../model/profile.js';
import { kindOfRun, type RunKind } from '../model/run-ids.js';
import { DAY_MS, HOUR_MS } from '../model/time.js';

// docs/formats.md says what a DAG keeps. Each has these limits to itself.

export const MOST_RUNS = 30;
/** A very large DAG keeps fewer runs, but never fewer than FEWEST_RUNS. */
const MOST_INSTANCES = 150_000;
const FEWEST_RUNS = 5;
/** For each sample, so many failed or cleared runs of the same days are kept. */
const UNFIT_SHARE = 1 / 3;
/** Two days of a run each five minutes keep all their tasks. Before those, one run in each hour does. */
const MOST_DETAILED = 600;
/** A month of a run each five minutes keeps its lines. */
const MOST_LINES = 9000;

export function instancesIn({ tasks }: Profile): number {
  return sum(tasks, (task) => Math.max(1, task.workSeconds.length));
}

/** What a history keeps of a DAG. With a `share` below one, it keeps that much less. */
export function retained(facts: DagFacts, share = 1, mostRuns = MOST_RUNS): DagFacts {
  const profiles = retainedProfiles(facts.profiles, share, mostRuns);
  const detailedIds = new Set(profiles.map(({ runId }) => runId));
  const sinceMs = (facts.runs.at(-1)?.dueMs ?? 0) - KEPT_DAYS * DAY_MS;
  const recent = facts.runs.length - facts.runs.findIndex(({ dueMs }) => dueMs > sinceMs);
  const first = Math.max(0, facts.runs.length - Math.floor(share * Math.min(MOST_LINES, Math.max(KEPT_DAYS, recent))));

  const runs: Run[] = [];
  for (const [index, run] of facts.runs.entries()) {
    if (detailedIds.has(run.runId)) runs.push(run);
    else if (index >= first) runs.push(run.outcome === 'going' ? run : inWholeSeconds(run));
  }
  const knownMs = runs.length < facts.runs.length ? (facts.runs[first]?.dueMs ?? Infinity) : -Infinity;
  const coverage = facts.coverage
    .filter(({ endMs }) => endMs > knownMs)
    .map(({ startMs, endMs }) => ({ startMs: Math.max(startMs, knownMs), endMs }));
  const newestSetupMs = facts.setups.at(-1)?.endMs ?? 0;
  const setups = facts.setups.filter(({ endMs }) => endMs > newestSetupMs - KEPT_DAYS * DAY_MS);
  return { ...facts, runs, profiles, coverage, setups };
}

/** Such lines are most of a history. Rounding up moves no finish to the other side of a deadline. */
function inWholeSeconds(run: Run): Run {
  const { dueMs, startMs, endMs, finishMs } = run;
  const isWhole = (ms: number | null | undefined): boolean => ((ms ?? dueMs) - dueMs) % 1000 === 0;
  if (isWhole(startMs) && isWhole(endMs) && isWhole(finishMs)) return run;
  const up = (ms: number): number => dueMs + 1000 * Math.ceil((ms - dueMs) / 1000);
  return { ...run, startMs: startMs && up(startMs), endMs: endMs && up(endMs), finishMs: finishMs && up(finishMs) };
}

/** Of some runs' tasks, given oldest first: those of the samples, of the bad runs among those, and of the last days. */
export function retainedProfiles(profiles: readonly Profile[], share = 1, mostRuns = MOST_RUNS): Profile[] {
  const kept = new Set(samplesAmong(profiles, Math.floor(share * mostRuns)));
  // The nights that went wrong are the ones that people look up.
  const oldestMs = min(kept, ({ dueMs }) => dueMs) ?? Infinity;
  const unfit = profiles.filter(({ isUnfit, dueMs }) => isUnfit && dueMs >= oldestMs);
  for (const run of unfit.toReversed().slice(0, Math.floor(UNFIT_SHARE * kept.size))) kept.add(run);
  const sinceMs = (profiles.at(-1)?.endMs ?? 0) - share * MOST_DAYS * DAY_MS;
  const hourly = firstOfEachHour(profiles);
  let [count, instances] = [0, 0];
  for (const run of profiles.toReversed()) {
    if (++count > share * MOST_DETAILED && !hourly.has(run)) continue;
    instances += instancesIn(run);
    if (run.endMs <= sinceMs || instances > MOST_INSTANCES) break;
    kept.add(run);
  }
  return profiles.filter((run) => kept.has(run));
}

function firstOfEachHour(profiles: readonly Profile[]): Set<Profile> {
  const firsts = new Map<number, Profile>();
  for (const run of profiles) {
    const hour = Math.floor(run.dueMs / HOUR_MS);
    if (!run.isUnfit && !firsts.has(hour)) firsts.set(hour, run);
  }
  return new Set(firsts.values());
}

/**
 * The newest runs that say how long a DAG takes. Scheduled and manual runs each have `mostRuns` places of their own,
 * so that neither pushes the other out. Backfills get only the places that both leave free.
 */
export function samplesAmong(all: readonly Profile[], mostRuns = MOST_RUNS): Profile[] {
  const runs = all.filter(({ isUnfit }) => !isUnfit);
  const last = runs.at(-1);
  const places = Math.min(mostRuns, Math.max(FEWEST_RUNS, Math.floor(MOST_INSTANCES / (last ? instancesIn(last) : 1))));
  const newest = (kind: RunKind, count: number): Profile[] =>
    count > 0 ? runs.filter((run) => kindOfRun(run) === kind).slice(-count) : [];
  const ordinary = [...newest('scheduled', places), ...newest('manual', places)];
  const kept = new Set([...ordinary, ...newest('backfill', places - ordinary.length)]);
  return runs.filter((run) => kept.has(run));
}
