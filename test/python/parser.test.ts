import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { once } from 'node:events';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { folder } from '../support/programs.js';
import { COMPAT, COSMETIC, TOUCHING, dagFile, filesOf, idOf } from './parser-cases.js';
import { edited, failures, filesIn, parse, pythonOf, tasksOf, touched, type Line } from './parser-run.js';

const EXAMPLE = filesIn('examples/repository');
const ONE_TASK = 'EmptyOperator(task_id="a")';
const namesOf = (lines: Line[]) => lines.map((line) => line.file).sort();

test('an interpreter without Airflow gets one line', async () => {
  const venv = folder();
  execFileSync(pythonOf(3), ['-m', 'venv', '--without-pip', venv]);
  const { last, head } = await parse(join(venv, 'bin/python'), null, {});
  expect(head).toEqual([]);
  expect(last).toMatchObject({ fatal: 'no-airflow', trace: expect.stringContaining("No module named 'airflow'") });
});

describe.each([2, 3])('on Airflow %i', (major) => {
  const python = pythonOf(major);

  test('an edit touches the task that depends on it, and a cosmetic one touches none', async () => {
    const cases = { ...TOUCHING, ...COSMETIC };
    const result = await parse(python, filesOf(cases, 'base'), filesOf(cases, 'head'));
    expect(failures([...result.base, ...result.head])).toEqual([]);
    expect(result.base.flatMap((line) => line.dags)).toHaveLength(Object.keys(cases).length - 2);
    // Two DAGs need no parse of the base.
    expect(result.harmless).toEqual({
      'dags/comments_docstrings_and_layout.py': 'layout',
      'dags/comments_in_sql_and_shell.sh': 'layout',
      'dags/comments_in_sql_and_shell.sql': 'layout',
    });
    const expected = Object.keys(TOUCHING).map((name) => `${idOf(name)}.a`);
    expect(touched(result)).toEqual(expected.sort());
    expect(readdirSync(join(result.request.head, 'dags'))).not.toContain('__pycache__');
  });

  test("the example repository's files each reach their own tasks", async () => {
    const first = await parse(
      python,
      EXAMPLE,
      edited(
        EXAMPLE,
        ['dags/shop/sales.py', 'count > 1', 'count > 2'],
        ['dags/shop/currency.py', '0.92', '0.93'],
        ['dags/sql/parts/orders.sql', '50000', '60000'],
        ['dags/config/exports.yaml', 'refunds: 20000', 'refunds: 90000'],
        ['dbt/shop/models/daily_revenue.sql', 'group by day', 'group by day order by day'],
        ['dbt/shop/models/schema.yml', '[not_null]', '[not_null, unique]'],
        ['dbt/shop/models/schema.yml', 'One row', 'A row'],
      ),
    );
    expect(failures(first.head)).toEqual([]);
    expect(touched(first)).toEqual([
      'dbt_cosmos.customers.test',
      'dbt_cosmos.daily_revenue_run',
      'dbt_shell.build',
      'export_sales.refunds',
      'orders.cohorts',
      'orders.publish',
      'reports.daily',
      'reports.top_customers',
    ]);
    const tasks = tasksOf(first.head);
    expect(tasks.get('orders.publish')?.files).toEqual(['dags/orders.py', 'dags/shop/currency.py']);
    expect(tasks.get('dbt_shell.build')?.files).toEqual(['dags/shell_dbt.py', 'dbt/shop/']);
    expect(tasks.get('export_sales.refunds')?.files).toEqual(['dags/config/exports.yaml', 'dags/exports.py']);
    expect(tasks.get('dbt_cosmos.daily_revenue_run')?.files).not.toContain('dbt/shop/models/customers.sql');

    // A second process, so this also shows that fingerprints can be stored.
    const head = edited(
      EXAMPLE,
      ['dags/shop/operators.py', '< self.minimum', '<= self.minimum'],
      ['dbt/shop/macros/dollars.sql', '100, 2', '100, 3'],
    );
    const second = await parse(python, null, head);
    const cosmos = [...tasks.keys()].filter((name) => name.startsWith('dbt_cosmos.'));
    expect(touched({ base: first.base, head: second.head })).toEqual(
      [...cosmos, 'dbt_shell.build', 'orders.check'].sort(),
    );
  });

  test('under `dbt ls`, one model is edited and another leaves the selection', async () => {
    const cosmos = Object.entries(EXAMPLE).filter(([path]) => /^dbt\/|cosmos_dbt/.test(path));
    const base = edited(Object.fromEntries(cosmos), [
      'dags/cosmos_dbt.py',
      'LoadMode.CUSTOM',
      'LoadMode.DBT_LS, exclude=["tag:retired"], invocation_mode=InvocationMode.SUBPROCESS',
    ]);
    const head = edited(
      base,
      ['dbt/shop/models/daily_revenue.sql', 'select', "{{ config(tags=['retired']) }} select"],
      ['dbt/shop/models/customers.sql', 'count(*)', 'count(day)'],
    );
    const result = await parse(python, base, head);
    expect(failures(result.head)).toEqual([]);
    const removed = [...tasksOf(result.base).keys()].filter((name) => !tasksOf(result.head).has(name));
    expect(removed).toEqual(['dbt_cosmos.daily_revenue_run']);
    expect(touched(result)).toEqual(['dbt_cosmos.customers.run']);
  });

  test('the shape is what the scheduler sees, and the base is parsed only where a change reaches', async () => {
    const top = `try:
    from airflow.sdk import BaseSensorOperator, task_group
except ImportError:
    from airflow.decorators import task_group
    from airflow.sensors.base import BaseSensorOperator`;
    const body = `@task(max_active_tis_per_dag=3, max_active_tis_per_dagrun=2)
def each(n): pass
@task_group
def group(n):
    each(n)
wait = BaseSensorOperator(task_id="wait", pool="p", pool_slots=2, priority_weight=5)
end = EmptyOperator(task_id="end", trigger_rule="all_done", weight_rule="upstream")
wait >> each.expand(n=[1]) >> end
group.expand(n=[1])
EmptyOperator(task_id="called", on_success_callback=print)`;
    const globbing =
      'for path in (Path(__file__).parent / "tables").glob("*.yaml"):\n    EmptyOperator(task_id=path.stem)';
    const kept = {
      ...COMPAT,
      'dags/shape.py': dagFile('shape', body, top, 'max_active_tasks=7'),
      'dags/factory.py': dagFile('factory', globbing),
      'dags/tables/a.yaml': '',
      'dags/.airflowignore': 'ignored.py',
      'dags/ignored.py': dagFile('ignored', ONE_TASK),
      'dags/plain.py': 'raise ValueError',
      'dags/installed.py': dagFile('installed', 'EmptyOperator(task_id=NAME)', 'from library import NAME'),
    };
    const origin = folder({ 'src/library.py': 'NAME = "origin"' });
    const result = await parse(
      python,
      {
        ...kept,
        'dags/tables/b.yaml': '',
        'dags/gone.py': dagFile('gone', ONE_TASK),
        'src/library.py': 'NAME = "old"',
      },
      { ...kept, 'src/library.py': 'NAME = "new"', 'README.md': '' },
      { origin, env: { PYTHONPATH: join(origin, 'src') } },
    );
    expect(namesOf(result.head)).toEqual(['dags/compat.py', 'dags/factory.py', 'dags/installed.py', 'dags/shape.py']);
    expect(namesOf(result.base)).toEqual(['dags/factory.py', 'dags/gone.py', 'dags/installed.py']);
    expect([...tasksOf(result.base).keys()].sort()).toEqual(['factory.a', 'factory.b', 'gone.a', 'installed.old']);
    expect(result.head.find((line) => line.file === 'dags/shape.py')?.dags[0]?.max_active_tasks).toBe(7);
    expect(Object.fromEntries(tasksOf(result.head))).toMatchObject({
      'installed.new': { mode: 'marker' },
      'shape.wait': { mode: 'sensor', pool: 'p', pool_slots: 2, priority: 7, downstream: ['each'], max_active: null },
      'shape.each': { mode: 'worker', pool: 'default_pool', mapped_group: null, max_active: 2 },
      'shape.end': { mode: 'marker', trigger_rule: 'all_done', priority: 7 },
      'shape.group.each': { mapped_group: 'group', trigger_rule: 'all_success' },
      'shape.called': { mode: 'worker' },
    });
  });

  test('a bad file costs only its own DAGs, and reaches no server or database', async () => {
    let connections = 0;
    const server = createServer((socket) => {
      connections++;
      socket.destroy();
    }).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const { port } = server.address() as AddressInfo;
    const database = join(folder(), 'real.db');
    const from = major === 2 ? 'airflow.models' : 'airflow.sdk';
    const lookUp = major === 2 ? 'get_connection_from_secrets' : 'get';
    const cases: Record<string, [top: string, status: string, error: RegExp | null]> = {
      hangs: ['import time; time.sleep(600)', 'unread', /still loading after 5 s/],
      exits: ['raise SystemExit(3)', 'unread', /exited/],
      dies: ['import os; os._exit(0)', 'unread', /exited with status 0/],
      crashes: ['import os; os.abort()', 'unread', /crashed with SIGABRT/],
      forks: ['import os; os.fork()', 'ok', null],
      variable: [`from ${from} import Variable; Variable.get("size")`, 'ok', null],
      connection: [`from ${from} import Connection; Connection.${lookUp}("db")`, 'ok', null],
      database: ['from airflow import settings; settings.engine.connect()', 'unread', /database/],
      network: [`import socket; socket.create_connection(("127.0.0.1", ${port}))`, 'unread', /network/],
      syntax: ['def (', 'import-error', /File "dags\/syntax.py", line 5[^]*SyntaxError/],
      raises: [`from ${from} import Variable; Variable.get("size", 1); nope`, 'import-error', /NameError/],
      defaulted: [`from ${from} import Variable; Variable.get("size", 1)`, 'ok', null],
      prints: ['print("{" * 200000)', 'ok', null],
      slow: ['import time; time.sleep(1)', 'ok', null],
    };
    const files = Object.entries(cases).map(([id, [top]]) => [`dags/${id}.py`, dagFile(id, ONE_TASK, top)]);
    const env = { AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: `sqlite:///${database}` };
    const result = await parse(python, null, { ...COMPAT, ...Object.fromEntries(files) }, { fileSeconds: 5, env });
    const lineOf = (id: string) => result.head.find((line) => line.file === `dags/${id}.py`);
    for (const [id, [, status, error]] of Object.entries(cases)) {
      const line = lineOf(id);
      const said = line?.error === null ? null : `${line?.error}${line?.trace}`;
      expect.soft([line?.status, said], id).toEqual([status, error && expect.stringMatching(error)]);
    }
    expect([...tasksOf(result.head).keys()].sort()).toEqual([
      'connection.a',
      'defaulted.a',
      'forks.a',
      'prints.a',
      'slow.a',
      'variable.a',
    ]);
    expect(lineOf('hangs')).toMatchObject({ problem: { kind: 'hang', place: 'dags/hangs.py:5' } });
    expect(lineOf('network')).toMatchObject({ problem: { kind: 'network', place: 'dags/network.py:5' } });
    expect(lineOf('slow')?.seconds).toBeGreaterThanOrEqual(1);
    expect(JSON.stringify(result.head)).not.toContain(result.request.head);
    expect([connections, existsSync(database), result.last]).toEqual([0, false, { done: true }]);
  });

  test("Airflow's own examples are the same from two folders", async () => {
    const lib = join(dirname(python), '../lib');
    const airflow = join(
      lib,
      readdirSync(lib).find((name) => name.startsWith('python')) ?? '',
      'site-packages/airflow',
    );
    const folders = ['example_dags', ...(major === 3 ? ['providers/standard/example_dags'] : [])];
    const examples = folders.flatMap((name) =>
      Object.entries(filesIn(join(airflow, name))).map(([path, text]) => [`dags/${name}/${path}`, text]),
    );
    const files = Object.fromEntries(examples);
    const [first, second] = [await parse(python, null, files), await parse(python, null, files)];
    expect(tasksOf(first.head).size).toBeGreaterThan(250);
    expect(tasksOf(first.head)).toEqual(tasksOf(second.head));
  });
});
