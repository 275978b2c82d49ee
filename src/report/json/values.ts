import { toMillisecond } from '../../statistics/summary.js';
import { unicodeEscape } from '../text.js';

// Scripts depend on the keys in this folder: add to them, and never rename one. docs/formats.md lists them.

export const iso = (ms: number): string => new Date(ms).toISOString();
export const rounded = (value?: number | null): number | null => (value == null ? null : toMillisecond(value));

/** JSON escapes only some of the characters that drive a terminal or a CI runner. */
export function jsonText(value: object): string {
  return JSON.stringify(value, null, 2).replace(
    /[\u007f-\u009f\u2028\u2029\p{Bidi_Control}]|#(?=#(vso)?\[)/giu,
    unicodeEscape,
  );
}
