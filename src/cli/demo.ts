import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Baseline } from '../store/baseline.js';
import type { BaselineStore } from '../store/store.js';
import { check } from '../commands/check.js';
import { record } from '../commands/record.js';
import { parseSettings, type SettingKey, type Settings } from '../settings/schema.js';
import { showVerdict, type Command } from './commands.js';
import recording from './demo.json' with { type: 'json' };

const SLOW_RUNS = 2;

/** `record` and then `check`, with a real Airflow's recorded replies in place of the network. */
export const demoCommand: Command = async ({ format }, shell, screen) => {
  const settingsWith = (more: Partial<Record<SettingKey, string>>): Settings => {
    const given: typeof more = { airflowUrl: 'http://localhost:8080', dagId: 'nightly_orders', format, ...more };
    return parseSettings((key) => given[key]);
  };
  shell.log.info('These runs were recorded from a real Airflow. One task was slowed before the last two.');
  shell.log.info("The ten runs before those also stand for production's history, with a deadline of 15 s.");
  // The program's own folder has no config file, whatever the current one has.
  const workspace = dirname(fileURLToPath(import.meta.url));
  const runs = recording['/dags/nightly_orders/dagRuns'].dag_runs;
  const host = { ...shell, recording, workspace, root: workspace, nowMs: Date.parse(runs[0]!.end_date) };

  const production = memoryStore();
  const earlier = runs.slice(SLOW_RUNS);
  await record(settingsWith({ dagRunId: earlier.map((run) => run.dag_run_id).join('\n') }), host, production);
  const settings = settingsWith({ runs: `${SLOW_RUNS}`, deadline: '15s' });
  const result = await check(settings, host, { production });
  const status = showVerdict(result, settings, screen);
  return status === 2 ? status : 0;
};

function memoryStore(): BaselineStore {
  let baseline = Baseline.EMPTY;
  return {
    load: () =>
      Promise.resolve({ origin: { source: 'file', name: 'the demo' }, baseline, isMissing: false, warnings: [] }),
    add: ({ runs }) => {
      baseline = baseline.with(Baseline.of(runs));
      return Promise.resolve([]);
    },
  };
}
