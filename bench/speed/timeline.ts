// The size of a timeline and the time until Chromium has drawn it.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { markdownTable } from 'markdown-table';
import { Baseline } from '../../src/store/baseline.js';
import { serializeBaseline } from '../../src/store/format.js';
import { launchBrowser } from '../../test/support/browser.js';
import { layers, MadeUpAirflow } from '../../test/support/made-up-airflow.js';
import { secondsToDraw } from './drawing.js';
import { largeDeploymentOf } from './large-deployment.js';
import { run } from './timing.js';

const CURRENT = 'dist/cli/index.js';
const folder = mkdtempSync(join(tmpdir(), 'longpole-bench-'));
const airflow = await new MadeUpAirflow().listen();
const browser = await launchBrowser();

const rows: string[][] = [];
async function measure(name: string, ...args: string[]) {
  const { stdout } = await run([process.execPath, CURRENT, ...args, '-f', 'html']);
  const file = join(folder, 'page.html');
  writeFileSync(file, stdout);
  const seconds = await secondsToDraw(browser, file);
  const ratio = seconds / (parseFloat(rows[0]?.[3] ?? '') || seconds);
  const timelines = `${stdout.match(/"data":\[/g)?.length}`;
  const size = `${(Buffer.byteLength(stdout) / 1e6).toFixed(2)} MB`;
  rows.push([name, timelines, size, `${seconds.toFixed(2)} s`, `${ratio.toFixed(1)}×`]);
}

for (const tasks of [30, 3000, 30_000]) {
  const dagId = `large_${tasks}`;
  for (let seed = 0; seed < 4; seed++) airflow.addRun(dagId, layers(tasks), seed);
  const login = ['--airflow-url', airflow.url, '--token', 'none'];
  await measure(`\`trace\`, ${tasks.toLocaleString('en-US')} tasks`, 'trace', ...login, '--dag-id', dagId);
}
const [history, config] = [join(folder, 'production.json'), join(folder, 'longpole.yml')];
writeFileSync(history, serializeBaseline(Baseline.of(largeDeploymentOf(300).runs)));
writeFileSync(config, 'dags:\n  "dag_*3": { deadline: "12:00" }\n');
const stored = ['--production-file', history, '--config', config];
await measure('`watch`, 300 DAGs', 'watch', ...stored, '--fail-on', 'never');
await measure('`what-if`, 300 DAGs', 'what-if', ...stored, '--dag-id', 'dag_0', '--pool', 'pool_0=6');
console.log(markdownTable([['Page', 'Timelines', 'File', 'Drawn in', 'Ratio'], ...rows]));
await browser.close();
airflow.server.close();
rmSync(folder, { recursive: true });
