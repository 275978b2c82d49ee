import type { Break } from '../model/breaks.js';
import { duration, plural } from '../model/wording.js';
import { code, type Phrase, say, someNames } from './phrase.js';

/** Follows the name of the DAG that was changed. */
export function breakPredicate({ kind, dagId, taskId }: Break, changedId: string): Phrase {
  if (kind === 'skip') return say`would always skip a task that it now runs`;
  const isStart = taskId === null && kind !== 'timeout';
  if (dagId !== changedId) return say`would stop ${code(dagId)} from ${isStart ? 'starting' : 'finishing'}`;
  return say`could no longer ${isStart ? 'start' : 'finish'}`;
}

export function breakSentence(broken: Break): Phrase {
  const dag = code(broken.dagId);
  const task = broken.taskId === null ? dag : code(`${broken.dagId}:${broken.taskId}`);
  switch (broken.kind) {
    case 'sensor': {
      const other = code(broken.otherId);
      if (broken.lacks === 'dag') return say`The sensor ${task} waits for the DAG ${other}, which would not exist.`;
      if (broken.lacks !== 'date')
        return say`The sensor ${task} waits for ${code(broken.otherTaskId)}, which ${other} ${broken.lacks === 'task' ? 'would not have' : 'skipped on every recorded run'}.`;
      const date = new Date(broken.logicalMs).toISOString().slice(0, 16).replace('T', ' ');
      return say`The sensor ${task} would wait for the run of ${other} dated ${date} UTC, which that DAG's schedule does not make. Match its ${code('execution_delta')} to the two schedules.`;
    }
    case 'asset':
      if ('otherId' in broken)
        return say`${dag} is started by an asset of ${code(`${broken.otherId}:${broken.otherTaskId}`)}, which would be gone.`;
      return say`${dag} is started by the asset ${someNames(broken.assets)}, which no task that runs would have as an outlet.`;
    case 'trigger':
      if (broken.lacks === 'target')
        return say`${task} triggers the DAG ${code(broken.otherId)}, which would not exist.`;
      return say`${dag} has no schedule, and ${code(broken.otherId)} would no longer trigger it.`;
    case 'pool':
      return say`${task} takes ${plural(broken.slots, 'slot')} of the pool ${code(broken.pool)}, which has ${broken.size}. Airflow would never start it.`;
    case 'limit':
      return say`${task} has ${code(`${broken.setting}=0`)}, so Airflow would never start it.`;
    case 'timeout':
      return say`${task} ${broken.isForecast ? 'would usually take' : 'usually takes'} ${duration(broken.usualSeconds)}, and its ${code(broken.setting)} would stop it after ${duration(broken.seconds)}.`;
    case 'retries':
      return say`${task} usually needs ${broken.usualTries} tries, and would have ${broken.tries}.`;
    case 'skip':
      return say`${task} would be skipped on every recorded run, as ${broken.upstreamId === null ? '' : say`${code(broken.upstreamId)} is skipped and `}its trigger rule is ${code(broken.rule)}.`;
    case 'deadlock':
      return say`${task} would wait for ever for ${code(broken.otherId)}, which in turn would wait for that DAG or for a slot that the task holds.`;
  }
}
