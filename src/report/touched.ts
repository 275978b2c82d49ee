import type { DagResult, TouchedTask } from '../model/result.js';
import { duration, plural, someOf } from '../model/wording.js';
import type { Style } from './text.js';

/** Less room than this is none to speak of. */
const LEAST_ROOM_SECONDS = 0.5;

export function roomOf({ slackSeconds }: TouchedTask): string {
  if (slackSeconds === null) return 'not known';
  return slackSeconds < LEAST_ROOM_SECONDS ? 'none' : duration(slackSeconds);
}

export function touchedSentence({ taskId, isNew, slackSeconds }: TouchedTask, style: Style): string {
  const subject = `${style.name(taskId)} ${isNew ? 'is new' : 'changed'}.`;
  if (slackSeconds === null) return subject;
  if (slackSeconds < LEAST_ROOM_SECONDS)
    return `${subject} It is on the critical path, so any time that it adds, the run takes too.`;
  return `${subject} It can take ${duration(slackSeconds)}${isNew ? '' : ' longer'} before the run ${isNew ? 'gets longer' : 'does'}.`;
}

/** The task with the least room, and how many more there are. */
export function untimedSentence({ touched = [] }: DagResult, style: Style): string {
  const [first, ...rest] = touched;
  if (!first) return 'Its history does not cover all of the change, as the warning says.';
  const more = rest.length > 0 ? ` The change touches ${plural(rest.length, 'more task')}.` : '';
  return touchedSentence(first, style) + more;
}

const MOST_FILES = 10;

export function unclaimedWarning(files: readonly string[], wasParsed: boolean): string {
  const list = someOf(files, MOST_FILES);
  if (wasParsed)
    return `No DAG was seen to use the changed ${list}. If one does, name it under paths in the config file.`;
  return `Longpole cannot tell which DAGs use the changed ${list}, so none was chosen for that. Set python, or paths in the config file.`;
}
