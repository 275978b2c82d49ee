import { record } from '../commands/record.js';
import type { GitHub } from '../github/client.js';
import type { Event } from '../github/event.js';
import { LongpoleError } from '../model/errors.js';
import { recordJson } from '../report/json/record.js';
import { toMarkdown } from '../report/markdown/layout.js';
import { recordView } from '../report/record.js';
import type { Settings } from '../settings/schema.js';
import { MOST_RUNS } from '../store/retention.js';
import { hostFor } from './host.js';
import { logView, publishReport, publishSummary } from './publish.js';
import { readSettings, warn } from './runner.js';
import { storesFor } from './store.js';

/** `command: record`. Returns the exit status: a failed run is production's affair, and only left out. */
export async function recordMain(github: GitHub, event: Event, signal: AbortSignal): Promise<number> {
  const settings = readSettings();
  requireRecording(event, settings);
  const runs = settings.runs ?? (settings.trigger || settings.dagRunId ? undefined : MOST_RUNS);
  const host = { ...(await hostFor(github, event, settings.commit)), signal };
  const result = await record({ ...settings, runs }, host, storesFor(github, event, settings).baseline);

  await publishReport(recordJson(result));
  const view = recordView(result);
  logView(view);
  await publishSummary(toMarkdown(view));

  const errors = result.dags.flatMap(({ error }) => error ?? []);
  for (const error of errors) warn(error);
  // Under a glob, some DAG has always yet to run.
  return errors.length > 0 && errors.length === result.dags.length ? 2 : 0;
}

export function requireRecording(
  event: Event,
  { command, trigger, key, baselineFile, productionFile }: Settings,
): void {
  if (!event.records)
    throw new LongpoleError(
      `${command} writes a baseline, so it runs only for a schedule, a push or workflow_dispatch.`,
    );
  const file = command === 'watch' ? (baselineFile ?? productionFile) : baselineFile;
  if (!trigger && key === undefined && file === undefined)
    throw new LongpoleError(
      `${command} needs a key, such as production, to keep these runs apart from staging's baseline.`,
    );
}
