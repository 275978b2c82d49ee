import { blocks, type Block } from '../markdown/blocks.js';
import { PLAIN, withoutCommands } from '../text.js';
import { colours, paragraph, type Screen } from './screen.js';

/** Wrapping may bring any part of a name to the start of a line. */
export function page(...parts: Block[]): string {
  return withoutCommands(blocks(...parts));
}

export function list(title: string, lines: readonly string[], screen: Screen): Block {
  return (
    lines.length > 0 && [colours(screen).bold(title), ...lines.map((line) => paragraph(`  ${line}`, screen))].join('\n')
  );
}

export function warningLines(warnings: readonly string[], screen: Screen): Block {
  return warnings
    .map((warning) => paragraph(`${colours(screen).yellow('Warning:')} ${PLAIN.text(warning)}`, screen))
    .join('\n');
}
