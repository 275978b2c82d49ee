import { expect, test } from 'vitest';
import { boxOf, chosen, details, labels, rowOf, top, usePages } from '../support/pages.js';
import { nightWith } from './night.js';

const openPage = usePages();

test("plan's page says the change, and opens on what it moves in the whole day", async () => {
  const change = nightWith([['model', 'external_task_id="load"', 'external_task_id="archive"']]);
  const page = await openPage(await change.run({ format: 'html' }));
  expect(await top(page)).toMatch(/external_task_id: .*load.* → .*archive/);
  expect([await chosen(page), await labels(page)]).toEqual([
    'loaded',
    expect.arrayContaining(['model', 'loaded', 'sales', 'board', 'mail']),
  ]);
  expect(await details(page)).toMatch(/ends 15m ..s later[^]*Waited for, in other DAGs\s+ingest:archive/);
  expect((await boxOf(page, 'board', '.bar')).x).toBeGreaterThan((await boxOf(page, 'board', '.usual')).x);
  await page.getByRole('button', { name: 'ingest:archive' }).click();
  expect(await rowOf(page, 'archive').getAttribute('aria-label')).toContain('on the critical path');
});

test('a moved schedule is drawn beside where it was', async () => {
  const page = await openPage(await nightWith([['audit', '0 6', '0 2']]).run({ format: 'html' }));
  expect(await rowOf(page, 'audit').innerText()).toContain('ends 4h 00m earlier');
  expect(await rowOf(page, 'board').innerText()).toContain('ends 1h 20m later');
});

test('a change that stops a DAG has no chart in which that DAG ends', async () => {
  const { stdout } = await nightWith([['model', 'external_task_id="load"', 'external_task_id="lod"']]).run({
    format: 'html',
  });
  expect([stdout.includes('could no longer finish'), stdout.includes('"data":[')]).toEqual([true, false]);
});
