import { type Interval, PART_LABELS, partsOf } from '../model/timeline.js';
import { duration } from '../model/wording.js';
import { type Child, make } from './dom.js';
import { usualOfStep } from './past.js';
import { type Scale, SIGN_PIXELS } from './time-axis.js';
import { contentsOf, depthOf, extentOf, type Row, type Tree } from './tree.js';

const INDENT_PIXELS = 14;
/** A caption leaves a bar's end in sight. */
const SHOWN_END_PIXELS = 16;
/** Names often differ only in their last word, so a long one is cut before that. */
const KEPT_END = 8;

export interface RowView {
  tree: Tree;
  scale: Scale;
  width: number;
  height: number;
  /** The name stands above the bar, and the caption beside the name. */
  isNarrow: boolean;
  index: number;
  isSelected: boolean;
  showsChildren: boolean;
}

export function rowElement(row: Row, view: RowView): HTMLElement {
  const { index, isSelected, showsChildren, height, isNarrow } = view;
  const { label, kind, isCritical, hasFailed } = row;
  const [caption, isCause] = [captionOf(row, view.tree), row.cause !== undefined];
  const canFold = row.children.length > 0;
  const name = make(
    'div',
    { class: 'name', style: `padding-left:${depthOf(row) * INDENT_PIXELS}px`, title: row.run?.runId ?? row.name },
    make('span', { class: 'fold' }, canFold && (showsChildren ? '▾' : '▸')),
    make('span', { class: 'mark' }, isCause ? '▲' : hasFailed ? '✕' : isCritical && '◆'),
    make('span', { class: 'label' }, make('span', {}, label.slice(0, -KEPT_END)), label.slice(-KEPT_END)),
    isNarrow
      ? make('span', { class: 'caption' }, caption)
      : canFold && make('span', { class: 'count' }, contentsOf(row)),
  );
  const attributes = {
    id: `row-${index}`,
    class: ['row', kind, isCritical && 'critical', hasFailed && 'failed', isCause && 'cause'].filter(Boolean).join(' '),
    style: `top:${index * height}px;height:${height}px`,
    role: 'treeitem',
    'data-index': index,
    'aria-level': depthOf(row) + 1,
    'aria-selected': isSelected,
    'aria-expanded': canFold ? showsChildren : undefined,
    'aria-label': [row.name || label, caption, isCritical && 'on the critical path'].filter(Boolean).join(', '),
  };
  return make(
    'div',
    attributes,
    name,
    make('div', { class: 'track' }, ...marksOf(row, view), !isNarrow && captionElement(row, caption, view)),
  );
}

/** How a change moves its end. */
export function shiftOf({ span, usual, hasMoved }: Row): string | undefined {
  if (!hasMoved) return undefined;
  if (!span || !usual) return span ? 'new' : undefined;
  const [now, before] = [span[1], usual[1]];
  return duration(now - before) === duration(0)
    ? undefined
    : `ends ${duration(now - before)} ${now < before ? 'earlier' : 'later'}`;
}

/** Its time, its state unless that is a success, and how it differs. */
function captionOf(row: Row, { timeline }: Tree): string {
  const { kind, span, bars, step, children, hasFailed, cause } = row;
  const isOneInstance = kind === 'item' || (kind === 'task' && children[0]?.kind !== 'item');
  const failure = kind === 'dag' ? `${children.filter((run) => run.hasFailed).length} failed` : 'failed';
  const state = isOneInstance ? bars[0]?.state?.replaceAll('_', ' ') : hasFailed && failure;
  const seconds = step?.seconds ?? (span && span[1] - span[0]);
  // A replayed step has had one night's time, so its usual one would pass for an effect of the change.
  const usualSeconds = timeline.isChanged ? undefined : usualOfStep(row, timeline);
  const parts = [
    kind === 'dag' ? contentsOf(row) : seconds !== undefined && duration(seconds),
    state,
    usualSeconds !== undefined && `usually ${duration(usualSeconds)}`,
    cause,
    shiftOf(row),
  ];
  return parts.filter(Boolean).join(', ') || (bars[0]?.state ?? 'not run');
}

function marksOf(row: Row, { scale, width, tree }: RowView): Child[] {
  const { span, usual, bars, kind, children } = row;
  // A browser cannot draw a box of millions of pixels, as a long bar is at a close zoom.
  const pixelOf = (seconds: number): number => Math.max(-10, Math.min(width + 10, scale(seconds)));
  const box = (name: string, interval: Interval | undefined, title: string): Child =>
    interval &&
    make('i', {
      class: name,
      style: `left:${pixelOf(interval[0])}px;width:${pixelOf(interval[1]) - pixelOf(interval[0])}px`,
      title: kind === 'step' ? title : `${title}: ${duration(interval[1] - interval[0])}`,
    });
  const pale = (interval: Interval | undefined): Child =>
    box('usual', interval, tree.timeline.isChanged ? 'Without the change' : 'Usually');
  const summary = (summed: Row): Child[] => {
    const onPath = extentOf(summed.isCritical ? summed.bars.flatMap((bar) => tree.onPath.get(bar) ?? []) : []);
    const pieces = summed.span ? cutBy(summed.span, onPath ? [onPath] : []) : [];
    return pieces.map(({ piece, isIn }) =>
      box(`bar summary${summed.hasFailed ? ' broken' : isIn ? ' on-path' : ''}`, piece, summed.label),
    );
  };

  if (kind === 'dag') return children.flatMap((run) => [pale(run.usual), ...summary(run)]);
  if (kind === 'step') {
    // Among outlines of the day without a change, one of a step's usual length would seem to say that it has not moved.
    const seconds = tree.timeline.isChanged ? undefined : usualOfStep(row, tree.timeline);
    return [
      span && seconds !== undefined && box('usual', [span[0], span[0] + seconds], 'Usually'),
      box(`bar inner${row.cause ? ' on-path' : ''}`, span, row.label),
    ];
  }
  const [bar] = bars;
  if (!bar || bars.length > 1 || kind === 'run') return [pale(usual), ...summary(row)];
  const marks = [pale(usual)];
  for (const { part, span: partSpan } of partsOf(bar)) {
    const pieces = cutBy(partSpan, part === 'work' || part === 'sensor' ? (tree.onPath.get(bar) ?? []) : []);
    for (const { piece, isIn } of pieces)
      marks.push(box(`bar ${part}${isIn ? ' on-path' : ''}`, piece, PART_LABELS[part]));
  }
  return marks;
}

/** A span's pieces inside and outside some others, which are in order. */
function cutBy([start, end]: Interval, spans: readonly Interval[]): { piece: Interval; isIn: boolean }[] {
  const pieces: { piece: Interval; isIn: boolean }[] = [];
  let from = start;
  for (const [first, last] of spans.filter((span) => span[1] >= start && span[0] <= end)) {
    if (first > from) pieces.push({ piece: [from, first], isIn: false });
    pieces.push({ piece: [Math.max(from, first), Math.min(end, last)], isIn: true });
    from = Math.min(end, last);
  }
  if (from < end || pieces.length === 0) pieces.push({ piece: [from, end], isIn: false });
  return pieces;
}

/** After the bars, or else before them, or else inside them, unless that would hide a DAG's last runs. */
function captionElement({ span, usual, kind }: Row, caption: string, { scale, width }: RowView): Child {
  const pixels = SIGN_PIXELS * caption.length + 8;
  const isUsualInTheWay = span && usual && usual[1] > span[1] && scale(usual[1]) - scale(span[1]) < pixels;
  const end = span ? Math.max(0, scale((isUsualInTheWay ? usual : span)[1])) : 0;
  const start = Math.min(width, scale(Math.min(span?.[0] ?? 0, usual?.[0] ?? Infinity)));
  if (kind === 'dag' && end + pixels > width && start <= pixels) return undefined;
  const inside = Math.min(width, span ? scale(span[1]) : width) - SHOWN_END_PIXELS;
  const place =
    end + pixels <= width ? `left:${end + 4}px` : `right:${width - (start > pixels ? start - 4 : inside)}px`;
  return make('span', { class: 'caption', style: place }, caption);
}
