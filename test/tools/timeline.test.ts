import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { launchBrowser } from '../support/browser.js';
import { layers, MadeUpAirflow } from '../support/made-up-airflow.js';
import { cli, folder, type Inputs } from '../support/programs.js';
import { changed, ORDERS } from '../support/scenes.js';

let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser.close());

/** Opens a command's page from a file. The test fails if the page throws, or asks for anything else. */
async function open(command: string, inputs: Inputs, airflow?: MadeUpAirflow, colorScheme: 'light' | 'dark' = 'light') {
  const { stdout } = await cli(command, {
    ...(airflow ?? (await MadeUpAirflow.start())).login,
    ...inputs,
    format: 'html',
  });
  const file = join(folder(), 'timeline.html');
  writeFileSync(file, stdout);
  const page = await browser.newPage({ viewport: { width: 1200, height: 900 }, colorScheme });
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => faults.push(message.text()));
  page.on('request', (request) => request.isNavigationRequest() || faults.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(pathToFileURL(file).href);
  await page.locator('.axis .tick').first().waitFor();
  return Object.assign(page, { bytes: Buffer.byteLength(stdout) });
}

const labels = (page: Page) => page.locator('.row .label').allTextContents();
const details = (page: Page) => page.locator('aside').innerText();
const boxOf = async (page: Page, task: string, part: string) =>
  (await page
    .getByRole('treeitem', { name: new RegExp(`^${task},`) })
    .locator(part)
    .boundingBox())!;

test('a regression opens on its verdict, with the slow task chosen and its steps shown', async () => {
  const page = await open('check', { 'dag-id': 'building' });
  expect(await page.locator('header').innerText()).toMatch(/building is .* slower[^]*model customer_ltv went from/);
  expect(await labels(page)).toEqual(
    expect.arrayContaining(['dbt_build', 'dbt start-up', 'model customer_ltv', 'export']),
  );
  expect(await details(page)).toMatch(
    /^dbt_build[^]*Share of the run\s+\d\d[^]*Slack\s+none[^]*Saved[^]*in 3 runs[^]*Upstreams/,
  );
  expect(await page.getByRole('link', { name: 'Open in Airflow' }).getAttribute('href')).toMatch(
    /\/dags\/building\/runs\/slow\/tasks\/dbt_build$/,
  );
  const [now, usual] = [await boxOf(page, 'dbt_build', '.work'), await boxOf(page, 'dbt_build', '.usual')];
  expect(now.width).toBeGreaterThan(1.5 * usual.width);
});

test('the keyboard chooses, folds and zooms', async () => {
  const page = await open('trace', { 'dag-id': 'mapped' });
  await page.getByRole('tree').focus();
  for (const key of ['Home', 'ArrowDown', 'ArrowLeft']) await page.keyboard.press(key);
  expect(await labels(page)).toEqual(['items', 'nap', 'end']);
  for (const key of ['ArrowRight', 'ArrowDown']) await page.keyboard.press(key);
  expect([await labels(page), await details(page)]).toEqual([
    expect.arrayContaining(['[0]', '[1]']),
    expect.stringMatching(/^nap\[\d\]/),
  ]);

  const { width } = await boxOf(page, 'items', '.work');
  for (const key of ['Home', '+']) await page.keyboard.press(key);
  expect((await boxOf(page, 'items', '.work')).width).toBeCloseTo(2 * width, 0);
  await page.keyboard.press('0');
  expect((await boxOf(page, 'items', '.work')).width).toBeCloseTo(width, 0);
});

test('runs across DAGs share one axis, and groups fold, and search and the path filter them', async () => {
  const page = await open('trace', { 'dag-id': 'downstream', external: true });
  const [finish, sensor] = [await boxOf(page, 'finish', '.work'), await boxOf(page, 'whole_dag', '.sensor')];
  expect(finish.x + finish.width).toBeLessThanOrEqual(sensor.x + sensor.width);
  await page.getByLabel('Critical path only').check();
  expect(await labels(page)).toEqual([
    'upstream',
    'early',
    'load',
    'slow',
    'finish',
    'downstream',
    'whole_dag',
    'already_done',
  ]);
  await page.getByLabel('Critical path only').uncheck();
  await page.getByRole('button', { name: 'Fold all' }).click();
  expect(await labels(page)).not.toContain('quick');
  await page.getByRole('searchbox').fill('QUICK');
  expect(await labels(page)).toEqual(['upstream', 'load', 'quick']);
});

test('waits for a slot and the full pool are drawn, in the dark too', async () => {
  const page = await open('trace', { 'dag-id': 'pool_queue' }, undefined, 'dark');
  expect((await boxOf(page, 'load_3', '.slot')).width).toBeGreaterThan((await boxOf(page, 'load_3', '.work')).width);
  expect(await page.locator('.limit svg').first().getAttribute('aria-label')).toBe(
    'Pool loader: at most 1 of 1 in use',
  );
  expect(await page.evaluate('getComputedStyle(document.body).backgroundColor')).toBe('rgb(13, 17, 23)');
});

test('a failed run says so in words, beside the tasks that it blocked', async () => {
  const page = await open('check', { 'dag-id': 'failing' });
  expect(await page.getByRole('tree').innerText()).toMatch(/load\s+[\d.]+s, failed[^]*upstream failed/);
});

test('what-if draws the supposed run across the deadline that the usual one meets', async () => {
  const page = await open('what-if', { 'dag-id': 'nightly_orders', scale: 'load_orders=4x', deadline: '15s' });
  const line = (await page.locator('.backdrop .deadline').boundingBox())!;
  const [supposed, usual] = [await boxOf(page, 'join', '.work'), await boxOf(page, 'join', '.usual')];
  expect([usual.x + usual.width < line.x, supposed.x > line.x]).toEqual([true, true]);
});

test("with a forecast, production's run is a second timeline", async () => {
  const airflow = await MadeUpAirflow.start();
  for (let seed = 0; seed < 5; seed++) airflow.addRun('orders', ORDERS, seed);
  const file = join(folder(), 'production.json');
  await cli('record', { ...airflow.login, 'dag-id': 'orders', runs: 5, 'baseline-file': file });
  airflow.addRun('orders', changed({ enrich: { seconds: 500 } }), 5);
  const page = await open('check', { 'dag-id': 'orders', 'production-file': file, deadline: '9m' }, airflow);
  await page.getByLabel('Timeline of').selectOption({ index: 1 });
  await expect.poll(() => page.locator('.deadline-label').innerText()).toBe('Deadline 9m 00s');
});

test('names stay text', async () => {
  const airflow = await MadeUpAirflow.start();
  const name = '</script><img src=x onerror=alert(1)><!--"&lt;';
  airflow.addRun('odd', { [name]: { seconds: 5, pool: name }, end: { seconds: 1, after: [name] } }, 1, {
    dag_run_id: name,
  });
  const page = await open('trace', { 'dag-id': 'odd' }, airflow);
  expect([await labels(page), await page.locator('img').count()]).toEqual([[name, 'end'], 0]);
  expect(await page.locator('header').innerText()).toContain(name);
});

test.each([
  [3000, 21],
  [30_000, 1],
])('%i tasks open on their critical path, and any can be found', async (tasks, runs) => {
  const airflow = await MadeUpAirflow.start();
  for (let seed = 0; seed < runs; seed++) airflow.addRun('large', layers(tasks), seed);
  const page = await open('check', { 'dag-id': 'large' }, airflow);
  expect(page.bytes / tasks).toBeLessThan(2_000_000 / 3000);
  expect(await page.locator('.row:not(.critical)').count()).toBe(0);
  await page.getByRole('searchbox').fill('t2999');
  expect(await labels(page)).toContain('t2999');
});
