// Stores the runs that start-busy.ts queued as bench/data/busy.json: milliseconds from each run's start.
import { writeFileSync } from 'node:fs';
import { LiveAirflow } from '../../test/support/live-airflow.js';

const airflow = new LiveAirflow(3);
const { tasks } = await airflow.get('/dags/busy/tasks');
const graph = Object.fromEntries(tasks.map((task: any) => [task.task_id, task.downstream_task_ids.sort()]));
const runs: any[] = [];
for (
  let page;
  (page = await airflow.get(`/dags/busy/dagRuns?order_by=id&limit=100&offset=${runs.length}`)).dag_runs.length > 0;
) {
  runs.push(...page.dag_runs);
}

const lines = [];
for (const run of runs) {
  await airflow.finished('busy', run.dag_run_id, 3600);
  const path = `/dags/busy/dagRuns/${run.dag_run_id}`;
  const startMs = Date.parse((await airflow.get(path)).start_date);
  const dates = (row: any) =>
    [row.scheduled_when, row.queued_when, row.start_date, row.end_date].map((date) => Date.parse(date) - startMs);
  const rows = (await airflow.get(`${path}/taskInstances`)).task_instances;
  const [, percent, task] = run.dag_run_id.split('__');
  const instances = Object.fromEntries(rows.map((row: any) => [row.task_id, dates(row)]));
  lines.push(JSON.stringify({ percent: Number(percent), task: task === 'none' ? null : task, instances }));
}
const head = {
  airflow: (await airflow.get('/version')).version,
  dates: ['scheduled', 'queued', 'start', 'end'],
  pool_slots: 16,
  graph,
};
writeFileSync('bench/data/busy.json', `${JSON.stringify(head).slice(0, -1)},"runs":[\n${lines.join(',\n')}\n]}\n`);
