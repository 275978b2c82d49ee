import type { DagResult } from '../model/result.js';
import { basisSentence } from './basis.js';
import { explanation, headline } from './sentences.js';
import { MARKDOWN, type Style } from './text.js';

/** Tells Longpole's notes from a person's. */
export const NOTE_PREFIX = 'Longpole: ';

/** Airflow shows a note as Markdown. Links would use up most of its 1,000 characters. */
const STYLE: Style = { ...MARKDOWN, link: (label) => label };

export function noteOf(result: DagResult, nowMs: number): string {
  const sentences = [`${headline(result, STYLE)}.`, explanation(result, STYLE), basisSentence(result, nowMs, STYLE)];
  return NOTE_PREFIX + sentences.join(' ').trim();
}
