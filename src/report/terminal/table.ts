import { greatest, max, range, sort, sum } from 'd3-array';
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { written } from '../phrase.js';
import type { Column } from '../view.js';
import { colours, type Screen, styleFor } from './screen.js';

interface SizedColumn extends Omit<Column, 'cells'> {
  texts: string[];
  width: number;
}

const GAP = '  ';
/** Words are hard to read in a column narrower than the first, and figures in one narrower than the second. */
const COMFORTABLE_TEXT = 16;
const NARROWEST_TEXT = 8;

/** Drops columns, and then wraps those that hold words, until the table fits. */
export function tableText(all: readonly Column[], screen: Screen): string {
  const style = styleFor(screen);
  let columns = all.map(({ cells, ...column }): SizedColumn => {
    const texts = [column.head, ...cells.map((cell) => written(cell, style))];
    return { ...column, texts, width: max(texts, (text) => stringWidth(text)) ?? 0 };
  });
  const excess = (): number => sum(columns, ({ width }) => width + GAP.length) - GAP.length - screen.width;

  const droppable = columns.filter(({ dropOrder }) => dropOrder !== undefined);
  for (const dropped of sort(droppable, ({ dropOrder }) => dropOrder)) {
    if (excess() > 0) columns = columns.filter((column) => column !== dropped);
  }
  // Figures are wrapped only when the words have no more to give.
  for (const wrappable of [columns.filter(({ isFigure }) => !isFigure), columns]) {
    for (let over = excess(); over > 0; over--) {
      const widest = greatest(wrappable, ({ width }) => width);
      if (!widest || widest.width <= (wrappable === columns ? NARROWEST_TEXT : COMFORTABLE_TEXT)) break;
      widest.width--;
    }
  }

  const [head = [], ...rows] = range(columns[0]?.texts.length ?? 0).map((row) => rowLines(columns, row));
  return [...head.map(colours(screen).bold), ...rows.flat()].join('\n');
}

function rowLines(columns: readonly SizedColumn[], row: number): string[] {
  const cells = columns.map(({ texts, width, isFigure }) => {
    const text = texts[row] ?? '';
    return {
      width,
      isFigure,
      lines: stringWidth(text) > width ? wrapAnsi(text, width, { hard: true }).split('\n') : [text],
    };
  });
  return range(max(cells, ({ lines }) => lines.length) ?? 0).map((line) => {
    const padded = cells.map(({ lines, width, isFigure }) => {
      const text = lines[line] ?? '';
      const padding = ' '.repeat(Math.max(0, width - stringWidth(text)));
      return isFigure ? padding + text : text + padding;
    });
    return padded.join(GAP).trimEnd();
  });
}
