import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { dailyAt, every } from '../months/clock.js';
import { JULY, troubledJuly } from '../months/july.js';
import { at, production } from '../months/production.js';
import type { Dag } from '../months/scheduler.js';
import { line } from '../months/team.js';
import { boxOf, chosen, details, isOnScreen, labels, PHONE, ticks, top, usePages } from '../support/pages.js';

const openPage = usePages();
const sentence = (page: Page) => page.locator('main > section:visible').innerText();
const cause = (page: Page) => page.locator('.row.cause');
const barOf = (page: Page, day: string) => page.locator(`.plot a[title^="${day}:"]`).first();
const orders = (more: Partial<Dag> = {}): Dag => ({ id: 'orders', clock: dailyAt(2), tasks: line(60), ...more });

test('each kind of late day is one click, one key or one tap from its cause', async () => {
  const { watchOn, text } = await troubledJuly();
  await watchOn(8, 16, 32);
  const html = { stdout: await text('watch', { format: 'html', 'fail-on': 'never' }) };
  const page = await openPage(html, { viewport: { width: 1280, height: 720 } });
  expect(await top(page)).toMatch(
    /^3 July to 1 August 2026: deadlines were missed 17 times[^]*audit ends 3h 20m earlier/,
  );
  const days = await page.getByLabel('Day').locator('option').allTextContents();
  expect([days.find((day) => day.includes(' 9 July')), days.find((day) => day.includes('10 July'))]).toEqual([
    '✕ Thursday 9 July 2026, up to 04:10: board missed',
    'Friday 10 July 2026, up to 04:10',
  ]);

  const expectCause = async (shown: Page, words: RegExp, label: string) => {
    await expect.poll(() => sentence(shown)).toMatch(words);
    await expect.poll(() => cause(shown).locator('.label').allTextContents()).toEqual([label]);
    expect([await isOnScreen(cause(shown)), await isOnScreen(shown.locator('main > section:visible'))]).toEqual([
      true,
      true,
    ]);
  };
  await barOf(page, '6 July').click();
  await expectCause(
    page,
    /board.* was 1?\dm .* late: the dbt model fares in model ran slowly.* after #2/,
    'model fares',
  );
  expect(await chosen(page)).toBe('model fares');

  // A rescue, a failed night, one run of many in a day, and a neighbour.
  await page.getByRole('link', { name: '15 Jul', exact: true }).click();
  await expectCause(page, /was 5h 0\dm late: load in ingest failed/, 'load');
  expect([await details(page), await labels(page)]).toEqual([
    expect.stringMatching(/DAG\s+ingest/),
    expect.arrayContaining(['ingest', 'model', 'board']),
  ]);
  await barOf(page, '18 July').press('Enter');
  await expectCause(page, /did not finish: load in board failed/, 'load');
  expect([await cause(page).innerText(), await page.locator('.rows:focus').count()]).toEqual([
    expect.stringContaining('failed'),
    1,
  ]);
  await page.locator('tr', { hasText: 'prices within' }).locator('.plot .late').click();
  await expectCause(
    page,
    /prices, wanted within 20m 00s of 09:10 UTC, was 10m .* late: load in prices ran slowly/,
    'load',
  );
  expect(await details(page)).toMatch(/Started\s+09:11/);
  await page.goBack();
  await expectCause(page, /load in board failed/, 'load');

  const phone = await openPage(html, PHONE);
  await barOf(phone, '27 July').tap();
  await expectCause(phone, /audit was moved .*after #4/, 'audit');
  expect(await details(phone)).toContain('audit');
  expect(await phone.evaluate('document.documentElement.scrollWidth > innerWidth')).toBe(false);
  expect(await top(await openPage({ stdout: await text('trends', { ...JULY, format: 'html' }) }))).toMatch(
    /^July 2026/,
  );
});

test('the row that was chosen stays in view on another day, once a filter is cleared, and under the arrow keys', async () => {
  const dags = Array.from({ length: 40 }, (_, index) => orders({ id: `dag_${index + 10}`, tasks: line(60 - index) }));
  const { scheduler, text } = await production(dags, { dag_10: { deadline: '07:00' } });
  scheduler.advanceTo(at(3));
  const page = await openPage(
    { stdout: await text('watch', { format: 'html' }) },
    { viewport: { width: 1280, height: 600 } },
  );
  const selected = page.locator('[aria-selected=true]');
  await page.getByRole('searchbox').fill('dag_45:load');
  await page.keyboard.press('Enter');
  await page.getByRole('searchbox').fill('');
  expect([await selected.locator('.label').textContent(), await isOnScreen(selected)]).toEqual(['load', true]);

  await page.getByLabel('Day').selectOption({ index: 2 });
  await expect.poll(() => details(page)).toMatch(/^load\s+DAG\s+dag_45\s+Run\s+\S+2026-06-02/);
  await page.getByRole('tree').scrollIntoViewIfNeeded();
  expect(await isOnScreen(selected)).toBe(true);

  await page.evaluate('scrollTo(0, 0)');
  await page.getByRole('tree').evaluate((tree) => tree.focus({ preventScroll: true }));
  for (const key of ['Home', ...Array<string>(20).fill('ArrowDown'), 'End', 'PageUp']) {
    await page.keyboard.press(key);
    expect([key, await isOnScreen(selected)]).toEqual([key, true]);
  }
});

test('a run that never began and one that hangs are marked too', async () => {
  const other = orders({ id: 'other' });
  const { scheduler, trouble, text } = await production([orders(), other], { '*': { deadline: '07:00' } });
  scheduler.advanceTo(at(8));
  await text('watch');
  scheduler.setPaused(other, true);
  trouble('orders.load', 'hang', at(9, '01:00'));
  scheduler.advanceTo(at(9));
  const page = await openPage({ stdout: await text('watch', { format: 'html' }) });
  await page.getByRole('link', { name: /^orders, wanted/ }).click();
  await expect.poll(() => cause(page).innerText()).toMatch(/load[^]*9h 4\dm, running, the cause/);
  await page.getByRole('link', { name: /^other, wanted .* never began/ }).click();
  await expect.poll(() => cause(page).innerText()).toMatch(/no run, the cause/);
});

test('the night on which the clocks go back is one day, with its hour twice', async () => {
  const zone = 'Europe/Berlin';
  const slow = orders({ clock: dailyAt(1, 0, { zone }), tasks: line(200) });
  const hourly = orders({ id: 'hourly', clock: dailyAt(0, 0, { hours: every(12, 24) }), tasks: line(1) });
  const { scheduler, pace, text } = await production([slow, hourly], { orders: { deadline: `05:00 ${zone}` } });
  const [changeMs, readMs] = [Date.parse('2026-10-25T01:00Z'), Date.parse('2026-10-27T12:00Z')];
  pace(({ id }, { dueMs }) => (id === 'load' && Math.abs(dueMs - changeMs) < 4e7 ? 2 : 1), 0);
  scheduler.advanceTo(readMs);
  await text('watch');
  const page = await openPage({ stdout: await text('trends', { format: 'html' }) });
  const days = await page.getByLabel('Day').locator('option').allTextContents();
  expect(days.filter((day) => /2[456] October/.test(day))).toEqual([
    'Monday 26 October 2026, up to 05:00',
    '✕ Sunday 25 October 2026, up to 05:00: orders missed',
    'Saturday 24 October 2026, up to 05:00',
  ]);
  await barOf(page, '25 October').click();
  await expect.poll(() => sentence(page)).toMatch(/was 20m 0\ds late/);
  await page.keyboard.press('z');
  expect((await ticks(page)).filter((tick) => tick === '02:00')).toHaveLength(2);
  await page.keyboard.press('0');
  const [bar, deadline] = [
    await boxOf(page, 'publish', '.work'),
    (await page.locator('.backdrop .deadline').boundingBox())!,
  ];
  expect([bar.x < deadline.x, deadline.x < bar.x + bar.width]).toEqual([true, true]);
});

test("names from Airflow and Git stay text in a review's every format", async () => {
  const name = '<img src=x onerror=alert(1)>"|@team #7 [a](b)';
  const dag = orders({ tasks: [{ id: name, seconds: 3600, after: [] }] });
  const { scheduler, pace, text } = await production([dag, orders({ id: 'other' })], { orders: { deadline: '03:30' } });
  pace((_, { dueMs }) => (dueMs > at(11) ? 2 : 1));
  scheduler.advanceTo(at(15));
  await text('watch');
  const page = await openPage({ stdout: await text('trends', { format: 'html' }) });
  await page.locator('.plot .late').first().click();
  expect([await top(page), await sentence(page), await page.locator('img').count()]).toEqual([
    expect.stringContaining(`Keep ${name} in orders`),
    expect.stringContaining(name),
    0,
  ]);
  const outsideCode = (await text('trends', { format: 'markdown' })).replace(/`[^`]*`/g, '');
  expect(outsideCode).not.toMatch(/<img|@team|#7|\[a\]/);
});

test("a review opens on its newest miss, and a frequent DAG's other runs are out of the way", async () => {
  const hourly = orders({ clock: dailyAt(0, 0, { hours: every(1, 24) }), tasks: line(10) });
  const { trouble, watch, text } = await production([hourly, orders({ id: 'other' })], { orders: { deadline: '30m' } });
  trouble('orders.load', 'fail', at(2, '19:30'), at(2, '20:30'));
  await watch(at(5));
  const page = await openPage({ stdout: await text('trends', { format: 'html' }) });
  expect(await sentence(page)).toMatch(/20:00 UTC.*load in orders failed/);
  expect(await labels(page)).toEqual(['orders', '20:00:00 on 3 Jun', 'extract', 'load']);
  expect(await page.locator('.ends').innerText()).toMatch(/^1 June\s+6 June$/);
  expect(await page.locator('.plot .unbounded').count()).toBe(1);
  expect(await page.getByLabel('Critical path only').isChecked()).toBe(true);
});
