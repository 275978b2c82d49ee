import { bisectLeft, extent, max, median } from 'd3-array';
import type { Past, Timeline } from '../model/timeline.js';
import { nameOf } from '../model/subject.js';
import { duration, plural } from '../model/wording.js';
import type { Clock } from './clock.js';
import { type Child, make } from './dom.js';
import type { Row } from './tree.js';

function pastOf({ task, step }: Row, { runs, pasts }: Timeline): (Past & { times: (number | null)[] }) | undefined {
  const past = task && pasts.find(({ dagId }) => dagId === runs[task.run]?.dagId);
  if (!past) return undefined;
  const name = nameOf({ taskId: task.id, step: step?.name ?? null });
  const times = past.seconds.find(([other]) => other === name)?.[1] ?? [];
  return { ...past, times, marks: past.marks.filter((mark) => mark.name === name) };
}

/** The time that the verdict compared a step with, or else its median. */
export function usualOfStep(row: Row, timeline: Timeline): number | undefined {
  const compared = row.task?.usualSteps?.find(([name]) => name === row.step?.name);
  return row.step && (compared?.[1] ?? median(pastOf(row, timeline)?.times ?? []));
}

/** A task's or a step's earlier times, with its steps and their merges. */
export function historyOf(row: Row, timeline: Timeline, clock: Clock): Child[] {
  const past = pastOf(row, timeline);
  const [shortest, longest] = extent(past?.times ?? [], (seconds) => seconds);
  const usual = usualOfStep(row, timeline) ?? median(past?.times ?? []);
  if (!past || shortest === undefined) return usual === undefined ? [] : [make('p', {}, `Usually ${duration(usual)}.`)];
  const { times, dueMs, unit, marks } = past;
  const now = row.step?.seconds ?? max(row.bars, (bar) => bar.times && bar.times[4] - bar.times[3]);
  const most = Math.max(longest, now ?? 0) || 1;
  const column = (seconds: number | null, when: string, name: string): HTMLElement =>
    make('i', {
      class: name,
      style: `height:${(100 * (seconds ?? 0)) / most}%`,
      title: `${when}: ${seconds === null ? 'not run' : duration(seconds)}`,
    });
  const columns = times.map((seconds, index) => {
    const ofColumn = marks.filter(({ atMs }) => atMs >= dueMs[0]! && bisectLeft(dueMs, atMs) === index);
    return column(seconds, clock.dateOf(dueMs[index]!), ofColumn.map(({ kind }) => `at-${kind}`).join(' '));
  });
  const count = plural(times.filter((seconds) => seconds !== null).length, unit);
  const last = timeline.isReplayed
    ? 'The last column is replayed, and did not happen.'
    : 'The last column is the run in the chart.';
  const markLine = ({ kind, atMs, text, pullNumber }: Past['marks'][number]): HTMLElement =>
    make('li', { class: `at-${kind}` }, `${clock.dateOf(atMs)}: `, make('a', { 'data-pull': pullNumber }, text));
  return [
    make('h3', {}, 'History'),
    make(
      'div',
      { class: 'history', 'aria-hidden': true },
      ...columns,
      now !== undefined && column(now, 'In the chart', 'now'),
    ),
    make(
      'p',
      {},
      `Usually ${duration(usual ?? 0)} (${duration(shortest)} to ${duration(longest)} in ${count}).`,
      now !== undefined && ` ${last}`,
    ),
    marks.length > 0 && make('ul', { class: 'marks' }, ...marks.map(markLine)),
  ];
}
