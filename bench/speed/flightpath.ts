// Longpole beside flightpath on the local Airflow 2, with the same command line. Run large-run.ts first.
import { markdownTable } from 'markdown-table';
import { LiveAirflow } from '../../test/support/live-airflow.js';
import { longpole, race } from './timing.js';

/** flightpath sleeps this long, once for each DAG, to spare the server. */
const FLIGHTPATH_SLEEP_SECONDS = 3;
const airflow = new LiveAirflow(2);
const pathOf = (stdout: string) =>
  JSON.parse(stdout)
    .critical_path.map((step: any) => step.task_id)
    .join();

const rows = [];
for (const [dagId, end] of [
  ['wide_1000', 'end'],
  ['deep_100', 'end'],
  ['nightly_orders', 'join'],
  ['groups', 'long_leaf'],
] as const) {
  await airflow.trigger(dagId, 'bench');
  await airflow.finished(dagId, 'bench', 1200);
  const ours = longpole(airflow.url, '--end-dag-id', dagId, '--end-task-id', end, '--dag-run-id', 'bench');
  const [a, b] = await race([ours, [process.argv[2]!, ...ours.slice(2)]], 3);
  const ratios = [b!.seconds, b!.seconds - FLIGHTPATH_SLEEP_SECONDS].map(
    (seconds) => `${(seconds / a!.seconds).toFixed(1)}×`,
  );
  rows.push([
    dagId,
    `${a!.seconds.toFixed(2)} s`,
    `${b!.seconds.toFixed(2)} s`,
    ...ratios,
    pathOf(a!.stdout) === pathOf(b!.stdout) ? 'yes' : 'no',
  ]);
}
console.log(markdownTable([['DAG', 'Longpole', 'flightpath', 'Ratio', 'Without its sleep', 'Same path'], ...rows]));
