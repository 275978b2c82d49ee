import { PLAIN, type Style } from '../text.js';

export type Markup = string | false | undefined;

function escaped(text: string): string {
  return text.replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

export const HTML: Style = {
  name: (id) => `<code>${escaped(PLAIN.name(id))}</code>`,
  text: (words) => escaped(PLAIN.text(words)),
  link: (label, url) => `<a href="${escaped(url)}" rel="noreferrer">${label}</a>`,
};

/** Left out if it has no content. The parts must be markup already. */
export function element(tag: string, ...parts: Markup[]): string {
  const content = parts.filter(Boolean).join('\n');
  return content && `<${tag}>${content}</${tag.split(' ')[0]}>`;
}

export function table(head: readonly string[], rows: readonly string[][]): Markup {
  const row = (tag: string, cells: readonly string[]): string =>
    element('tr', ...cells.map((cell) => `<${tag}>${cell}</${tag}>`));
  return rows.length > 0 && element('table', row('th', head), ...rows.map((cells) => row('td', cells)));
}

/** JSON that cannot end the script element that holds it, nor give a CI runner a command. */
export function scriptJson(value: unknown): string {
  const escape = (sign: string): string => `\\u${sign.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replace(/[<#\u007f-\u009f\u2028\u2029\p{Bidi_Control}]/gu, escape);
}
