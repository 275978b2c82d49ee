import type { Diagnosis } from '../model/forecast.js';
import { isNonEmpty, largest, lastOf } from '../model/lists.js';
import { type PathStep, type Split, splitOf, type Trace } from '../model/trace.js';
import { duration } from '../model/wording.js';
import { fullName } from './advice.js';
import { code, link, say } from './phrase.js';
import { type ColumnOf, type Gantt, type MaybeBlock, paragraph, tableOf } from './view.js';

const MOST_STEPS = 30;
const MOST_BARS_ON_PATH = 20;
const MOST_BARS = 28;
const BAR_WIDTH = 20;

/** The critical path as a table and a chart. */
export function pathBlocks(trace: Trace, diagnosis?: Diagnosis, mostSteps = MOST_STEPS): MaybeBlock[] {
  const shown = largest(trace.steps, mostSteps, (step) => splitOf(step).total);
  const time = (head: string, part: keyof Split, dropOrder?: number): ColumnOf<PathStep> => {
    return { head, isFigure: true, dropOrder, cell: (step) => duration(splitOf(step)[part]) };
  };
  const usual = (step: PathStep): string => {
    const seconds = usualSecondsOf(step, diagnosis);
    return seconds === undefined ? '' : duration(seconds);
  };
  return [
    tableOf(shown, [
      { head: 'Task ID', cell: ({ instance }) => link(code(fullName(trace, instance)), instance.url) },
      time('Waited', 'ready'),
      time('Ran', 'running'),
      (diagnosis?.runs ?? 0) > 0 && { head: 'Usually', isFigure: true, cell: usual },
      time('Total', 'total', 2),
      { head: 'Timeline', isDrawing: true, dropOrder: 1, cell: (step) => barOf(trace, step) },
    ]),
    shown.length < trace.steps.length &&
      paragraph(say`The table has the longest ${shown.length} of its ${trace.steps.length} steps.`),
    ganttOf(trace),
  ];
}

export function usualSecondsOf({ instance }: PathStep, diagnosis: Diagnosis | undefined): number | undefined {
  return diagnosis?.usualByTask.get(instance.dagId)?.get(instance.taskId);
}

/** Light for ready time and solid for running time, placed on the whole path's span. */
export function barOf({ steps }: Trace, step: PathStep): string {
  const fromMs = (steps[0] ?? step).readyMs;
  const toMs = (steps.at(-1) ?? step).endMs;
  const cell = (ms: number): number => Math.round((BAR_WIDTH * (ms - fromMs)) / Math.max(1, toMs - fromMs));
  const start = Math.min(cell(step.startMs), BAR_WIDTH - 1);
  const ready = Math.min(cell(step.readyMs), start);
  return ' '.repeat(ready) + '░'.repeat(start - ready) + '█'.repeat(Math.max(1, cell(step.endMs) - start));
}

/** The path's steps, and the tasks nearest to it. */
export function ganttOf(trace: Trace): Gantt | undefined {
  if (!isNonEmpty(trace.steps)) return undefined;
  const originMs = trace.steps[0].readyMs;
  const onPath = new Set(trace.steps.map((step) => step.instance));
  const steps = largest(trace.steps, MOST_BARS_ON_PATH, (step) => splitOf(step).total);
  const offPath = trace.tasks.filter(({ instance, slackSeconds }) => !onPath.has(instance) && slackSeconds !== null);
  const near = largest(offPath, MOST_BARS - steps.length, ({ slackSeconds }) => -(slackSeconds ?? 0));
  const bars = [...steps, ...near.map(({ step }) => step)].map(({ instance, startMs, endMs }) => ({
    name: fullName(trace, instance),
    isCritical: onPath.has(instance),
    startMs: Math.max(0, startMs - originMs),
    endMs: Math.max(0, endMs - originMs),
  }));
  const seconds = (lastOf(trace.steps).endMs - originMs) / 1000;
  return { kind: 'gantt', seconds, bars: bars.sort((a, b) => a.startMs - b.startMs) };
}
