import { max, min, transpose } from 'd3-array';
import { type Phrase, PLAIN, type Style, written } from '../phrase.js';
import { linesOf } from '../text.js';
import { type Block, type Column, type Plot, type View } from '../view.js';

export function escaped(text: string): string {
  return text.replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

export const HTML: Style = {
  own: escaped,
  name: (id) => `<code>${escaped(PLAIN.name(id))}</code>`,
  words: (text) => escaped(PLAIN.words(text)),
  strong: (inner) => `<strong>${inner}</strong>`,
  pull: (number) => `<a data-pull="${number}">#${number}</a>`,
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
    columns.map((column) => escaped(column.plots?.head ?? column.head)),
  );
  const rows = transpose<string>(columns.map(({ cells, plots }) => plots?.cells.map(plot) ?? cells.map(write)));
  return element('div class="table"', element('table', head, ...rows.map((cells) => row('td', cells))));
}

const PLOT = { width: 200, height: 40, mostStep: 12 };

function plot(values: Plot): string {
  const top = Math.max(0, max(values, ({ value }) => value) ?? 0);
  const range = top - Math.min(0, min(values, ({ value }) => value) ?? 0) || 1;
  const yOf = (value: number): number => Math.round(((top - value) * (PLOT.height - 2)) / range) + 1;
  const step = Math.min(PLOT.mostStep, PLOT.width / values.length);
  const columns = values.map(({ value, title }, index) => {
    const box = `x="${(index * step).toFixed(1)}" width="${(0.8 * step).toFixed(1)}" y="${yOf(Math.max(0, value))}"`;
    const height = Math.max(1, Math.abs(yOf(value) - yOf(0)));
    return element(
      `rect class="${value < 0 ? 'late' : 'met'}" ${box} height="${height}"`,
      element('title', escaped(title)),
    );
  });
  const label = escaped(`${values.at(0)?.title ?? ''}, to ${values.at(-1)?.title ?? ''}`);
  const width = Math.ceil(step * values.length);
  const size = `width="${width}" height="${PLOT.height}" viewBox="0 0 ${width} ${PLOT.height}" preserveAspectRatio="none"`;
  return element(
    `svg class="plot" role="img" aria-label="${label}" ${size}`,
    ...columns,
    `<line x2="100%" y1="${yOf(0)}" y2="${yOf(0)}"/>`,
  );
}
