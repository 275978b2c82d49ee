import { PART_LABELS, partsOf, type Interval } from '../model/timeline.js';
import { duration } from '../model/wording.js';
import { make, type Child } from './dom.js';
import type { Scale } from './time-axis.js';
import { contentsOf, depthOf, type Row } from './tree.js';

export const ROW_PIXELS = 26;
const INDENT_PIXELS = 14;
/** About the width of a duration, written out. */
const LABEL_PIXELS = 60;

export interface RowView {
  scale: Scale;
  width: number;
  index: number;
  isSelected: boolean;
  showsChildren: boolean;
}

export function rowElement(row: Row, view: RowView): HTMLElement {
  const { index, isSelected, showsChildren } = view;
  const canFold = row.children.length > 0;
  const name = make(
    'div',
    { class: 'name', style: `padding-left:${depthOf(row) * INDENT_PIXELS}px`, title: row.name },
    make('span', { class: 'fold' }, canFold && (showsChildren ? '▾' : '▸')),
    make('span', { class: 'mark' }, row.hasFailed ? '✕' : row.isCritical && '◆'),
    make('span', { class: 'label' }, row.label),
    canFold && make('span', { class: 'count' }, contentsOf(row)),
  );
  const attributes = {
    id: `row-${index}`,
    class: `row ${row.kind}${row.isCritical ? ' critical' : ''}${row.hasFailed ? ' failed' : ''}`,
    style: `top:${index * ROW_PIXELS}px;height:${ROW_PIXELS}px`,
    role: 'treeitem',
    'data-index': index,
    'aria-level': depthOf(row) + 1,
    'aria-selected': isSelected,
    'aria-expanded': canFold ? showsChildren : undefined,
    'aria-label': [row.name, captionOf(row), row.isCritical && 'on the critical path'].filter(Boolean).join(', '),
  };
  return make('div', attributes, name, make('div', { class: 'track' }, ...marksOf(row, view)));
}

/** Its time, and its state unless that is a success. */
function captionOf({ span, bars, step, children, hasFailed }: Row): string {
  const isOneInstance = bars.length === 1 && !step && (children[0]?.step !== undefined || children.length === 0);
  const state = isOneInstance ? bars[0]?.state?.replaceAll('_', ' ') : hasFailed && 'failed';
  const seconds = step?.seconds ?? (span && span[1] - span[0]);
  return [seconds !== undefined && duration(seconds), state].filter(Boolean).join(', ') || 'not run';
}

function marksOf(row: Row, { scale, width }: RowView): Child[] {
  const { span, usual, bars, kind } = row;
  // A browser cannot draw a box of millions of pixels, as a long bar is at a close zoom.
  const pixelOf = (seconds: number): number => Math.max(-10, Math.min(width + 10, scale(seconds)));
  const box = (name: string, [start, end]: Interval, title: string): HTMLElement =>
    make('i', {
      class: name,
      style: `left:${pixelOf(start)}px;width:${pixelOf(end) - pixelOf(start)}px`,
      title: `${title}: ${duration(end - start)}`,
    });

  const marks: Child[] = [usual && box('usual', usual, 'Usually')];
  if (span && kind === 'step') marks.push(box('bar inner', span, row.label));
  else if (span && bars.length > 1) marks.push(box('bar summary', span, contentsOf(row)));
  else if (span)
    marks.push(...bars.flatMap(partsOf).map(({ part, span: own }) => box(`bar ${part}`, own, PART_LABELS[part])));

  const caption = captionOf(row);
  const isUsualInTheWay = span && usual && usual[1] > span[1] && scale(usual[1]) - scale(span[1]) < LABEL_PIXELS;
  const endPixel = span ? Math.max(0, scale((isUsualInTheWay ? usual : span)[1])) : 0;
  const fitsAfter = endPixel + (caption.includes(',') ? 2 : 1) * LABEL_PIXELS <= width;
  return [
    ...marks,
    make('span', { class: 'caption', style: fitsAfter ? `left:${endPixel + 4}px` : 'right:2px' }, caption),
  ];
}
