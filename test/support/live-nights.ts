// Stages the bad nights of test/live/nights.py on a real Airflow.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { LiveAirflow } from './live-airflow.js';
import { until } from './until.js';

export const runsOf = async (airflow: LiveAirflow, dagId: string): Promise<any[]> =>
  (await airflow.get(`/dags/${dagId}/dagRuns?order_by=id`)).dag_runs;
export const pathOf = (run: any) => `/dags/${run.dag_id}/dagRuns/${encodeURIComponent(run.dag_run_id)}`;

export function deployNights(airflow: LiveAirflow) {
  mkdirSync(join(airflow.home, 'dags/flags'), { recursive: true });
  airflow.deploy('nights.py', readFileSync('test/live/nights.py', 'utf8'));
}

/** A trouble is a task and what it does, as `load.fail`. Unpausing the DAG starts the run of its last 02:00. */
export function stagedNight(airflow: LiveAirflow, name: string, troubles: string[]) {
  const dagId = `night_${name}`;
  const flagOf = (trouble: string) => join(airflow.home, 'dags/flags', `${dagId}.${trouble}`);
  const newest = async () => (await runsOf(airflow, dagId)).at(-1);
  const pause = (is_paused: boolean) => airflow.call('PATCH', `/dags/${dagId}?update_mask=is_paused`, { is_paused });
  const ended = () => until(`${dagId} to end`, async () => /success|failed/.test((await newest())?.state));
  return {
    dagId,
    pause,
    ended,
    start: async () => {
      for (const trouble of troubles) writeFileSync(flagOf(trouble), '');
      await airflow.parsed(dagId);
      await pause(false);
    },
    mend: async () => {
      for (const trouble of troubles) rmSync(flagOf(trouble), { force: true });
      await sleep(8000);
    },
    reaches: (state: string) =>
      until(`${dagId} to be ${state}`, async () => {
        const run = await newest();
        return run && (await airflow.get(`${pathOf(run)}/taskInstances/load`))?.state === state;
      }),
    clear: async (task_ids: string[]) => {
      const { dag_run_id } = await newest();
      const options = { dry_run: false, only_failed: false, include_downstream: true, reset_dag_runs: true };
      await airflow.call('POST', `/dags/${dagId}/clearTaskInstances`, { dag_run_id, task_ids, ...options });
    },
    markTask: async (taskId: string) =>
      airflow.call('PATCH', `${pathOf(await newest())}/taskInstances/${taskId}`, {
        new_state: 'success',
        ...(airflow.major === 2 && { dry_run: false }),
      }),
    markRun: async (state: string) => airflow.call('PATCH', pathOf(await newest()), { state }),
  };
}
