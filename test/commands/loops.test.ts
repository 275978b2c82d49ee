import { join } from 'node:path';
import { expect, test } from 'vitest';
import { factsIn } from '../support/production.js';
import { cli, cliJson, folder } from '../support/programs.js';
import { RecordedAirflow } from '../support/recorded-airflow.js';

test('a history keeps each iteration, and what-if prices them all', async () => {
  const airflow = await RecordedAirflow.start();
  const file = join(folder(), 'history.json');
  await cli('record', { ...airflow.login, 'dag-id': 'looped', 'baseline-file': file });
  const loops = factsIn(file, 'looped').profiles[0]!.tasks.flatMap(({ iterations }) => iterations ?? []);
  expect(loops).toEqual(Array(4).fill({ loopId: 'batch', numbers: [1, 2] }));
  const price = async (scale: string) =>
    (await cliJson('what-if', { 'dag-id': 'looped', 'production-file': file, scale })).change_seconds;
  // `left` takes 8 s in the first iteration, and `right` in the second.
  expect(await price('batch.left=2x')).toBeCloseTo(8, -0.5);
  expect(await price('batch.right=2x')).toBeCloseTo(8, -0.5);
});

test("an iteration's log is asked for by its region, and drawn under it", async () => {
  const airflow = await RecordedAirflow.start();
  const { stdout } = await cli('trace', { ...airflow.login, 'dag-id': 'looped_items', format: 'perfetto' });
  const { traceEvents } = JSON.parse(stdout);
  const fetches = traceEvents.filter(({ name }: any) => name === 'pages.fetch');
  expect(fetches.map(({ args }: any) => [args.loop_iteration, args.map_index]).sort()).toEqual([
    [1, 0],
    [2, 0],
    [2, 1],
  ]);
  expect(traceEvents.find(({ name }: any) => name === 'log group 1').dur).toBeCloseTo(3e6, -6);
});

test('a loop that is still going is expected to run its usual iterations', async () => {
  const airflow = await RecordedAirflow.start();
  const recorded = airflow.recording('looped', 'example');
  const nowMs = Date.now();
  const rows = recorded.list.task_instances
    .filter((row: any) => (row.loop_iteration?.iteration ?? 1) === 1)
    .map((row: any) => ({
      ...row,
      id: `${row.id} going`,
      dag_run_id: 'going',
      state: null,
      start_date: null,
      end_date: null,
      queued_when: null,
    }));
  const dates = { start_date: new Date(nowMs).toISOString(), queued_at: new Date(nowMs).toISOString(), end_date: null };
  airflow.runs('looped').unshift({ ...recorded.run, ...dates, dag_run_id: 'going', state: 'running' });
  airflow.replies['/dags/looped/dagRuns/going/taskInstances'] = { task_instances: rows };
  const expectedSeconds = async () => {
    const { review } = await cliJson('trace', { ...airflow.login, 'dag-id': 'looped', running: true });
    return (Date.parse(review.expected.finish_date) - Date.now()) / 1000;
  };
  expect(await expectedSeconds()).toBeGreaterThan(16);

  // The first iteration's 8 s are over, and the second's are still to come.
  for (const row of rows.filter(({ task_id }: any) => /start|left|right/.test(task_id)))
    Object.assign(row, { state: 'success', start_date: dates.start_date, end_date: dates.start_date });
  const seconds = await expectedSeconds();
  expect([seconds > 8, seconds < 16]).toEqual([true, true]);
});

test('no suggestion takes a loop apart', async () => {
  const { login } = await RecordedAirflow.start();
  const { stdout } = await cli('what-if', { ...login, 'dag-id': 'looped' });
  expect(stdout).toContain('Halve the time of batch.');
  expect(stdout).not.toMatch(/--drop-dependency batch\.\S+:batch\./);
});
