import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli, folder } from '../support/programs.js';
import { team } from '../support/story.js';
import { until } from '../support/until.js';

test('a sensor whose partner has no run is named, with a date that has one', async () => {
  const { airflow, check } = await team();
  const partner = airflow.runs('upstream')[0];
  partner.logical_date = '2025-02-01T00:00:00Z';
  airflow.plays(airflow.recording('downstream', 'example')).holds = true;
  const checked = check({ 'dag-id': 'downstream', 'logical-date': '2025-01-01T01:00:01Z' });
  await until('the run', () => airflow.triggered.length);

  const path = `/dags/downstream/dagRuns/${airflow.triggered[0].dag_run_id}/taskInstances`;
  const sensor = airflow.replies[path].task_instances.find((row: any) => row.task_id === 'one_task');
  sensor.state = 'running';
  for (const rest of ['/one_task', '/one_task/logs/1'])
    airflow.replies[path + rest] = airflow.replies[`/dags/downstream/dagRuns/example/taskInstances${rest}`];
  expect((await checked).dags[0].error).toBe(
    'one_task of downstream waits for the run of upstream dated 2025-01-01T00:00:00Z, and there is none. ' +
      'Set logical-date to 2025-02-01T01:00:01Z, for which it has one.',
  );
  expect(airflow.triggered[0].state).toBe('failed');
});

test('a lock that never lapses is named', async () => {
  const { inputs } = await team();
  const file = join(folder({ 'baseline.json.lock/.keep': '' }), 'baseline.json');
  utimesSync(`${file}.lock`, new Date(2100, 0), new Date(2100, 0));
  expect(await cli('record', { ...inputs, 'baseline-file': file })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(`delete ${file}.lock`),
  });
});
