// The files in bench/data: each task's dates, in milliseconds from its run's start.
import { readFileSync, writeFileSync } from 'node:fs';
import type { RunRecord } from '../../src/model/run.js';
import type { LiveAirflow } from '../../test/support/live-airflow.js';
import { at, instance, record, task } from '../../test/support/records.js';

export async function datesOf(airflow: LiveAirflow, dagId: string, runId: string) {
  const path = `/dags/${dagId}/dagRuns/${runId}`;
  const startMs = Date.parse((await airflow.get(path)).start_date);
  const dates = (row: any) =>
    [row.scheduled_when, row.queued_when, row.start_date, row.end_date].map((date) => Date.parse(date) - startMs);
  const rows = (await airflow.get(`${path}/taskInstances`)).task_instances;
  return Object.fromEntries(rows.map((row: any) => [row.task_id, dates(row)]));
}

export async function saveRecording(airflow: LiveAirflow, dagId: string, poolSlots: number, runs: object[]) {
  const { tasks } = await airflow.get(`/dags/${dagId}/tasks`);
  const head = {
    airflow: (await airflow.get('/version')).version,
    dates: ['scheduled', 'queued', 'start', 'end'],
    pool_slots: poolSlots,
    graph: Object.fromEntries(tasks.map((row: any) => [row.task_id, row.downstream_task_ids.sort()])),
  };
  const lines = runs.map((run) => JSON.stringify(run));
  writeFileSync(
    `bench/data/${dagId}.json`,
    `${JSON.stringify(head).slice(0, -1)},"runs":[\n${lines.join(',\n')}\n]}\n`,
  );
}

/** Each run's labels, and the run as Airflow's API gave it, in the order in which they ran. */
export function readRecording<Labels>(dagId: string): (Labels & { record: RunRecord })[] {
  const { graph, pool_slots, runs } = JSON.parse(readFileSync(`bench/data/${dagId}.json`, 'utf8'));
  const tasks = Object.entries<string[]>(graph).map(([id, downstream]) => task(id, downstream));
  return runs.map((run: any) => {
    const instances = Object.entries<number[]>(run.instances).map(([id, dates]) => {
      const [scheduled, queued, start, end] = dates.map((ms) => ms / 1000) as [number, number, number, number];
      return instance(id, start, end, { scheduledMs: at(scheduled), queuedMs: at(queued), pool: dagId });
    });
    return { ...run, record: record(tasks, instances, { poolSlots: new Map([[dagId, pool_slots]]) }) };
  });
}
