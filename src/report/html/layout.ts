import { transpose } from 'd3-array';
import { type Phrase, PLAIN, type Style, written } from '../phrase.js';
import { linesOf } from '../text.js';
import type { Block, Column, View } from '../view.js';
import { element, escaped } from './elements.js';
import { plotHtml } from './plots.js';

const MOST_NARROW_COLUMNS = 4;

export const HTML: Style = {
  plain: escaped,
  name: (id) => `<code>${escaped(PLAIN.name(id))}</code>`,
  words: (text) => escaped(PLAIN.words(text)),
  strong: (inner) => `<strong>${inner}</strong>`,
  pull: (number) => `<a data-pull="${number}">#${number}</a>`,
  night: (label, address) => `<a href="#${escaped(address)}">${label}</a>`,
  link: (label, url) => `<a href="${escaped(url)}" rel="noreferrer">${label}</a>`,
};

export function toHtml(view: View, heading = 'h1'): string {
  return view.map((block, index) => layOut(block, index === 0 ? heading : 'h2')).join('\n');
}

function write(phrase: Phrase): string {
  return written(phrase, HTML);
}

function layOut(block: Block, heading: string): string {
  switch (block.kind) {
    case 'opening': {
      const verdict = block.verdict === undefined ? '' : ` ${element('small', block.verdict)}`;
      return element(heading, write(block.title), verdict) + element('p', block.lines.map(write).join(' '));
    }
    case 'paragraph':
      return element('p', write(block.text));
    case 'table':
      return table(block.columns.filter(({ isDrawing }) => !isDrawing));
    case 'list':
      return element('ul class="note"', ...block.items.map((item) => element('li', write(item))));
    case 'fold':
      return element('details', element('summary', escaped(block.title)), toHtml(block.blocks));
    case 'section':
      return element('details', element('summary', write(block.title)), toHtml(block.blocks, 'h2'));
    case 'quote':
      return element('pre', escaped(linesOf(block.text).join('\n')));
    case 'warnings':
      return element('ul class="warnings"', ...block.items.map((item) => element('li', `⚠️ ${write(item)}`)));
    // The page's own timeline draws these.
    case 'gantt':
    case 'graph':
      return '';
  }
}

function table(columns: readonly Column[]): string {
  const row = (tag: string, cells: string[]): string =>
    element(
      'tr',
      ...cells.map((cell, index) => {
        const { isFigure, plots, head } = columns[index]!;
        const name = plots ? ' class="plotted"' : isFigure ? ' class="figure"' : '';
        return element(`${tag}${name}${tag === 'td' && isWide ? ` data-head="${escaped(head)}"` : ''}`, cell);
      }),
    );
  // On a phone, each row of such a table becomes a card.
  const isWide = columns.length > MOST_NARROW_COLUMNS;
  const head = row(
    'th',
    columns.map((column) => escaped(column.head)),
  );
  const rows = transpose<string>(columns.map(({ cells, plots }) => plots?.map(plotHtml) ?? cells.map(write)));
  return element(
    `div class="table${isWide ? ' wide' : ''}"`,
    element('table', head, ...rows.map((cells) => row('td', cells))),
  );
}
