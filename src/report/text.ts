import { stripVTControlCharacters } from 'node:util';

/** How sentences show what came from Airflow or from a user, so that it stays text. */
export interface Style {
  /** An id, a path or a label. */
  name(id: string): string;
  /** Free text, such as a warning or an error. */
  text(words: string): string;
  link(label: string, url: string): string;
}

const LONGEST_NAME = 300;
const LONGEST_TEXT = 1000;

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

export function linesOf(text: string): string[] {
  return text.split(/\r\n|[\r\n]/).map(oneLine);
}

export function clip(text: string, most: number): string {
  const characters = [...text.slice(0, 2 * most + 1)];
  return characters.length > most ? `${characters.slice(0, most - 1).join('')}…` : text;
}

export const PLAIN: Style = {
  name: (id) => clip(oneLine(id), LONGEST_NAME),
  text: (words) => clip(oneLine(words), LONGEST_TEXT),
  link: (label) => label,
};

export function fenceFor(text: string, shortest: number): string {
  return '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), shortest));
}

function codeSpan(text: string): string {
  const fence = fenceFor(text, 1);
  const padding = text.includes('`') ? ' ' : '';
  return `${fence}${padding}${text.trim() || ' '}${padding}${fence}`;
}

/** GitHub finds mentions, references and emoji after it has read backslash escapes. Only code is safe from it. */
function safeWord(word: string): string {
  const [, open = '', core = '', close = ''] = /^([("']*)(.*?)([.,:;)?!"']*)$/s.exec(word)!;
  const isProse = /^[\p{L}\p{N},'%-]*$|^[\d.]+[a-z%]*$/u.test(core) && !/gh-\d|[\da-f]{7}/i.test(core);
  return isProse ? word : open + codeSpan(core) + close;
}

export const MARKDOWN: Style = {
  name: (id) => codeSpan(PLAIN.name(id)),
  text: (words) => PLAIN.text(words).trim().split(/\s+/).map(safeWord).join(' '),
  link: (label, url) =>
    `[${label}](${url.replace(/[\s()<>|\\`]/g, (sign) => `%${sign.charCodeAt(0).toString(16).padStart(2, '0')}`)})`,
};
