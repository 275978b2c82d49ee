import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { deployNights, stagedNight } from '../support/live-nights.js';
import { cliJson, folder } from '../support/programs.js';
import { airflow, login } from './airflow.js';

const night = (name: string, ...troubles: string[]) => stagedNight(airflow, name, troubles);

test(`watch and trace tell each bad night as it was, on live Airflow ${airflow.major}`, async () => {
  deployNights(airflow);
  const [good, rerun, cleared] = [night('good'), night('rerun'), night('cleared', 'load.fail')];
  const [cleanUp, timedOut] = [night('clean_up', 'load.fail'), night('timed_out', 'load.hang')];
  const [upstream, downstream] = [night('upstream', 'load.fail'), night('downstream')];
  const [hang, noPool] = [night('hang', 'load.hang'), night('no_pool')];
  const ending = [good, rerun, cleared, cleanUp, timedOut, upstream];
  for (const dag of [downstream, ...ending, hang, noPool]) await dag.start();
  await Promise.all(ending.map((dag) => dag.ended()));

  // The deadline falls now. Then one failure is mended, one chain is started by hand, and one good run goes again.
  const deadline = new Date(Date.now() + 1000).toISOString().slice(11, 19);
  const dags = { 'night_*': { deadline, 'deadline-window': '24h' } };
  const cwd = folder({ 'longpole.yml': JSON.stringify({ dags }) });
  const inputs = { ...login, config: 'longpole.yml' };
  await Promise.all([cleared.mend(), upstream.mend()]);
  await Promise.all([cleared.clear(['load']), rerun.clear(['extract']), airflow.run(upstream.dagId, 'by_hand')]);
  await sleep(1000);
  await Promise.all([cleared.ended(), rerun.ended(), downstream.ended()]);

  const dagIds = [...ending, downstream, hang, noPool].map(({ dagId }) => dagId);
  const report = await cliJson(
    'watch',
    { ...inputs, 'dag-id': dagIds.join(), 'production-file': 'runs.json' },
    { cwd },
  );
  const told = new Map<string, any>(report.deadlines.map(({ dag_id, occurrences }: any) => [dag_id, occurrences[0]]));
  expect(Object.fromEntries([...told].map(([dagId, { status, cause }]) => [dagId, `${status}: ${cause}`]))).toEqual({
    night_good: 'met: null',
    night_rerun: 'met: null',
    night_cleared: 'late: load failed',
    night_clean_up: 'failed: load failed',
    night_timed_out: 'failed: it reached its dagrun_timeout in load',
    night_upstream: 'late: load failed',
    night_downstream: 'late: night_upstream:load failed',
    night_hang: expect.stringMatching(/^late: load has been running/),
    night_no_pool: expect.stringMatching(/^late: load .*missing/),
  });
  for (const { dagId } of [rerun, cleared, downstream]) {
    const { review } = await cliJson('trace', { ...inputs, 'dag-id': dagId }, { cwd });
    expect(review.occurrence).toEqual(told.get(dagId));
  }
  await Promise.all([hang.mend(), timedOut.mend(), noPool.markRun('failed')]);
});
