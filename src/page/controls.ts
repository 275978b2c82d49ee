import { PART_LABELS, partsOf, type Timeline } from '../model/timeline.js';
import { plural } from '../model/wording.js';
import { button, make } from './dom.js';
import type { RowList } from './row-list.js';
import type { TimeAxis } from './time-axis.js';
import type { Tree } from './tree.js';

const ZOOM_STEP = 2;
const PAN_STEP = 0.25;
/** A screenful of more rows than this shows too little of the run, so it opens on its critical path. */
const MOST_OPENING_ROWS = 100;

export const KEYS_HELP =
  'In the chart, ↑ and ↓ choose a row, → and ← unfold and fold it, + and − zoom, 0 shows the whole run, and Shift with ← or → pans. Drag to pan, and zoom with Ctrl and the wheel. Slots count the runs that are shown, and others only where they held up the path.';

export function toolbar(tree: Tree, list: RowList, axis: TimeAxis): HTMLElement {
  const search = make('input', {
    type: 'search',
    placeholder: 'Search',
    'aria-label': 'Search tasks and steps',
  });
  const onlyCritical = make('input', { type: 'checkbox' });
  const applyFilter = (): void => {
    Object.assign(list.filter, { search: search.value, onlyCritical: onlyCritical.checked });
    list.refresh();
  };
  onlyCritical.checked = tree.criticalBars.size > 0 && tree.visible(list.filter).length > MOST_OPENING_ROWS;
  list.filter.onlyCritical = onlyCritical.checked;
  search.addEventListener('input', () => {
    // A new search looks at every task.
    if (list.filter.search === '') onlyCritical.checked = false;
    applyFilter();
  });
  search.addEventListener('change', () => list.selectFirstMatch());
  onlyCritical.addEventListener('change', applyFilter);

  const zoomBy = (factor: number): void => axis.zoomBy(factor, list.selected?.span?.[0]);
  const setOpen = (isOpen: boolean): void => {
    tree.setGroupsOpen(isOpen);
    list.refresh();
  };
  list.element.addEventListener('keydown', ({ key, shiftKey, ctrlKey, metaKey }) => {
    if (ctrlKey || metaKey) return;
    if (key === '+' || key === '=') zoomBy(ZOOM_STEP);
    if (key === '-') zoomBy(1 / ZOOM_STEP);
    if (key === '0') axis.reset();
    if (shiftKey && key === 'ArrowLeft') axis.panBy(-PAN_STEP);
    if (shiftKey && key === 'ArrowRight') axis.panBy(PAN_STEP);
  });
  return make(
    'div',
    { class: 'toolbar' },
    search,
    make(
      'label',
      {},
      onlyCritical,
      'Critical path only',
      make('span', { class: 'count' }, `of ${plural(tree.taskRows.length, 'task')}`),
    ),
    button('Zoom in', () => zoomBy(ZOOM_STEP)),
    button('Zoom out', () => zoomBy(1 / ZOOM_STEP)),
    button('Whole run', () => axis.reset()),
    button('Fold all', () => setOpen(false)),
    button('Unfold groups', () => setOpen(true)),
  );
}

/** It lists only what this timeline has. */
export function legend({ bars, tasks, usualName }: Timeline): HTMLElement {
  const parts = new Set<string>(bars.flatMap((bar) => partsOf(bar).map(({ part }) => part)));
  const entry = (swatch: string, label: string): HTMLElement => make('li', {}, make('i', { class: swatch }), label);
  return make(
    'ul',
    { class: 'legend', 'aria-label': 'Legend' },
    make(
      'li',
      { class: 'critical' },
      make('span', { class: 'mark' }, '◆'),
      make('i', { class: 'bar work' }),
      'On the critical path',
    ),
    ...Object.entries(PART_LABELS).map(([part, label]) => parts.has(part) && entry(`bar ${part}`, label)),
    tasks.some(({ usual }) => usual) && entry('usual', usualName),
  );
}
