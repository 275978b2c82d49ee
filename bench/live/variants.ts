// Really makes the changes that were predicted, each as a DAG of its own on the local Airflow.
import { markdownTable } from 'markdown-table';
import { median } from 'simple-statistics';
import type { LiveAirflow } from '../../test/support/live-airflow.js';
import { isClose } from '../../test/support/replay-errors.js';

/** Deploys a source under another DAG id, and gives the median seconds of its runs, from their start to their last task's end. */
export async function timeVariant(airflow: LiveAirflow, source: string, dagId: string, runs: number) {
  airflow.deploy(`${dagId}.py`, source.replace(/example\("\w+"/, `example("${dagId}"`));
  const seconds = [];
  for (let index = 0; index < runs; index++) {
    const runId = `timed_${Date.now()}`;
    await airflow.run(dagId, runId);
    const path = `/dags/${dagId}/dagRuns/${runId}`;
    const ends = (await airflow.get(`${path}/taskInstances`)).task_instances.map(
      (row: any) => Date.parse(row.end_date) || 0,
    );
    seconds.push((Math.max(...ends) - Date.parse((await airflow.get(path)).start_date)) / 1000);
  }
  return median(seconds);
}

export function printErrors(title: string, rows: [name: string, predicted: number, real: number][]) {
  const cells = rows.map(([name, predicted, real]) => [
    name,
    predicted.toFixed(1),
    real.toFixed(1),
    isClose(predicted, real) ? 'yes' : 'NO',
  ]);
  console.log(markdownTable([[title, 'Predicted (s)', 'Real (s)', 'Within 10% or 2 s'], ...cells]));
}
