import { type Cause, riseOf } from '../model/cause.js';
import type { Difference } from '../model/comparison.js';
import { type InnerChange, isNumberedGroup } from '../model/inner.js';
import { largest } from '../model/lists.js';
import type { TraceResult } from '../model/result.js';
import { instanceName } from '../model/run.js';
import { duration, plural } from '../model/wording.js';
import { code, joined, type Phrase, say } from './phrase.js';
import { type MaybeBlock, paragraph, tableOf } from './view.js';

const MOST_STEPS = 15;

export function stepName({ kind, name }: Pick<InnerChange, 'kind' | 'name'>): Phrase {
  if (kind === 'start-up') return say`dbt's start-up`;
  if (isNumberedGroup({ kind, name })) return say`${name}`;
  return say`${kind === 'group' ? 'step' : kind} ${code(name)}`;
}

function stepPhrase(step: InnerChange): Phrase {
  const { fromSeconds, toSeconds } = step;
  if (fromSeconds === null) return say`${stepName(step)} is new and takes ${duration(toSeconds ?? 0)}`;
  if (toSeconds === null) return say`${stepName(step)} was removed, and used to take ${duration(fromSeconds)}`;
  return say`${stepName(step)} went from ${duration(fromSeconds)} to ${duration(toSeconds)}`;
}

/** What follows a task's name, if its steps explain its change. It gives their own times, and never their effect. */
export function insidePredicate(cause: Cause): Phrase | undefined {
  const { leadingSteps = [] } = cause;
  if (leadingSteps.length === 0) return undefined;
  return say`is ${duration(riseOf(cause))} ${cause.kind}: ${joined(leadingSteps.map(stepPhrase), '; ')}`;
}

export function insideBlocks({ causes, absorbed, work }: Difference): MaybeBlock[] {
  const figure = (seconds: number | null): string => (seconds === null ? '–' : duration(seconds));
  const byTask = new Map<string, InnerChange[]>();
  for (const { taskId, steps } of [...causes, ...absorbed, ...work.causes].filter(({ step }) => !step))
    if (taskId !== null && steps) byTask.set(taskId, steps);
  const rows = [...byTask].flatMap(([taskId, steps]) => steps.map((step) => ({ taskId, step })));
  return [
    tableOf(rows, [
      { head: 'Task', cell: ({ taskId }) => code(taskId) },
      { head: 'Step inside it', cell: ({ step }) => stepName(step) },
      { head: 'Usually', isFigure: true, cell: ({ step }) => figure(step.fromSeconds) },
      { head: 'With this change', isFigure: true, cell: ({ step }) => figure(step.toSeconds) },
    ]),
    rows.length > 0 &&
      paragraph(
        say`Steps can run side by side or inside one another, so their changes need not add up to that of their task.`,
      ),
  ];
}

export function modelPathBlocks({ modelPaths }: TraceResult): MaybeBlock[] {
  return [...(modelPaths ?? [])].flatMap(([instance, { threads, steps }]) => {
    const shown = largest(steps, MOST_STEPS, ({ seconds }) => seconds);
    return [
      paragraph(
        say`The critical path through the dbt models of ${code(instanceName(instance))}${threads ? `, on ${plural(threads, 'thread')}` : ''}.`,
        say`Each waited for the one before it, as its upstream or for its thread.`,
      ),
      tableOf(shown, [
        { head: 'Step', cell: stepName },
        { head: 'Began after', isFigure: true, dropOrder: 1, cell: ({ startSeconds }) => duration(startSeconds) },
        { head: 'Ran', isFigure: true, cell: ({ seconds }) => duration(seconds) },
        shown.some(({ usualSeconds }) => usualSeconds !== undefined) && {
          head: 'Usually',
          isFigure: true,
          cell: ({ usualSeconds }) => (usualSeconds === undefined ? '' : duration(usualSeconds)),
        },
      ]),
      shown.length < steps.length &&
        paragraph(say`The table has the longest ${shown.length} of its ${steps.length} steps.`),
    ];
  });
}
