import type { CheckResult } from '../../model/result.js';
import { checkView, type Detail } from '../check.js';
import { type Phrase, written } from '../phrase.js';
import type { View } from '../view.js';
import { toMarkdown } from './layout.js';
import { MARKDOWN } from './style.js';

export interface Page extends Pick<Detail, 'sections' | 'rest' | 'isBrief'> {
  mostBytes: number;
}

// GitHub's limits are 65,536 characters and 1 MiB. The margin is for the comment's footer and marker.
export const COMMENT: Page = { mostBytes: 63_000, sections: 3, rest: 'the job summary', isBrief: true };
export const SUMMARY: Page = { mostBytes: 1_000_000, sections: 200, rest: 'the JSON report' };

/** Gives up detail until the text fits the page: first whole sections, then folds, then rows. */
export function checkMarkdown(result: CheckResult, { mostBytes, ...page }: Page): string {
  const detail: Detail = { ...page, withFolds: true, rows: result.dags.length };
  for (;;) {
    const text = toMarkdown(checkView(result, detail));
    if (Buffer.byteLength(text) <= mostBytes || detail.rows === 0) return text;
    if (detail.sections > 1) detail.sections = Math.floor(detail.sections / 2);
    else if (detail.withFolds) detail.withFolds = false;
    else detail.rows = Math.floor(detail.rows * 0.7);
  }
}

/** Shows fewer and fewer items, from `most` down, until the text fits. */
export function fittedMarkdown(viewWith: (most: number) => View, most: number, mostBytes: number): string {
  for (;;) {
    const text = toMarkdown(viewWith(most));
    if (Buffer.byteLength(text) <= mostBytes || most === 0) return text;
    most = Math.floor(most * 0.7);
  }
}

export function withFooter(text: string, footer: Phrase): string {
  return `${text}\n\n<sub>${written(footer, MARKDOWN)}</sub>`;
}
