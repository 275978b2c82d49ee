import type { Excess, RunCause } from '../model/ledger.js';
import { duration } from '../model/wording.js';
import { code, type Phrase, say, someNames } from './phrase.js';

/** How a run exceeded its usual time, as a clause. */
function excessPhrase(excess: Excess): Phrase {
  const extra = duration(excess.seconds);
  const { otherId } = excess;
  const [it, its] =
    otherId === undefined ? [say`it`, say`its tasks`] : [code(otherId), say`the tasks of ${code(otherId)}`];
  const task = (taskId: string): Phrase => code(otherId === undefined ? taskId : `${otherId}:${taskId}`);
  switch (excess.kind) {
    case 'start':
      return say`${it} began ${extra} later than it usually does`;
    case 'slot': {
      const pool = excess.pool ? say` in the pool ${code(excess.pool)}` : '';
      const holders = excess.holders.length > 0 ? say`, held by ${someNames(excess.holders)}` : '';
      return say`${its} waited ${extra} longer than usual for slots${pool}${holders}`;
    }
    case 'scheduler':
      return say`${its} waited ${extra} longer than usual to be started`;
    case 'iterations':
      return say`the loop ${task(excess.loopId)} made ${excess.count} iterations, not ${excess.usualCount}, which took ${extra} longer`;
    case 'work': {
      const model = excess.step === undefined ? '' : say`, mostly in the model ${code(excess.step)}`;
      return say`${task(excess.taskId)} took ${extra} longer than it usually does${model}`;
    }
    case 'sensor':
      return say`the sensor ${task(excess.taskId)} waited ${extra} longer than it usually does${excess.awaited ? say`, for ${code(excess.awaited.dagId)}` : ''}`;
    case 'retry':
      return say`${task(excess.taskId)} lost ${extra} to failed tries`;
  }
}

const STOPS = {
  rerun: 'it was run again',
  moved: 'the schedule starts after the deadline',
  'less-time': 'the schedule or a change of the clocks left it less time than before',
  'not-kept': 'the times of its tasks are no longer kept',
  'by-hand': 'it had to be started by hand',
} as const;

/** Why a run was late or never came, as a clause. */
export function runCausePhrase(cause: RunCause | undefined): Phrase {
  if (!cause) return say`no one thing in it was unusual`;
  if ('seconds' in cause) return excessPhrase(cause);
  const { otherId, taskId } = cause;
  const it = otherId === undefined ? say`it` : code(otherId);
  const task = taskId === undefined ? it : code(otherId === undefined ? taskId : `${otherId}:${taskId}`);
  switch (cause.kind) {
    case 'failed':
      return say`${task} failed`;
    case 'timed-out':
      return say`${it} reached its ${code('dagrun_timeout')}${taskId === undefined ? '' : say` in ${task}`}`;
    case 'marked':
      return say`${it} was marked by hand or deleted, and did not run to its end`;
    case 'skipped':
      return say`${task} was skipped`;
    case 'queued':
      return say`${it} is still queued`;
    case 'no-run':
      return say`Airflow made no run${otherId === undefined ? '' : say` of ${it}`}`;
    case 'paused':
      return say`${it} was paused`;
    case 'import-error':
      return say`${otherId === undefined ? say`its file` : say`the file of ${it}`} does not import`;
    case 'running':
      return say`${task} has been running for ${duration(cause.forSeconds)}`;
    case 'waiting':
      return say`the sensor ${task} has been waiting for ${duration(cause.forSeconds)}`;
    case 'no-slot': {
      if (cause.isMissing) return say`${task} waits for the pool ${code(cause.pool)}, which Airflow does not have`;
      const holders = cause.holders.length > 0 ? say`, held by ${someNames(cause.holders)}` : '';
      return say`${task} waits for a slot in the pool ${code(cause.pool)}${holders}`;
    }
    default:
      return [STOPS[cause.kind]];
  }
}
