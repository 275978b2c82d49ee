import { isTest, stepOf } from '../model/dbt.js';
import { deadlineName } from '../model/deadline.js';
import type { DagResult, TouchedNode, TouchedTask } from '../model/result.js';
import { duration, plural } from '../model/wording.js';
import { placeOf } from './control.js';
import { code, joined, type Phrase, say, someNames } from './phrase.js';
import { type MaybeBlock, paragraph, tableOf } from './view.js';

/** Less slack than this is none to speak of. */
const LEAST_SLACK_SECONDS = 0.5;
const MOST_ROWS = 12;
const MOST_EXPECTED = 4;

/** The touched tasks that have no known time, the one that matters most first. */
export function untimedAmong({ touched = [], untimedTaskIds = [] }: DagResult): TouchedTask[] {
  const untimed = new Set(untimedTaskIds);
  return touched.filter(({ taskId }) => untimed.has(taskId));
}

/** What changed in the task that matters most, with one figure for its room, and then how many more there are. */
export function touchedSentences(result: DagResult): [fact: Phrase, more: Phrase] | undefined {
  if (result.isBaseUnread) return [say`any task may have changed.`, say`The base was not read.`];
  if (result.isOnlyReinstalled) return [say`what the tasks run on has changed.`, say`Their code is the same.`];
  const [first, ...rest] = untimedAmong(result);
  if (!first) return undefined;
  const { taskId, isNew, isSure, files, steps = [], hasOtherChanges } = first;
  const task = code(taskId);
  const where = result.comparison?.staging ? ' in staging' : '';
  const [sure, suspected] = [true, false].map((wanted) => rest.filter((other) => other.isSure === wanted).length);
  if (!isSure)
    return [
      say`${task}${suspected ? ` and ${plural(suspected, 'more task')}` : ''} may have changed.`,
      files.length > 0 ? say`${suspected ? 'They' : 'It'} may use ${someNames(files)}.` : [],
    ];
  const more = joined([
    sure ? say`${plural(sure, 'more task')} changed too.` : undefined,
    suspected ? say`${plural(suspected, 'other task')} may have.` : undefined,
  ]);
  // What changes how a model is built is likelier to cost time than any edit of its SQL.
  const step = steps.find(({ was }) => was !== undefined) ?? steps[0];
  if (step && !hasOtherChanges) {
    const others = steps.length > 1 && say`${plural(steps.length - 1, 'more dbt node')} of ${task} changed too.`;
    const [fact, view] = stepSentences(step, first, where);
    return [fact, joined([view, others, more])];
  }
  const replaced = result.changes?.find(
    (change) => change.taskId === taskId && change.replaces !== undefined,
  )?.replaces;
  const what = replaced === undefined ? (isNew ? 'is new' : 'changed') : say`replaces ${code(replaced)}`;
  return [
    joined([say`${task} ${what}.`, roomSentence(isNew ? undefined : first.seconds, first, first.slackSeconds, where)]),
    more,
  ];
}

/** `slackSeconds` is that of the task, or of one of its models. */
function roomPhrase(
  isTimed: boolean,
  { margin, ...task }: TouchedTask,
  slackSeconds: number | null,
): Phrase | undefined {
  const canTake = (seconds: number): string => `can take ${duration(seconds)}${isTimed ? ' longer' : ''}`;
  if (margin) {
    const seconds = margin.seconds + Math.max(0, (slackSeconds ?? 0) - (task.slackSeconds ?? 0));
    const miss = say`${code(margin.dagId)} ${seconds < LEAST_SLACK_SECONDS ? 'miss' : 'misses'} ${margin.deadline.kind === 'after' ? `its ${deadlineName(margin.deadline)} deadline` : deadlineName(margin.deadline)}`;
    return seconds < LEAST_SLACK_SECONDS
      ? say`has no room: any slowdown makes ${miss}`
      : say`${canTake(seconds)} before ${miss}`;
  }
  if (slackSeconds === null) return undefined;
  return slackSeconds < LEAST_SLACK_SECONDS
    ? say`has no slack: any slowdown delays the run`
    : say`${canTake(slackSeconds)} before ${isTimed ? 'the run does' : 'it delays the run'}`;
}

function roomSentence(
  seconds: number | undefined,
  task: TouchedTask,
  slackSeconds: number | null,
  where: string,
): Phrase | undefined {
  const room = roomPhrase(seconds !== undefined, task, slackSeconds);
  if (seconds === undefined) return room && say`It ${room}.`;
  return say`It takes ${duration(seconds)}${where}${room ? say`, and ${room}` : ''}.`;
}

/** The line of the config file that would price what is new. */
export function expectedTimesSentence(result: DagResult): Phrase | undefined {
  const names = untimedAmong(result).flatMap(({ taskId, isNew, steps = [] }) =>
    isNew
      ? taskId
      : steps.filter(({ why, node }) => why === 'new' && !isTest(node)).map(({ node }) => `${taskId}/${node.name}`),
  );
  if (names.length === 0) return undefined;
  const line = `expected-times: {${names
    .slice(0, MOST_EXPECTED)
    .map((name) => `${name}: 10m`)
    .join(', ')}}`;
  return say`To price it, add ${code(line)} under ${code(result.dagId)} in the config file, with the time that you expect${names.length > 1 ? ' of each new task' : ''}.`;
}

/** What follows a model's name. */
export function materializedPhrase(from: string, to: string): Phrase {
  if (from === 'incremental')
    return say`is no longer incremental, so each run ${to === 'table' ? 'builds all of it' : 'has its readers work all of it out'}`;
  if (to === 'table' && (from === 'view' || from === 'ephemeral'))
    return say`was ${from === 'view' ? 'a view' : from} and is now a table, so each run builds it`;
  return say`is now materialized as ${code(to)}, not ${code(from)}`;
}

function whatChanged({ node, why, through = '', was, isGuess }: TouchedNode): Phrase {
  if (why === 'new') return say`is new`;
  if (why === 'moved') return say`is newly selected`;
  if (was !== undefined) return materializedPhrase(was, node.materialized ?? '');
  if (isGuess)
    return say`may have changed, as it reads ${through ? 'variables by names that it works out' : say`dbt's ${code('graph')}`}`;
  if (why === 'upstream') return say`reads ${code(through)}, which changed`;
  if (why !== 'macro') return why === 'config' ? say`has another config` : say`changed`;
  return through.startsWith('var:')
    ? say`changed, by the variable ${code(through.slice('var:'.length))}`
    : say`changed, by the macro ${code(through)}`;
}

function stepSentences(step: TouchedNode, task: TouchedTask, where: string): [Phrase, Phrase | undefined] {
  const { node, seconds, slackSeconds, reader } = step;
  const room = slackSeconds !== null && roomSentence(seconds ?? undefined, task, slackSeconds, where);
  const readersRoom = reader && roomPhrase(true, task, reader.slackSeconds);
  return [
    joined([say`${stepOf(node).kind} ${code(node.name)} ${whatChanged(step)}.`, room]),
    reader && readersRoom && say`As a view, its work is done in ${code(reader.name)}, which ${readersRoom}.`,
  ];
}

export function touchedBlocks({ touched = [], comparison }: DagResult): MaybeBlock[] {
  const where = comparison?.staging ? placeOf(comparison) : 'production';
  const steps = touched.flatMap(({ taskId, steps: ofTask = [] }) => ofTask.map((step) => ({ ...step, taskId })));
  const whole = touched.filter((task) => !task.steps?.length || task.hasOtherChanges);
  const slackOf = ({ slackSeconds }: TouchedTask | TouchedNode): string => {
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
      {
        head: 'Touched task',
        cell: ({ taskId, isNew, isSure }) => say`${code(taskId)}${isNew ? ' (new)' : isSure ? '' : ' (suspected)'}`,
      },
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
