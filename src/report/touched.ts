import type { DagResult, TouchedStep, TouchedTask } from '../model/result.js';
import { duration, plural } from '../model/wording.js';
import { placeOf } from './control.js';
import { code, joined, type Phrase, say, someNames } from './phrase.js';
import { type MaybeBlock, paragraph, tableOf } from './view.js';

/** Less slack than this is none to speak of. */
const LEAST_SLACK_SECONDS = 0.5;
const MOST_ROWS = 12;

/** The task with the least slack, and how many more there are. */
export function touchedSentence(result: DagResult): Phrase {
  const { touched = [], untimedTaskIds = [], comparison, runs } = result;
  if (runs.length > 0)
    return say`${someNames(untimedTaskIds)} changed, and ${result.isLocal ? 'the local Airflow could not time that' : 'did not run in staging'}.`;
  if (result.isBaseUnread) return say`The base was not read, so any of its tasks may have changed.`;
  if (result.isOnlyReinstalled) return say`Its code is the same, but what it runs on has changed.`;
  const untimed = new Set(untimedTaskIds);
  const [first, ...rest] = touched.filter(({ taskId }) => untimed.has(taskId));
  if (!first) return [];
  const { taskId, isNew, slackSeconds, steps = [], hasOtherChanges } = first;
  const more = rest.length > 0 && say`The change touches ${plural(rest.length, 'more task')}.`;
  // What changes how a model is built is likelier to cost time than any edit of its SQL.
  const step = steps.find(({ was }) => was !== undefined) ?? steps[0];
  if (step && !hasOtherChanges) {
    const others =
      steps.length > 1 && say`${plural(steps.length - 1, 'more dbt node')} of ${code(taskId)} changed too.`;
    return joined([stepSentences(step), others, more]);
  }
  const where = comparison ? `In ${comparison.forecast.environment}, it` : 'It';
  return joined([
    say`${code(taskId)} ${isNew ? 'is new' : 'changed'}.`,
    slackSeconds !== null &&
      (slackSeconds < LEAST_SLACK_SECONDS
        ? say`It has no slack: any slowdown delays the DAG.`
        : say`${where} can take ${duration(slackSeconds)}${isNew ? '' : ' longer'} before it delays the DAG.`),
    more,
  ]);
}

/** What follows a model's name. */
export function materializedPhrase(from: string, to: string): Phrase {
  if (from === 'incremental')
    return say`is no longer incremental, so each run ${to === 'table' ? 'builds all of it' : 'has its readers work all of it out'}`;
  if (to === 'table' && (from === 'view' || from === 'ephemeral'))
    return say`was ${from === 'view' ? 'a view' : from} and is now a table, so each run builds it`;
  return say`is now materialized as ${code(to)}, not ${code(from)}`;
}

function whatChanged({ node, why, through = '', was, isGuess }: TouchedStep): Phrase {
  if (why === 'new') return say`is new`;
  if (was !== undefined) return materializedPhrase(was, node.materialized ?? '');
  if (isGuess)
    return say`may have changed, as it reads ${through ? 'variables by names that it works out' : say`dbt's ${code('graph')}`}`;
  if (why === 'upstream') return say`reads ${code(through)}, which changed`;
  if (why !== 'macro') return why === 'config' ? say`has another config` : say`changed`;
  return through.startsWith('var:')
    ? say`changed, by the variable ${code(through.slice('var:'.length))}`
    : say`changed, by the macro ${code(through)}`;
}

function stepSentences(step: TouchedStep): Phrase {
  const { node, seconds, slackSeconds, reader } = step;
  const room = (own: number, longer = ' longer'): string =>
    own < LEAST_SLACK_SECONDS
      ? 'has no slack: any slowdown delays the run'
      : `can take ${duration(own)}${longer} before the run ${longer ? 'does' : 'takes longer'}`;
  const time =
    seconds === null
      ? say`It ${room(slackSeconds ?? 0, '')}.`
      : say`It takes ${duration(seconds)}, and ${room(slackSeconds ?? 0)}.`;
  return joined([
    say`${code(node.name)} ${whatChanged(step)}.`,
    slackSeconds !== null && time,
    reader && say`As a view, its work is done in ${code(reader.name)}, which ${room(reader.slackSeconds)}.`,
  ]);
}

export function touchedBlocks({ touched = [], comparison }: DagResult): MaybeBlock[] {
  const where = comparison?.staging ? placeOf(comparison) : 'production';
  const steps = touched.flatMap(({ taskId, steps: own = [] }) => own.map((step) => ({ ...step, taskId })));
  const whole = touched.filter((task) => !task.steps?.length || task.hasOtherChanges);
  const slackOf = ({ slackSeconds }: TouchedTask | TouchedStep): string => {
    if (slackSeconds === null) return 'not known';
    return slackSeconds < LEAST_SLACK_SECONDS ? 'none' : duration(slackSeconds);
  };
  return [
    tableOf(steps.slice(0, MOST_ROWS), [
      { head: 'In dbt', cell: (step) => say`${code(`${step.taskId}/${step.node.name}`)} ${whatChanged(step)}` },
      comparison && {
        head: 'Usually takes',
        isFigure: true,
        cell: ({ seconds }) => (seconds === null ? '' : duration(seconds)),
      },
      comparison && { head: `Slack in ${where}`, isFigure: true, cell: slackOf },
    ]),
    steps.length > MOST_ROWS &&
      paragraph(say`The JSON report has ${plural(steps.length - MOST_ROWS, 'more dbt node')}.`),
    tableOf(whole.slice(0, MOST_ROWS), [
      { head: 'Touched task', cell: ({ taskId, isNew }) => say`${code(taskId)}${isNew ? ' (new)' : ''}` },
      { head: 'Changed file', cell: ({ files }) => someNames(files) },
      comparison && {
        head: `Slack in ${where}`,
        isFigure: true,
        cell: slackOf,
      },
    ]),
    whole.length > MOST_ROWS &&
      paragraph(say`The JSON report has ${plural(whole.length - MOST_ROWS, 'more touched task')}.`),
  ];
}
