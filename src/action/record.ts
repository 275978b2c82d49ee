import { writeFile } from 'node:fs/promises';
import * as core from '@actions/core';
import { record } from '../commands/record.js';
import type { GitHub } from '../github/client.js';
import type { Event } from '../github/event.js';
import { LongpoleError } from '../model/errors.js';
import { recordJson } from '../report/json/pages.js';
import { jsonText } from '../report/json/values.js';
import { toMarkdown } from '../report/markdown/layout.js';
import { recordView } from '../report/record.js';
import { MOST_RUNS } from '../store/retention.js';
import { hostFor } from './host.js';
import { logView } from './publish.js';
import { newTempFile, readSettings, warn } from './runner.js';
import { storesFor } from './store.js';

/** `command: record`. Returns the exit status: a failed run is production's affair, and only left out. */
export async function recordMain(github: GitHub, event: Event, signal: AbortSignal): Promise<number> {
  const settings = readSettings();
  if (!event.records)
    throw new LongpoleError('record writes a baseline, so it runs only for a schedule, a push or workflow_dispatch.');
  if (!settings.trigger && settings.key === undefined && settings.baselineFile === undefined) {
    throw new LongpoleError(
      "record needs a key, such as production, to keep these runs apart from staging's baseline.",
    );
  }
  const runs = settings.runs ?? (settings.trigger || settings.dagRunId ? undefined : MOST_RUNS);
  const host = { ...(await hostFor(github, event, settings.commit)), signal };
  const result = await record({ ...settings, runs }, host, storesFor(github, event, settings).baseline);

  const reportFile = await newTempFile('report.json');
  await writeFile(reportFile, `${jsonText(recordJson(result))}\n`);
  core.setOutput('report-file', reportFile);
  const view = recordView(result);
  logView(view);
  await core.summary.addRaw(toMarkdown(view), true).write();

  const errors = result.dags.flatMap(({ error }) => error ?? []);
  for (const error of errors) warn(error);
  // Under a glob, some DAG has always yet to run.
  return errors.length > 0 && errors.length === result.dags.length ? 2 : 0;
}
