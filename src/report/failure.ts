import type { Failure } from '../model/result.js';
import { instanceName, type TaskInstance } from '../model/run.js';
import { duration, plural, someOf } from '../model/wording.js';
import type { Style } from './text.js';

const MOST_STUCK = 5;

/** Follows the DAG's name. */
export function failureHeadline(failure: Failure): string {
  if (failure.kind === 'import-error') return 'cannot be loaded';
  if (failure.kind === 'no-tasks') return 'ran no task';
  return failure.kind === 'timeout' ? 'timed out' : 'failed';
}

export function failureSentence(failure: Failure, style: Style): string {
  const task = (instance: TaskInstance): string => style.link(style.name(instanceName(instance)), instance.url);
  switch (failure.kind) {
    case 'task': {
      const { first, others, blocked, runWasGreen } = failure;
      const tries = first.tryNumber > 1 ? `${first.tryNumber} tries` : '1 try';
      const blocking = blocked.length > 0 ? `, which blocked ${someOf(blocked.map((id) => style.name(id)))}` : '';
      const more = others > 0 ? ` ${plural(others, 'more task')} failed too.` : '';
      const green = runWasGreen ? ' Airflow shows the run as a success only because its last tasks passed.' : '';
      return `${style.name(instanceName(first))} failed after ${tries}${blocking}.${more}${green} See ${style.link('its log', first.url)}.`;
    }
    case 'timeout': {
      if (failure.neverStarted) {
        return `The run never started. Other runs may fill the DAG's ${style.name('max_active_runs')}, or the scheduler may be down.`;
      }
      const stuck = failure.stuck.map((instance) => `${task(instance)} ${whyStuck(instance, style)}.`);
      const more =
        stuck.length > MOST_STUCK ? [`${plural(stuck.length - MOST_STUCK, 'more task')} had not ended.`] : [];
      const tasks = [...stuck.slice(0, MOST_STUCK), ...more].join(' ');
      if (failure.dagLimitSeconds === undefined)
        return tasks || 'No task was running or waiting. The DAG may have been paused, or the scheduler may be down.';
      return `Airflow stopped the run at the DAG's ${style.name('dagrun_timeout')} of ${duration(failure.dagLimitSeconds)}. ${tasks}`.trim();
    }
    case 'no-tasks':
      return failure.beforeStartDate
        ? `Airflow made no task for this run, as it does when the logical date is before the DAG's ${style.name('start_date')}.`
        : 'Every task was skipped, so there is nothing to time.';
    case 'marked-failed':
      return 'No task failed, yet the run did. Someone may have marked it failed.';
    case 'import-error':
      return `Airflow could not import its file: ${style.name(failure.error.trim().split('\n').at(-1)!)}`;
  }
}

/** The stack trace or the log to show beneath the sentence. */
export function failureQuote(failure?: Failure): string | undefined {
  if (failure?.kind === 'import-error') return failure.error;
  return failure?.kind === 'task' ? failure.log : undefined;
}

function whyStuck({ state, pool, tryNumber }: TaskInstance, style: Style): string {
  const reasons = new Map([
    ['running', 'was still running'],
    ['scheduled', `was waiting for a slot, in pool ${style.name(pool)} or under a concurrency limit`],
    ['queued', 'was queued, and no worker had taken it'],
    ['deferred', 'was deferred, and its trigger had not fired'],
    ['up_for_reschedule', 'is a sensor whose condition was not met'],
    ['up_for_retry', `had failed try ${tryNumber} and was waiting to retry`],
    ['awaiting_input', 'was waiting for a person'],
  ]);
  return reasons.get(state ?? '') ?? `was in the state ${style.name(state ?? 'none')}`;
}
