import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { check } from '../commands/check.js';
import { record } from '../commands/record.js';
import { watch } from '../commands/watch.js';
import { type MainLine, pullNumberIn } from '../model/git.js';
import { checkJson } from '../report/json/pages.js';
import { jsonText } from '../report/json/values.js';
import { watchJson } from '../report/json/watch.js';
import { toMarkdown } from '../report/markdown/layout.js';
import { toTerminal } from '../report/terminal/layout.js';
import { watchView } from '../report/watch/summary.js';
import { parseSettings, type SettingKey, type Settings } from '../settings/schema.js';
import { memoryStore } from '../store/in-memory.js';
import { showVerdict, type Command } from './commands.js';
import { print } from './console.js';
import recording from './demo.json' with { type: 'json' };

const SLOW_RUNS = 2;

/** `record`, `check` and `watch`, with a real Airflow's recorded replies in place of the network. */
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

  const production = memoryStore('the demo');
  const earlier = runs.slice(SLOW_RUNS);
  await record(settingsWith({ dagRunId: earlier.map((run) => run.dag_run_id).join('\n') }), host, production);
  const settings = settingsWith({ runs: `${SLOW_RUNS}`, deadline: '15s' });
  const result = await check(settings, host, { production });

  const slow = runs.slice(0, SLOW_RUNS);
  await record(settingsWith({ dagRunId: slow.map((run) => run.dag_run_id).join('\n') }), host, production);
  const mainLine = mainLineAt(Date.parse(earlier[0]!.end_date));
  const watched = await watch({ ...settings, airflowUrl: undefined }, { ...host, mainLine }, production);

  if (format === 'json') print(jsonText({ ...checkJson(result), watch: watchJson(watched) }));
  else if (showVerdict(result, settings, screen) === 2) return 2;
  else if (format !== 'html') {
    const view = watchView(watched);
    print(`\nHad that change been merged as #42, "longpole watch" would have found it in production:\n`);
    print(format === 'markdown' ? toMarkdown(view) : toTerminal(view, screen));
  }
  return 0;
};

/** A made-up branch, on which the slow change was merged at some time. */
function mainLineAt(atMs: number): MainLine {
  const first = { id: 'a'.repeat(40), atMs: 0, message: 'Add nightly_orders' };
  const merge = { id: 'b'.repeat(40), parent: first.id, atMs, message: 'Enrich customers with more fields (#42)' };
  return {
    commits: () => Promise.resolve([merge, first]),
    filesOf: () => Promise.resolve([{ path: 'dags/nightly_orders.py', isAdded: false, isRemoved: false }]),
    pullNumberOf: (commit) => Promise.resolve(pullNumberIn(commit)),
  };
}
