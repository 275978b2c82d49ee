import type { DagResult, TouchedTask } from '../model/result.js';
import { duration, plural } from '../model/wording.js';
import { code, joined, type Phrase, say, someNames } from './phrase.js';
import { type MaybeBlock, paragraph, tableOf } from './view.js';

/** Less slack than this is none to speak of. */
const LEAST_SLACK_SECONDS = 0.5;
const MOST_ROWS = 12;

/** The task with the least slack, and how many more there are. */
export function touchedSentence(result: DagResult): Phrase {
  const { touched = [], untimedTaskIds = [], comparison, runs } = result;
  if (runs.length > 0) return say`${someNames(untimedTaskIds)} changed, and did not run in staging.`;
  if (result.isBaseUnread) return say`The base was not read, so any of its tasks may have changed.`;
  if (result.isOnlyReinstalled) return say`Its code is the same, but what it runs on has changed.`;
  const untimed = new Set(untimedTaskIds);
  const [first, ...rest] = touched.filter(({ taskId }) => untimed.has(taskId));
  if (!first) return [];
  const { taskId, isNew, slackSeconds } = first;
  const where = comparison ? `In ${comparison.forecast.environment}, it` : 'It';
  return joined([
    say`${code(taskId)} ${isNew ? 'is new' : 'changed'}.`,
    slackSeconds !== null &&
      (slackSeconds < LEAST_SLACK_SECONDS
        ? say`It has no slack: any slowdown delays the DAG.`
        : say`${where} can take ${duration(slackSeconds)}${isNew ? '' : ' longer'} before it delays the DAG.`),
    rest.length > 0 && say`The change touches ${plural(rest.length, 'more task')}.`,
  ]);
}

export function touchedBlocks({ touched = [], comparison }: DagResult): MaybeBlock[] {
  const slackOf = ({ slackSeconds }: TouchedTask): string => {
    if (slackSeconds === null) return 'not known';
    return slackSeconds < LEAST_SLACK_SECONDS ? 'none' : duration(slackSeconds);
  };
  return [
    tableOf(touched.slice(0, MOST_ROWS), [
      { head: 'Touched task', cell: ({ taskId, isNew }) => say`${code(taskId)}${isNew ? ' (new)' : ''}` },
      { head: 'Changed file', cell: ({ files }) => someNames(files) },
      comparison && {
        head: `Slack in ${comparison.staging ? 'staging' : 'production'}`,
        isFigure: true,
        cell: slackOf,
      },
    ]),
    touched.length > MOST_ROWS &&
      paragraph(say`The JSON report has ${plural(touched.length - MOST_ROWS, 'more touched task')}.`),
  ];
}
