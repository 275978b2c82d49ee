import { type Phrase, PLAIN, type Style, written } from '../phrase.js';
import { linesOf } from '../text.js';
import { type Block, type Column, rowsOf, type View } from '../view.js';

function escaped(text: string): string {
  return text.replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

export const HTML: Style = {
  own: escaped,
  name: (id) => `<code>${escaped(PLAIN.name(id))}</code>`,
  words: (text) => escaped(PLAIN.words(text)),
  strong: (inner) => `<strong>${inner}</strong>`,
  link: (label, url) => `<a href="${escaped(url)}" rel="noreferrer">${label}</a>`,
};

export function toHtml(view: View, heading = 'h1'): string {
  return view.map((block) => layOut(block, heading)).join('\n');
}

function write(phrase: Phrase): string {
  return written(phrase, HTML);
}

function element(tag: string, ...content: string[]): string {
  return `<${tag}>${content.join('')}</${tag.split(' ')[0]}>`;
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
      ...cells.map((cell, index) => element(columns[index]?.isFigure ? `${tag} class="figure"` : tag, cell)),
    );
  const head = row(
    'th',
    columns.map((column) => escaped(column.head)),
  );
  return element('table', head, ...rowsOf(columns).map((cells) => row('td', cells.map(write))));
}
