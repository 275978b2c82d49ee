import type { Failure } from '../model/result.js';
import { instanceName, type TaskInstance } from '../model/run.js';
import { messageIn } from '../model/quoting.js';
import { duration, plural } from '../model/wording.js';
import { code, joined, link, type Phrase, say, someNames } from './phrase.js';

const MOST_STUCK = 5;

/** Follows the DAG's name. */
export function failurePredicate(failure: Failure): string {
  if (failure.kind === 'import-error') return 'cannot be loaded';
  if (failure.kind === 'no-tasks') return 'ran no task';
  return failure.kind === 'timeout' ? 'timed out' : 'failed';
}

export function failureSentence(failure: Failure): Phrase {
  switch (failure.kind) {
    case 'task': {
      const { first, others, blocked, runWasGreen } = failure;
      const tries = first.tryNumber > 1 ? `${first.tryNumber} tries` : '1 try';
      const blocking = blocked.length > 0 ? say`, which blocked ${someNames(blocked)}` : '';
      return joined([
        say`${code(instanceName(first))} failed after ${tries}${blocking}.`,
        others > 0 && say`${plural(others, 'more task')} failed too.`,
        runWasGreen && first.url !== '' && say`Airflow shows the run as a success only because its last tasks passed.`,
        first.url === ''
          ? failure.log === undefined && say`Set ${code('quote-log')} to see its log.`
          : say`See ${link(say`its log`, first.url, true)}.`,
      ]);
    }
    case 'timeout':
      return timeoutSentence(failure);
    case 'no-tasks':
      return failure.beforeStartDate
        ? say`Airflow made no task for this run, as it does when the logical date is before the DAG's ${code('start_date')}.`
        : say`Every task was skipped, so there is nothing to time.`;
    case 'marked-failed':
      return say`No task failed, yet the run did. Someone may have marked it failed.`;
    case 'import-error':
      return say`Airflow could not import its file: ${code(messageIn(failure.error))}`;
  }
}

function timeoutSentence({ stuck, neverStarted, dagLimitSeconds }: Failure & { kind: 'timeout' }): Phrase {
  if (neverStarted) {
    return say`The run never started. Other runs may fill the DAG's ${code('max_active_runs')}, or the scheduler may be down.`;
  }
  if (stuck.length === 0 && dagLimitSeconds === undefined) {
    return say`No task was running or waiting. The DAG may have been paused, or the scheduler may be down.`;
  }
  return joined([
    dagLimitSeconds !== undefined &&
      say`Airflow stopped the run at the DAG's ${code('dagrun_timeout')} of ${duration(dagLimitSeconds)}.`,
    ...stuck
      .slice(0, MOST_STUCK)
      .map((instance) => say`${link(code(instanceName(instance)), instance.url, true)} ${whyStuck(instance)}.`),
    stuck.length > MOST_STUCK && say`${plural(stuck.length - MOST_STUCK, 'more task')} had not ended.`,
  ]);
}

/** The stack trace or the log to show beneath the sentence. */
export function failureQuote(failure?: Failure): string | undefined {
  if (failure?.kind === 'import-error') return failure.error;
  return failure?.kind === 'task' ? failure.log : undefined;
}

function whyStuck({ state, pool, tryNumber }: TaskInstance): Phrase {
  const reasons = new Map([
    ['running', say`was still running`],
    ['scheduled', say`was waiting for a slot, in pool ${code(pool)} or under a concurrency limit`],
    ['queued', say`was queued, and no worker had taken it`],
    ['deferred', say`was deferred, and its trigger had not fired`],
    ['up_for_reschedule', say`is a sensor whose condition was not met`],
    ['up_for_retry', say`had failed try ${tryNumber} and was waiting to retry`],
    ['awaiting_input', say`was waiting for a person`],
  ]);
  return reasons.get(state ?? '') ?? say`was in the state ${code(state ?? 'none')}`;
}
