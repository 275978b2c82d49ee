import { describe, expect, test } from 'vitest';
import { dailyAt } from './clock.js';
import { at, findingsIn, production } from './production.js';
import type { Dag } from './scheduler.js';
import { line } from './team.js';

const nightly = (id: string, more: Partial<Dag> = {}): Dag => ({ id, clock: dailyAt(2), tasks: line(50), ...more });
const causesIn = ({ findings }: any) => new Set(findings.map(({ cause_id }: any) => cause_id)).size;
const slowLoad = (dag: Dag) => () => void (dag.tasks = line(50, { load: { seconds: 3600 } }));

describe('a slower task', () => {
  test('is put down to neither alone of a change to its SQL and a new tag', async () => {
    const dag = nightly('orders');
    const { checkOut, merge, watch } = await production([dag]);
    checkOut();
    merge(at(12, '10:00'), 'sql/orders.sql', slowLoad(dag));
    merge(at(12, '11:00'), 'dags/orders.py');
    const report = await watch(at(16));
    expect(findingsIn(report)).toEqual(['slower orders load #1 #2']);
    expect(report.findings[0].attribution.accused_commit).toBeNull();
    expect(report.findings[0].description).toContain('after one of #1, #2');
  });

  test.each([
    ['the SQL that its DAG names', 'sql/orders.sql', {}],
    ['the requirements', 'requirements.txt', {}],
    ['the file of the Variables', 'variables.yml', { 'variables-file': 'variables.yml' }],
  ])("is put down to %s, once the docs and another DAG's files are cleared", async (_, path, inputs) => {
    const dag = nightly('orders');
    const { checkOut, merge, watch } = await production([dag, nightly('audit')]);
    checkOut({ 'variables.yml': 'batch: 1\n' });
    merge(at(12, '09:00'), 'README.md');
    merge(at(12, '10:00'), path, slowLoad(dag));
    merge(at(12, '11:00'), 'dags/audit.py');
    merge(at(12, '11:30'), 'sql/audit.sql');
    const report = await watch(at(16), inputs);
    expect(findingsIn(report)).toEqual(['slower orders load #2']);
    expect(report.findings[0].attribution.accused_commit).toBe(report.findings[0].commits[0]);
  });

  test('has one cause with the nights that it makes late', async () => {
    const dag = nightly('orders');
    const { checkOut, merge, watch } = await production([dag], { orders: { deadline: '03:00 UTC' } });
    checkOut();
    merge(at(12), 'sql/orders.sql', slowLoad(dag));
    const report = await watch(at(16));
    expect([findingsIn(report), causesIn(report)]).toEqual([['slower orders load #1', 'late orders load #1'], 1]);
  });

  test('fails a job with fail-on: deadline only once it makes a night late', async () => {
    const dag = nightly('orders');
    const { scheduler, watch } = await production([dag], { orders: { deadline: '04:00 UTC' } });
    scheduler.at(at(12), slowLoad(dag));
    scheduler.at(at(20), () => (dag.tasks = line(50, { load: { seconds: 7200 } })));
    const first = await watch(at(20), { 'fail-on': 'deadline' });
    expect([first.status, findingsIn(first)]).toEqual([0, ['slower orders load']]);
    expect((await watch(at(21), { 'fail-on': 'deadline' })).status).toBe(1);
  });
});

describe.each([2, 3])('on Airflow %i, a merge hears of', (major) => {
  test('the sensor that it left stuck', async () => {
    const dag = nightly('report', { tasks: line(30, { extract: { senses: 'ingest', seconds: 2 } }) });
    const { checkOut, merge, scheduler, watch } = await production([nightly('ingest'), dag], {}, major);
    checkOut();
    merge(at(12, '10:00'), 'README.md');
    merge(at(12), 'dags/report.py', () => scheduler.deploy(dag, { clock: dailyAt(2, 30) }));
    expect(findingsIn(await watch(at(13, '09:00')))).toContain('stopped report extract #2');
  });

  test('the timeout that it made a run hit', async () => {
    const dag = nightly('orders', { timeoutSeconds: 3600 });
    const { checkOut, merge, watch } = await production([dag], {}, major);
    checkOut();
    merge(at(12), 'sql/orders.sql', slowLoad(dag));
    const report = await watch(at(15));
    expect(findingsIn(report)).toEqual(['stopped orders load #1']);
    expect(report.findings[0].description).toContain('dagrun_timeout');
  });

  test('the pool that it named, and that is missing', async () => {
    const dag = nightly('orders');
    const { checkOut, merge, scheduler, watch } = await production([dag], {}, major);
    checkOut();
    merge(at(12), 'dags/orders.py', () => scheduler.deploy(dag, { tasks: line(50, { load: { pool: 'lake' } }) }));
    expect(findingsIn(await watch(at(13)))).toEqual(['stopped orders load #1']);
  });

  test('the DAG that its skip has starved', async () => {
    const model = nightly('model', { tasks: line(50, { publish: { isOutlet: true } }) });
    const board = { id: 'board', upstreamId: 'model', tasks: line(20) };
    const entries = { board: { deadline: '05:00 UTC' } };
    const { checkOut, merge, scheduler, watch } = await production([model, board], entries, major);
    checkOut();
    merge(at(12), 'dags/model.py', () => scheduler.troubles.set('model.load', 'skip'));
    const report = await watch(at(14));
    expect(findingsIn(report)).toContainEqual(expect.stringMatching(/^late board.* #1$/));
    expect(causesIn(report)).toBe(1);
    expect(report.findings.find(({ kind }: any) => kind === 'stopped')).toMatchObject({
      pull_requests: [1],
      description: expect.stringContaining('model:publish was skipped'),
    });
  });
});

test('a task that skips itself is the cause of the sensor that waits for it, and no gain', async () => {
  const tasks = line(30, { extract: { senses: 'ingest', sensesTaskId: 'load', seconds: 2 } });
  const entries = { report: { deadline: '05:00 UTC' } };
  const { checkOut, merge, scheduler, watch } = await production(
    [nightly('ingest'), nightly('report', { tasks })],
    entries,
  );
  checkOut();
  merge(at(12, '10:00'), 'dags/ingest.py', () => scheduler.troubles.set('ingest.load', 'skip'));
  merge(at(12, '11:00'), 'dags/report.py');
  const report = await watch(at(15));
  expect([/#2|faster/.test(findingsIn(report).join()), causesIn(report)]).toEqual([false, 1]);
  expect(report.findings[0]).toMatchObject({
    pull_requests: [1],
    description: expect.stringContaining('ingest:load was skipped'),
  });
});

test('a task that fails in many DAGs at once has one cause, which is not a merge into one of them', async () => {
  const { checkOut, merge, trouble, watch } = await production([...'abcde'].map((id) => nightly(id)));
  checkOut();
  merge(at(12), 'dags/b.py');
  for (const id of 'abcde') trouble(`${id}.load`, 'fail', at(12));
  const report = await watch(at(15));
  expect([findingsIn(report), causesIn(report)]).toEqual([[...'abcde'].map((id) => `stopped ${id} load`), 1]);
});

test.each(['web/src/load.js', 'requirements-dev.txt'])('%s is not accused of a slower task', async (path) => {
  const dag = nightly('orders');
  const { checkOut, merge, watch } = await production([dag]);
  checkOut();
  merge(at(12), path, slowLoad(dag));
  expect(findingsIn(await watch(at(16)))).toEqual(['slower orders load']);
});

test('models that all slow alike are not put down to an edit of one of them', async () => {
  const dag = nightly('orders', { tasks: line(50, { load: { models: ['trips', 'fares', 'zones', 'stops'] } }) });
  const { checkOut, merge, pace, watch } = await production([dag]);
  checkOut();
  pace(({ id }, { dueMs }) => (id === 'load' && dueMs > at(12) ? 2 : 1));
  merge(at(12), 'dbt/models/zones.sql');
  for (const day of [13, 20]) expect(await watch(at(day))).toMatchObject({ verdict: 'unknown', findings: [] });
  expect(findingsIn(await watch(at(27)))).toEqual(['slower orders load']);
});

test('a DAG that only joins a cause fails no job', async () => {
  const dags = [...'abcd'].map((id) => nightly(id, id === 'd' ? { clock: dailyAt(13) } : {}));
  const { pace, watch } = await production(dags);
  pace(({ id }, { dueMs }) => (id === 'load' && dueMs > at(13, '01:00') ? 2 : 1));
  const [first, next] = [await watch(at(15)), await watch(at(16))];
  expect([first.status, first.findings.length, next.status, next.findings.length, causesIn(next)]).toEqual([
    1, 3, 0, 4, 1,
  ]);
});

test('a moved schedule gets its merge, though the job records earlier runs with it', async () => {
  const dag = nightly('orders');
  const { checkOut, merge, scheduler, watch } = await production([dag], { orders: { deadline: '04:00 UTC' } });
  checkOut();
  await watch(at(10));
  merge(at(13, '23:00'), 'dags/orders.py', () => scheduler.deploy(dag, { clock: dailyAt(5) }));
  const { findings } = await watch(at(17));
  expect(findings[0]).toMatchObject({
    shape: 'schedule',
    since_date: expect.stringMatching(/T05:00/),
    pull_requests: [1],
  });
});

test('one failed night is not put down to a merge that only touched the DAG', async () => {
  const { checkOut, merge, trouble, watch } = await production([nightly('orders')], {
    orders: { deadline: '04:00 UTC' },
  });
  checkOut();
  merge(at(12), 'dags/orders.py');
  trouble('orders.load', 'fail', at(12), at(13));
  expect(findingsIn(await watch(at(13)))).toEqual(['late orders load']);
});

test('a new DAG that holds the pool is the cause, and not a merge into the DAG that it makes late', async () => {
  const tasks = line(50, { load: { pool: 'warehouse' } });
  const hog = nightly('export', { clock: undefined, tasks: line(5, { load: { pool: 'warehouse', seconds: 5400 } }) });
  const entries = { orders: { deadline: '03:30 UTC' } };
  const { checkOut, merge, scheduler, watch } = await production([nightly('orders', { tasks }), hog], entries);
  scheduler.pools.set('warehouse', 1);
  checkOut();
  merge(at(12, '10:00'), 'dags/export.py', () => scheduler.deploy(hog, { clock: dailyAt(2) }));
  merge(at(12, '11:00'), 'sql/orders.sql');
  for (const day of [13, 14, 17, 21]) {
    const report = await watch(at(day));
    expect(findingsIn(report)).toContainEqual(expect.stringMatching(/^late orders.* #1$/));
    expect([findingsIn(report).join().includes('#2'), causesIn(report)]).toEqual([false, 1]);
  }
});

describe('eight DAGs that slow on one night', () => {
  const eight = () => [...'abcdefgh'].map((id) => nightly(id, { tasks: line(50, { load: { pool: 'warehouse' } }) }));

  test('have one cause, which is not the merge that touched one of them', async () => {
    const { checkOut, merge, pace, scheduler, watch } = await production(eight());
    scheduler.pools.set('warehouse', 8);
    checkOut();
    pace(({ pool }, { dueMs }) => (pool && dueMs > at(12) ? 1.6 : 1));
    merge(at(12), 'dags/c.py');
    const causeIds = new Set<string>();
    for (const day of [13, 15, 20]) {
      const { findings } = await watch(at(day));
      expect(findings.flatMap(({ pull_requests }: any) => pull_requests)).toEqual([]);
      for (const { cause_id } of findings) causeIds.add(cause_id);
    }
    expect(causeIds.size).toBe(1);
    const { findings } = await watch(at(21));
    expect(findings[0].shared).toMatchObject({ by: 'pool', name: 'warehouse', dag_ids: [...'abcdefgh'] });
  });

  test('are put down to a merge that touched them all', async () => {
    const dags = eight();
    const { checkOut, merge, pace, scheduler, watch } = await production(dags);
    scheduler.pools.set('warehouse', 8);
    checkOut({
      'dags/common.py': '',
      ...Object.fromEntries(dags.map(({ id }) => [`dags/${id}.py`, 'import common\n'])),
    });
    pace(({ pool }, { dueMs }) => (pool && dueMs > at(12) ? 1.6 : 1));
    merge(at(12, '10:00'), 'dags/c.py');
    merge(at(12), 'dags/common.py');
    const report = await watch(at(16));
    expect([findingsIn(report), causesIn(report)]).toEqual([dags.map(() => expect.stringMatching(/load #2$/)), 1]);
  });
});

test('time that every task now spends in the queue is put down to the requirements', async () => {
  const { checkOut, merge, scheduler, watch } = await production([nightly('orders', { tasks: line(8) })]);
  checkOut({ 'requirements.txt': 'pandas\n' });
  merge(at(12, '10:00'), 'sql/orders.sql');
  merge(at(12), 'requirements.txt', () => (scheduler.launchMs += 40_000));
  expect(findingsIn(await watch(at(15)))).toEqual(['slower orders #2']);
});

describe('owners', () => {
  const dbt = () => nightly('orders', { tasks: line(50, { load: { models: ['zones', 'fares'], modelSeconds: 300 } }) });
  const ownersWith = async (dag: Dag, files: Record<string, string>) => {
    const { checkOut, pace, watch } = await production([dag]);
    checkOut(files);
    pace(({ id }, { dueMs }) => (id === 'load' && dueMs > at(12) ? 2 : 1));
    return (await watch(at(16))).findings[0];
  };

  test("come from the DAG and from CODEOWNERS' last rule, and mention no one", async () => {
    const rules = '\uFEFF* @shop/everyone\r\n/dags/orders.py  @shop/orders # since May\r\n/dags/*.sql @shop/sql\r\n';
    const { owners, description } = await ownersWith(nightly('orders'), { '.github/CODEOWNERS': rules });
    expect(owners).toEqual(['data-platform', 'shop/orders']);
    expect(description).toMatch(/Owners: data-platform.*shop\/orders\.$/);
  });

  test.each([
    ['its YAML', { 'dbt/models/schema.yml': 'models:\n  - name: fares\n    meta: { owner: "@finance" }\n' }],
    ['its config', { 'dbt/models/schema.yml': 'models:\n  - name: fares\n    config: { meta: { owner: finance } }\n' }],
    ['its SQL', { 'dbt/models/fares.sql': "{{ config(meta={'owner': 'finance'}) }}\nselect 1\n" }],
    ['its project', { 'dbt/dbt_project.yml': 'name: shop\nmodels:\n  shop:\n    +meta: { owner: finance }\n' }],
  ])('of a dbt model come first, from %s', async (_, files) => {
    const project = {
      'dbt/dbt_project.yml': 'name: shop\n',
      'dbt/models/broken.yml': 'models: *none\n',
      'dbt/models/fares.sql': 'select 1\n',
    };
    expect((await ownersWith(dbt(), { ...project, ...files })).owners).toEqual(['finance', 'data-platform']);
  });
});
