import { stripVTControlCharacters } from 'node:util';

export const LONGEST_NAME = 300;
export const LONGEST_TEXT = 1000;

/** A CI runner obeys `::x::` at the start of a line and `##[x]` anywhere, in the CLI's output too. */
export function withoutCommands(text: string): string {
  return text.replace(/##(?=(vso)?\[)/gi, '## ').replace(/^(\s*):(?=:)/gm, '$1: ');
}

/** One line that cannot drive a terminal or a runner, or reverse the text around it. */
export function oneLine(text: string): string {
  const printable = stripVTControlCharacters(text)
    .replace(/[\t\n\r\v\f\u0085\u2028\u2029]/g, ' ')
    .replace(/[\p{Cc}\p{Cs}\p{Bidi_Control}\ufeff]/gu, '');
  return withoutCommands(printable);
}

/** A character as JSON may spell it. */
export function unicodeEscape(sign: string): string {
  return `\\u${sign.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

export function linesOf(text: string): string[] {
  return text.split(/\r\n|[\r\n]/).map(oneLine);
}

export function clip(text: string, most: number): string {
  const characters = [...text.slice(0, 2 * most + 1)];
  return characters.length > most ? `${characters.slice(0, most - 1).join('')}…` : text;
}
