// What a reader must be able to see and find on a page, by mouse, keyboard and touch.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { dbtNights, WAREHOUSE } from '../support/dbt.js';
import { MadeUpAirflow } from '../support/made-up-airflow.js';
import { deadlinesFile, night, nightFile } from '../support/night.js';
import { boxOf, chosen, details, isOnScreen, labels, PHONE, rowOf, top, usePages } from '../support/pages.js';
import { baselineFile } from '../support/production.js';
import { cli, folder, type Inputs } from '../support/programs.js';
import { repositoryAt } from '../support/repository.js';
import { recordOf } from '../support/scenes.js';
import { team } from '../support/story.js';

const openPage = usePages();
const html = (command: string, inputs: Inputs) => cli(command, { ...inputs, format: 'html' });
const lateNights = () => ({ 'production-file': nightFile(night(() => 1800)), config: deadlinesFile() });

/** Each finger goes from one x to another, on one line. */
async function swipe(page: Page, y: number, ...fingers: [from: number, to: number][]) {
  const session = await page.context().newCDPSession(page);
  const pointsAt = (share: number) => fingers.map(([from, to], id) => ({ id, x: from + share * (to - from), y }));
  await session.send('Input.dispatchTouchEvent', { type: 'touchStart', touchPoints: pointsAt(0) });
  for (let step = 1; step <= 8; step++)
    await session.send('Input.dispatchTouchEvent', { type: 'touchMove', touchPoints: pointsAt(step / 8) });
  await session.send('Input.dispatchTouchEvent', { type: 'touchEnd', touchPoints: [] });
}

test('on a phone, no caption hides a bar, fingers zoom and drag, and a tap brings the panel up', async () => {
  const page = await openPage(await html('watch', lateNights()), PHONE);
  await rowOf(page, 'board').scrollIntoViewIfNeeded();
  const [bar, caption] = [await boxOf(page, 'board', '.bar'), await boxOf(page, 'board', '.caption')];
  expect([caption.y + caption.height <= bar.y, bar.x + bar.width < 390]).toEqual([true, true]);

  await swipe(page, bar.y, [bar.x - 30, bar.x - 60], [bar.x + 30, bar.x + 60]);
  await expect.poll(async () => (await boxOf(page, 'board', '.bar')).width / bar.width).toBeGreaterThan(1.5);
  const { x } = await boxOf(page, 'board', '.bar');
  await swipe(page, bar.y, [150, 210]);
  await expect.poll(async () => (await boxOf(page, 'board', '.bar')).x).toBeCloseTo(x + 60, -1);

  await rowOf(page, 'board').tap();
  const [row, panel] = [(await rowOf(page, 'board').boundingBox())!, (await page.locator('aside').boundingBox())!];
  expect([await chosen(page), await isOnScreen(page.locator('aside h2')), row.y + row.height <= panel.y]).toEqual([
    'board',
    true,
    true,
  ]);
  await page.getByRole('button', { name: 'Close' }).tap();
  expect(await page.locator('aside.raised').count()).toBe(0);
});

test('a zoomed chart shows the same time after the screen is turned', async () => {
  const page = await openPage(await html('watch', lateNights()), PHONE);
  await rowOf(page, 'board').tap();
  await page.getByRole('button', { name: 'Zoom to chosen' }).tap();
  await page.setViewportSize({ width: 800, height: 390 });
  await expect.poll(async () => (await boxOf(page, 'board', '.bar')).width).toBeGreaterThan(300);
});

test("a moved DAG's page opens on the miss in its headline, with the holder of the slot on the path", async () => {
  const config = deadlinesFile('board:\n    deadline: "04:00"\n  audit:\n    deadline: "09:00"');
  const inputs = { 'production-file': nightFile(), config, 'dag-id': 'audit', schedule: 'audit=0 2 * * *' };
  const page = await openPage(await html('what-if', inputs));
  expect(await top(page)).toContain('board');
  expect(await page.getByLabel('Critical path of').inputValue()).toMatch(/^board, .* late for 04:00/);
  await page.getByLabel('Only what moved').uncheck();
  await page.getByLabel('Critical path only').check();
  expect(await labels(page)).toEqual(expect.arrayContaining(['audit', 'board']));
});

test('a search finds what the filters hide, a model as reports write it, and the tasks of a pool', async () => {
  const page = await openPage(
    await html('watch', {
      'production-file': baselineFile({ ...night(), dbt: dbtNights(WAREHOUSE, 2, 10) }),
      config: deadlinesFile(),
    }),
  );
  await page.getByRole('searchbox').fill('x');
  await page.getByLabel('Critical path only').check();
  await page.getByRole('searchbox').fill('archive');
  expect(await labels(page)).toEqual(['ingest', 'archive']);
  await page.getByRole('searchbox').fill('warehouse');
  expect(await labels(page)).toEqual(expect.arrayContaining(['load', 'sales', 'stock', 'scan']));
  expect(await labels(page)).not.toContain('fetch');
  await page.getByRole('searchbox').fill('model:fares');
  await page.keyboard.press('Enter');
  expect(await chosen(page)).toBe('model fares');
});

test("a retried task's tries and pauses are apart, in a real run and in a recorded day", async () => {
  const airflow = await MadeUpAirflow.start();
  const record = recordOf({ a: { seconds: 10, retry: 100 } });
  const [failed] = record.instances[0]!.earlierTries;
  failed!.endMs = failed!.startMs! + 4000;
  airflow.addRecord('retried', record, 0, { withTries: true });
  const inputs = { ...airflow.login, 'dag-id': 'retried' };
  for (const command of ['trace', 'watch']) {
    const page = await openPage(await html(command, inputs));
    await rowOf(page, 'a').click();
    expect(await details(page)).toMatch(/Failed tries\s+4s\s+Waiting to retry\s+1m 36s\s+Working\s+10/);
    expect((await boxOf(page, 'a', '.pause')).width).toBeGreaterThan(5 * (await boxOf(page, 'a', '.work')).width);
  }
});

test('a model and a run have one figure each, in the report, the chart and the panel', async () => {
  const { login } = await MadeUpAirflow.start();
  const page = await openPage(await html('check', { ...login, 'dag-id': 'building' }));
  await rowOf(page, 'model customer_ltv').click();
  const [, usual, took] = /customer_ltv went from (\S+) to ([\d.]+s)/.exec(await top(page))!;
  expect(await rowOf(page, 'model customer_ltv').innerText()).toContain(`${took}, usually ${usual}`);
  const panel = await details(page);
  expect([panel.match(/Took\s+\S+/g), panel.match(/Usually\s+\S+/g)]).toEqual([
    [`Took\n${took}`],
    [`Usually ${usual}.`],
  ]);

  const across = await openPage(await html('trace', { ...login, 'dag-id': 'downstream', external: true }));
  expect(await rowOf(across, 'downstream').innerText()).toContain(/took (\S+)/.exec(await top(across))![1]);
});

test("check's page has a bar for each turn of a control", async () => {
  const { airflow, inputs } = await team();
  const source = airflow.plays('slow', 'usual', 'slow', 'usual').replies['/dagSources/nightly_orders'];
  const staging = folder({ 'nightly_orders.py': source.content });
  const { root, commit } = repositoryAt(folder());
  commit({ 'dags/nightly_orders.py': source.content, 'dags/helper.py': 'old' });
  commit({ 'dags/helper.py': 'new' });
  Object.defineProperty(source, 'content', { get: () => readFileSync(join(staging, 'nightly_orders.py'), 'utf8') });
  const deploying = {
    ...inputs,
    trigger: undefined,
    deploy: `cp dags/* ${staging}`,
    'code-settle': 0,
    'base-ref': 'HEAD^',
  };
  const page = await openPage(await cli('check', { ...deploying, format: 'html' }, { cwd: root }));
  const turns = page.locator('tr', { has: page.locator('.meter') });
  expect((await turns.allInnerTexts()).slice(0, 3)).toEqual([
    expect.stringMatching(/^enrich_customers\s+1, with this change\s+1\d/),
    expect.stringMatching(/^enrich_customers\s+1, without this change\s+\d/),
    expect.stringMatching(/^enrich_customers\s+2, with this change/),
  ]);
  const [change, base] = await turns
    .locator('.meter')
    .evaluateAll((bars) => bars.map(({ clientWidth }) => clientWidth));
  expect(change).toBeGreaterThan(4 * base!);

  // The id of a run that Longpole starts is wider than a phone.
  await page.setViewportSize(PHONE.viewport);
  await expect.poll(() => page.evaluate('document.documentElement.scrollWidth > innerWidth')).toBe(false);
});

test('a caption with no room beside its bar leaves in sight that the bar ends past the deadline', async () => {
  const page = await openPage(await html('demo', {}));
  await rowOf(page, 'enrich_customers').waitFor();
  const [bar, caption] = [
    await boxOf(page, 'enrich_customers', '.work'),
    await boxOf(page, 'enrich_customers', '.caption'),
  ];
  expect([caption.x > bar.x, caption.x + caption.width < bar.x + bar.width - 10]).toEqual([true, true]);
});
