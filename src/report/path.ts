import type { Diagnosis } from '../model/forecast.js';
import { isNonEmpty, largest, lastOf } from '../model/lists.js';
import { type PathSegment, type Split, splitOf, type Trace } from '../model/trace.js';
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
  const shown = largest(trace.segments, mostSteps, (segment) => splitOf(segment).total);
  const time = (head: string, part: keyof Split, dropOrder?: number): ColumnOf<PathSegment> => {
    return { head, isFigure: true, dropOrder, cell: (segment) => duration(splitOf(segment)[part]) };
  };
  const usual = (segment: PathSegment): string => {
    const seconds = usualSecondsOf(segment, diagnosis);
    return seconds === undefined ? '' : duration(seconds);
  };
  return [
    tableOf(shown, [
      { head: 'Task ID', cell: ({ instance }) => link(code(fullName(trace, instance)), instance.url) },
      time('Waited', 'ready'),
      time('Ran', 'running'),
      (diagnosis?.runs ?? 0) > 0 && { head: 'Usually', isFigure: true, cell: usual },
      time('Total', 'total', 2),
      { head: 'Timeline', isDrawing: true, dropOrder: 1, cell: (segment) => barOf(trace, segment) },
    ]),
    shown.length < trace.segments.length &&
      paragraph(say`The table has the longest ${shown.length} of its ${trace.segments.length} steps.`),
    ganttOf(trace),
  ];
}

export function usualSecondsOf({ instance }: PathSegment, diagnosis: Diagnosis | undefined): number | undefined {
  return diagnosis?.usualByTask.get(instance.dagId)?.get(instance.taskId);
}

/** Light for ready time and solid for running time, placed on the whole path's span. */
export function barOf({ segments }: Trace, segment: PathSegment): string {
  const fromMs = (segments[0] ?? segment).readyMs;
  const toMs = (segments.at(-1) ?? segment).endMs;
  const cell = (ms: number): number => Math.round((BAR_WIDTH * (ms - fromMs)) / Math.max(1, toMs - fromMs));
  const start = Math.min(cell(segment.startMs), BAR_WIDTH - 1);
  const ready = Math.min(cell(segment.readyMs), start);
  return ' '.repeat(ready) + '░'.repeat(start - ready) + '█'.repeat(Math.max(1, cell(segment.endMs) - start));
}

/** The path's steps, and the tasks nearest to it. */
export function ganttOf(trace: Trace): Gantt | undefined {
  if (!isNonEmpty(trace.segments)) return undefined;
  const originMs = trace.segments[0].readyMs;
  const onPath = new Set(trace.segments.map((segment) => segment.instance));
  const segments = largest(trace.segments, MOST_BARS_ON_PATH, (segment) => splitOf(segment).total);
  const offPath = trace.tasks.filter(({ instance, slackSeconds }) => !onPath.has(instance) && slackSeconds !== null);
  const near = largest(offPath, MOST_BARS - segments.length, ({ slackSeconds }) => -(slackSeconds ?? 0));
  const bars = [...segments, ...near.map(({ segment }) => segment)].map(({ instance, startMs, endMs }) => ({
    name: fullName(trace, instance),
    isCritical: onPath.has(instance),
    startMs: Math.max(0, startMs - originMs),
    endMs: Math.max(0, endMs - originMs),
  }));
  const seconds = (lastOf(trace.segments).endMs - originMs) / 1000;
  return { kind: 'gantt', seconds, bars: bars.sort((a, b) => a.startMs - b.startMs) };
}
