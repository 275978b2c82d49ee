import pLimit from 'p-limit';
import type { LiveAirflow } from './live-airflow.js';
import { until } from './until.js';

const RESUMED = ['sensor_reschedule', 'sensor_deferred', 'deferrable', 'deferred_pool'];
const SIMPLE = `mapped_group sensor_poke retries pool_wait one_at_a_time
  branch trigger_rules setup_teardown green_with_failure failing groups mapped mapped_nothing
  markers passing one_item_at_a_time pool_queue watcher`.split(/\s+/);

export const DATED = { logical_date: '2025-01-01T00:00:00Z' };

/** Makes one run, with the id `example`, of each DAG shape in examples/dags. */
export async function runShapes(airflow: LiveAirflow) {
  const id = 'example';
  const isNewest = await airflow.isAtLeast('3.4');
  const simple = isNewest ? [...SIMPLE, 'looped', 'looped_items'] : SIMPLE;
  const newest = async (dagId: string) => {
    const done = async () => (await airflow.get(`/dags/${dagId}/dagRuns`)).dag_runs[0]?.state === 'success';
    await until(`a run of ${dagId}`, done);
  };
  // Airflow fails a task that resumes before its last process has exited, which on a busy machine can take seconds.
  const runResumed = async (dagId: string, tries = 3): Promise<void> => {
    await airflow.run(dagId, id);
    const path = `/dags/${dagId}/dagRuns/${id}`;
    if ((await airflow.get(path)).state === 'success') return;
    if (tries === 1) throw new Error(`Airflow keeps failing ${dagId}`);
    await airflow.call('DELETE', path);
    await runResumed(dagId, tries - 1);
  };
  const scenes = [
    async () => {
      await airflow.trigger('downstream', id, { logical_date: '2025-01-01T01:00:00Z' });
      await airflow.run('upstream', 'another_id', { logical_date: '2025-01-01T00:00:00Z' });
      await airflow.finished('downstream', id);
    },
    async () => {
      await airflow.run('rewired', id);
      airflow.edit('rewired.py', 'REWIRED = False', 'REWIRED = True');
      await until('the new shape', async () => {
        await airflow.reparse('rewired');
        return (await airflow.get('/dags/rewired/tasks')).tasks.length === 4;
      });
    },
    async () => {
      await airflow.run('cleared', id);
      const clear = { dry_run: false, dag_run_id: id, task_ids: ['load', 'end'], only_failed: false };
      await airflow.call('POST', '/dags/cleared/clearTaskInstances', { ...clear, reset_dag_runs: true });
      await airflow.finished('cleared', id);
    },
    async () => {
      await airflow.trigger('neighbour', id);
      const hog = `/dags/neighbour/dagRuns/${id}/taskInstances/hog`;
      await until('the pool to be taken', async () => (await airflow.get(hog)).start_date);
      await airflow.run('tenant', id);
    },
    () => airflow.run('parent', id),
    () => airflow.run('producer', id).then(() => newest('consumer')),
    () => airflow.run('nightly_orders', 'too_early', { logical_date: '2020-01-01T00:00:00Z' }),
    ...(airflow.major === 2 ? [() => airflow.run('with_subdag', id)] : []),
    ...(isNewest ? [() => airflow.run('declared', id, DATED)] : []),
    ...RESUMED.map((dagId) => () => runResumed(dagId)),
    ...simple.map((dagId) => () => airflow.run(dagId, id)),
  ];
  // The first parse and a server's first task are slow, and would upset the order that the sleeps fix.
  for (const dagId of [...RESUMED, ...simple]) await airflow.parsed(dagId);
  await airflow.run('detached', 'warm_up');
  await pLimit(4).map(scenes, (scene) => scene());
}
