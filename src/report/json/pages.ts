import { greatest } from 'd3-array';
import type { CheckResult, DagResult, RecordResult, TraceResult, Trends } from '../../model/result.js';
import { toMillisecond } from '../../model/statistics.js';
import { splitOf, type Step, type Trace } from '../../model/step.js';
import { totalOf } from '../advice.js';
import { causeSentence } from '../causes.js';
import { failureQuote, failureSentence } from '../failure.js';
import { usualSecondsOf } from '../review.js';
import { explanation, headline } from '../sentences.js';
import { PLAIN } from '../text.js';
import { forecastJson, reviewJson, suggestionJson } from './forecast.js';

// Scripts depend on these keys: add to them, and never rename one. docs/formats.md lists them.

const iso = (ms: number): string => new Date(ms).toISOString();
const rounded = (value?: number | null): number | null => (value == null ? null : toMillisecond(value));

/** JSON escapes only some of the characters that drive a terminal or a CI runner. */
export function jsonText(value: object): string {
  const escape = (sign: string): string => `\\u${sign.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value, null, 2).replace(
    /[\u007f-\u009f\u2028\u2029\p{Bidi_Control}]|#(?=#(vso)?\[)/giu,
    escape,
  );
}

function stepJson(step: Step, index: number): object {
  const { instance, slotWait } = step;
  const split = splitOf(step);
  return {
    path_index: index,
    dag_id: instance.dagId,
    run_id: instance.runId,
    task_id: instance.taskId,
    map_index: instance.mapIndex,
    state: instance.state,
    tries: instance.tryNumber,
    pool: instance.pool,
    priority_weight: instance.priorityWeight,
    ready_date: iso(step.readyMs),
    start_date: iso(step.startMs),
    end_date: iso(step.endMs),
    ready_seconds: split.ready,
    running_seconds: split.running,
    total_seconds: split.total,
    work_seconds: split.work,
    sensor_seconds: split.sensor,
    retry_seconds: split.retry,
    slot_seconds: split.slot,
    scheduler_seconds: split.scheduler,
    saving_seconds: rounded(step.savingSeconds),
    waited_for: slotWait
      ? {
          limit: slotWait.kind,
          pool: slotWait.pool,
          slots: slotWait.slots,
          held_by: slotWait.holders.slice(0, 20).map((holder) => ({
            dag_id: holder.dagId,
            run_id: holder.runId,
            task_id: holder.taskId,
            map_index: holder.mapIndex,
          })),
        }
      : null,
    url: instance.url,
  };
}

function statisticsJson(trace: Trace): object {
  const total = totalOf(trace, 'total');
  const longest = greatest(trace.steps, (step) => splitOf(step).total);
  return {
    ready_time_seconds: rounded(totalOf(trace, 'ready')),
    running_time_seconds: rounded(totalOf(trace, 'running')),
    total_time_seconds: rounded(total),
    longest_task: longest
      ? {
          dag_id: longest.instance.dagId,
          task_id: longest.instance.taskId,
          total_seconds: splitOf(longest).total,
          percent_of_total: rounded(total > 0 ? (100 * splitOf(longest).total) / total : 0),
        }
      : null,
    parameters: {
      run_id: trace.run.runId,
      end_dag: trace.run.dagId,
      end_task: trace.steps.at(-1)?.instance.taskId ?? null,
    },
  };
}

export function traceJson({ trace, failure, review }: Partial<TraceResult>): object {
  return {
    critical_path:
      trace?.steps.map((step, index) => ({
        ...stepJson(step, index),
        usual_seconds: rounded(usualSecondsOf(trace, step, review)),
      })) ?? [],
    statistics: trace ? statisticsJson(trace) : null,
    tasks: (trace?.tasks ?? []).map(({ instance, slackSeconds, savingSeconds }) => ({
      task_id: instance.taskId,
      map_index: instance.mapIndex,
      slack_seconds: rounded(slackSeconds),
      saving_seconds: rounded(savingSeconds),
    })),
    poke_sensors: (trace?.slotSensors ?? []).map(({ instance, seconds }) => ({
      task_id: instance.taskId,
      map_index: instance.mapIndex,
      seconds,
    })),
    failure: failure
      ? {
          kind: failure.kind,
          task_id: failure.kind === 'task' ? failure.first.taskId : null,
          description: failureSentence(failure, PLAIN),
          text: failureQuote(failure) ?? null,
        }
      : null,
    ...(review && { review: reviewJson(review) }),
    warnings: trace?.warnings ?? [],
  };
}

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
      moves: task.moves.map(({ run, fromSeconds, toSeconds }) => ({
        run_id: runs[run]!.runId,
        date: iso(runs[run]!.startMs ?? runs[run]!.endMs!),
        from_seconds: rounded(fromSeconds),
        to_seconds: rounded(toSeconds),
      })),
    })),
    warnings,
  };
}
