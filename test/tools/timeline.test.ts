import { join } from 'node:path';
import type { BrowserContextOptions } from 'playwright-core';
import { expect, test } from 'vitest';
import { layers, MadeUpAirflow } from '../support/made-up-airflow.js';
import { boxOf, chosen, details, labels, limits, rowOf, ticks, top, usePages } from '../support/pages.js';
import { cli, folder, type Inputs } from '../support/programs.js';
import { instance, record, task } from '../support/records.js';
import { changed, ORDERS, recordOf, stoppedAt } from '../support/scenes.js';

const openPage = usePages();

async function open(command: string, inputs: Inputs, airflow?: MadeUpAirflow, options?: BrowserContextOptions) {
  const { login } = airflow ?? (await MadeUpAirflow.start());
  return openPage(await cli(command, { ...login, ...inputs, format: 'html' }), options);
}

test('a regression opens on its verdict, with the slow task chosen and its steps shown', async () => {
  const page = await open('check', { 'dag-id': 'building' });
  expect(await page.locator('header').innerText()).toMatch(/building is .* slower[^]*model customer_ltv went from/);
  expect(await labels(page)).toEqual(
    expect.arrayContaining(['dbt_build', 'dbt start-up', 'model customer_ltv', 'export']),
  );
  expect(await details(page)).toMatch(/^dbt_build[^]*Share of the run\s+\d\d[^]*Slack\s+none[^]*Saved[^]*in 3 runs/);
  expect(await page.getByRole('link', { name: 'Open in Airflow' }).getAttribute('href')).toMatch(
    /\/dags\/building\/runs\/slow\/tasks\/dbt_build$/,
  );
  const [now, usual] = [await boxOf(page, 'dbt_build', '.work'), await boxOf(page, 'dbt_build', '.usual')];
  expect(now.width).toBeGreaterThan(1.5 * usual.width);
  expect(await page.locator('.row.cause').innerText()).toMatch(/usually [\d.]+s, the cause/);
  expect(await page.locator('.row.cause .label').textContent()).toBe('model customer_ltv');
  expect(await page.locator('.timeline').innerText()).toMatch(/The chart shows what really ran/);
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
  expect((await boxOf(page, 'whole_dag', '.sensor.on-path')).x).toBeCloseTo(finish.x + finish.width, -1);
  await rowOf(page, 'whole_dag').click();
  expect(await page.locator('.link.on-path').count()).toBe(1);
  await page.getByRole('button', { name: 'upstream:finish' }).press('Enter');
  expect([await chosen(page), await page.locator('aside :focus').count()]).toEqual(['finish', 1]);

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
  const page = await open('trace', { 'dag-id': 'pool_queue' }, undefined, { colorScheme: 'dark' });
  expect((await boxOf(page, 'load_3', '.slot')).width).toBeGreaterThan((await boxOf(page, 'load_3', '.work')).width);
  expect(await page.locator('.limit svg').first().getAttribute('aria-label')).toBe(
    'Pool loader: at most 1 of 1 in use',
  );
  await rowOf(page, 'load_3').click();
  expect(await details(page)).toMatch(/Its slot was held by\s+load_\d\s*load_\d/);
  expect(await page.evaluate('getComputedStyle(document.body).backgroundColor')).toBe('rgb(13, 17, 23)');
});

test('a failed run says so in words, beside the tasks that it blocked', async () => {
  const page = await open('check', { 'dag-id': 'failing' });
  expect(await page.getByRole('tree').innerText()).toMatch(/load\s+[\d.]+s, failed[^]*upstream failed/);
  const fillOf = (label: string) =>
    page
      .locator('.legend li', { hasText: new RegExp(`${label}$`) })
      .locator('i')
      .evaluate((own) => getComputedStyle(own).background);
  const [failed, critical] = [await fillOf('Failed'), await fillOf('critical path')];
  expect(failed).not.toContain(/rgb\(.*?\)/.exec(critical)![0]);
});

test('what-if draws the supposed run across the deadline that the usual one meets', async () => {
  const page = await open('what-if', { 'dag-id': 'nightly_orders', scale: 'load_orders=4x', deadline: '15s' });
  const line = (await page.locator('.backdrop .deadline').boundingBox())!;
  const [supposed, usual] = [await boxOf(page, 'join', '.work'), await boxOf(page, 'join', '.usual')];
  expect([usual.x + usual.width < line.x, supposed.x > line.x]).toEqual([true, true]);
  expect([await top(page), await chosen(page), await details(page)]).toEqual([
    expect.stringContaining('The change: load_orders takes 4 times as long.'),
    'load_orders',
    expect.stringContaining('The last column is replayed'),
  ]);
});

test('a forecast shows production first and under its own name, and Back keeps the choice', async () => {
  const airflow = await MadeUpAirflow.start();
  for (let seed = 0; seed < 5; seed++) for (const id of ['orders', 'orders_pr']) airflow.addRun(id, ORDERS, seed);
  const file = join(folder(), 'production.json');
  await cli('record', { ...airflow.login, 'dag-id': 'orders', runs: 5, 'baseline-file': file });
  airflow.addRun('orders_pr', changed({ enrich: { seconds: 500 } }), 5);
  const inputs = { 'dag-id': 'orders_pr', 'baseline-key': 'orders', 'production-file': file, deadline: '9m' };
  const page = await open('check', inputs, airflow);
  expect(await page.locator('header table').first().innerText()).toMatch(/^In production.*\norders\s/);
  expect(await page.getByLabel('Timeline of').locator('option').allTextContents()).toEqual([
    'In production: a usual run of orders, replayed',
    expect.stringMatching(/^In staging: run .* of orders_pr$/),
  ]);
  expect(await page.locator('.deadline-label').innerText()).toBe('Deadline 9m 00s');

  await page.getByLabel('Timeline of').press('ArrowDown');
  await page.getByText('Usual run', { exact: true }).waitFor();
  await page.goto('about:blank');
  await page.goBack();
  await page.getByText('Usual run', { exact: true }).waitFor();
  expect(await page.getByLabel('Timeline of').inputValue()).toMatch(/^In staging/);
});

test('each of more than 20 DAGs has its verdict in the chooser, and the top follows', async () => {
  const airflow = await MadeUpAirflow.start();
  for (let dag = 10; dag < 35; dag++)
    for (let seed = 0; seed < 5; seed++)
      airflow.addRun(`many_${dag}`, dag === 20 && seed === 4 ? changed({ load: { seconds: 900 } }) : ORDERS, seed);
  const page = await open('check', { 'dag-id': 'many_*' }, airflow);
  const options = await page.getByLabel('Timeline of').locator('option').allTextContents();
  expect([options.length, options[0], options[24]]).toEqual([
    25,
    expect.stringContaining('many_20: regression'),
    expect.stringMatching(/many_\d+: unchanged/),
  ]);
  await page.getByLabel('Timeline of').selectOption({ index: 24 });
  await page.locator('.axis .tick').first().waitFor();
  const text = await page.locator('header, main > section:visible').allInnerTexts();
  expect(text.join()).toContain(/many_\d+/.exec(options[24]!)![0]);
  expect(text.join()).not.toContain('many_20');
});

test("a late run leads with its miss and the cause, on the clock of the deadline's zone", async () => {
  const airflow = await MadeUpAirflow.start();
  for (let day = 1; day < 7; day++) {
    const date = `2026-08-0${day}T03:00:00Z`;
    const fields = { run_type: 'scheduled', start_date: date, run_after: date };
    airflow.addRun('orders', changed({ load: { seconds: day === 6 ? 8000 : 3000 } }), day, fields);
  }
  airflow.nowMs = Date.parse('2026-08-06T09:00Z');
  const page = await open('trace', { 'dag-id': 'orders', deadline: '07:00 Europe/Berlin' }, airflow);
  expect(await top(page)).toMatch(
    /^orders missed its 07:00 deadline by .*\s+What was unusual: load took .* ended at 07:1\d:\d\d Europe\/Berlin on 6 August 2026/,
  );
  expect(await ticks(page)).toEqual(expect.arrayContaining(['05:00', '06:00', '07:00']));

  await rowOf(page, 'join').click();
  for (let press = 0; press < 12; press++) {
    await page.keyboard.press('+');
    const shown = await ticks(page);
    expect(new Set(shown).size).toBe(shown.length);
  }
  await page.keyboard.press('Home');
  const { x, width } = await boxOf(page, 'extract', '.work');
  expect([width > 10, x < 800]).toEqual([true, true]);
});

test('a search, a click and a link each choose what was meant', async () => {
  const airflow = await MadeUpAirflow.start();
  const ids = ['t2_19', 't2_1', 't17_4', 't17_45'];
  const parts = Object.fromEntries(ids.map((id, index) => [id, { seconds: 50, after: ids.slice(0, index).slice(-1) }]));
  airflow.addRun('names', parts, 1);
  const page = await open('trace', { 'dag-id': 'names' }, airflow);
  await page.getByRole('searchbox').fill('t17_4');
  await rowOf(page, 't17_45').click();
  expect(await chosen(page)).toBe('t17_45');
  await page.getByRole('searchbox').fill('t2_1');
  await page.keyboard.press('Enter');
  expect(await chosen(page)).toBe('t2_1');

  await page.getByRole('searchbox').fill('t17_4');
  await page.getByRole('button', { name: 'Zoom in' }).click();
  const { x, y } = (await rowOf(page, 't17_4').boundingBox())!;
  await page.mouse.move(x + 400, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + 401, y + 10);
  await page.mouse.up();
  expect(await chosen(page)).toBe('t17_4');
  await page.getByRole('button', { name: 't2_1' }).click();
  expect([await page.getByRole('searchbox').inputValue(), await rowOf(page, 't2_1').ariaSnapshot()]).toEqual([
    '',
    expect.stringContaining('[selected]'),
  ]);
});

test('a failed try counts in its pool, and a deferred task that is still waiting does not', async () => {
  const airflow = await MadeUpAirflow.start();
  const pool = 'warehouse';
  const retried = recordOf({ a: { seconds: 10, retry: 100 }, b: { seconds: 50 } });
  airflow.addRecord('retried', retried, 0, { withTries: true });
  expect(await limits(await open('trace', { 'dag-id': 'retried' }, airflow))).toContainEqual(
    expect.stringMatching(/^Pool warehouse: at most 2 /),
  );

  const instances = [instance('wait', 1, 500, { pool }), instance('load', 10, 500, { pool })];
  const going = stoppedAt(record([task('wait', []), task('load', [])], instances), instances[1]!.startMs! + 1000);
  going.instances[0]!.state = 'deferred';
  airflow.addRecord('going', going, 0, { state: 'running', end_date: null });
  const page = await open('trace', { 'dag-id': 'going', running: true }, airflow);
  expect([await top(page), await page.getByRole('tree').innerText(), await limits(page)]).toEqual([
    expect.stringContaining('is still going'),
    expect.stringMatching(/deferred[^]*running/),
    [expect.stringMatching(/^Pool warehouse: at most 1 /)],
  ]);
});

test('a sensor that is still poking is drawn as waiting, with no share beyond the whole', async () => {
  const airflow = await MadeUpAirflow.start();
  const graph = [task('first', []), { ...task('wait', []), kind: 'sensor' as const }];
  const instances = [instance('first', 1, 2), instance('wait', 1, 500)];
  const going = stoppedAt(record(graph, instances), instances[1]!.startMs! + 100_000);
  airflow.addRecord('going', going, 0, { state: 'running', end_date: null });
  const page = await open('trace', { 'dag-id': 'going', running: true }, airflow);
  await rowOf(page, 'wait').click();
  expect(await details(page)).toContain('Waiting in a sensor');
  expect(await details(page)).not.toMatch(/\d{4}\.\d%/);
});

test('a mapped task opens in Airflow as a task, and each item as itself', async () => {
  const page = await open('trace', { 'dag-id': 'mapped' });
  const link = () => page.getByRole('link', { name: 'Open in Airflow' }).getAttribute('href');
  await page.getByRole('searchbox').fill('nap');
  await page.keyboard.press('Enter');
  expect(await link()).toMatch(/\/tasks\/nap\/mapped$/);
  await page.getByRole('searchbox').fill('nap[1]');
  await page.keyboard.press('Enter');
  expect(await link()).toMatch(/\/tasks\/nap\/mapped\/1$/);
});

test('on a phone, names are whole and the page is no wider than the screen', async () => {
  const page = await open('check', { 'dag-id': 'building' }, undefined, { viewport: { width: 390, height: 800 } });
  const cutNames = await page
    .locator('.row .label span')
    .evaluateAll((all) => all.filter((own) => own.scrollWidth > own.clientWidth + 1).length);
  expect([cutNames, await page.evaluate('document.documentElement.scrollWidth > innerWidth')]).toEqual([0, false]);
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

test("trace's page lists the path through dbt's models", async () => {
  const page = await open('trace', { 'dag-id': 'building' });
  await page.getByText('The path through dbt', { exact: true }).click();
  expect(await page.getByRole('table').innerText()).toMatch(/dbt's start-up[^]*customer_ltv/);
});
