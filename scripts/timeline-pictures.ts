// Draws each kind of page in Chromium, light and dark, wide and narrow. The docs' pictures are among them.
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Baseline } from '../src/store/baseline.js';
import { serializeBaseline } from '../src/store/format.js';
import { JULY, troubledJuly } from '../test/months/july.js';
import { launchBrowser } from '../test/support/browser.js';
import { layers, MadeUpAirflow } from '../test/support/made-up-airflow.js';
import { night } from '../test/support/night.js';
import { repositoryAt } from '../test/support/repository.js';

/** The chart may grow a little with the window. */
const MARGIN = 40;
const target = resolve(process.argv[2] ?? 'pictures');
const program = resolve((process.env.LONGPOLE_PROGRAMS ??= 'dist'), 'cli/index.js');
const airflow = await new MadeUpAirflow().listen();
const browser = await launchBrowser();
const cwd = mkdtempSync(join(tmpdir(), 'longpole-pictures-'));

async function picture(name: string, line: string): Promise<void> {
  const login = /-file|^demo/.test(line) ? [] : ['--airflow-url', airflow.url, '--token', 'none'];
  const args = [program, ...line.split(' '), '-f', 'html', ...login];
  const html = await new Promise<string>((done) =>
    execFile(process.execPath, args, { cwd, maxBuffer: 2 ** 26 }, (_, stdout) => done(stdout)),
  );
  await draw(name, html);
}

async function draw(name: string, html: string): Promise<void> {
  writeFileSync(join(target, `${name}.html`), html);
  const page = await browser.newPage();
  for (const width of [1280, 390]) {
    await page.setViewportSize({ width, height: 720 });
    await page.goto(`file://${join(target, `${name}.html`)}`);
    await page.locator('.axis .tick').first().waitFor();
    // A window as tall as the page has no scroll bar, which would be cut from the picture.
    const { height } = (await page.locator('body').boundingBox())!;
    await page.setViewportSize({ width, height: Math.ceil(height) + MARGIN });
    for (const colorScheme of ['light', 'dark'] as const) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: join(target, `${name}-${width}-${colorScheme}.png`) });
    }
  }
  await page.close();
}

mkdirSync(target, { recursive: true });
for (let seed = 0; seed < 4; seed++) airflow.addRun('large', layers(3000), seed);
const dags = night((index) => (index >= 7 ? 1800 : 20 * ((index * 7) % 5)));
const repository = repositoryAt(cwd);
const config = 'dags:\n  board: { deadline: "05:00 Europe/Berlin" }\n  audit: { deadline: "09:00 Europe/Berlin" }\n';
repository.commit({ 'dags/ingest.py': 'DAG("ingest")', 'deadlines.yml': config }, 'Start', 0);
repository.commit({ 'dags/ingest.py': 'DAG("ingest") ' }, 'Load returns too (#42)', dags.ingest![7]!.dueMs - 9e6);
writeFileSync(join(cwd, 'runs.json'), serializeBaseline(Baseline.of(new Map(Object.entries(dags)))));

await picture('timeline', 'check --dag-id building');
const july = await troubledJuly();
await july.watchOn(-17, -4, 8, 16, 26, 32);
await draw('review', await july.text('trends', { ...JULY, format: 'html' }));
july.server.close();
await picture('production', 'watch --production-file runs.json --config deadlines.yml');
await picture(
  'what-if',
  'what-if --production-file runs.json --config deadlines.yml --dag-id model --max-active-tasks 1',
);
await picture('many', 'check --dag-id nightly_orders,building,failing');
await picture('what-if-alone', 'what-if --dag-id nightly_orders --scale load_orders=4x --deadline 15s');
await picture('late', 'trace --dag-id nightly_orders --deadline 12s');
await picture('large', 'trace --dag-id large');
await picture('failed', 'trace --dag-id failing');
await picture('across', 'trace --dag-id downstream --external');
await picture('pool', 'trace --dag-id pool_queue');
await picture('forecast', 'demo');
await browser.close();
airflow.server.close();
rmSync(cwd, { recursive: true });
