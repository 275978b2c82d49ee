import { greatest, group, min, pairs, sum } from 'd3-array';
import { usualSecondsByTask } from '../history/timings.js';
import { nextDeadlineMsOf } from '../model/deadline.js';
import type { Run } from '../model/facts.js';
import type { Diagnosis } from '../model/forecast.js';
import type { History } from '../model/history.js';
import { type Excess, type ExplainedOccurrence, isMiss, type Ledger, type Occurrence } from '../model/ledger.js';
import { isNonEmpty } from '../model/lists.js';
import type { DagLink, Profile } from '../model/profile.js';
import { type Rules, toleranceOf } from '../model/rules.js';
import { kindOfRun } from '../model/run-ids.js';
import { type DagRun, instanceName } from '../model/run.js';
import { type PathSegment, splitOf, type Trace } from '../model/trace.js';
import type { StepFinding } from '../model/watch.js';
import { median } from '../statistics/summary.js';
import { largestExcess, type PathPart } from './run-cause/excess.js';
import { causeOfOccurrence } from './run-cause/explain.js';
import { lagSecondsOf } from './run-cause/recorded-path.js';

/** A run, with its path through other DAGs if that was followed. */
export interface Traced {
  path: Trace;
  /** Of the run, and of each other run on its path, by their addresses. */
  profiles: ReadonlyMap<string, Profile>;
}

/** Sets a run beside the runs before it. `others` are the histories of the other DAGs on its path. */
export function diagnose(
  { path, profiles }: Traced,
  earlier: History | undefined,
  others: ReadonlyMap<string, History>,
  rules: Rules,
  slowLevels: StepFinding[] = [],
): Diagnosis {
  const { run, segments, linked } = path;
  const all = earlier ? [...others, [run.dagId, earlier] as const] : [...others];
  const histories = new Map(all.map(([dagId, history]) => [dagId, beforeSlowLevels(history, slowLevels)]));
  const usualByTask = new Map<string, Map<string, number>>();
  const parts: PathPart[] = [];
  const byDag = group(segments, ({ instance }) => instance.dagId);
  for (const [dagId, history] of histories) {
    const ownSteps = byDag.get(dagId) ?? [];
    const taskIds = ownSteps.map(({ instance }) => instance.taskId);
    const usual = usualSecondsByTask(history, new Set(taskIds));
    for (const { dagId: key, taskId, step, shape, fromSeconds, toSeconds, sinceMs } of slowLevels) {
      const seconds = usual.get(taskId ?? '');
      // No run from before it is left.
      if (key === history.key && taskId !== null && seconds && !shape && sinceMs <= history.runs[0].profile.dueMs)
        usual.set(taskId, step === null ? fromSeconds : Math.max(0, seconds - toSeconds + fromSeconds));
    }
    const awaited = new Map<string, number>();
    for (const segment of splicedAmong(segments, dagId)) {
      const { taskId } = segment.instance;
      const lags = lagsOf(taskId, history, histories);
      if (lags.length > 0) usual.set(taskId, median(lags));
      else usual.delete(taskId);
      awaited.set(taskId, lags.length > 0 ? splitOf(segment).running - median(lags) : 0);
    }
    usualByTask.set(dagId, usual);

    const profile = profiles.get(
      (dagId === run.dagId ? run : linked.find((trace) => trace.run.dagId === dagId)?.run)?.url ?? '',
    );
    const usualRuns = history.runs.map(({ recorded }) => recorded);
    if (profile)
      parts.push({ dagId, run: profile, taskIds, awaited, usual: usualRuns, slotWait: () => slotWaitAmong(ownSteps) });
  }

  const history = earlier && histories.get(run.dagId);
  const firstId = segments[0]?.instance.dagId ?? run.dagId;
  const chainSeconds = history && firstId !== run.dagId ? chainLengths(history, firstId, histories) : [];
  const usualSeconds = median(
    chainSeconds.length > 0 ? chainSeconds : (history?.runs ?? []).map(({ seconds }) => seconds),
  );
  const excess = largestExcess(parts, run.dagId);
  // Half of what would fail a pull request is already worth a sentence.
  const isNotable = history !== undefined && (excess?.seconds ?? 0) > toleranceOf(rules, usualSeconds) / 2;
  return {
    runs: history?.runs.length ?? 0,
    usualSeconds,
    chain: firstId === run.dagId ? undefined : { firstId, isKnown: chainSeconds.length > 0 },
    usualByTask,
    lateStartSeconds: run.startMs === null || run.dueMs === null ? 0 : Math.max(0, run.startMs - run.dueMs) / 1000,
    cause: isNotable ? excess : undefined,
    slowLevels,
  };
}

/** Adds how a run stood to its deadline. Unless it `isNamed`, that includes a later one for which no run has ended. */
export function withDeadline(
  diagnosis: Diagnosis,
  { dagId, runId }: DagRun,
  ledger: Ledger,
  isNamed: boolean,
): Diagnosis {
  const rules = ledger.rulesOf(dagId);
  const { deadline } = rules;
  const run = ledger.runOf(dagId, runId);
  if (!deadline || !run || kindOfRun(run) === 'backfill') return diagnosis;
  const all = ledger.occurrencesOf(dagId);
  const explained = (occurrence: Occurrence): ExplainedOccurrence => {
    const lastMet = all.findLast(({ status, deadlineMs }) => status === 'met' && deadlineMs < occurrence.deadlineMs);
    const findExcess = (other: Run): Excess | undefined =>
      other === run && diagnosis.cause && 'seconds' in diagnosis.cause ? diagnosis.cause : undefined;
    return { ...occurrence, cause: causeOfOccurrence(dagId, occurrence, ledger, { lastMet, findExcess, rules }) };
  };

  const held = ledger.occurrenceOf(dagId, runId);
  const occurrence = held && explained(held);
  const finishMs = held ? held.finishMs : ledger.finishMsOf(dagId, run);
  const deadlineMs = deadlineMsFor(dagId, run, ledger) ?? 0;
  const later = all.findLast(
    ({ chainDueMs, runs }) =>
      chainDueMs > run.dueMs && chainDueMs <= ledger.nowMs && runs.every(({ outcome }) => outcome === 'going'),
  );
  const missing =
    later && !isNamed && !all.some(({ deadlineMs, status }) => deadlineMs > later.deadlineMs && status === 'met')
      ? explained(later)
      : undefined;
  return {
    ...diagnosis,
    cause: (occurrence && isMiss(occurrence) && occurrence.cause) || diagnosis.cause,
    margin: finishMs === undefined ? undefined : { deadline, seconds: (deadlineMs - finishMs) / 1000 },
    held: occurrence && { deadline, occurrence },
    missing:
      missing && missing.finishMs === undefined && (isMiss(missing) || missing.cause)
        ? { deadline, occurrence: missing }
        : undefined,
  };
}

/** The deadline that a run was owed for. An extra one is held to the next that has not been met. */
export function deadlineMsFor(key: string, run: Run, ledger: Ledger): number | undefined {
  const { deadline } = ledger.rulesOf(key);
  const held = ledger.occurrenceOf(key, run.runId);
  if (!deadline || held) return held?.deadlineMs;
  const nextMs = nextDeadlineMsOf(deadline, run.dueMs);
  const isMet = ledger
    .occurrencesOf(key)
    .some(({ deadlineMs, finishMs = Infinity }) => deadlineMs === nextMs && finishMs <= run.dueMs);
  return isMet ? nextDeadlineMsOf(deadline, nextMs) : nextMs;
}

function slotWaitAmong(segments: readonly PathSegment[]): ReturnType<PathPart['slotWait']> {
  const { pool, holders = [] } = greatest(segments, (segment) => splitOf(segment).slot)?.slotWait ?? {};
  const names = new Set(holders.map((holder) => `${holder.dagId}:${instanceName(holder)}`));
  return { seconds: sum(segments, (segment) => splitOf(segment).slot), pool, holders: [...names] };
}

/** A slow level does not become the usual one until it is accepted. */
function beforeSlowLevels(history: History, slowLevels: readonly StepFinding[]): History {
  const sinceMs = Math.min(...slowLevels.filter(({ dagId }) => dagId === history.key).map((level) => level.sinceMs));
  const runs = history.runs.filter(({ profile }) => profile.dueMs < sinceMs);
  return isNonEmpty(runs) ? { ...history, runs } : history;
}

/** A DAG's steps that the path enters from another DAG in the middle of their wait. */
function splicedAmong(segments: readonly PathSegment[], dagId: string): PathSegment[] {
  return pairs(segments).flatMap(([before, segment]) => {
    const { instance, startMs } = segment;
    const isEntered = instance.dagId === dagId && before.instance.dagId !== dagId;
    return isEntered && (instance.startMs ?? startMs) < startMs ? [segment] : [];
  });
}

/** How long after what it waited for a task ended, in each earlier run. */
function lagsOf(taskId: string, { runs }: History, histories: ReadonlyMap<string, History>): number[] {
  return runs.flatMap(({ recorded }) => {
    const lagOf = (link: DagLink): number | undefined => {
      const other = histories.get(link.dagId)?.runs.find((run) => run.recorded.runId === link.runId)?.recorded;
      return other && link.taskId === taskId ? lagSecondsOf(recorded, link, other) : undefined;
    };
    return min(recorded.links, lagOf) ?? [];
  });
}

/** For each earlier run whose links lead to the first DAG: from that DAG's start to its own end. */
function chainLengths({ runs }: History, firstId: string, histories: ReadonlyMap<string, History>): number[] {
  return runs.flatMap(({ profile, seconds }) => {
    const reached = new Set([profile]);
    // The loop also visits what it adds.
    for (const { links } of reached) {
      for (const { dagId, runId } of links) {
        const other = histories.get(dagId)?.runs.find((run) => run.profile.runId === runId)?.profile;
        if (other && dagId === firstId) return (profile.startMs - other.startMs) / 1000 + seconds;
        if (other) reached.add(other);
      }
    }
    return [];
  });
}
