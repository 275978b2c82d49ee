// The size of a timeline and the time until Chromium has drawn it.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { markdownTable } from 'markdown-table';
import { median } from 'simple-statistics';
import { launchBrowser } from '../../test/support/browser.js';
import { layers, MadeUpAirflow } from '../../test/support/made-up-airflow.js';
import { run } from './timing.js';

const CURRENT = 'dist/cli/index.js';
const folder = mkdtempSync(join(tmpdir(), 'longpole-bench-'));
const airflow = await new MadeUpAirflow().listen();
const browser = await launchBrowser();

const rows = [];
for (const tasks of [30, 3000, 30_000]) {
  const dagId = `large_${tasks}`;
  for (let seed = 0; seed < 4; seed++) airflow.addRun(dagId, layers(tasks), seed);
  const login = ['--airflow-url', airflow.url, '--token', 'none'];
  const { stdout } = await run([process.execPath, CURRENT, 'trace', ...login, '--dag-id', dagId, '-f', 'html']);
  const file = join(folder, `${dagId}.html`);
  writeFileSync(file, stdout);
  const seconds = [];
  for (let round = 0; round < 5; round++) {
    const page = await browser.newPage();
    const start = performance.now();
    await page.goto(pathToFileURL(file).href);
    await page.locator('.axis .tick').first().waitFor();
    seconds.push((performance.now() - start) / 1000);
    await page.close();
  }
  rows.push([`${tasks}`, `${(Buffer.byteLength(stdout) / 1e6).toFixed(2)} MB`, `${median(seconds).toFixed(2)} s`]);
}
console.log(markdownTable([['Tasks', 'File', 'Drawn in'], ...rows]));
await browser.close();
airflow.server.close();
rmSync(folder, { recursive: true });
