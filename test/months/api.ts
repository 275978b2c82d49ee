// Serves a simulated Airflow as its REST API. Each row is a recorded one with the simulated values written over it.
import { readFileSync } from 'node:fs';
import { type Answer, type Received, serve } from '../support/server.js';
import { cronLineOf, tickAfter } from './clock.js';
import { type Dag, type Instance, isoOf, type Run, type Scheduler, type Task, type Try } from './scheduler.js';

export const recordingsOf = (major: number) =>
  JSON.parse(readFileSync(`test/fixtures/nights/airflow-${major}.json`, 'utf8'));

const NOT_FOUND: Answer = { status: 404, body: { detail: 'Not found' } };
const date = (ms: number | null) => (ms === null ? null : new Date(ms).toISOString());

export class Api {
  /** It may spoil an answer, or give another. */
  fault?: (request: Received, answer: Answer) => Answer | undefined;
  /** Each answer waits for it. */
  delay?: (request: Received) => Promise<void>;
  private readonly recorded: any;
  private readonly isOld: boolean;

  constructor(private readonly scheduler: Scheduler) {
    this.recorded = recordingsOf(scheduler.major);
    this.isOld = scheduler.major === 2;
  }

  async listen() {
    const server = await serve(async (request) => {
      await this.delay?.(request);
      const answer = this.answer(request);
      const headers = { date: new Date(this.scheduler.nowMs).toUTCString() };
      return { ...(this.fault?.(request, answer) ?? answer), headers };
    });
    return { ...server, login: { 'airflow-url': server.url, token: 'simulated-token' } };
  }

  dagRow(dag: Dag) {
    const { id, clock, upstreamId, isPaused = false, maxActiveRuns = 16 } = dag;
    const isTimed = clock && clock.kind !== 'outside';
    const asset = this.isOld ? 'Dataset' : 'Asset';
    let summary = upstreamId ? asset : null;
    if (isTimed) summary = (clock.kind === 'asset-or-time' ? `${asset} or ` : '') + cronLineOf(clock);
    if (clock?.kind === 'timedelta') summary = '1 day, 0:00:00';
    const last = this.scheduler.runs.get(id)!.findLast(({ type }) => type === 'scheduled');
    const next = isTimed ? date(tickAfter(clock, last?.dueMs ?? this.scheduler.nowMs)) : null;
    const shared = { dag_id: id, is_paused: isPaused, max_active_runs: maxActiveRuns, owners: ['data-platform'] };
    const row = { ...this.recorded.good.dag, ...shared, fileloc: `/opt/airflow/dags/${id}.py` };
    if (!this.isOld) {
      const dates = { next_dagrun_run_after: next, next_dagrun_logical_date: next };
      return { ...row, ...dates, relative_fileloc: `${id}.py`, timetable_summary: summary };
    }
    const interval =
      clock?.kind === 'timedelta'
        ? { __type: 'TimeDelta', days: 1, microseconds: 0, seconds: 0 }
        : summary && { __type: 'CronExpression', value: summary };
    return { ...row, next_dagrun_create_after: next, next_dagrun: next, schedule_interval: interval };
  }

  runRow({ dag, id, type, version, dueMs, queuedMs, startMs, endMs, state }: Run) {
    const { run } = this.recorded.good.runs[0];
    const row = {
      ...run,
      dag_id: dag.id,
      dag_run_id: id,
      run_type: id.split('__')[0],
      state,
      logical_date: date(dueMs),
      data_interval_end: date(dueMs),
      start_date: date(startMs),
      end_date: date(endMs),
    };
    if (this.isOld) return { ...row, execution_date: date(dueMs) };
    return {
      ...row,
      logical_date: type === 'asset' ? null : date(dueMs),
      run_after: date(dueMs),
      queued_at: date(queuedMs),
      dag_versions: [{ ...run.dag_versions[0], version_number: version }],
    };
  }

  instanceRow(run: Run, { task, ...latest }: Instance, attempt: Try = latest) {
    return {
      ...this.recorded.good.runs[0].instances[0],
      ...(!this.isOld && { id: `${run.dag.id} ${run.id} ${task.id}`, scheduled_when: date(attempt.queuedMs) }),
      dag_id: run.dag.id,
      dag_run_id: run.id,
      task_id: task.id,
      operator: operatorOf(task),
      pool: task.pool ?? 'default_pool',
      priority_weight: 1,
      state: attempt.state,
      try_number: attempt.number,
      max_tries: attempt.maxTries,
      queued_when: date(attempt.queuedMs),
      start_date: date(attempt.startMs),
      end_date: date(attempt.endMs),
    };
  }

  triesOf(run: Run, instance: Instance) {
    return [...instance.earlier, instance].map((attempt) => this.instanceRow(run, instance, attempt));
  }

  private answer({ url, json }: Received): Answer {
    const { scheduler, isOld } = this;
    const query: any = json ?? { ...Object.fromEntries(url.searchParams), states: url.searchParams.getAll('state') };
    if (url.pathname === '/ui/structure/structure_data') return this.structure(query);
    const [, api, version, resource, name, ...rest] = url.pathname.split('/').map(decodeURIComponent);
    if (api !== 'api' || version !== `v${scheduler.major - 1}`) return NOT_FOUND;
    if (resource === 'version') return { body: { version: isOld ? '2.11.2' : '3.4.1' } };
    if (resource === 'health' || name === 'health') return { body: { metadatabase: { status: 'healthy' } } };
    if (resource === 'importErrors') return page('import_errors', [], query);
    if (resource === 'config') return { status: 403, body: { detail: 'The configuration is not exposed' } };
    if (resource === 'pools') {
      const pools = [...scheduler.pools].map(([name, slots]) => ({ name, slots, include_deferred: false }));
      return name ? found(pools.find((pool) => pool.name === name)) : page('pools', pools, query);
    }
    if (resource !== 'dags') return NOT_FOUND;
    if (!name) {
      const dags = scheduler.dags.filter(({ id }) => id.includes(query.dag_id_pattern ?? ''));
      return page('dags', dags, query, (dag) => this.dagRow(dag));
    }
    if (name === '~' && rest.includes('taskInstances')) return this.instances(query);
    if (name === '~') return this.runs(query.dag_ids, query);
    const dag = scheduler.dags.find(({ id }) => id === name);
    return dag ? this.ofDag(dag, rest, query) : NOT_FOUND;
  }

  private ofDag(dag: Dag, [part, runId, ...rest]: string[], query: any): Answer {
    if (!part) return { body: this.dagRow(dag) };
    if (part === 'tasks') return { body: { tasks: dag.tasks.map((task) => this.taskRow(task, dag.tasks)) } };
    if (part === 'dagVersions')
      return { body: { dag_versions: [{ version_number: this.scheduler.versions.get(dag.id)!.length }] } };
    if (part === 'details') {
      const seconds = dag.timeoutSeconds;
      const timeout = seconds ? (this.isOld ? { days: 0, seconds } : `PT${seconds}S`) : null;
      return { body: { ...this.recorded.good.details, ...this.dagRow(dag), dag_run_timeout: timeout } };
    }
    if (!runId) return this.runs([dag.id], query);
    const run = this.scheduler.runs.get(dag.id)!.find(({ id }) => id === runId);
    return run ? this.ofRun(run, rest, query) : NOT_FOUND;
  }

  private ofRun(run: Run, [part, taskId, detail]: string[], query: any): Answer {
    if (!part) return { body: this.runRow(run) };
    if (part.startsWith('upstream')) {
      const [key, [event]] = Object.entries<any>(this.recorded.downstream.runs[0].events)[0]!;
      const { run: source, taskId: source_task_id } = run.source!;
      const ids = { source_dag_id: source.dag.id, source_run_id: source.id, source_task_id };
      return { body: { [key]: [{ ...event, ...ids, timestamp: date(run.dueMs) }] } };
    }
    if (!taskId) return page('task_instances', run.instances, query, (instance) => this.instanceRow(run, instance));
    const instance = run.instances.find(({ task }) => task.id === taskId);
    if (!instance) return NOT_FOUND;
    if (detail === 'tries') return { body: { task_instances: this.triesOf(run, instance) } };
    if (detail === 'logs') return { body: { content: logOf(run, instance) } };
    const rendered_fields = { external_dag_id: instance.task.senses, external_task_id: instance.task.sensesTaskId };
    return detail ? NOT_FOUND : { body: { ...this.instanceRow(run, instance), rendered_fields } };
  }

  private taskRow(task: Task, all: Task[]) {
    return {
      ...this.recorded.good.tasks.tasks[0],
      task_id: task.id,
      downstream_task_ids: all.filter(({ after }) => after.includes(task.id)).map(({ id }) => id),
      trigger_rule: task.rule ?? 'all_success',
      pool: task.pool ?? 'default_pool',
      queue: task.queue ?? 'default',
      execution_timeout: task.timeoutSeconds ? { __type: 'TimeDelta', days: 0, seconds: task.timeoutSeconds } : null,
      operator_name: operatorOf(task),
      class_ref: { class_name: operatorOf(task), module_path: null },
    };
  }

  private structure({ dag_id, version_number }: any): Answer {
    const tasks = this.scheduler.versions.get(dag_id)![version_number - 1]!;
    const nodes = tasks.map((task) => ({ id: task.id, type: 'task', operator: operatorOf(task) }));
    const edges = tasks.flatMap(({ id, after }) => after.map((source_id) => ({ source_id, target_id: id })));
    return { body: { nodes, edges } };
  }

  private runsOf(dagIds: string[] | undefined) {
    return (dagIds ?? [...this.scheduler.runs.keys()]).flatMap((id) => this.scheduler.runs.get(id) ?? []);
  }

  private runs(dagIds: string[] | undefined, query: any) {
    const isWithin = bounds(query, { end_date: 'endMs', logical_date: 'dueMs', execution_date: 'dueMs' });
    const runs = this.runsOf(dagIds).filter((run) => isAmong(query.states, run.state) && isWithin(run));
    const key = ({ '-end_date': 'endMs', '-start_date': 'startMs' } as const)[query.order_by as '-end_date'] ?? 'dueMs';
    // PostgreSQL puts rows with no date first.
    if (query.order_by?.startsWith('-')) runs.sort((a, b) => (b[key] ?? 9e15) - (a[key] ?? 9e15));
    return page('dag_runs', runs, query, (run) => this.runRow(run));
  }

  private instances(query: any) {
    const isWithin = bounds(query, { start_date: 'startMs', end_date: 'endMs' });
    const runIds = query.dag_run_ids && new Set(query.dag_run_ids);
    const rows: [Run, Instance][] = [];
    for (const run of this.runsOf(query.dag_ids)) {
      for (const instance of runIds && !runIds.has(run.id) ? [] : run.instances) {
        const { state, task } = instance;
        const isWanted = isAmong(query.state, state) && isAmong(query.pool, task.pool ?? 'default_pool');
        if (isWanted && isAmong(query.task_ids, task.id) && isWithin(instance)) rows.push([run, instance]);
      }
    }
    return page('task_instances', rows, query, ([run, instance]) => this.instanceRow(run, instance));
  }
}

const found = (body: unknown): Answer => (body ? { body } : NOT_FOUND);
const isAmong = (values: unknown[] | undefined, value: unknown) => !values?.length || values.includes(value);
const operatorOf = ({ senses, models }: Task) =>
  senses ? 'ExternalTaskSensor' : models ? 'BashOperator' : 'PythonOperator';

function bounds(query: any, fields: Record<string, string>) {
  const limits = Object.entries(fields)
    .filter(([name]) => query[`${name}_gte`] || query[`${name}_lte`])
    .map(([name, field]) => ({ field, from: Date.parse(query[`${name}_gte`]), to: Date.parse(query[`${name}_lte`]) }));
  return (row: any) =>
    limits.every(({ field, from, to }) => row[field] !== null && !(row[field] < from) && !(row[field] > to));
}

/** A page of a `GET` is cut to 100 rows, and that of a `POST` is not. */
function page<Row>(key: string, rows: Row[], query: any, rowOf: (row: Row) => unknown = (row) => row): Answer {
  const offset = Number(query.page_offset ?? query.offset ?? 0);
  const limit = query.page_limit ?? Math.min(100, Number(query.limit ?? 100));
  return { body: { [key]: rows.slice(offset, offset + limit).map(rowOf), total_entries: rows.length } };
}

function logOf(
  { dueMs }: Run,
  { task: { senses, sensesTaskId, models = [], modelSeconds }, startMs, endMs }: Instance,
) {
  const line = (ms: number, event: string) => ({ timestamp: date(ms), event });
  const awaited = sensesTaskId ? `tasks ['${sensesTaskId}'] in dag ${senses}` : `DAG '${senses}'`;
  if (senses) return [line(startMs!, `Poking for ${awaited} on ${isoOf(dueMs)} ... `)];
  const lines = [line(startMs!, models.length > 0 ? 'Running with dbt=1.11.16' : 'Done')];
  const allMs = (endMs ?? startMs!) - startMs! - 2000;
  const shareMs = modelSeconds ? 1000 * modelSeconds : Math.floor(allMs / models.length);
  for (const [index, model] of models.entries()) {
    const [fromMs, count] = [startMs! + 2000 + index * shareMs, `${index + 1} of ${models.length}`];
    const eachMs = modelSeconds && index === models.length - 1 ? allMs - index * shareMs : shareMs;
    const done = `${count} OK created sql table model main.${model} .... [OK in ${(eachMs / 1000).toFixed(2)}s]`;
    lines.push(line(fromMs, `${count} START sql table model main.${model} .... [RUN]`), line(fromMs + eachMs, done));
  }
  return lines;
}
