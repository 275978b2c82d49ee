import type { Oddity } from '../model/forecast.js';
import { duration } from '../model/wording.js';
import { code, type Phrase, say, someNames } from './phrase.js';

/** How a run exceeded its usual time, as a clause. */
export function oddityPhrase(oddity: Oddity): Phrase {
  const extra = duration(oddity.seconds);
  const { otherId } = oddity;
  const [it, its] =
    otherId === undefined ? [say`it`, say`its tasks`] : [code(otherId), say`the tasks of ${code(otherId)}`];
  const task = (taskId: string): Phrase => code(otherId === undefined ? taskId : `${otherId}:${taskId}`);
  switch (oddity.kind) {
    case 'start':
      return say`${it} began ${extra} later than it usually does`;
    case 'slot': {
      const pool = oddity.pool ? say` in the pool ${code(oddity.pool)}` : '';
      const holders = oddity.holders.length > 0 ? say`, held by ${someNames(oddity.holders)}` : '';
      return say`${its} waited ${extra} longer than usual for slots${pool}${holders}`;
    }
    case 'scheduler':
      return say`${its} waited ${extra} longer than usual to be started`;
    case 'iterations':
      return say`the loop ${task(oddity.loopId)} made ${oddity.count} iterations, not ${oddity.usualCount}, which took ${extra} longer`;
    case 'work': {
      const model = oddity.step === undefined ? '' : say`, mostly in the model ${code(oddity.step)}`;
      return say`${task(oddity.taskId)} took ${extra} longer than it usually does${model}`;
    }
    case 'sensor':
      return say`the sensor ${task(oddity.taskId)} waited ${extra} longer than it usually does`;
    case 'retry':
      return say`${task(oddity.taskId)} lost ${extra} to failed tries`;
  }
}
