import type { Gap } from '../model/comparison.js';
import type { Environment, Origin } from '../model/history.js';
import type { Input } from '../model/reading.js';
import { inputsPhrase } from './reading.js';
import { code, type Phrase, say, someNames } from './phrase.js';

const MOST_INPUTS = 5;

/** What of a change is not priced, and why. */
export function gapSentence(gap: Gap): Phrase {
  switch (gap.kind) {
    case 'tasks':
      return say`${historyName(gap.environment)} has no run of ${someNames(gap.taskIds)}, so that part of this change is not priced.`;
    case 'pools':
      return say`${historyName(gap.environment)} does not show the size of the pool ${someNames(gap.pools)}, so any wait for its slots is not priced.`;
    case 'skips':
      return say`${historyName(gap.environment)} has runs that skipped ${someNames(gap.taskIds)}. This change may end that, and what it would cost is not priced.`;
    case 'stuck':
      return say`${someNames(gap.taskIds)} could never start in ${gap.environment}: a limit is 0, or the pool has fewer slots than the task takes.`;
    case 'schedule':
      return say`Its schedule moves ${movePhrase(gap.from, gap.to)}. What that does to its finish is not priced.`;
    case 'settings':
      return say`${someNames(gap.names)} changed, and what that does to its timing is not priced.`;
    case 'unexplained':
      return say`A change to ${someNames(gap.files)} shows in no task, so its effect is not known.${lacked(gap.inputs)}`;
    case 'untaken':
      return say`The changed branch at ${someNames(gap.places)} was not taken here, and may be in production.${lacked(gap.inputs)}`;
    case 'deadline':
      return say`Production's history has no run of it, so this change cannot be held to its deadline.`;
  }
}

function lacked(inputs: readonly Input[]): Phrase {
  return inputs.length > 0 ? say` It was loaded without ${inputsPhrase(inputs, MOST_INPUTS)}.` : [];
}

function historyName(environment: Environment): string {
  return environment === 'production' ? "Production's history" : 'The baseline';
}

/** `from 02:00 to 03:00` if both are cron lines that run once a day, or if one is and the other is no schedule. */
function movePhrase(from: string, to: string): Phrase {
  const [before, after] = [from, to].map((schedule) => {
    const [, minute, hour] = /^(\d\d?) (\d\d?) \* \* \*$/.exec(schedule) ?? [];
    return minute && hour ? `${hour.padStart(2, '0')}:${minute.padStart(2, '0')}` : schedule === 'none' && schedule;
  });
  return before && after ? say`from ${before} to ${after}` : say`from ${code(from)} to ${code(to)}`;
}

export function missingProductionSentence(origin: Origin): Phrase {
  if (origin.source === 'artifact') {
    return say`${code(origin.name)} has no artifact of production's history that can be read. Check ${code('production-key')}, and the job that records it.`;
  }
  const file = origin.source === 'file' ? code(origin.name) : '';
  return say`The file ${file} does not exist. Check ${code('production-file')}.`;
}
