import { writeFile } from 'node:fs/promises';
import * as core from '@actions/core';
import { trends } from '../commands/trends.js';
import type { GitHub } from '../github/client.js';
import type { Event } from '../github/event.js';
import { LongpoleError } from '../model/errors.js';
import { trendsHtml } from '../report/html/pages.js';
import { trendsJson } from '../report/json/pages.js';
import { COMMENT, fittedMarkdown, SUMMARY } from '../report/markdown/pages.js';
import { link, say } from '../report/phrase.js';
import { trendsView } from '../report/trends.js';
import { paragraph, type View, viewOf } from '../report/view.js';
import { warningTexts } from '../report/warnings.js';
import { chatText } from '../report/watch/notices.js';
import { hostFor } from './host.js';
import { logView, publishReport, publishSummary } from './publish.js';
import { newTempFile, readSettings, warn } from './runner.js';
import { storesFor } from './store.js';
import { publishTimeline } from './timeline.js';

const MOST_ROWS = 300;

/** `command: trends`. It only reports, so it passes whatever it finds. */
export async function trendsMain(github: GitHub, event: Event, signal: AbortSignal): Promise<number> {
  const given = readSettings();
  // The job that records names the history by its key, so that serves here too.
  const hasHistory = (given.productionKey ?? given.productionFile ?? given.baselineFile) !== undefined;
  const settings = hasHistory ? given : { ...given, productionKey: given.key };
  const { baseline, production } = storesFor(github, event, settings);
  if (!hasHistory && !production && settings.airflowUrl === undefined)
    throw new LongpoleError(
      "trends needs production's history. Set production-key to the key of the job that runs watch.",
    );
  const host = { ...(await hostFor(github, event, undefined)), signal };
  const result = await trends(settings, host, {
    production,
    baseline: settings.baselineFile === undefined ? undefined : baseline,
  });

  await publishReport(trendsJson(result));
  const pageUrl = await publishTimeline(github, (code) => trendsHtml(result, code, github.repositoryUrl), settings);
  const toPage = pageUrl !== undefined && paragraph(say`📊 ${link(say`Open the review as a page`, pageUrl)}`);
  const viewWith = (most: number): View => viewOf(...trendsView(result, { most }), toPage);
  const file = await newTempFile('review.md');
  await writeFile(file, `${fittedMarkdown(viewWith, MOST_ROWS, COMMENT.mostBytes)}\n`);
  const [opening] = viewWith(0);
  core.setOutput('timeline-url', pageUrl ?? '');
  core.setOutput('markdown-file', file);
  core.setOutput('message', opening?.kind === 'opening' ? chatText([say`${opening.title}.`, ...opening.lines]) : '');
  await publishSummary(fittedMarkdown(viewWith, MOST_ROWS, SUMMARY.mostBytes));
  logView(trendsView({ ...result, warnings: [] }, { most: MOST_ROWS }));
  warningTexts(result.warnings).forEach(warn);
  return 0;
}
