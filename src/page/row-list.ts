import { make } from './dom.js';
import { ROW_PIXELS, rowElement } from './row.js';
import type { TimeAxis } from './time-axis.js';
import type { Filter, Row, Tree } from './tree.js';

/** Rows drawn beyond each edge of the view, so that a scroll shows no gap. */
const SPARE_ROWS = 30;

/** The rows, of which only those in view are in the document, and which of them is chosen. */
export class RowList {
  readonly element = make('div', { class: 'rows', role: 'tree', tabindex: 0, 'aria-label': 'Tasks over time' });
  readonly filter: Filter = { search: '', onlyCritical: false };
  selected?: Row;
  private readonly sheet = make('div', { class: 'sheet', role: 'none' });
  private rows: Row[] = [];

  constructor(
    private readonly tree: Tree,
    private readonly axis: TimeAxis,
    private readonly onSelect: (row: Row) => void,
  ) {
    this.element.append(this.sheet);
    this.element.addEventListener('scroll', () => this.draw());
    this.element.addEventListener('click', (event) => this.onClick(event.target as Element));
    this.element.addEventListener('keydown', (event) => {
      if (!event.shiftKey && this.onKey(event.key)) event.preventDefault();
    });
  }

  /** Call it after a change to the filter, or to what is folded. */
  refresh(): void {
    this.rows = this.tree.visible(this.filter);
    // Rows that are left over would keep a shorter list scrolled past its end.
    this.sheet.replaceChildren();
    this.sheet.style.height = `${Math.max(1, this.rows.length) * ROW_PIXELS}px`;
    this.draw();
  }

  /** Unfolds whatever hides the row, and scrolls to it. */
  select(row: Row | undefined): void {
    if (!row) return;
    if (!this.rows.includes(row)) {
      for (let { parent } = row; parent; parent = parent.parent) parent.isOpen = true;
      this.refresh();
    }
    this.selected = row;
    this.onSelect(row);
    const { element } = this;
    const top = this.rows.indexOf(row) * ROW_PIXELS;
    const room = Math.min(element.clientHeight / 2, (1 + (row.isOpen ? row.children.length : 0)) * ROW_PIXELS);
    if (top >= 0) element.scrollTop = Math.min(top, Math.max(element.scrollTop, top + room - element.clientHeight));
    this.draw();
  }

  selectFirstMatch(): void {
    const wanted = this.filter.search.trim().toLowerCase();
    this.select(this.rows.find(({ kind, name }) => kind !== 'run' && name.toLowerCase().includes(wanted)));
  }

  draw(): void {
    const { rows, element } = this;
    const { scale, width } = this.axis;
    const first = Math.max(0, Math.floor(element.scrollTop / ROW_PIXELS) - SPARE_ROWS);
    const shown = rows.slice(first, first + Math.ceil(element.clientHeight / ROW_PIXELS) + 2 * SPARE_ROWS);
    const elements = shown.map((row, offset) => {
      const index = first + offset;
      return rowElement(row, {
        scale,
        width,
        index,
        isSelected: row === this.selected,
        showsChildren: rows[index + 1]?.parent === row,
      });
    });
    this.sheet.replaceChildren(...(rows.length > 0 ? elements : ['No task matches.']));
    element.setAttribute('aria-activedescendant', elements.find((own) => own.ariaSelected === 'true')?.id ?? '');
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
    else if (row.task && !row.isOpen) this.setOpen(row, true);
    this.select(row);
  }

  /** The keys of a tree. Returns whether the key was one. */
  private onKey(key: string): boolean {
    const { rows, selected } = this;
    const index = selected ? rows.indexOf(selected) : -1;
    const page = Math.floor(this.element.clientHeight / ROW_PIXELS);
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
