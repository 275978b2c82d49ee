import { sort } from 'd3-array';
import type { Comparison } from '../model/comparison.js';
import type { LostControl, TimedTask } from '../model/control.js';
import type { Failure } from '../model/result.js';
import { duration, plural } from '../model/wording.js';
import type { Answer } from './answer.js';
import { code, joined, link, type Phrase, say } from './phrase.js';
import { type MaybeBlock, tableOf } from './view.js';

const MOST_ROWS = 8;

interface DrawnTurn {
  taskId: string;
  index: number;
  seconds: number;
  isChange: boolean;
  share: number;
}

/** Where a change was run. */
export function placeOf({ control }: Pick<Comparison, 'control'>): string {
  return control?.by === 'local' ? 'a local Airflow' : 'staging';
}

export function turnsSentence(comparison: Comparison): Phrase | undefined {
  const [task] = comparison.control?.tasks ?? [];
  if (!task) return undefined;
  const timesOf = ({ length }: readonly number[]): string => ['once', 'twice'][length - 1] ?? plural(length, 'time');
  const [base, change] = [timesOf(task.baseSeconds), timesOf(task.changeSeconds)];
  const counts =
    base === change ? `The change and the base each ran ${base}` : `The change ran ${change} and the base ${base}`;
  return say`${counts} in ${placeOf(comparison)}, in turn.`;
}

/** Each turn's time, in the order in which they ran. */
export function turnsTable({ control }: Comparison): MaybeBlock {
  const listed = (seconds: readonly number[]): string => seconds.map(duration).join(', ');
  return tableOf<TimedTask>(control?.tasks.slice(0, MOST_ROWS) ?? [], [
    { head: 'In turn', cell: ({ taskId }) => code(taskId) },
    { head: 'Without this change', isFigure: true, cell: ({ baseSeconds }) => listed(baseSeconds) },
    { head: 'With it', isFigure: true, cell: ({ changeSeconds }) => listed(changeSeconds) },
  ]);
}

/** For a page: a bar for each turn, with a task's turns of both sides one after another. */
export function turnsChart({ control }: Comparison): MaybeBlock {
  const turns = (control?.tasks.slice(0, MOST_ROWS) ?? []).flatMap(({ taskId, baseSeconds, changeSeconds }) => {
    const longest = Math.max(...baseSeconds, ...changeSeconds) || 1;
    const ofSide = (times: readonly number[], isChange: boolean): DrawnTurn[] =>
      times.map((seconds, index) => ({ taskId, index, seconds, isChange, share: seconds / longest }));
    return sort([...ofSide(changeSeconds, true), ...ofSide(baseSeconds, false)], ({ index }) => index);
  });
  return tableOf(turns, [
    { head: 'Task', cell: ({ taskId }) => code(taskId) },
    { head: 'Turn', cell: ({ index, isChange }) => `${index + 1}, ${isChange ? 'with' : 'without'} this change` },
    { head: 'Took', isFigure: true, cell: ({ seconds }) => duration(seconds) },
    {
      head: '',
      plots: turns.map(({ share, isChange }) => ({ kind: 'bar', share, isMarked: isChange })),
      cell: () => '',
    },
  ]);
}

export function lostAnswer(lost: LostControl): Answer {
  return { predicate: say`could not be compared with its base`, cause: lostSentence(lost) };
}

export function lostSentence(lost: LostControl): Phrase {
  switch (lost.kind) {
    case 'base-unloaded':
      return say`Airflow could not load this DAG from the base, so there was no control run.`;
    case 'base-failed':
      return joined([
        lost.taskId === undefined
          ? say`The base's control run did not succeed.`
          : say`In the base's control run, ${code(lost.taskId)} failed.`,
        lost.url ? say`See ${link(say`that run`, lost.url, true)}.` : undefined,
      ]);
    case 'hollow':
      return say`Once it had run, ${code(lost.taskId)} took far less time on both sides, as an incremental load does. So its turns say nothing.`;
  }
}

/** What fails on both sides of the local Airflow is more likely to lack something than to be broken. */
export function bothFailed(dagId: string, failure: Failure | undefined): string {
  const outcome = 'did not succeed in the local Airflow, and neither did the base.';
  if (failure?.kind !== 'task')
    return `${dagId} ${outcome} It may wait for something that is not here, or need a longer timeout.`;
  const lines = failure.log?.split('\n');
  const last = lines?.findLast((line) => /\w(Error|Exception)\b/.test(line)) ?? lines?.at(-1);
  const log = last === undefined ? 'Set quote-log to see its error.' : `Its log says: ${last}`;
  return `${failure.first.taskId} of ${dagId} ${outcome} It may lack a Connection, a Variable or a program that the job must give it. ${log}`;
}
