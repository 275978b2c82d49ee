import type { Controlled } from '../../model/control.js';
import { stepOf } from '../../model/dbt.js';
import type { CheckResult, DagResult, DagTrends, Trends } from '../../model/result.js';
import { breaksIn } from '../../model/verdict.js';
import { summaryOf } from '../answer.js';
import { causeSentence } from '../causes.js';
import { lostSentence } from '../control.js';
import { gapSentence } from '../gaps.js';
import { written } from '../phrase.js';
import { unreadAnswer } from '../reading.js';
import { warningTexts } from '../warnings.js';
import { forecastJson, suggestionJson } from './forecast.js';
import { accountJson, breakJson, readingJson, readingWarnings } from './reading.js';
import { traceJson } from './trace.js';
import { reviewJson } from './review.js';
import { iso, rounded } from './values.js';
import { findingJson } from './watch.js';

/** Why a DAG is inconclusive, in one word. */
function doubtOf({ verdict, reason }: DagResult): string | null {
  if (verdict !== 'inconclusive' || reason.kind === 'unread') return null;
  return reason.kind === 'doubt' ? reason.doubt.kind : reason.kind;
}

function controlJson(control: Controlled | undefined): object | null {
  if (!control || control.tasks.length === 0) return null;
  const tasks = control.tasks.map(({ taskId, baseSeconds, changeSeconds }) => ({
    task_id: taskId,
    base_seconds: baseSeconds,
    change_seconds: changeSeconds,
  }));
  return { by: control.by, tasks };
}

function dagJson(result: DagResult): object {
  const { comparison, baseline, trace, untimedTaskIds = [] } = result;
  const change = comparison?.difference;
  const gaps = (comparison?.gaps ?? result.unpriced ?? []).map((gap) => written(gapSentence(gap)));
  return {
    dag_id: result.dagId,
    run_id: trace?.run.runId ?? null,
    run_ids: result.runs.map((run) => run.runId),
    verdict: result.verdict,
    summary: written(summaryOf(result)),
    error: result.error ?? null,
    proof: result.proof,
    doubt: doubtOf(result),
    adjusted_seconds: comparison?.adjustedSeconds ?? result.firstRunSeconds ?? null,
    change_seconds: change?.seconds ?? null,
    change_percent: rounded(change?.percent),
    detectable_seconds: rounded(change?.detectableSeconds),
    drift_seconds: rounded(change?.driftSeconds),
    work_change_seconds: change && (trace || untimedTaskIds.length === 0) ? change.work.changeSeconds : null,
    over_budget: result.reason.kind === 'budget',
    baseline:
      baseline && change
        ? {
            source: baseline.origin.source,
            runs: baseline.runs,
            runs_from_airflow: baseline.runsFromAirflow,
            adjusted_seconds: change.baselineSeconds,
            spread_seconds: rounded(change.spreadSeconds),
            newest_date: iso(baseline.newestMs),
          }
        : null,
    control: controlJson(comparison?.control),
    causes: (change?.causes ?? []).map((cause) => ({
      task_id: cause.taskId,
      step: cause.step?.name ?? null,
      kind: cause.kind,
      seconds: cause.seconds,
      newly_on_path: cause.newlyOnPath ?? false,
      description: written(causeSentence(cause)),
      steps: (cause.steps ?? []).map(({ name, kind, fromSeconds, toSeconds }) => ({
        name,
        kind,
        from_seconds: fromSeconds,
        to_seconds: toSeconds,
      })),
    })),
    changes:
      result.changes?.map(({ taskId, step, name, from, to }) => ({ task_id: taskId, step, name, from, to })) ?? [],
    breaks: breaksIn(result).map(breakJson),
    touched_tasks:
      result.touched?.map(({ taskId, isSure, files, slackSeconds, margin, steps = [] }) => ({
        task_id: taskId,
        is_sure: isSure,
        files,
        slack_seconds: rounded(slackSeconds),
        margin_seconds: rounded(margin?.seconds),
        steps: steps.map((step) => ({
          ...stepOf(step.node),
          reason: step.why,
          usual_seconds: rounded(step.seconds),
          slack_seconds: rounded(step.slackSeconds),
        })),
      })) ?? null,
    forecast: comparison?.forecast.environment === 'production' ? forecastJson(comparison.forecast) : null,
    suggestions: (result.remedies ?? []).map(suggestionJson),
    ...traceJson(result),
    warnings: [
      ...warningTexts(result.warnings),
      ...gaps,
      ...(result.lostControl ? [written(lostSentence(result.lostControl))] : []),
      ...(result.unread ? [written(unreadAnswer(result.unread).cause)] : []),
    ],
  };
}

export function checkJson(result: CheckResult): object {
  const { verdict, dags, acceptance, reason, unclaimedFiles, reading, warnings } = result;
  return {
    verdict,
    reason: reason ?? null,
    accepted_by: acceptance?.label ?? null,
    dags: dags.map(dagJson),
    ...readingJson(reading),
    ...accountJson(reading),
    unclaimed_files: unclaimedFiles,
    warnings: [...warningTexts(warnings), ...(reading ? readingWarnings(reading) : [])],
  };
}

export function trendsJson({ dag, review, warnings }: Trends): object {
  return {
    ...(dag && dagTrendsJson(dag)),
    ...(review ? reviewJson(review) : { deadlines: [] }),
    warnings: warningTexts(warnings),
  };
}

function dagTrendsJson({ dagId, runs, tasks, steps }: DagTrends): object {
  return {
    dag_id: dagId,
    run_ids: runs.map((run) => run.runId),
    run_dates: runs.map((run) => iso(run.startMs)),
    tasks: tasks.map((task) => ({
      task_id: task.taskId,
      runs_on_path: task.runsOnPath,
      median_seconds: rounded(task.medianSeconds),
      p90_seconds: rounded(task.p90Seconds),
      seconds: task.seconds,
      moves: task.changePoints.map(({ run, step, fromSeconds, toSeconds }) => ({
        step: step ?? null,
        run_id: run.runId,
        date: iso(run.startMs),
        from_seconds: rounded(fromSeconds),
        to_seconds: rounded(toSeconds),
      })),
    })),
    steps: steps.map(findingJson),
  };
}
