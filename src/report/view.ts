import { transpose } from 'd3-array';
import type { GraphDiff } from '../model/result.js';
import { joined, type Phrase, quoted, say } from './phrase.js';
/** A report, with every sentence and table in it. Each format only lays it out. */
export type View = readonly Block[];

export type Block =
  /** The answer, and beneath it the cause. */
  | { kind: 'opening'; icon?: string; title: Phrase; verdict?: string; lines: readonly Phrase[] }
  | { kind: 'paragraph'; text: Phrase }
  | Table
  | { kind: 'list'; items: readonly Phrase[] }
  /** Detail, for whoever opens it. */
  | { kind: 'fold'; title: string; blocks: View }
  /** One DAG among several. */
  | { kind: 'section'; title: Phrase; blocks: View }
  /** The end of a log or a stack trace. */
  | { kind: 'quote'; text: string }
  | { kind: 'warnings'; items: readonly Phrase[] }
  | Gantt
  | { kind: 'graph'; diff: GraphDiff };

export interface Table {
  kind: 'table';
  columns: readonly Column[];
}

export interface Column {
  head: string;
  cells: readonly Phrase[];
  /** Figures are aligned right. */
  isFigure?: boolean;
  /** Columns go in this order when a table is too wide. One without it stays. */
  dropOrder?: number;
  /** It is drawn with characters, which takes a font of one width. */
  isDrawing?: boolean;
  /** A page draws these in place of the cells. */
  plots?: readonly Plot[];
}

export type Plot =
  /** Columns about a line at zero. One with an address leads to its day. `ends` name the first and the last. */
  | {
      kind: 'columns';
      values: readonly { value: number; title: string; address?: string; isUnbounded?: boolean }[];
      ends: readonly string[];
    }
  /** One bar, as a share of the longest. */
  | { kind: 'bar'; share: number; isMarked: boolean };

/** Times are from the start of the critical path. */
export interface Gantt {
  kind: 'gantt';
  seconds: number;
  bars: readonly { name: string; isCritical: boolean; startMs: number; endMs: number }[];
}

/** A block that may be absent. The functions below give none where there would be nothing in it. */
export type MaybeBlock = Block | false | undefined;

export function viewOf(...blocks: MaybeBlock[]): View {
  return blocks.filter((block) => block !== false && block !== undefined);
}

export function paragraph(...sentences: (Phrase | false | undefined)[]): MaybeBlock {
  const text = joined(sentences);
  return text.length > 0 && { kind: 'paragraph', text };
}

export function bullets(sentences: readonly (Phrase | false | undefined)[]): MaybeBlock {
  const items = sentences.filter((item) => item !== false && item !== undefined);
  return items.length > 0 && { kind: 'list', items };
}

export function fold(title: string, ...parts: MaybeBlock[]): MaybeBlock {
  const blocks = viewOf(...parts);
  return blocks.length > 0 && { kind: 'fold', title, blocks };
}

export function warningsBlock(warnings: readonly (string | Phrase)[]): MaybeBlock {
  const items = warnings.map((warning) => (typeof warning === 'string' ? quoted(warning) : warning));
  return items.length > 0 && { kind: 'warnings', items };
}

/** A column, and how a row gives its cell. A string is Longpole's own words. */
export type ColumnOf<Row> = Omit<Column, 'cells'> & { cell: (row: Row, index: number) => Phrase | string };

export function tableOf<Row>(
  rows: readonly Row[],
  columns: readonly (ColumnOf<Row> | false | undefined)[],
): MaybeBlock {
  const filled: Column[] = [];
  for (const column of columns) {
    if (!column) continue;
    const { cell, ...rest } = column;
    filled.push({ ...rest, cells: rows.map((row, index) => say`${cell(row, index)}`) });
  }
  return rows.length > 0 && { kind: 'table', columns: filled };
}

/** The cells of some columns, row by row. */
export function rowsOf(columns: readonly Column[]): Phrase[][] {
  return transpose(columns.map(({ cells }) => cells));
}
