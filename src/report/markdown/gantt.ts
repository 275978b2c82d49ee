import { splitOf, type Trace } from '../../model/trace.js';
import { fullName } from '../advice.js';
import { largest } from '../figures.js';
import type { Block } from './blocks.js';

const MOST_ON_PATH = 20;
const MOST_BARS = 28;
const LONGEST_LABEL = 40;
const DAY_SECONDS = 86_400;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200];

/** The path's steps and the tasks nearest to it, in time since the path began. */
export function gantt(trace: Trace): Block {
  const startMs = trace.steps[0]?.readyMs;
  if (startMs === undefined) return undefined;
  const onPath = new Set(trace.steps.map((step) => step.instance));
  const steps = largest(trace.steps, MOST_ON_PATH, (step) => splitOf(step).total);
  const offPath = trace.tasks.filter(({ instance, slackSeconds }) => !onPath.has(instance) && slackSeconds !== null);
  const near = largest(offPath, MOST_BARS - steps.length, ({ slackSeconds }) => -slackSeconds!);
  const bars = [
    ...steps.map((step) => ({ ...step, isCritical: true })),
    ...near.map(({ instance }) => ({
      instance,
      startMs: instance.startMs!,
      endMs: instance.endMs!,
      isCritical: false,
    })),
  ].sort((a, b) => a.startMs - b.startMs);

  const seconds = (trace.steps.at(-1)!.endMs - startMs) / 1000;
  // A date without a zone is read and shown in the same zone, so every viewer sees the same axis.
  const at = (ms: number): string => new Date(Date.UTC(2001, 0) + Math.max(0, ms - startMs)).toISOString().slice(0, -1);
  const tick = TICK_SECONDS.find((length) => length * 8 >= seconds);
  return [
    '```mermaid',
    'gantt',
    'dateFormat YYYY-MM-DDTHH:mm:ss.SSS',
    `axisFormat ${seconds < 3600 ? '%M:%S' : seconds < DAY_SECONDS ? '%Hh%M' : 'day %-j, %Hh'}`,
    ...(tick === undefined
      ? []
      : [`tickInterval ${tick < 60 ? `${tick}second` : tick < 3600 ? `${tick / 60}minute` : `${tick / 3600}hour`}`]),
    'todayMarker off',
    // The leading sign keeps a name from being read as a keyword.
    ...bars.map((bar) => {
      const endMs = Math.max(bar.endMs, bar.startMs + Math.max(1, seconds * 2));
      return `${bar.isCritical ? '●' : '○'} ${chartLabel(fullName(trace, bar.instance))} :${bar.isCritical ? 'crit, active' : 'done'}, ${at(bar.startMs)}, ${at(endMs)}`;
    }),
    '```',
  ].join('\n');
}

/** Mermaid has no escapes that hold in every kind of chart, so all but plain signs are dropped. */
export function chartLabel(name: string): string {
  return name.replace(/[^\w.[\]\p{L}-]/gu, ' ').slice(-LONGEST_LABEL);
}
