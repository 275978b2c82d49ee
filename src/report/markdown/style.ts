import { PLAIN, type Style } from '../phrase.js';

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
  const [, open = '', core = '', close = ''] = /^([("']*)(.*?)([.,:;)?!"']*)$/s.exec(word) ?? [];
  const isProse = /^[\p{L}\p{N},'%-]*$|^[\d.]+[a-z%]*$/u.test(core) && !/gh-\d|[\da-f]{7}/i.test(core);
  return isProse ? word : open + codeSpan(core) + close;
}

export const MARKDOWN: Style = {
  plain: (words) => words,
  name: (id) => codeSpan(PLAIN.name(id)),
  words: (text) => PLAIN.words(text).trim().split(/\s+/).map(safeWord).join(' '),
  strong: (inner) => `**${inner}**`,
  link: (label, url) =>
    `[${label}](${url.replace(/[\s()<>|\\`]/g, (sign) => `%${sign.charCodeAt(0).toString(16).padStart(2, '0')}`)})`,
};
