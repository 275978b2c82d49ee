import { expect, test } from 'vitest';
import { HOUR_MS } from '../../src/model/time.js';
import { dbtNights, type Log, WAREHOUSE } from '../support/dbt.js';
import { deadlinesFile, night, nightFile, scheduledNight } from '../support/night.js';
import { boxOf, chosen, details, labels, limits, rowOf, ticks, top, usePages } from '../support/pages.js';
import { baselineFile } from '../support/production.js';
import { cli, type Inputs } from '../support/programs.js';
import { before, loading, project } from '../support/watching.js';

const openPage = usePages();
const DEADLINES = 'board:\n    deadline: "09:30 Asia/Kolkata"\n  audit:\n    deadline: "14:00 Asia/Kolkata"';

async function open(command: string, file: string, inputs: Inputs = {}, cwd?: string) {
  return openPage(await cli(command, { 'production-file': file, format: 'html', ...inputs }, { cwd }));
}

test.each([3, 2])('the production page has the margins, the findings and the night, from format %i', async (format) => {
  const file = nightFile(
    night((index) => (index >= 7 ? 1800 : 0)),
    { format },
  );
  const page = await open('watch', file, { config: deadlinesFile(DEADLINES) }, project().root);
  expect(await top(page)).toMatch(
    /missed 3 times out of 20[^]*Margin, by day[^]*ingest takes 30m 00s longer[^]*board missed its 09:30 deadline/,
  );
  const plot = page.locator('tr', { hasText: 'board' }).locator('.plot').first();
  expect([await plot.locator('.met').count(), await plot.locator('.late').count()]).toEqual([7, 3]);

  expect(await page.locator('.row.run .label').allTextContents()).toEqual([
    'ingest',
    'model',
    'board',
    'mail',
    'audit',
  ]);
  expect(await page.locator('.row.run.critical .label').allTextContents()).toEqual(['ingest', 'model', 'board']);
  expect(await ticks(page)).toEqual(expect.arrayContaining(['08:00', '09:00']));
  expect([await page.locator('.link').count(), await limits(page)]).toEqual([
    3,
    expect.arrayContaining(['Pool warehouse: at most 2 of 2 in use']),
  ]);
  const overshoot = async () => {
    const { x, width } = await boxOf(page, 'board', '.bar');
    return x + width - (await page.locator('.backdrop .deadline').boundingBox())!.x;
  };
  expect(await overshoot()).toBeGreaterThan(0);

  await page.getByLabel('Critical path of').selectOption({ index: 1 });
  expect(await page.locator('.row.critical .label').allTextContents()).toEqual(['audit']);
  expect(await page.getByLabel('Day').locator('option').count()).toBe(10);
  await page.getByLabel('Day').selectOption({ index: 5 });
  await expect.poll(() => page.getByLabel('Critical path of').inputValue()).toMatch(/^board, .* before 09:30/);
  expect(await overshoot()).toBeLessThan(0);

  await rowOf(page, 'model').click();
  await page.keyboard.press('ArrowDown');
  expect(await details(page)).toMatch(/^loaded[^]*Waited for, in other DAGs\s+ingest:load/);
});

test('a dbt task opens into its models, and a history marks the step and its merge, all as text', async () => {
  const repo = project();
  const subject = '<img src=x onerror=alert(1)> </script>';
  repo.merge('transform/models/fares.sql', `${subject} (#42)`, before(16));
  const slow: Log = { ...WAREHOUSE, fares: [360, 1800], not_null_fares_day: [2160, 30], report: [2190, 60] };
  const runs = dbtNights((index) => (index >= 16 ? slow : WAREHOUSE), 2, 20);
  const page = await open('watch', baselineFile({ '<b>warehouse': runs }), {}, repo.root);
  await page.getByRole('searchbox').fill('model fares');
  await page.keyboard.press('Enter');
  expect(await details(page)).toMatch(
    /Took\s+30m 00s[^]*Usually 15m 00s[^]*in 20 days[^]*from 15m 00s to 30m 00s[^]*#42: <img/,
  );
  const columns = await page.locator('.history i').evaluateAll((all) => all.map(({ className }) => className));
  expect(columns.indexOf('at-step at-merge')).toBe(16);
  await page.getByRole('searchbox').fill('');
  await page.getByRole('button', { name: 'Fold all' }).click();
  await rowOf(page, 'dbt_build').click();
  expect(await labels(page)).toEqual(expect.arrayContaining(['model fares', 'model report']));
  expect([await top(page), await page.locator('img, b').count()]).toEqual([expect.stringContaining(subject), 0]);
});

test('what-if draws the whole day before and after, says the change, and opens on what moved', async () => {
  const { audit, ...others } = night();
  const narrow = audit!.map((run) => ({ ...run, tasks: run.tasks.map((task) => ({ ...task, slots: 1 })) }));
  const page = await open('what-if', nightFile({ ...others, audit: narrow }), {
    'dag-id': 'model',
    pool: 'warehouse=1',
    config: deadlinesFile(),
  });
  expect(await top(page)).toContain('pool warehouse: 2 → 1 slot');
  expect([await labels(page), await chosen(page)]).toEqual([
    expect.not.arrayContaining(['ingest', 'loaded']),
    expect.stringMatching(/^(sales|stock)$/),
  ]);
  expect(await rowOf(page, 'board').innerText()).toMatch(/ends 30m 0.s later/);
  expect((await boxOf(page, 'board', '.bar')).x).toBeGreaterThan((await boxOf(page, 'board', '.usual')).x + 50);
  expect(await details(page)).toMatch(/Its slot was held by\s+(sales|stock)/);
  await page.getByLabel('Only what moved').uncheck();
  expect(await labels(page)).toEqual(expect.arrayContaining(['ingest', 'audit']));
});

test.each(['audit', 'board'])(
  'a DAG that is moved from after the deadline into the night is drawn in that night, when asked of %s',
  async (dagId) => {
    const inputs = { 'dag-id': dagId, schedule: 'audit=0 2 * * *', config: deadlinesFile() };
    const page = await open('what-if', nightFile(), inputs);
    expect(await rowOf(page, 'audit').innerText()).toContain('ends 4h 00m earlier');
    expect(await rowOf(page, 'board').innerText()).toContain('ends 1h 20m later');
  },
);

test('a chain that is moved past its deadline is drawn against the deadline that it misses', async () => {
  const schedule = ['ingest=0 5 * * *', 'model=0 5 * * *'].join('\n');
  const page = await open('what-if', nightFile(), { 'dag-id': 'ingest', schedule, config: deadlinesFile() });
  expect(await page.getByLabel('Critical path of').locator('option').first().innerText()).toMatch(
    /^board, .* late for 04:00/,
  );
});

test('a night that ran past its deadline is not drawn again in the next day', async () => {
  const file = nightFile(night(() => 1800));
  const page = await open('watch', file, { config: deadlinesFile(), 'fail-on': 'never' });
  expect(await rowOf(page, 'model').innerText()).toContain('5 tasks');
});

test("a day's margin is that of its worst run, and a failed day is a miss", async () => {
  const runs = loading(() => 300, 6);
  const [slow] = loading(() => 900, 6);
  const extra = [slow!, runs[0]!].map((run, index) => {
    const moved = (ms: number) => ms + (12 + index) * HOUR_MS;
    return {
      ...run,
      runId: `extra_${index}`,
      dueMs: moved(run.dueMs),
      startMs: moved(run.startMs),
      endMs: moved(run.endMs),
    };
  });
  runs[3] = { ...runs[3]!, hasFailed: true, isUnfit: true };
  const page = await open('watch', baselineFile({ orders: [runs[0]!, ...extra, ...runs.slice(1)] }), {
    deadline: '10m',
  });
  expect(await page.locator('.plot .late').evaluateAll((all) => all.map((bar) => bar.title))).toEqual([
    expect.stringMatching(/ late$/),
    expect.stringMatching(/did not finish$/),
  ]);
  expect(await page.locator('.plot .met').count()).toBe(4);
});

test('a change that stops a DAG is not drawn as if that DAG ended', async () => {
  const inputs = { 'production-file': nightFile(), 'dag-id': 'audit', pool: 'warehouse=1', format: 'html' };
  const { stdout } = await cli('what-if', inputs);
  expect(stdout).toMatch(/<h1><code>audit<\/code> could no longer finish/);
  expect(stdout).not.toMatch(/"data":\[|still take/);
});

test('the production page opens on a night that failed, and marks the task that failed', async () => {
  const page = await open('watch', nightFile(scheduledNight([9])), { config: deadlinesFile() });
  expect(await top(page)).toMatch(/board missed its deadline 1 time[^]*load in ingest failed/);
  expect(await labels(page)).not.toContain('board');
  expect(await details(page)).toMatch(/^load[^]*State\s+failed/);
});

test('a task off the path has its slack, and a retry that waited for no slot names no holder', async () => {
  const page = await open('watch', nightFile(night()), { config: deadlinesFile() });
  await page.getByLabel('Day').selectOption({ index: 2 });
  await page.getByRole('searchbox').fill('rates');
  await page.keyboard.press('Enter');
  expect(await details(page)).toMatch(/Failed tries[^]*Slack in its own run\s+4m 00s/);
  expect(await details(page)).not.toContain('held by');
});

test("a dbt task's models are not called new when it moves, and a search takes task/model", async () => {
  const file = baselineFile({ model: dbtNights(WAREHOUSE) });
  const page = await open('what-if', file, { 'dag-id': 'model', scale: 'dbt_build=200%' });
  await page.getByRole('searchbox').fill('dbt_build/fares');
  await page.keyboard.press('Enter');
  expect(await chosen(page)).toBe('model fares');
  expect(await rowOf(page, 'dbt_build').innerText()).toMatch(/ends .* later/);
  expect(await page.locator('.row.step').allInnerTexts()).not.toContainEqual(expect.stringMatching(/new/));
  expect(await rowOf(page, 'model fares').locator('.usual').count()).toBe(0);
});
