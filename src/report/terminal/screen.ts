import { sum } from 'd3-array';
import pc from 'picocolors';
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { PLAIN, type Style } from '../text.js';

export interface Screen {
  /** Infinity for a pipe. */
  width: number;
  colour: boolean;
  /** `osc8` is a terminal's hyperlink. `url` prints each address in full. */
  links: 'osc8' | 'url' | 'none';
  /** The addresses were asked for, so even the compact table is followed by them. */
  listsUrls?: boolean;
}

export interface Column {
  head: string;
  cells: string[];
  alignRight?: boolean;
  /** Columns go in this order when the table is too wide. One without it stays. */
  dropOrder?: number;
}

const GAP = '  ';
const NARROWEST_NAME = 8;

export function colours({ colour }: Screen): ReturnType<typeof pc.createColors> {
  return pc.createColors(colour);
}

export function styleFor(screen: Screen): Style {
  const link = (label: string, url: string): string => {
    if (screen.links === 'osc8') return `\u001b]8;;${url}\u0007${label}\u001b]8;;\u0007`;
    return `${label} (${url})`;
  };
  return { ...PLAIN, link };
}

/** Wrapped to the screen, with its indent on every line. */
export function paragraph(text: string, { width }: Screen): string {
  const words = text.trimStart();
  const indent = text.slice(0, text.length - words.length);
  return width === Infinity ? text : wrapAnsi(words, width - indent.length).replace(/^/gm, indent);
}

/** Drops columns, and then wraps the first that is left-aligned and must stay, until the table fits. */
export function tableText(all: readonly Column[], screen: Screen): string {
  const widthOf = ({ head, cells }: Column): number =>
    cells.reduce((most, cell) => Math.max(most, stringWidth(cell)), head.length);
  let columns = all.map((column) => ({ ...column, width: widthOf(column) }));
  const excess = (): number => sum(columns.map(({ width }) => width + GAP.length)) - GAP.length - screen.width;
  for (const dropped of columns.filter(({ dropOrder }) => dropOrder).sort((a, b) => a.dropOrder! - b.dropOrder!)) {
    if (excess() > 0) columns = columns.filter((column) => column !== dropped);
  }
  const names = columns.find(({ alignRight }) => !alignRight)!;
  if (excess() > 0) names.width = Math.max(NARROWEST_NAME, names.width - excess());

  const line = (cells: string[]): string[] => {
    const wrapped = cells.map((cell, index) =>
      stringWidth(cell) > columns[index]!.width
        ? wrapAnsi(cell, columns[index]!.width, { hard: true }).split('\n')
        : [cell],
    );
    return Array.from({ length: Math.max(...wrapped.map((lines) => lines.length)) }, (_, row) =>
      columns
        .map(({ width, alignRight }, index) => {
          const text = wrapped[index]![row] ?? '';
          const padding = ' '.repeat(Math.max(0, width - stringWidth(text)));
          return alignRight ? padding + text : text + padding;
        })
        .join(GAP)
        .trimEnd(),
    );
  };
  const rows = names.cells.flatMap((_, row) => line(columns.map(({ cells }) => cells[row]!)));
  return [...line(columns.map(({ head }) => head)).map(colours(screen).bold), ...rows].join('\n');
}
