import * as core from '@actions/core';
import { watch } from '../commands/watch.js';
import type { GitHub } from '../github/client.js';
import type { Event } from '../github/event.js';
import { LongpoleError } from '../model/errors.js';
import { byCause } from '../model/watch.js';
import { watchHtml } from '../report/html/pages.js';
import { watchJson } from '../report/json/watch.js';
import { fittedMarkdown, SUMMARY } from '../report/markdown/pages.js';
import { link, say, written } from '../report/phrase.js';
import { oneLine } from '../report/text.js';
import { paragraph, type View, viewOf } from '../report/view.js';
import { warningTexts } from '../report/warnings.js';
import { causeLine } from '../report/watch/cause-blocks.js';
import { chatMessage } from '../report/watch/notices.js';
import { watchView } from '../report/watch/summary.js';
import { missingHistorySentence } from '../report/watch/unaccounted.js';
import { alarmsIn, failsJob, watchStatusOf } from '../verdict/exit-status.js';
import { newsAmong } from '../verdict/watch/audience.js';
import { hostFor } from './host.js';
import { logView, MOST_ANNOTATIONS, publishReport, publishSummary } from './publish.js';
import { requireRecording } from './record.js';
import { readSettings, warn } from './runner.js';
import { storesFor } from './store.js';
import { Teller } from './teller.js';
import { publishTimeline } from './timeline.js';

const MOST_IN_SUMMARY = 100;

/** `command: watch`. Returns the exit status. */
export async function watchMain(github: GitHub, event: Event, signal: AbortSignal): Promise<number> {
  const settings = readSettings();
  const isReading = settings.airflowUrl === undefined;
  if (isReading && (settings.productionFile ?? settings.productionKey) === undefined)
    throw new LongpoleError("airflow-url is not set. Set it to the address of Airflow's home page.");
  if (!isReading) requireRecording(event, settings);
  const host = { ...(await hostFor(github, event, undefined)), signal };
  const teller = new Teller(github, settings, event);
  const { baseline, production } = storesFor(github, event, settings);
  const hasOwn = settings.key !== undefined || settings.baselineFile !== undefined;
  const store = production && (isReading || !hasOwn) ? production : baseline;
  const found = await watch(settings, host, store, isReading ? undefined : teller);
  const result = { ...found, warnings: [...found.warnings, ...teller.warnings] };

  const { findings, newIds, errors, warnings } = result;
  await publishReport(watchJson(result));
  core.setOutput('findings', findings.length);
  core.setOutput('new-findings', newIds.size);
  core.setOutput('message', chatMessage(newsAmong(findings, ({ id }) => newIds.has(id))));
  const pageUrl = await publishTimeline(github, (code) => watchHtml(result, code, github.repositoryUrl), settings);
  core.setOutput('timeline-url', pageUrl ?? '');
  const toPage = pageUrl !== undefined && paragraph(say`📊 ${link(say`Open the production page`, pageUrl)}`);
  const summary = (most: number): View => viewOf(...watchView(result, most), toPage);
  await publishSummary(fittedMarkdown(summary, MOST_IN_SUMMARY, SUMMARY.mostBytes));
  logView(watchView({ ...result, errors: [], warnings: [] }, MOST_IN_SUMMARY));

  for (const error of errors) core.error(oneLine(error));
  for (const cause of byCause(alarmsIn(result)).slice(0, MOST_ANNOTATIONS)) {
    const level = cause.some((alarm) => failsJob(alarm, settings.failOn)) ? core.error : core.warning;
    level(oneLine(written(causeLine(cause))), { title: 'Longpole' });
  }
  if (result.missingHistory === 'lost') warn(written(missingHistorySentence(result) || []));
  warningTexts(warnings).forEach(warn);
  return watchStatusOf(result, settings.failOn);
}
