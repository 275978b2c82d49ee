import { expect, test } from 'vitest';
import { HOUR_MS } from '../../src/model/time.js';
import { deadlinesFile, moved, scheduledNight } from '../support/night.js';
import { baselineFile } from '../support/production.js';
import { cli } from '../support/programs.js';
import { causesIn, loading, project } from '../support/watching.js';

const watch = (dags: Parameters<typeof baselineFile>[0]) => project().watch(dags, { config: deadlinesFile() });

test.each([[[]], [[9]], [[7, 9]], [[5, 6]]])('nights %j, on which the chain broke, are misses', async (broken) => {
  const result = await watch(scheduledNight(broken));
  expect(result.deadlines).toMatchObject([{ runs: 10, met: 10 - broken.length }]);
  expect([result.status, causesIn(result)]).toEqual([
    Number(broken.length > 0),
    broken.map(() => 'ingest:load failed'),
  ]);
});

test('a night on which nothing ran is a miss', async () => {
  const dags = scheduledNight();
  for (const runs of Object.values(dags)) runs.splice(6, 1);
  expect(causesIn(await watch(dags))).toEqual(['Airflow made no run of ingest']);
});

test('a DAG that its upstream starts on some weekdays only misses nothing on the others', async () => {
  const dags = scheduledNight();
  // The last night is on the weekday of the third.
  dags.board = dags.board!.filter((_, index) => index !== 2 && index !== 9);
  dags.mail = dags.mail!.filter((_, index) => index !== 2 && index !== 9);
  expect(await watch(dags)).toMatchObject({ status: 0, findings: [], deadlines: [{ runs: 8, met: 8 }] });
});

test('a DAG whose every run has failed misses its deadline', async () => {
  const dags = scheduledNight();
  dags.board = dags.board!.map((run) => ({ ...run, isUnfit: true, hasFailed: true }));
  expect(await watch(dags)).toMatchObject({
    status: 1,
    findings: [
      { kind: 'late', dag_id: 'board', runs: 10 },
      { kind: 'stopped', dag_id: 'board' },
    ],
  });
});

test('a schedule that has moved past the deadline misses it, though each run is as fast as ever', async () => {
  const dags = scheduledNight();
  for (const [dagId, runs] of Object.entries(dags)) {
    dags[dagId] = runs.map((run, index) => {
      const setup = { ...run.setup!, timetable: null };
      return moved({ ...run, setup }, index < 7 ? 0 : 3 * HOUR_MS);
    });
  }
  const result = await watch(dags);
  expect(result).toMatchObject({ status: 1, deadlines: [{ runs: 10, met: 7 }] });
  expect(causesIn(result)).toEqual(Array(3).fill('the schedule starts after the deadline'));
});

test('a DAG with no known schedule is not green once its runs have stopped', async () => {
  const other = loading(() => 300);
  const file = baselineFile({ orders: other.slice(0, -2), other });
  const { stdout } = await cli('watch', {
    'production-file': file,
    config: deadlinesFile('orders: { deadline: 10m }'),
  });
  expect(stdout).toMatch(/^🔴 orders has not run since/);
});
