import { PART_LABELS, partsOf, type Timeline } from '../model/timeline.js';
import { plural } from '../model/wording.js';
import { button, make } from './dom.js';
import type { RowList } from './row-list.js';
import type { TimeAxis } from './time-axis.js';
import type { Tree } from './tree.js';

const ZOOM_STEP = 2;
const PAN_STEP = 0.25;

const KEYS_HELP =
  'In the chart, ↑ and ↓ choose a row, → and ← unfold and fold it, + and − zoom, Z zooms to the chosen row, 0 shows all, and Shift with ← or → pans. Drag to pan, and zoom with Ctrl and the wheel, or with two fingers.';

export function notesOn({ isDay, isPartial, isReplayed }: Timeline): string[] {
  const shown = isReplayed ? 'one recorded run, replayed with each task at its present speed' : 'what really ran';
  const pools = isPartial
    ? 'Of this day, the page has room only for the DAGs that bear on its misses.'
    : isDay
      ? "A pool's use counts every recorded run."
      : "A pool's use counts the runs that are shown, and others only where they held up the path.";
  return [`The chart shows ${shown}. A task's figure runs from its first start to its end. ${pools}`, KEYS_HELP];
}

export function toolbar(tree: Tree, list: RowList, axis: TimeAxis): HTMLElement {
  const search = make('input', {
    type: 'search',
    placeholder: 'Search',
    'aria-label': 'Search tasks and steps',
  });
  const onlyCritical = make('input', { type: 'checkbox' });
  const onlyMoved = make('input', { type: 'checkbox' });
  const showFilter = (): void => {
    search.value = list.filter.search;
    onlyCritical.checked = list.filter.onlyCritical;
    onlyMoved.checked = list.filter.onlyMoved;
  };
  const applyFilter = (): void => {
    Object.assign(list.filter, {
      search: search.value,
      onlyCritical: onlyCritical.checked,
      onlyMoved: onlyMoved.checked,
    });
    list.refresh();
    list.reveal(search.value === '');
  };
  showFilter();
  list.onUnfiltered = showFilter;
  search.addEventListener('input', applyFilter);
  search.addEventListener('keydown', ({ key }) => key === 'Enter' && list.selectBestMatch());
  onlyCritical.addEventListener('change', applyFilter);
  onlyMoved.addEventListener('change', applyFilter);

  const zoomToChosen = (): void => list.selected?.span && axis.frame(list.selected.span);
  const zoomBy = (factor: number): void => axis.zoomBy(factor, list.selected?.span?.[0]);
  const setOpen = (isOpen: boolean): void => {
    tree.setGroupsOpen(isOpen);
    list.refresh();
  };
  list.element.addEventListener('keydown', ({ key, shiftKey, ctrlKey, metaKey }) => {
    if (ctrlKey || metaKey) return;
    if (key === '+' || key === '=') zoomBy(ZOOM_STEP);
    if (key === '-') zoomBy(1 / ZOOM_STEP);
    if (key === 'z') zoomToChosen();
    if (key === '0') axis.reset();
    if (shiftKey && key === 'ArrowLeft') axis.panBy(-PAN_STEP);
    if (shiftKey && key === 'ArrowRight') axis.panBy(PAN_STEP);
  });
  return make(
    'div',
    { class: 'toolbar' },
    search,
    tree.timeline.isChanged && make('label', {}, onlyMoved, 'Only what moved'),
    make(
      'label',
      { class: 'last' },
      onlyCritical,
      'Critical path only',
      make('span', { class: 'count' }, `of ${plural(tree.taskRows.length, 'task')}`),
    ),
    button('Zoom in', () => zoomBy(ZOOM_STEP)),
    button('Zoom out', () => zoomBy(1 / ZOOM_STEP)),
    button('Zoom to chosen', zoomToChosen),
    button(tree.timeline.isDay ? 'Whole day' : 'Whole run', () => axis.reset()),
    button('Fold all', () => setOpen(false)),
    tree.taskRows.some(({ parent }) => parent?.kind === 'group') && button('Unfold groups', () => setOpen(true)),
  );
}

/** It lists only what this timeline has. */
export function legend({ bars, tasks, runs, links, isChanged, focus }: Timeline): HTMLElement {
  const parts = new Set<string>(bars.flatMap((bar) => partsOf(bar).map(({ part }) => part)));
  const entry = (swatch: string, label: string): HTMLElement => make('li', {}, make('i', { class: swatch }), label);
  return make(
    'ul',
    { class: 'legend', 'aria-label': 'Legend' },
    make(
      'li',
      { class: 'critical' },
      make('span', { class: 'mark' }, '◆'),
      make('i', { class: 'bar work on-path' }),
      'On the critical path',
    ),
    ...Object.entries(PART_LABELS).map(([part, label]) => parts.has(part) && entry(`bar ${part}`, label)),
    (bars.some(({ state }) => state === 'failed') || runs.some(({ hasFailed }) => hasFailed)) &&
      entry('bar broken', 'Failed'),
    links.some(({ from, to }) => from.run !== to.run) && entry('link-line', 'Waited for another DAG'),
    links.some(({ from, to }) => from.run === to.run) && entry('link-line new', 'A new wait'),
    focus?.cause !== undefined && make('li', {}, make('span', { class: 'mark' }, '▲'), 'The cause'),
    tasks.some(({ usual }) => usual) && entry('usual', isChanged ? 'Without the change' : 'Usual run'),
  );
}
