// Runs each example DAG on the local Airflow, and sets its replay beside its clock.
import { markdownTable } from 'markdown-table';
import pLimit from 'p-limit';
import { LiveAirflow } from '../../test/support/live-airflow.js';
import { clockAndReplay, isClose } from '../../test/support/replay-errors.js';

const airflow = new LiveAirflow(Number(process.argv[2]));
/** The examples that run by themselves and succeed. */
const dagIds = `nightly_orders branch setup_teardown groups mapped mapped_group mapped_nothing retries sensor_poke
  sensor_reschedule sensor_deferred deferrable pool_wait one_at_a_time markers passing deferred_pool one_item_at_a_time
  pool_queue watcher parent cleared rewired upstream producer`.split(/\s+/);
const runId = `replay_${Date.now()}`;
for (const dagId of dagIds) await airflow.parsed(dagId);
await airflow.run('detached', runId);
// The examples only sleep, and share no small pool, so two at a time leave Airflow quiet.
const rows = await pLimit(2).map(dagIds, async (dagId) => {
  await airflow.run(dagId, runId);
  const { clock, replayed } = await clockAndReplay(airflow.url, 'admin', dagId, runId);
  return [dagId, clock.toFixed(1), (replayed - clock).toFixed(1), isClose(replayed, clock) ? 'yes' : 'NO'];
});
console.log(markdownTable([[`Airflow ${airflow.major}`, 'Clock (s)', 'Error (s)', 'Within 10% or 2 s'], ...rows]));
