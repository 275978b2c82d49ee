import { greatest } from 'd3-array';
import type { Timeline } from '../model/timeline.js';
import { KEYS_HELP, legend, toolbar } from './controls.js';
import { detailsOf } from './details.js';
import { make } from './dom.js';
import { limitChart } from './limit-chart.js';
import { RowList } from './row-list.js';
import { TimeAxis } from './time-axis.js';
import { Tree, type Row } from './tree.js';

/** Draws one timeline into an element, and keeps it drawn. */
export function showTimeline(timeline: Timeline, into: HTMLElement): void {
  const tree = new Tree(timeline);
  const chart = make('div', { class: 'chart' });
  const lines = make('div', { class: 'backdrop' });
  const limits = make('div', { class: 'limits' });
  const details = make('aside', { 'aria-label': 'The chosen task', 'aria-live': 'polite' });

  const draw = (): void => {
    const makeLines = axis.draw();
    lines.replaceChildren(makeLines());
    limits.replaceChildren(...timeline.limits.map((limit) => limitChart(limit, axis, makeLines())));
    list.draw();
  };
  const axis = new TimeAxis(timeline, chart, draw);
  const list: RowList = new RowList(tree, axis, (row) => {
    const parts = detailsOf(row, tree, (other) => list.select(other));
    details.replaceChildren(make('div', {}, ...parts));
  });

  const head = make(
    'div',
    { class: 'head' },
    make('div', { class: 'name' }, "Time from the run's start"),
    axis.element,
  );
  chart.append(head, make('div', { class: 'body' }, lines, list.element), limits);
  const left = make(
    'section',
    {},
    toolbar(tree, list, axis),
    legend(timeline),
    chart,
    make('p', { class: 'note' }, KEYS_HELP),
  );
  into.replaceChildren(left, details);

  axis.measure();
  const first = firstRowOf(tree);
  if (first?.children[0]?.step) first.isOpen = true;
  list.refresh();
  list.select(first);
  // Its first call draws the axis.
  new ResizeObserver(() => {
    if (!chart.isConnected) return;
    axis.measure();
    draw();
  }).observe(head);
}

/** The task that the verdict names, one that failed, or else the longest on the path. */
function firstRowOf({ timeline, taskRows }: Tree): Row | undefined {
  const longest = greatest(timeline.path, ({ span }) => span[1] - span[0]);
  const bar = longest && timeline.bars[longest.bar];
  const onPath = bar && taskRows[bar.task];
  return taskRows[timeline.focus ?? -1] ?? taskRows.find(({ hasFailed }) => hasFailed) ?? onPath ?? taskRows[0];
}
