import { greatest, least } from 'd3-array';
import type { Timeline } from '../model/timeline.js';
import { Clock } from './clock.js';
import { legend, notesOn, toolbar } from './controls.js';
import { detailsOf } from './details.js';
import { button, linkPulls, make } from './dom.js';
import { limitChart } from './limit-chart.js';
import { RowList } from './row-list.js';
import { TimeAxis } from './time-axis.js';
import { extentOf, type Row, Tree } from './tree.js';

/** A screenful of more rows than this shows too little of the run, so it opens on its critical path. */
const MOST_OPENING_ROWS = 100;
const MOST_OPENING_RUNS = 10;

/** A day opens whole, unless its path and all that moved take less than this share of it. */
const SMALL_SHARE = 0.3;

/** The names that lead to the row which the reader last chose. */
export interface Choice {
  path?: string;
}

/** Draws one timeline into an element, and keeps it drawn. */
export function showTimeline(timeline: Timeline, into: HTMLElement, choice: Choice): void {
  const clock = new Clock(timeline);
  const tree = new Tree(timeline, clock);
  const chart = make('div', { class: 'chart' });
  const lines = make('div', { class: 'backdrop' });
  const limits = make('div', { class: 'limits' });
  const clockName = make('div', { class: 'name' });
  const details = make('aside', { 'aria-label': 'The chosen task', 'aria-live': 'polite' });

  const draw = (): void => {
    const makeLines = axis.draw();
    clockName.textContent = clock.nameAt(axis.scale.invert(axis.width / 2));
    lines.replaceChildren(makeLines());
    limits.replaceChildren(...timeline.limits.map((limit) => limitChart(limit, axis, makeLines())));
    list.draw();
  };
  const axis = new TimeAxis(timeline, clock, chart, draw);
  const list: RowList = new RowList(tree, axis, (row, isByReader) => {
    if (isByReader) choice.path = tree.pathOf(row);
    // On a phone it would lie below the screen, so there it comes up from the bottom.
    details.classList.toggle('raised', isByReader);
    const close = button('Close', () => details.classList.remove('raised'), { class: 'close' });
    details.replaceChildren(make('div', {}, close, ...detailsOf(row, tree, clock, follow)));
    linkPulls(details);
  });
  const follow = (row: Row): void => {
    list.select(row);
    // The button that had the focus is gone.
    details.querySelector('h2')?.focus({ preventScroll: true });
  };
  const moved = tree.taskRows.filter(({ hasMoved }) => hasMoved);
  const isCrowded = tree.visible(list.filter).length > MOST_OPENING_ROWS;
  list.filter.onlyMoved = moved.length > 0 && (timeline.isDay === true || isCrowded);
  for (let row = tree.cause?.parent; row; row = row.parent) row.isOpen = true;
  // The other runs of a frequent DAG would be empty rows around the one that matters.
  const hasManyRuns = tree.visible(list.filter).filter(({ kind }) => kind === 'run').length > MOST_OPENING_RUNS;
  const isTooMuch = timeline.isDay ? hasManyRuns && tree.cause !== undefined : isCrowded;
  list.filter.onlyCritical = tree.onPath.size > 0 && isTooMuch && moved.length === 0;

  const head = make('div', { class: 'head' }, clockName, axis.element);
  chart.append(head, make('div', { class: 'body' }, lines, list.element), limits);
  const left = make(
    'section',
    {},
    toolbar(tree, list, axis),
    legend(timeline),
    chart,
    ...notesOn(timeline).map((note) => make('p', { class: 'note' }, note)),
  );
  into.replaceChildren(left, details);

  axis.measure();
  const first = firstRowOf(tree, moved);
  if (first?.task && first.children[0]?.kind === 'step') first.isOpen = true;
  list.refresh();
  const { path, deadline, isDay } = timeline;
  const news = [
    ...path.map(({ span }) => span),
    tree.cause?.span,
    ...moved.flatMap(({ span, usual }) => [span, usual]),
  ];
  const [start, end] = extentOf(news) ?? [0, 0];
  // A deadline that is further off than the path is long would squeeze it into a corner.
  const isNear =
    deadline &&
    ((timeline.focus?.cause !== undefined && !timeline.isChanged) || Math.abs(deadline.seconds - end) < end - start);
  const [from, until] = isNear ? [Math.min(start, deadline.seconds), Math.max(end, deadline.seconds)] : [start, end];
  const [dayStart = 0, dayEnd = 0] = extentOf(tree.roots.map(({ span }) => span)) ?? [];
  if (isDay && news.some(Boolean) && until > from && until - from < SMALL_SHARE * (dayEnd - dayStart))
    axis.frame([from, until]);
  list.select(tree.rowOn(choice.path) ?? first, false);
  // Its first call draws the axis.
  new ResizeObserver(() => {
    if (!chart.isConnected) return;
    axis.measure();
    draw();
  }).observe(head);
}

/** A miss's cause, the task that the verdict names, the first that a change moves, a day's deadline, one that failed, or the longest on the path. */
function firstRowOf(tree: Tree, moved: readonly Row[]): Row | undefined {
  const { timeline, taskRows } = tree;
  const { focus, path, bars } = timeline;
  const named = taskRows[focus?.task ?? -1];
  if (timeline.isDay && !timeline.isChanged && tree.cause) return tree.cause;
  if (named && (named.hasMoved || moved.length === 0)) return named;
  const onPath = moved.filter(({ isCritical }) => isCritical);
  const longest = greatest(path, ({ span }) => span[1] - span[0]);
  return (
    least(onPath.length > 0 ? onPath : moved, ({ span, usual }) => (span ?? usual)?.[1]) ??
    (focus && tree.rowAt(focus)) ??
    taskRows.find(({ hasFailed }) => hasFailed) ??
    taskRows[bars[longest?.bar ?? -1]?.task ?? 0]
  );
}
