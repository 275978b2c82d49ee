import type { DagResult } from '../model/result.js';
import { summaryOf } from './answer.js';
import { historySentence } from './judgement.js';
import { MARKDOWN } from './markdown/style.js';
import { joined, written } from './phrase.js';

/** Tells Longpole's notes from a person's. */
export const NOTE_PREFIX = 'Longpole: ';

/** Airflow shows a note as Markdown. Links would use up most of its 1,000 characters. */
export function noteOf(result: DagResult, nowMs: number): string {
  const note = joined([summaryOf(result), historySentence(result, nowMs)]);
  return NOTE_PREFIX + written(note, { ...MARKDOWN, link: (label) => label });
}
