import { gzipSync } from 'node:zlib';
import type { PageCode, Sheet, Timeline } from '../../model/timeline.js';
import { written } from '../phrase.js';
import { oneLine, unicodeEscape } from '../text.js';
import type { View } from '../view.js';
import { escaped } from './elements.js';
import { HTML, toHtml } from './layout.js';

/** The page can load nothing, whatever ends up in it. */
const POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";
/** With its report and its code, a page stays under 10 MB. docs/limits.md states it. */
const MOST_DATA_BYTES = 8_500_000;
/** Smaller data stays readable in the file. */
const LEAST_PACKED_BYTES = 100_000;

/** One choice of a page. */
export interface Choice {
  title: string;
  /** It stands above the timeline while that is chosen. */
  top?: View;
  draw?: () => Timeline;
  isLeftOut?: boolean;
  isOpening?: boolean;
  /** Present for a day. */
  endMs?: number;
}

export interface Page {
  view: View;
  choices: readonly Choice[];
  /** What the chooser is called. */
  label: string;
  /** Pull requests are linked beneath it. */
  repositoryUrl?: string;
}

/** A report above its timelines. Those that there is no room for are left out, the last first. */
export function htmlDocument({ view, choices, label, repositoryUrl }: Page, { script, style }: PageCode): string {
  const [first] = view;
  const data: string[] = [];
  let bytes = 0;
  const add = (value: object): number => {
    const element = dataElement(value, data.length);
    bytes += element.length;
    return data.push(element) - 1;
  };

  // Many timelines may share their pasts.
  const pastsIndexes = new Map<object, number>();
  let lastBytes = 0;
  const sheets = choices.map(({ title, draw, isLeftOut, endMs, isOpening }): Sheet => {
    const sheet = { title: oneLine(title), endMs, isOpening };
    if (isLeftOut || (draw && bytes + lastBytes > MOST_DATA_BYTES)) return { ...sheet, isLeftOut: true };
    if (!draw) return sheet;
    const { pasts, ...timeline } = draw();
    const pastsIndex = pastsIndexes.get(pasts) ?? add(pasts);
    pastsIndexes.set(pasts, pastsIndex);
    const bytesBefore = bytes;
    const timelineIndex = add(timeline);
    lastBytes = bytes - bytesBefore;
    return { ...sheet, data: [timelineIndex, pastsIndex] };
  });
  return [
    '<!doctype html>',
    '<html lang="en">',
    '<meta charset="utf-8">',
    `<meta http-equiv="Content-Security-Policy" content="${POLICY}">`,
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    '<link rel="icon" href="data:,">',
    `<title>${HTML.words(first?.kind === 'opening' ? written(first.title) : '')} · Longpole</title>`,
    `<style>${style}</style>`,
    `<header>${toHtml(view)}</header>`,
    `<main data-label="${escaped(label)}" data-repository="${escaped(repositoryUrl ?? '')}">`,
    ...choices.flatMap(({ top }, index) =>
      top ? `<section id="top-${index}" hidden>${toHtml(top, 'h2')}</section>` : [],
    ),
    '</main>',
    `<script type="application/json" id="sheets">${inScript(JSON.stringify(sheets))}</script>`,
    ...data,
    `<script>${script}</script>`,
    '</html>',
  ].join('\n');
}

function dataElement(value: object, index: number): string {
  const json = JSON.stringify(value);
  if (json.length < LEAST_PACKED_BYTES)
    return `<script type="application/json" id="data-${index}">${inScript(json)}</script>`;
  const packed = gzipSync(json, { level: 4 }).toString('base64');
  return `<script type="application/gzip" id="data-${index}">${packed}</script>`;
}

/** JSON that cannot end the script element that holds it, nor give a CI runner a command. */
function inScript(json: string): string {
  return json.replace(/[<#\u007f-\u009f\u2028\u2029\p{Bidi_Control}]/gu, unicodeEscape);
}
