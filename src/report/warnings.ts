import type { Origin } from '../model/history.js';
import type { Rules } from '../model/rules.js';
import { someOf } from '../model/wording.js';
import { missingProductionSentence } from './gaps.js';
import { written } from './phrase.js';

const MOST_FILES = 10;

export function unclaimedWarning(files: readonly string[], wasParsed: boolean): string {
  const list = someOf(files, MOST_FILES);
  if (wasParsed)
    return `No DAG was seen to use the changed ${list}. If one does, name it under paths in the config file.`;
  return `Longpole cannot tell which DAGs use the changed ${list}, so none was chosen for that. Set python, or paths in the config file.`;
}

export function missingProductionWarning(origin: Origin): string {
  return written(missingProductionSentence(origin));
}

/** What a reader must know of a deadline: that nothing held the change to it, or which zone was taken for it. */
export function deadlineWarnings({ deadline }: Rules, isChecked: boolean): string[] {
  if (!deadline) return [];
  if (!isChecked) {
    return ["The deadline was not checked, as that takes production's history. Set production-key or production-file."];
  }
  if (deadline.kind === 'after' || deadline.abbreviation === undefined) return [];
  return [
    `The deadline's zone, ${deadline.abbreviation}, was taken to be ${deadline.zone}. Write the zone's full name to be sure.`,
  ];
}
