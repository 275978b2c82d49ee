// Stores the runs that start-busy.ts queued as bench/data/busy.json.
import { LiveAirflow } from '../../test/support/live-airflow.js';
import { datesOf, saveRecording } from './recordings.js';

const airflow = new LiveAirflow(3);
const runIds: string[] = [];
for (;;) {
  const { dag_runs } = await airflow.get(`/dags/busy/dagRuns?order_by=id&limit=100&offset=${runIds.length}`);
  if (dag_runs.length === 0) break;
  runIds.push(...dag_runs.map((run: any) => run.dag_run_id));
}

const runs = [];
for (const runId of runIds) {
  await airflow.finished('busy', runId, 3600);
  const [, percent, task] = runId.split('__');
  runs.push({
    percent: Number(percent),
    task: task === 'none' ? null : task,
    instances: await datesOf(airflow, 'busy', runId),
  });
}
await saveRecording(airflow, 'busy', 16, runs);
