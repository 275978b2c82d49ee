import { addressOf } from '../model/review.js';
import { clip, LONGEST_NAME, LONGEST_TEXT, oneLine } from './text.js';

/** A string is Longpole's own words. What came from Airflow or from a user stands apart, so that it stays text. */
export type Span =
  | string
  /** An id, a path, a flag or a label. */
  | { name: string }
  /** Free text, such as a warning or an error. */
  | { words: string }
  | { strong: Phrase }
  | { pullNumber: number }
  /** On a page, it leads to a day. */
  | { label: Phrase; address: string }
  /** `isNeeded` says that a format with no links must spell the address out. */
  | { label: Phrase; url: string; isNeeded: boolean };

export type Phrase = readonly Span[];

/** A template whose strings and numbers are Longpole's own. */
export function say(strings: TemplateStringsArray, ...parts: (Phrase | string | number)[]): Phrase {
  const spans: Span[] = [];
  for (const [index, words] of strings.entries()) {
    const part = parts[index] ?? [];
    spans.push(words, ...(typeof part === 'object' ? part : [String(part)]));
  }
  return spans.filter((span) => span !== '');
}

export function code(name: string): Phrase {
  return [{ name }];
}

export function quoted(words: string): Phrase {
  return [{ words }];
}

export function strong(words: string): Phrase {
  return [{ strong: [words] }];
}

export function link(label: Phrase, url: string, isNeeded = false): Phrase {
  return url === '' ? label : [{ label, url, isNeeded }];
}

export function nightLink(label: Phrase, night: Parameters<typeof addressOf>[0]): Phrase {
  return [{ label, address: addressOf(night) }];
}

/** Leaves out those that are absent or empty. */
export function joined(phrases: readonly (Phrase | false | undefined)[], separator = ' '): Phrase {
  const present = phrases.filter((phrase): phrase is Phrase => Array.isArray(phrase) && phrase.length > 0);
  return present.flatMap((phrase, index) => (index > 0 ? [separator, ...phrase] : phrase));
}

/** A sentence as a title. */
export function withoutStop(sentence: Phrase): Phrase {
  const last = sentence.at(-1);
  return typeof last === 'string' ? [...sentence.slice(0, -1), last.replace(/\.$/, '')] : sentence;
}

/** `a, b, c and 4 more`. */
export function someNames(names: readonly string[], most = 3): Phrase {
  const shown = joined(names.slice(0, most).map(code), ', ');
  return names.length > most ? say`${shown} and ${names.length - most} more` : shown;
}

/** How one format writes each kind of span. */
export interface Style {
  plain(words: string): string;
  name(id: string): string;
  words(text: string): string;
  strong(inner: string): string;
  pull?(number: number): string;
  night?(label: string, address: string): string;
  link(label: string, url: string, isNeeded: boolean): string;
}

export const PLAIN: Style = {
  plain: (words) => words,
  name: (id) => clip(oneLine(id), LONGEST_NAME),
  words: (text) => clip(oneLine(text), LONGEST_TEXT),
  strong: (inner) => inner,
  link: (label) => label,
};

export function written(phrase: Phrase, style: Style = PLAIN): string {
  const write = (span: Span): string => {
    if (typeof span === 'string') return style.plain(span);
    if ('name' in span) return style.name(span.name);
    if ('words' in span) return style.words(span.words);
    if ('pullNumber' in span) return style.pull?.(span.pullNumber) ?? `#${span.pullNumber}`;
    if ('strong' in span) return style.strong(written(span.strong, style));
    if ('address' in span) return style.night?.(written(span.label, style), span.address) ?? written(span.label, style);
    return style.link(written(span.label, style), span.url, span.isNeeded);
  };
  return phrase.map(write).join('');
}
