import { describe, expect, test } from 'vitest';
import { Api, recordingsOf } from './api.js';
import { DAY, dailyAt, HOUR } from './clock.js';
import { type Dag, type Run, Scheduler, type Task, type Trouble } from './scheduler.js';

const START_MS = Date.UTC(2026, 5, 1);

/** All that a row says but for its exact dates: of those, only which it has, and how they lie to the run's. */
function shapeOf({ run, instances, tries }: any) {
  const place = (date: string | null) => {
    if (!date) return 'none';
    if (run.start_date && Date.parse(date) < Date.parse(run.start_date)) return 'before the run';
    return run.end_date && Date.parse(date) > Date.parse(run.end_date) + 1000 ? 'after the run' : 'in the run';
  };
  const lineOf = ({ state, try_number, max_tries, start_date, end_date }: any) => {
    const isInstant = start_date && start_date === end_date;
    return `${state} ${try_number}/${max_tries}: ${place(start_date)}, ${isInstant ? 'at once' : place(end_date)}`;
  };
  const tasks = instances.map((row: any) => [row.task_id, [...new Set([...tries[row.task_id], row].map(lineOf))]]);
  return [run.run_type, run.state, run.start_date !== null, run.end_date !== null, Object.fromEntries(tasks)];
}

interface Staged {
  trouble?: [taskId: string, Trouble];
  dag?: Partial<Dag>;
  load?: Partial<Task>;
  publish?: Partial<Task>;
  then?: (scheduler: Scheduler, run: Run) => void;
}

const failing: Staged['trouble'] = ['load', 'fail'];
const clearing = (taskId: string, isPaused: boolean) => (scheduler: Scheduler, run: Run) => {
  scheduler.setPaused(run.dag, isPaused);
  scheduler.clear(run, taskId);
};
const stopping = (scheduler: Scheduler, run: Run) => scheduler.markRun(run, 'failed');
const byHand: Staged = {
  trouble: failing,
  publish: { isOutlet: true },
  then: (scheduler, run) => scheduler.start(run.dag, 'manual'),
};

const NIGHTS: Record<string, Staged> = {
  good: {},
  failed: { trouble: failing },
  retried: { trouble: ['load', 'once'], load: { retries: 1 } },
  clean_up: { trouble: failing, publish: { rule: 'all_done' } },
  skipped: { trouble: ['load', 'skip'] },
  timed_out: { trouble: ['load', 'hang'], dag: { timeoutSeconds: 600 } },
  cleared: { trouble: failing, then: clearing('load', false) },
  cleared_waiting: { trouble: failing, then: clearing('load', true) },
  rerun: { then: clearing('extract', false) },
  rerun_waiting: { then: clearing('extract', true) },
  marked_task: { trouble: failing, then: (scheduler, run) => scheduler.markTask(run, 'load') },
  marked_last: { trouble: ['publish', 'fail'], then: (scheduler, run) => scheduler.markTask(run, 'publish') },
  marked_run: { trouble: failing, then: (scheduler, run) => scheduler.markRun(run, 'success') },
  hang: { trouble: ['load', 'hang'] },
  hang_stopped: { trouble: ['load', 'hang'], then: stopping },
  no_pool: { load: { pool: 'missing' } },
  no_pool_stopped: { load: { pool: 'missing' }, then: stopping },
  upstream: byHand,
  downstream: byHand,
};

describe.each([2, 3])('the simulator answers as Airflow %i did', (major) => {
  const recorded = recordingsOf(major);

  test.each(Object.entries(NIGHTS))('on the night %s', (name, { trouble, then, load, publish, dag: more }) => {
    const tasks = [
      { id: 'extract', seconds: 60, after: [] },
      { id: 'load', seconds: 60, after: ['extract'], ...load },
      { id: 'publish', seconds: 60, after: ['load'], ...publish },
    ];
    const dag = { id: 'night', tasks, clock: dailyAt(2), ...more };
    const downstream = { id: 'downstream', tasks: tasks.map((task) => ({ ...task })), upstreamId: 'night' };
    const scheduler = new Scheduler(major, [dag, downstream], START_MS);
    if (trouble) scheduler.troubles.set(`night.${trouble[0]}`, trouble[1]);
    scheduler.advanceTo(START_MS + 4 * HOUR);
    if (then) scheduler.troubles.clear();
    then?.(scheduler, scheduler.newest(dag)!);
    scheduler.advanceTo(START_MS + 5 * HOUR);

    const api = new Api(scheduler);
    const simulated = scheduler.runs.get(name === 'downstream' ? name : 'night')!.map((run) => ({
      run: api.runRow(run),
      instances: run.instances.map((instance) => api.instanceRow(run, instance)),
      tries: Object.fromEntries(run.instances.map((instance) => [instance.task.id, api.triesOf(run, instance)])),
    }));
    expect(simulated.map(shapeOf)).toEqual(recorded[name].runs.map(shapeOf));
  });

  test.each<[string, Partial<Dag>]>([
    ['schedule_own_zone', { clock: dailyAt(2, 0, { zone: 'America/New_York' }) }],
    ['schedule_dag_zone', { clock: dailyAt(2, 0, { zone: 'Europe/Berlin' }) }],
    ['schedule_asset_or_time', { clock: dailyAt(2, 0, { kind: 'asset-or-time' }) }],
    ['schedule_wrapped', { clock: dailyAt(0, 0, { hours: [0, 1, 2, 22, 23], hourField: '22-2' }) }],
    ['schedule_none', {}],
    ['downstream', { upstreamId: 'night' }],
  ])('for %s, after days on which it made no run', (name, more) => {
    const { date, dag: row, runs } = recorded[name];
    const dag = { id: name, tasks: [{ id: 'done', seconds: 1, after: [] }], isPaused: true, ...more };
    const scheduler = new Scheduler(major, [dag], Date.parse(date) - 3 * DAY);
    scheduler.advanceTo(Date.parse(date));
    scheduler.setPaused(dag, false);

    const api = new Api(scheduler);
    const scheduleIn = (dagRow: any, runRows: any[]) => [
      dagRow.timetable_summary ?? dagRow.schedule_interval?.value,
      Date.parse(dagRow.next_dagrun_run_after ?? dagRow.next_dagrun_create_after),
      runRows.filter((run) => run.run_type === 'scheduled').map((run) => Date.parse(run.data_interval_end)),
    ];
    const made = scheduler.runs.get(name)!.map((run) => api.runRow(run));
    expect(scheduleIn(api.dagRow(dag), made)).toEqual(
      scheduleIn(
        row,
        runs.map(({ run }: any) => run),
      ),
    );
  });
});
