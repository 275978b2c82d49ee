import { make } from './dom.js';
import { linkLines } from './links.js';
import { rowElement } from './row.js';
import type { TimeAxis } from './time-axis.js';
import { type Filter, type Row, type Tree, wantedIn } from './tree.js';

/** Rows drawn beyond each edge of the view, so that a scroll shows no gap. */
const SPARE_ROWS = 30;
/** A hand moves a little as it clicks. */
const CLICK_PIXELS = 5;
/** On a narrow screen, as style.css has it, a name stands above its bar. */
const NARROW = matchMedia('(max-width: 600px)');
const TRACK_PIXELS = 26;
const NAME_PIXELS = 18;

/** The rows, of which only those in view are in the document, and which of them is chosen. */
export class RowList {
  readonly element = make('div', { class: 'rows', role: 'tree', tabindex: 0, 'aria-label': 'Tasks over time' });
  readonly filter: Filter = { search: '', onlyCritical: false, onlyMoved: false };
  /** Called when a choice has cleared the filter. */
  onUnfiltered?: () => void;
  selected?: Row;
  private readonly sheet = make('div', { class: 'sheet', role: 'none' });
  private rows: Row[] = [];
  private indexes = new Map<Row, number>();
  private pressed?: PointerEvent;

  constructor(
    private readonly tree: Tree,
    private readonly axis: TimeAxis,
    private readonly onSelect: (row: Row, isByReader: boolean) => void,
  ) {
    this.element.append(this.sheet);
    this.element.addEventListener('scroll', () => this.draw());
    // The least pan draws the rows anew, and a browser gives no click to an element that is gone.
    this.element.addEventListener('pointerdown', (event) => (this.pressed = event));
    this.element.addEventListener('pointerup', ({ clientX, clientY, button, target }) => {
      const { clientX: x = NaN, clientY: y = NaN } = this.pressed ?? {};
      if (button === 0 && Math.hypot(clientX - x, clientY - y) <= CLICK_PIXELS) this.onClick(target as Element);
    });
    this.element.addEventListener('keydown', (event) => {
      if (!event.shiftKey && this.onKey(event.key)) event.preventDefault();
    });
  }

  /** Call it after a change to the filter, or to what is folded. */
  refresh(): void {
    this.rows = this.tree.visible(this.filter);
    this.indexes = new Map(this.rows.map((row, index) => [row, index]));
    // Rows that are left over would keep a shorter list scrolled past its end.
    this.sheet.replaceChildren();
    this.draw();
  }

  /** Undoes whatever hides the row, and scrolls to it. */
  select(row: Row | undefined, isByReader = true): void {
    if (!row) return;
    // A search shows rows that are folded away, and this one must stay once that is cleared.
    for (let { parent } = row; parent; parent = parent.parent) parent.isOpen = true;
    if (!this.rows.includes(row)) this.refresh();
    if (!this.rows.includes(row)) {
      Object.assign(this.filter, { search: '', onlyCritical: false, onlyMoved: false });
      this.onUnfiltered?.();
      this.refresh();
    }
    if (row.span) this.axis.reveal(row.span);
    this.selected = row;
    this.onSelect(row, isByReader);
    this.reveal(isByReader);
  }

  /** Scrolls the list to the chosen row, with room for what is in it, and perhaps the window too. */
  reveal(inWindow: boolean): void {
    const { element, selected: row } = this;
    if (!row) return;
    const top = this.rows.indexOf(row) * this.rowPixels;
    const room = Math.min(element.clientHeight / 2, (1 + (row.isOpen ? row.children.length : 0)) * this.rowPixels);
    if (top >= 0) element.scrollTop = Math.min(top, Math.max(element.scrollTop, top + room - element.clientHeight));
    this.draw();
    if (inWindow) element.querySelector('[aria-selected="true"]')?.scrollIntoView({ block: 'nearest' });
  }

  /** The row with the very name that was searched for, or else the first that has it in its name. */
  selectBestMatch(): void {
    const wanted = wantedIn(this.filter.search);
    const matches = this.rows.filter((row) => this.tree.matches(row, wanted));
    this.select(matches.find((row) => this.tree.namesOf(row, wanted).includes(wanted)) ?? matches[0]);
  }

  private get rowPixels(): number {
    return TRACK_PIXELS + (NARROW.matches ? NAME_PIXELS : 0);
  }

  draw(): void {
    const { rows, element, tree, indexes, rowPixels, selected } = this;
    const { scale, width } = this.axis;
    this.sheet.style.height = `${Math.max(1, rows.length) * this.rowPixels}px`;
    const first = Math.max(0, Math.floor(element.scrollTop / this.rowPixels) - SPARE_ROWS);
    const shown = rows.slice(first, first + Math.ceil(element.clientHeight / this.rowPixels) + 2 * SPARE_ROWS);
    const elements = shown.map((row, offset) => {
      const index = first + offset;
      return rowElement(row, {
        tree,
        scale,
        width,
        height: rowPixels,
        isNarrow: NARROW.matches,
        index,
        isSelected: row === this.selected,
        showsChildren: rows[index + 1]?.parent === row,
      });
    });
    const links = linkLines(tree, { indexes, scale, rowPixels, barPixels: rowPixels - TRACK_PIXELS / 2, selected });
    this.sheet.replaceChildren(...(rows.length > 0 ? [links, ...elements] : ['No task matches.']));
    element.setAttribute('aria-activedescendant', elements.find((row) => row.ariaSelected === 'true')?.id ?? '');
  }

  private setOpen(row: Row, isOpen: boolean): void {
    row.isOpen = isOpen;
    this.refresh();
  }

  private onClick(target: Element): void {
    const row = this.rows[Number(target.closest<HTMLElement>('.row')?.dataset.index)];
    if (!row) return;
    const isFoldSign = target.closest('.fold') !== null;
    if (isFoldSign || row === this.selected) this.setOpen(row, !row.isOpen);
    else if ((row.task ?? row.run) && !row.isOpen) this.setOpen(row, true);
    this.select(row);
  }

  /** The keys of a tree. Returns whether the key was one. */
  private onKey(key: string): boolean {
    const { rows, selected } = this;
    const index = selected ? rows.indexOf(selected) : -1;
    const page = Math.floor(this.element.clientHeight / this.rowPixels);
    const moves: Partial<Record<string, number>> = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      End: Infinity,
      Home: -Infinity,
    };
    const move = moves[key];
    if (move !== undefined) this.select(rows[Math.max(0, Math.min(rows.length - 1, index + move))]);
    else if (!selected) return false;
    else if (key === 'Enter' || key === ' ') this.setOpen(selected, !selected.isOpen);
    else if (key === 'ArrowRight') this.setOpen(selected, true);
    else if (key !== 'ArrowLeft') return false;
    else if (selected.isOpen && selected.children.length > 0) this.setOpen(selected, false);
    else this.select(selected.parent);
    return true;
  }
}
