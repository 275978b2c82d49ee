import { deadlineName, zoneOf } from '../../model/deadline.js';
import {
  changeSecondsOf,
  isStep,
  mergesOf,
  pullNumbersOf,
  type WatchFinding,
  type WatchResult,
} from '../../model/watch.js';
import { written } from '../phrase.js';
import { descriptionOf, missPhrase } from '../watch/sentences.js';
import { unaccountedSentence } from '../watch/unaccounted.js';
import { recordJson } from './record.js';
import { iso, rounded } from './values.js';

export function findingJson(finding: WatchFinding): object {
  const merges = mergesOf(finding);
  const step = isStep(finding) ? finding : undefined;
  const { attribution } = step ?? {};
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
    state: finding.state,
    since_date: iso(finding.sinceMs),
    runs: finding.runs,
    description: written(descriptionOf(finding)),
    shape: step?.shape?.kind ?? null,
    delays: (step?.price.delays ?? []).map(({ dagId, seconds }) => ({ dag_id: dagId, change_seconds: seconds })),
    attribution: attribution
      ? {
          by: attribution.isByBundle ? 'bundle' : 'time',
          is_coarse: attribution.isCoarse,
          commits_arrived: attribution.arrived,
          nearby_commits: attribution.nearby.map(({ commit }) => commit),
          unknown: attribution.unknown ?? null,
        }
      : null,
    misses: (finding.kind === 'late' ? finding.misses : []).map((miss) => ({
      run_id: miss.runId || null,
      due_date: iso(miss.dueMs),
      late_seconds: miss.lateSeconds,
      cause: written(missPhrase(miss)),
    })),
    used_up_date: finding.kind === 'growing' ? iso(finding.usedUpMs) : null,
  };
}

export function watchJson(result: WatchResult): object {
  const { findings, newIds, closed, pending, deadlines, errors, warnings } = result;
  return {
    findings: findings.map((own) => ({ ...findingJson(own), is_new: newIds.has(own.id) })),
    closed: closed.map(findingJson),
    pending: pending.map(findingJson),
    unaccounted: result.unaccounted.map((own) => ({
      id: own.id,
      kind: own.kind,
      dag_id: own.dagId,
      task_id: own.taskId,
      step: own.step,
      since_date: own.kind === 'growing' ? null : iso(own.sinceMs),
      description: written(unaccountedSentence(own)),
    })),
    history: result.missingHistory ?? 'loaded',
    deadlines: deadlines.map(({ dagId, deadline, runs, met, newestMarginSeconds }) => ({
      dag_id: dagId,
      deadline: deadlineName(deadline),
      zone: zoneOf(deadline),
      runs,
      met,
      newest_margin_seconds: rounded(newestMarginSeconds),
    })),
    dags_watched: result.watchedIds.length,
    dags_with_few_runs: result.youngIds,
    dags_unread: result.unreadIds,
    ...recordJson(result.recorded ?? { dags: [], warnings }),
    errors,
    warnings,
  };
}
