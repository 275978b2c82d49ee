import { markdownTable } from 'markdown-table';
import { plural } from '../../model/wording.js';
import { clip, fenceFor, linesOf, MARKDOWN as md } from '../text.js';

export type Block = string | false | undefined;

export function blocks(...parts: Block[]): string {
  return parts.filter(Boolean).join('\n\n');
}

/** `align` has one letter for each column: `l` or `r`. */
export function table(align: string, head: string[], rows: string[][]): Block {
  const escaped = rows.map((row) => row.map((cell) => cell.replaceAll('|', '\\|')));
  return rows.length > 0 && markdownTable([head, ...escaped], { align: [...align], alignDelimiters: false });
}

export function bullets(items: readonly Block[]): Block {
  return items.flatMap((item) => (item ? `- ${item}` : [])).join('\n');
}

/** `title` must be Longpole's own words. A fold with nothing in it is left out. */
export function fold(title: string, ...parts: Block[]): Block {
  const body = blocks(...parts);
  return body && blocks(`<details><summary>${title}</summary>`, body, '</details>');
}

/** The last lines of a log or a stack trace. */
export function quote(text: string): string {
  const body = linesOf(text)
    .slice(-30)
    .map((line) => clip(line, 200))
    .join('\n');
  const fence = fenceFor(body, 3);
  return `${fence}text\n${body}\n${fence}`;
}

const MOST_WARNINGS = 10;

export function warningBlock(warnings: readonly string[], prefix = ''): Block {
  const lines = warnings.slice(0, MOST_WARNINGS).map((warning) => `⚠️ ${prefix}${md.text(warning)}`);
  const more = warnings.length - MOST_WARNINGS;
  return [...lines, ...(more > 0 ? [`⚠️ The JSON report has ${plural(more, 'more warning')}.`] : [])].join('  \n');
}
