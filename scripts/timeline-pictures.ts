// Draws each kind of timeline in Chromium. timeline.png is the README's picture.
import { execFile } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { launchBrowser } from '../test/support/browser.js';
import { layers, MadeUpAirflow } from '../test/support/made-up-airflow.js';

const target = process.argv[2] ?? 'pictures';
const program = join(process.env.LONGPOLE_PROGRAMS ?? 'dist', 'cli/index.js');
const airflow = await new MadeUpAirflow().listen();
const browser = await launchBrowser();

async function picture(name: string, line: string, colorScheme: 'light' | 'dark' = 'light'): Promise<void> {
  const args = [program, ...line.split(' '), '-f', 'html', '--airflow-url', airflow.url, '--token', 'none'];
  const html = await new Promise<string>((done) =>
    execFile(process.execPath, args, { maxBuffer: 2 ** 26 }, (_, stdout) => done(stdout)),
  );
  const page = await browser.newPage({ viewport: { width: 1200, height: 720 }, colorScheme });
  await page.setContent(html);
  await page.locator('.axis .tick').first().waitFor();
  await page.locator('body').screenshot({ path: join(target, `${name}.png`) });
}

mkdirSync(target, { recursive: true });
for (let seed = 0; seed < 4; seed++) airflow.addRun('large', layers(3000), seed);
await picture('timeline', 'check --dag-id building');
await picture('timeline-small', 'trace --dag-id nightly_orders --deadline 17s', 'dark');
await picture('timeline-large', 'trace --dag-id large');
await picture('timeline-failed', 'trace --dag-id failing');
await picture('timeline-across', 'trace --dag-id downstream --external');
await picture('timeline-pool', 'trace --dag-id pool_queue', 'dark');
await picture('timeline-what-if', 'what-if --dag-id nightly_orders --scale load_orders=4x --deadline 20s');
await browser.close();
airflow.server.close();
