import type { DeadlineCount, Diagnosis, Forecast, Outlook, Suggestion, WhatIf } from '../../model/forecast.js';
import { toMillisecond } from '../../statistics/summary.js';
import { unusualSentence, waitSentence } from '../diagnosis.js';
import { written } from '../phrase.js';
import { warningTexts } from '../warnings.js';
import { slowLevelSentence } from '../watch/sentences.js';
import { iso } from './values.js';
import { findingJson, occurrenceJson } from './watch.js';

function countJson({ runs, metBefore, metAfter, marginBeforeSeconds, marginAfterSeconds }: DeadlineCount): object {
  return {
    runs,
    met_before: metBefore,
    met_after: metAfter,
    margin_before_seconds: toMillisecond(marginBeforeSeconds),
    margin_after_seconds: toMillisecond(marginAfterSeconds),
  };
}

export function forecastJson(forecast: Forecast): object {
  return {
    runs: forecast.runs,
    usual_seconds: forecast.usualSeconds,
    change_seconds: forecast.finishSeconds,
    shift_seconds: forecast.shiftSeconds,
    low_seconds: forecast.lowSeconds,
    high_seconds: forecast.highSeconds,
    is_estimate: forecast.isEstimate,
    costly_runs: forecast.runsOverTolerance,
    deadline: forecast.deadline && countJson(forecast.deadline),
    downstream: forecast.downstream.map((other) => ({
      dag_id: other.dagId,
      runs: other.runs,
      change_seconds: toMillisecond(other.changeSeconds),
      delayed_runs: other.delayedRuns,
      delay_seconds: other.delaySeconds,
      by: other.by,
      pool: other.pool ?? null,
      deadline: other.deadline && countJson(other.deadline),
    })),
  };
}

export function suggestionJson(suggestion: Suggestion): object {
  return {
    description: `${written(suggestion.words)}.`,
    flags: suggestion.flags,
    change_seconds: suggestion.changeSeconds,
  };
}

export function whatIfJson({ dagId, forecast, bottleneck, suggestions, dbtTasks, warnings }: WhatIf): object {
  return {
    dag_id: dagId,
    ...forecastJson(forecast),
    bottleneck: bottleneck ? { name: null, ...bottleneck, seconds: toMillisecond(bottleneck.seconds) } : null,
    suggestions: suggestions.map(suggestionJson),
    dbt_tasks: dbtTasks.map((dbtTask) => ({
      dag_id: dbtTask.dagId,
      task_id: dbtTask.taskId,
      threads: dbtTask.threads,
      enough_threads: dbtTask.enoughThreads,
    })),
    warnings: warningTexts(warnings),
  };
}

function outlookJson({ finishMs, earliestMs, latestMs, deadline }: Outlook): object {
  return {
    finish_date: iso(finishMs),
    earliest_date: iso(earliestMs),
    latest_date: iso(latestMs),
    deadline_date: deadline ? iso(deadline.atMs) : null,
    deadline_chance: deadline?.chance ?? null,
  };
}

export function diagnosisJson(diagnosis: Diagnosis): object {
  const { runs, usualSeconds, lateStartSeconds, margin, held, missing, outlook, waits = [] } = diagnosis;
  const cause = unusualSentence(diagnosis);
  return {
    runs,
    usual_seconds: runs > 0 ? toMillisecond(usualSeconds) : null,
    late_start_seconds: lateStartSeconds,
    deadline_margin_seconds: margin ? toMillisecond(margin.seconds) : null,
    occurrence: held ? occurrenceJson(held.occurrence) : null,
    missing: missing ? occurrenceJson(missing.occurrence) : null,
    unusual: cause ? written(cause) : null,
    waits: waits.map((wait) => ({
      dag_id: wait.dagId,
      task_id: wait.taskId,
      other_dag_id: wait.other?.dagId ?? null,
      stuck: wait.stuck ?? null,
      description: written(waitSentence(wait)),
    })),
    slow_levels: (diagnosis.slowLevels ?? []).map((level) => ({
      ...findingJson(level),
      description: written(slowLevelSentence(level)),
    })),
    expected: outlook ? outlookJson(outlook) : null,
  };
}
