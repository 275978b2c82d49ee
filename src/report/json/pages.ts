import type { CheckResult, DagResult, RecordResult, Trends } from '../../model/result.js';
import { causeSentence } from '../causes.js';
import { explanation, headline } from '../sentences.js';
import { PLAIN } from '../text.js';
import { forecastJson, suggestionJson } from './forecast.js';
import { traceJson } from './trace.js';
import { iso, rounded } from './values.js';

function dagJson(result: DagResult): object {
  const { comparison, baseline, trace } = result;
  const change = comparison?.change;
  return {
    dag_id: result.dagId,
    run_id: trace?.run.runId ?? null,
    run_ids: result.runs.map((run) => run.runId),
    verdict: result.verdict,
    summary: `${headline(result, PLAIN)}. ${explanation(result, PLAIN)}`,
    error: result.error ?? null,
    proof: result.proof,
    doubt: comparison?.doubt?.kind ?? null,
    adjusted_seconds: comparison?.adjustedSeconds ?? null,
    change_seconds: change?.seconds ?? null,
    change_percent: rounded(change?.percent),
    detectable_seconds: rounded(change?.detectableSeconds),
    drift_seconds: rounded(change?.driftSeconds),
    work_change_seconds: change && !comparison.isUntimed ? change.work.changeSeconds : null,
    over_budget: comparison?.overBudget ?? false,
    baseline:
      baseline && change
        ? {
            source: baseline.source,
            runs: baseline.runs,
            runs_from_airflow: baseline.runsFromAirflow,
            adjusted_seconds: change.baselineSeconds,
            spread_seconds: rounded(change.spreadSeconds),
            newest_date: iso(baseline.newestMs),
          }
        : null,
    causes: (change?.causes ?? []).map((cause) => ({
      task_id: cause.taskId,
      kind: cause.kind,
      seconds: cause.seconds,
      newly_on_path: cause.newlyOnPath ?? false,
      description: causeSentence(cause, PLAIN),
      steps: (cause.steps ?? []).map(({ name, kind, fromSeconds, toSeconds }) => ({
        name,
        kind,
        from_seconds: fromSeconds,
        to_seconds: toSeconds,
      })),
    })),
    touched_tasks:
      result.touched?.map(({ taskId, files, slackSeconds }) => ({
        task_id: taskId,
        files,
        slack_seconds: rounded(slackSeconds),
      })) ?? null,
    forecast: comparison?.forecast ? forecastJson(comparison.forecast) : null,
    suggestions: (result.remedies ?? []).map(suggestionJson),
    ...traceJson(result),
    warnings: result.warnings,
  };
}

export function checkJson({ verdict, dags, acceptedBy, reason, unclaimedFiles, warnings }: CheckResult): object {
  return {
    verdict,
    reason: reason ?? null,
    accepted_by: acceptedBy ?? null,
    dags: dags.map(dagJson),
    unclaimed_files: unclaimedFiles,
    warnings,
  };
}

export function recordJson({ dags, warnings }: RecordResult): object {
  return {
    dags: dags.map(({ dagId, baselineKey, runs, error }) => ({
      dag_id: dagId,
      baseline_key: baselineKey,
      runs: runs.map(({ runId, outcome, reason }) => ({ run_id: runId, outcome, reason: reason ?? null })),
      error: error ?? null,
    })),
    warnings,
  };
}

export function trendsJson({ dagId, runs, tasks, warnings }: Trends): object {
  return {
    dag_id: dagId,
    run_ids: runs.map((run) => run.runId),
    run_dates: runs.map((run) => iso(run.startMs ?? run.endMs!)),
    tasks: tasks.map((task) => ({
      task_id: task.taskId,
      runs_on_path: task.runsOnPath,
      median_seconds: rounded(task.medianSeconds),
      p90_seconds: rounded(task.p90Seconds),
      seconds: task.seconds,
      moves: task.changePoints.map(({ run, fromSeconds, toSeconds }) => ({
        run_id: runs[run]!.runId,
        date: iso(runs[run]!.startMs ?? runs[run]!.endMs!),
        from_seconds: rounded(fromSeconds),
        to_seconds: rounded(toSeconds),
      })),
    })),
    warnings,
  };
}
