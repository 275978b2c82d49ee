import type { Excess } from '../model/forecast.js';
import { duration } from '../model/wording.js';
import { code, type Phrase, say, someNames } from './phrase.js';

/** How a run exceeded its usual time, as a clause. */
export function excessPhrase(excess: Excess): Phrase {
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
      return say`the sensor ${task(excess.taskId)} waited ${extra} longer than it usually does`;
    case 'retry':
      return say`${task(excess.taskId)} lost ${extra} to failed tries`;
  }
}
