import type { RecordResult } from '../model/result.js';
import type { Host } from '../job/host.js';
import { readNewRuns } from '../runs/recording.js';
import { loadConfig } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import { MOST_RUNS } from '../store/retention.js';
import type { BaselineStore } from '../store/store.js';

/** Adds runs to a store. */
export async function record(given: Settings, host: Host, store: BaselineStore): Promise<RecordResult> {
  const isWhole = given.external && !given.trigger && !given.dagRunId && given.commit === undefined;
  const settings = { ...given, runs: given.runs ?? (isWhole ? MOST_RUNS : undefined) };
  const config = await loadConfig(settings, host.workspace, host.root);
  const { baseline } = await store.load();
  if (settings.trigger) await store.requireWritable?.();

  const { result, addition } = await readNewRuns(settings, host, config, baseline);
  const cuts = addition.facts.size > 0 ? await store.add(addition) : [];
  return { ...result, warnings: [...result.warnings, ...cuts] };
}
