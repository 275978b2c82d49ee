import { greatest } from 'd3-array';
import type { TraceResult } from '../../model/result.js';
import { type PathSegment, splitOf, type Trace } from '../../model/trace.js';
import { totalOf } from '../advice.js';
import { failureQuote, failureSentence } from '../failure.js';
import { usualSecondsOf } from '../path.js';
import { written } from '../phrase.js';
import { warningTexts } from '../warnings.js';
import { diagnosisJson } from './forecast.js';
import { iso, rounded } from './values.js';

function stepJson(segment: PathSegment, index: number): object {
  const { instance, slotWait } = segment;
  const split = splitOf(segment);
  return {
    path_index: index,
    dag_id: instance.dagId,
    run_id: instance.runId,
    task_id: instance.taskId,
    map_index: instance.mapIndex,
    loop_iteration: instance.loop?.iteration ?? null,
    state: instance.state,
    tries: instance.tryNumber,
    pool: instance.pool,
    priority_weight: instance.priorityWeight,
    ready_date: iso(segment.readyMs),
    start_date: iso(segment.startMs),
    end_date: iso(segment.endMs),
    ready_seconds: split.ready,
    running_seconds: split.running,
    total_seconds: split.total,
    work_seconds: split.work,
    sensor_seconds: split.sensor,
    retry_seconds: split.retry,
    slot_seconds: split.slot,
    scheduler_seconds: split.scheduler,
    saving_seconds: rounded(segment.savingSeconds),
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
  const longest = greatest(trace.segments, (segment) => splitOf(segment).total);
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
      run_id: trace.run.runId || null,
      end_dag: trace.run.dagId,
      end_task: trace.segments.at(-1)?.instance.taskId ?? null,
    },
  };
}

export function traceJson({ trace, failure, diagnosis, modelPaths }: Partial<TraceResult>): object {
  return {
    critical_path:
      trace?.segments.map((segment, index) => ({
        ...stepJson(segment, index),
        usual_seconds: rounded(usualSecondsOf(segment, diagnosis)),
        steps: modelPaths?.get(segment.instance)?.steps.map(({ name, kind, startSeconds, seconds, usualSeconds }) => ({
          name,
          kind,
          start_seconds: startSeconds,
          seconds,
          usual_seconds: usualSeconds ?? null,
        })),
      })) ?? [],
    statistics: trace ? statisticsJson(trace) : null,
    tasks: (trace?.tasks ?? []).map(({ instance, slackSeconds, savingSeconds }) => ({
      task_id: instance.taskId,
      map_index: instance.mapIndex,
      loop_iteration: instance.loop?.iteration ?? null,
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
          task_id:
            failure.kind === 'task'
              ? failure.first.taskId
              : (failure.kind === 'timeout' && failure.stuck[0]?.taskId) || null,
          description: written(failureSentence(failure)),
          text: failureQuote(failure) ?? null,
        }
      : null,
    ...(diagnosis && { review: diagnosisJson(diagnosis) }),
    warnings: warningTexts(trace?.warnings ?? []),
  };
}
