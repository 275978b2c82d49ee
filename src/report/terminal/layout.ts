import wrapAnsi from 'wrap-ansi';
import { type Phrase, written } from '../phrase.js';
import { linesOf, withoutCommands } from '../text.js';
import type { Block, View } from '../view.js';
import { colours, type Screen, styleFor } from './screen.js';
import { tableText } from './table.js';

const INDENT = '  ';

export function toTerminal(view: View, screen: Screen): string {
  // Wrapping may bring any part of a name to the start of a line.
  return withoutCommands(layOutAll(view, screen));
}

function layOutAll(view: View, screen: Screen): string {
  const texts = view.map((block) => layOut(block, screen));
  return texts.filter((text) => text !== '').join('\n\n');
}

function layOut(block: Block, screen: Screen): string {
  const { bold, yellow } = colours(screen);
  const write = (phrase: Phrase): string => written(phrase, styleFor(screen));
  const wrap = (text: string): string => (screen.width === Infinity ? text : wrapAnsi(text, screen.width));

  switch (block.kind) {
    case 'opening': {
      const title = [block.icon, write(block.title), block.verdict && `[${block.verdict}]`].filter(Boolean).join(' ');
      return [bold(title), ...block.lines.map(write)].map(wrap).join('\n');
    }
    case 'paragraph':
      return wrap(write(block.text));
    case 'table':
      return tableText(block.columns, screen);
    case 'list':
      return block.items.map(write).map(wrap).join('\n');
    case 'fold': {
      const body = layOutAll(block.blocks, { ...screen, width: screen.width - INDENT.length });
      return body && `${bold(block.title)}\n${body.replace(/^(?=.)/gm, INDENT)}`;
    }
    case 'section':
      return layOutAll(block.blocks, screen);
    case 'quote':
      return linesOf(block.text)
        .map((line) => `| ${line}`)
        .join('\n');
    case 'warnings':
      return block.items.map((item) => wrap(`${yellow('Warning:')} ${write(item)}`)).join('\n');
    // The tables beside the charts say the same.
    case 'gantt':
    case 'graph':
      return '';
  }
}
