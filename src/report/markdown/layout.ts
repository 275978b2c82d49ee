import { markdownTable } from 'markdown-table';
import { plural } from '../../model/wording.js';
import { type Phrase, written } from '../phrase.js';
import { clip, linesOf } from '../text.js';
import { type Block, type Column, rowsOf, type View } from '../view.js';
import { ganttChart, graphChart } from './charts.js';
import { fenceFor, MARKDOWN } from './style.js';

const MOST_WARNINGS = 10;
const QUOTED_LINES = 30;
const LONGEST_QUOTED_LINE = 200;
/** Two spaces at the end of a line break it. */
const BREAK = '  \n';

export function toMarkdown(view: View): string {
  return view.map(layOut).join('\n\n');
}

function write(phrase: Phrase): string {
  return written(phrase, MARKDOWN);
}

function layOut(block: Block): string {
  switch (block.kind) {
    case 'opening':
      return [`**${block.icon ? `${block.icon} ` : ''}${write(block.title)}**`, ...block.lines.map(write)].join(BREAK);
    case 'paragraph':
      return write(block.text);
    case 'table':
      return table(block.columns.filter(({ isDrawing }) => !isDrawing));
    case 'list':
      return block.items.map((item) => `- ${write(item)}`).join('\n');
    case 'fold':
      return `<details><summary>${block.title}</summary>\n\n${toMarkdown(block.blocks)}\n\n</details>`;
    case 'section':
      return `---\n\n${toMarkdown(block.blocks)}`;
    case 'quote':
      return quote(block.text);
    case 'warnings': {
      const lines = block.items.slice(0, MOST_WARNINGS).map(write);
      const more = block.items.length - lines.length;
      if (more > 0) lines.push(`The JSON report has ${plural(more, 'more warning')}.`);
      return lines.map((line) => `⚠️ ${line}`).join(BREAK);
    }
    case 'gantt':
      return ganttChart(block);
    case 'graph':
      return graphChart(block.diff);
  }
}

function table(columns: readonly Column[]): string {
  const rows = rowsOf(columns).map((row) => row.map((cell) => write(cell).replaceAll('|', '\\|')));
  const align = columns.map(({ isFigure }) => (isFigure ? 'r' : 'l'));
  return markdownTable([columns.map(({ head }) => head), ...rows], { align, alignDelimiters: false });
}

function quote(text: string): string {
  const lines = linesOf(text).slice(-QUOTED_LINES);
  const body = lines.map((line) => clip(line, LONGEST_QUOTED_LINE)).join('\n');
  const fence = fenceFor(body, 3);
  return `${fence}text\n${body}\n${fence}`;
}
