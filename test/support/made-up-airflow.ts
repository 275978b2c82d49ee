import { onTestFinished } from 'vitest';
import type { RunRecord } from '../../src/model/run.js';
import { seeded } from './random.js';
import { RecordedAirflow } from './recorded-airflow.js';
import { START_MS } from './records.js';
import { recordOf, type Parts, type Setting } from './scenes.js';

/** Layers of 100 tasks, each after two of the layer before. */
export function layers(count: number): Parts {
  const random = seeded(1);
  const upstream = (index: number) => `t${index - (index % 100) - 100 + random.whole(0, 99)}`;
  return Object.fromEntries(
    Array.from({ length: count }, (_, index) => [
      `t${index}`,
      { seconds: random.between(20, 100), after: index < 100 ? [] : [...new Set([upstream(index), upstream(index)])] },
    ]),
  );
}

/** The recorded Airflow 3, with DAGs of any shape and size written over the rows of a recorded one. */
export class MadeUpAirflow extends RecordedAirflow {
  constructor() {
    super(3);
    this.tokens.add('none');
    this.replies['/pools'].pools.find((pool: any) => pool.name === 'warehouse').slots = 1000;
  }

  static override async start() {
    const airflow = await new MadeUpAirflow().listen();
    onTestFinished(airflow.server.close);
    return airflow;
  }

  /** The run starts `seed` days into 2026, unless `fields` say otherwise. Its graph becomes the DAG's. */
  addRun(dagId: string, parts: Parts, seed: number, fields: any = {}, setting: Setting = {}) {
    return this.addRecord(dagId, recordOf(parts, seed, { maxActiveTasks: 1000, ...setting }), seed, fields);
  }

  addRecord(dagId: string, { tasks, instances, run: { endMs }, limits }: RunRecord, seed: number, fields: any = {}) {
    const { run: runRow, list } = this.recording('markers', 'example');
    const taskRow = this.replies['/dags/markers/tasks'].tasks.find((row: any) => row.task_id === 'load');
    const shiftMs = fields.start_date ? Date.parse(fields.start_date) - START_MS : seed * 86_400_000;
    const iso = (ms: number | null) => ms && new Date(ms + shiftMs).toISOString();
    const ids = { dag_id: dagId, dag_run_id: fields.dag_run_id ?? `run_${seed}` };
    const path = `/dags/${dagId}`;

    const file = { relative_fileloc: `${dagId}.py`, file_token: `${dagId}.py` };
    this.replies[path] = { ...this.dag('markers'), dag_id: dagId, ...file, max_active_tasks: limits.maxActiveTasks };
    this.replies[`${path}/tasks`] = {
      tasks: tasks.map(({ taskId, downstream, kind, isMapped }) => ({
        ...taskRow,
        task_id: taskId,
        downstream_task_ids: downstream,
        is_mapped: isMapped,
        operator_name: kind === 'sensor' ? 'PythonSensor' : 'BashOperator',
      })),
    };
    const dates = {
      logical_date: iso(START_MS),
      queued_at: iso(START_MS),
      run_after: iso(START_MS),
      start_date: iso(START_MS),
    };
    const run = { ...runRow, ...ids, ...dates, end_date: iso(endMs), ...fields };
    (this.replies[`${path}/dagRuns`] ??= { dag_runs: [] }).dag_runs.unshift(run);
    const rows = instances.map((own) => ({
      ...list.task_instances[0],
      ...ids,
      id: `${ids.dag_run_id} ${own.taskId} ${own.mapIndex}`,
      task_id: own.taskId,
      map_index: own.mapIndex,
      state: own.state,
      pool: own.pool,
      priority_weight: own.priorityWeight,
      operator: own.operator,
      scheduled_when: iso(own.scheduledMs),
      queued_when: iso(own.queuedMs),
      start_date: iso(own.startMs),
      end_date: iso(own.endMs),
    }));
    const listPath = `${path}/dagRuns/${encodeURIComponent(ids.dag_run_id)}/taskInstances`;
    this.replies[listPath] = { task_instances: rows };
    for (const [index, { taskId, earlierTries }] of fields.withTries ? instances.entries() : []) {
      const row = Object.assign(rows[index]!, { try_number: earlierTries.length + 1, max_tries: 0 });
      const tries = earlierTries.map(({ state, tryNumber, startMs, endMs }) => {
        return { ...row, state, try_number: tryNumber, start_date: iso(startMs), end_date: iso(endMs) };
      });
      this.replies[`${listPath}/${taskId}/tries`] = { task_instances: [...tries, row] };
    }
    return { run, rows };
  }

  forgetAllButNewest(dagId: string) {
    this.runs(dagId).splice(1);
  }
}
