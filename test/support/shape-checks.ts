import { expect, test } from 'vitest';
import { cli, cliJson, type Inputs } from './programs.js';

const nameOf = ({ dag_id, task_id, map_index, loop_iteration }: any, own: string) =>
  `${dag_id === own ? '' : `${dag_id}:`}${task_id}${map_index < 0 ? '' : `[${map_index}]`}${loop_iteration ? `#${loop_iteration}` : ''}`;

/** What the sleeps in examples/dags fix. These run against recorded replies and against live servers. */
export function checkShapes(major: number, login: () => Inputs) {
  async function trace(dagId: string, inputs: Inputs = {}) {
    const result = await cliJson('trace', { ...login(), 'dag-id': dagId, ...inputs });
    const steps: any[] = result.critical_path;
    steps.forEach((step, index) => {
      const parts = ['work', 'sensor', 'retry', 'slot', 'scheduler'].map((part) => step[`${part}_seconds`]);
      expect(Math.min(...parts)).toBeGreaterThanOrEqual(0);
      expect(parts.reduce((a, b) => a + b)).toBeCloseTo(step.total_seconds, 6);
      if (index > 0) expect(step.ready_date).toBe(steps[index - 1].end_date);
    });
    const wallMs = steps.length > 0 ? Date.parse(steps.at(-1).end_date) - Date.parse(steps[0].ready_date) : 0;
    expect(result.statistics.total_time_seconds).toBe(wallMs / 1000);
    const step = (taskId: string) => steps.find((other) => other.task_id === taskId);
    return { ...result, step, path: steps.map((other) => nameOf(other, dagId)).join(' ') };
  }

  test.each([
    ['branch', 'choose taken join'],
    ['setup_teardown', 'create slow drop'],
    ['groups', 'start stage.slow middle long_leaf'],
    ['mapped', 'items nap[1] end'],
    ['mapped_group', 'each.first[1] each.second[1] end'],
    ['mapped_nothing', 'items end'],
    ['markers', 'start load loaded ready publish end'],
    ['one_item_at_a_time', 'upload[0] upload[1] upload[2] end'],
  ])('the path of %s is %s', async (dagId, path) => {
    expect(await trace(dagId)).toMatchObject({ path, status: 0, warnings: [] });
  });

  test.each([
    ['all_success', 'slow_ok'],
    ['all_failed', 'slow_fail'],
    ['all_done', 'slow_fail'],
    ['all_skipped', 'slow_skip'],
    ['one_success', 'quick_ok'],
    ['one_failed', 'quick_fail'],
    ['one_done', 'quick_fail'],
    ['none_failed', 'slow_skip'],
    ['none_skipped', 'slow_fail'],
    ['none_failed_min_one_success', 'slow_ok'],
    ['always', ''],
    ...(major === 3 ? [['all_done_min_one_success', 'slow_fail']] : []),
  ])('under %s the task is released by "%s"', async (rule, releaser) => {
    expect((await trace('trigger_rules', { 'end-task-id': rule })).path).toBe(`${releaser} ${rule}`.trim());
  });

  test('running time spans every try, and the failed ones are not work', async () => {
    const { path, step } = await trace('retries');
    expect(path).toBe('flaky end');
    expect(step('flaky').retry_seconds).toBeGreaterThan(8);
    expect(step('flaky').work_seconds).toBeLessThan(step('flaky').retry_seconds);
  });

  test.each(['poke', 'reschedule', 'deferred'])('a sensor in %s mode waits, and does not work', async (mode) => {
    const { path, step, poke_sensors } = await trace(`sensor_${mode}`);
    expect(path).toBe('wait end');
    expect(step('wait').work_seconds).toBe(0);
    expect(step('wait').sensor_seconds).toBeGreaterThan(10);
    expect(poke_sensors.map((sensor: any) => sensor.task_id)).toEqual(mode === 'poke' ? ['wait'] : []);
  });

  test("a deferrable operator's remote job is work", async () => {
    const { path, step } = await trace('deferrable');
    expect(path).toBe('job end');
    expect(step('job').work_seconds).toBeGreaterThan(12);
  });

  test.each([
    ['pool_wait', 'second', { limit: 'pool', pool: 'warehouse', held_by: [{ task_id: 'first' }] }],
    ['one_at_a_time', 'second', { limit: 'max_active_tasks', slots: 1, held_by: [{ task_id: 'first' }] }],
    ['tenant', 'query', { pool: 'shared', held_by: [{ dag_id: 'neighbour', task_id: 'hog' }] }],
  ])('in %s the limit and its holder are named', async (dagId, taskId, waited_for) => {
    const { step } = await trace(dagId);
    expect(step(taskId)).toMatchObject({ waited_for });
    expect(step(taskId).slot_seconds).toBeGreaterThan(5);
  });

  test("a task's own limit is read from its items' dates", async () => {
    const { critical_path, tasks } = await trace('one_item_at_a_time');
    expect(critical_path[1].waited_for).toMatchObject({ limit: 'max_active_tis_per_dag', slots: 1 });
    expect(tasks.map((task: any) => task.slack_seconds)).toEqual([0, 0, 0, 0]);
  });

  test('each task in a queue for one slot has a saving', async () => {
    const loads = (await trace('pool_queue')).tasks.filter((task: any) => task.task_id.startsWith('load'));
    expect(loads.map((task: any) => task.saving_seconds >= 2)).toEqual([true, true, true, true]);
  });

  test('a task that a sensor of its own DAG waits for has no slack', async () => {
    const { tasks } = await trace('watcher');
    expect(tasks.find((task: any) => task.task_id === 'build').slack_seconds).toBeLessThan(1);
  });

  test("the savings list another DAG's tasks, and each task once", async () => {
    const savings = async (dagId: string, more = {}) => {
      const { stdout } = await cli('trace', { ...login(), 'dag-id': dagId, external: true, ...more });
      return /were instant\n(.*?)\n\n/s
        .exec(`${stdout}\n\n`)![1]!
        .split('\n')
        .map((line) => line.trim().split(' ')[0]);
    };
    expect((await savings('downstream', { 'end-task-id': 'one_task' }))[0]).toBe('upstream:load.slow');
    const names = await savings('parent');
    expect([names.includes('child:work'), new Set(names).size]).toEqual([true, names.length]);
  });

  test('a failed task fails the run, even a green one', async () => {
    const failure = { kind: 'task', task_id: 'load' };
    expect(await trace('failing')).toMatchObject({ path: 'extract load', status: 1, failure });
    expect(await trace('green_with_failure')).toMatchObject({ path: 'load clean_up', status: 1, failure });
  });

  test("a run dated before the DAG's start has no tasks", async () => {
    const { status, failure } = await trace('nightly_orders', { 'dag-run-id': 'too_early' });
    expect([status, failure.description]).toEqual([1, expect.stringContaining('start_date')]);
  });

  test('a cleared run shows its last pass, with a warning', async () => {
    expect(await trace('cleared')).toMatchObject({
      path: 'load end',
      warnings: [expect.stringContaining('was cleared')],
    });
  });

  test('an old run of a rewired DAG keeps its own path', async () => {
    const { path, warnings } = await trace('rewired');
    expect(path).toBe('start middle.left dropped end');
    // Airflow 2 keeps no old graphs.
    expect(warnings).toEqual(
      major === 3
        ? []
        : [expect.stringContaining('dropped ran but left'), expect.stringContaining('middle.right before middle.left')],
    );
  });

  const upstream = 'upstream:early upstream:load.slow';
  test.each([
    ['downstream', 'one_task', `${upstream} one_task`],
    ['downstream', 'several', `${upstream} several`],
    ['downstream', 'group', `${upstream} group`],
    ['downstream', 'whole_dag', `${upstream} upstream:finish whole_dag`],
    ['downstream', 'already_done', `${upstream} upstream:finish whole_dag already_done`],
    ['parent', 'end', 'prepare run_child child:work child:finish run_child fire_and_forget end'],
    ['child', 'finish', 'parent:prepare parent:run_child work finish'],
    ['consumer', 'consume', 'producer:prepare producer:publish consume'],
  ])('from %s.%s the path crosses DAGs', async (dagId, end, path) => {
    expect(await trace(dagId, { 'end-task-id': end, external: true })).toMatchObject({ path, warnings: [] });
  });

  test('without external the path stays in its DAG', async () => {
    expect((await trace('parent')).path).toBe('prepare run_child fire_and_forget end');
  });

  if (major === 3) {
    test('each iteration of a loop is on the path, with its own slack and address', async () => {
      const { path, warnings, tasks, critical_path } = await trace('looped');
      const iteration = (first: string, number: number) =>
        [first, 'merge', '__loop_gate'].map((id) => `batch.${id}#${number}`).join(' ');
      expect([path, warnings]).toEqual([`start ${iteration('left', 1)} ${iteration('right', 2)} end`, []]);
      const lefts = tasks.filter((task: any) => task.task_id === 'batch.left');
      expect(lefts.map((task: any) => [task.loop_iteration, task.slack_seconds > 5])).toEqual([
        [1, false],
        [2, true],
      ]);
      expect(critical_path[4].url).toMatch(/tasks\/batch.right\?region_id=[\w-]+&region_index=2$/);
    });

    test("a YAML DAG's trigger and sensor are followed, though it renders neither's target", async () => {
      const [forward, back] = [
        await trace('declared', { external: true }),
        await trace('declared_child', { external: true }),
      ];
      expect([forward.path, forward.warnings]).toEqual(['start_child declared_child:work wait_for_child end', []]);
      expect([back.path, back.warnings]).toEqual(['declared:start_child work', []]);
    });

    test('a mapped task in a loop has items in each iteration, and their tries are read', async () => {
      const { path, warnings, critical_path } = await trace('looped_items');
      expect([path, warnings]).toEqual([
        'pages.choose#1 pages.fetch[0]#1 pages.is_last#1 pages.choose#2 pages.fetch[1]#2 pages.is_last#2 end',
        [],
      ]);
      expect(critical_path[4].retry_seconds).toBeGreaterThan(4);
    });
  }

  if (major === 2) {
    test('a SubDAG is one task, with a note', async () => {
      expect(await trace('with_subdag')).toMatchObject({
        path: 'section end',
        warnings: [expect.stringContaining('SubDAG')],
      });
    });
  }
}
