import { deadlineName, zoneOf } from '../../model/deadline.js';
import { type DeadlineRecord, dueMsOf, type ExplainedOccurrence, isMiss, marginOf } from '../../model/ledger.js';
import { accusedIn, pullNumbersOf } from '../../model/attribution.js';
import { changeSecondsOf, isStep, isTimeout, mergesOf, type WatchFinding } from '../../model/watch.js';
import type { WatchResult } from '../../model/watch-result.js';
import { runCausePhrase } from '../excess.js';
import { type Phrase, written } from '../phrase.js';
import { warningTexts } from '../warnings.js';
import { tallyOf } from '../watch/deadline-tables.js';
import { descriptionOf } from '../watch/sentences.js';
import { unaccountedSentence } from '../watch/unaccounted.js';
import { recordJson } from './record.js';
import { iso, rounded } from './values.js';

/** A week of a run each five minutes. Of those before, only the others than `met` are listed. */
const MOST_MET = 2100;

export function findingJson(finding: WatchFinding): object {
  const merges = mergesOf(finding);
  const step = isStep(finding) ? finding : undefined;
  const { attribution, shared } = finding;
  return {
    kind: finding.kind,
    dag_id: finding.dagId,
    task_id: finding.taskId,
    step: finding.step,
    since_run_id: finding.sinceRunId || null,
    from_seconds: finding.fromSeconds,
    to_seconds: finding.toSeconds,
    change_seconds: rounded(changeSecondsOf(finding)),
    commits: merges.map(({ commit }) => commit),
    pull_requests: pullNumbersOf(merges),
    id: finding.id,
    cause_id: finding.causeId ?? finding.id,
    owners: finding.owners ?? [],
    state: finding.state,
    since_date: iso(finding.sinceMs),
    runs: finding.runs,
    description: written(descriptionOf(finding)),
    shape: step?.shape?.kind ?? null,
    delays: (step?.price.delays ?? []).map(({ dagId, seconds }) => ({ dag_id: dagId, change_seconds: seconds })),
    attribution: attribution
      ? {
          by: attribution.isByBundle ? 'bundle' : 'time',
          accused_commit: accusedIn(attribution)?.commit ?? null,
          is_coarse: attribution.isCoarse,
          commits_arrived: attribution.arrived,
          nearby_commits: attribution.nearby.map(({ commit }) => commit),
          unknown: attribution.unknown ?? null,
        }
      : null,
    shared: shared ? { by: shared.by, name: shared.name ?? null, dag_ids: shared.dagIds, factor: shared.factor } : null,
    misses: (finding.kind === 'late' ? finding.misses : []).map((miss) => ({
      run_id: miss.runs[0]?.runId ?? null,
      due_date: iso(dueMsOf(miss)),
      late_seconds: miss.finishMs === undefined ? null : (miss.finishMs - miss.deadlineMs) / 1000,
      cause: written(runCausePhrase(miss.cause)),
    })),
    limit: finding.kind === 'growing' ? (isTimeout(finding.limit) ? finding.limit.kind : 'deadline') : null,
    used_up_date: finding.kind === 'growing' ? iso(finding.usedUpMs) : null,
  };
}

export function occurrenceJson(occurrence: ExplainedOccurrence, why = runCausePhrase(occurrence.cause)): object {
  const { deadlineMs, status, run, finishMs, cause } = occurrence;
  return {
    deadline_date: iso(deadlineMs),
    status,
    run_id: run?.runId ?? null,
    finish_date: finishMs === undefined ? null : iso(finishMs),
    cause: cause || isMiss(occurrence) ? written(why) : null,
  };
}

/** `keptCauseOf` gives the cause of a miss whose tasks are gone. */
export function deadlineRecordJson(
  record: DeadlineRecord,
  keptCauseOf?: (miss: ExplainedOccurrence) => Phrase | undefined,
): object {
  const { dagId, deadline, occurrences } = record;
  const { runs, met, newest } = tallyOf(record);
  return {
    dag_id: dagId,
    deadline: deadlineName(deadline),
    zone: zoneOf(deadline),
    runs,
    met,
    newest_margin_seconds: rounded(newest ? marginOf(newest) : null),
    occurrences: occurrences
      .filter(({ status }, index) => status !== 'met' || index >= occurrences.length - MOST_MET)
      .map((occurrence) => occurrenceJson(occurrence, keptCauseOf?.(occurrence))),
  };
}

export function watchJson(result: WatchResult): object {
  const { findings, newIds, closed, pending, deadlines, errors, warnings } = result;
  return {
    verdict: result.verdict,
    findings: findings.map((finding) => ({ ...findingJson(finding), is_new: newIds.has(finding.id) })),
    closed: closed.map(findingJson),
    pending: pending.map(findingJson),
    unaccounted: result.unaccounted.map((finding) => ({
      id: finding.id,
      kind: finding.kind,
      dag_id: finding.dagId,
      task_id: finding.taskId,
      step: finding.step,
      since_date: finding.kind === 'growing' ? null : iso(finding.sinceMs),
      description: written(unaccountedSentence(finding)),
    })),
    history: result.missingHistory ?? 'loaded',
    deadlines: deadlines
      .filter(({ occurrences }) => occurrences.length > 0)
      .map((record) => deadlineRecordJson(record)),
    dags_watched: result.watchedIds.length,
    dags_with_few_runs: result.youngIds,
    dags_unread: result.unreadIds,
    ...recordJson(result.recorded ?? { dags: [], warnings }),
    errors,
    warnings: warningTexts(warnings),
  };
}
