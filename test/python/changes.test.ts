import { describe, expect, test } from 'vitest';
import { pythonOf, PLAN_MAJORS } from './parser-run.js';
import { changeOf, shop } from './shop.js';

const rowsOf = (dag: any) => dag.changes.map(({ task_id, name, from, to }: any) => [task_id, name, from, to]);

describe.each(PLAN_MAJORS)('on Airflow %i', (major) => {
  const python = pythonOf(major);

  test('each kind of change is given old and new, with no history', async () => {
    const mapped = '@task\ndef each(n): pass\n@task_group\ndef shards(n): each(n)\nshards.expand(n=[1«|, 2»])';
    const cases = {
      zone: shop({ id: 'zone', top: 'import pendulum', dag: 'schedule="0 2 * * *"' }).replace(
        'datetime(2024, 1, 1)',
        'pendulum.datetime(2024, 1, 1, tz="«UTC|Europe/Berlin»")',
      ),
      asset: shop({ id: 'asset', dag: 'schedule=[Asset("a")«|, Asset("b")»]' }),
      outlet: shop({ id: 'outlet', end: '«sales|stock».outlets = [Asset("a")]' }),
      limits: shop({ id: 'limits', dag: 'max_active_runs=«1|2», dagrun_timeout=timedelta(hours=«1|2»)' }),
      past: shop({ id: 'past', sales: 'bash_command="«a|b»", depends_on_past=«False|True»«|, retries=3»' }),
      edge: shop({ id: 'edge', end: '«|sales >> stock»' }),
      renamed: shop({ id: 'renamed', end: 'sales >> BashOperator(task_id="«old|new»", bash_command="true")' }),
      mapped: shop({ id: 'mapped', end: mapped }),
      code: shop({ id: 'code', top: 'def helper(): return «1|2»', end: '@task\ndef load(): helper()\nload()' }),
    };
    const files = Object.fromEntries(Object.entries(cases).map(([id, text]) => [`dags/${id}.py`, text]));
    const { dags } = await changeOf(files).plan({ python, 'baseline-file': undefined });
    expect(Object.fromEntries(dags.map((dag: any) => [dag.dag_id, rowsOf(dag)]))).toEqual({
      zone: expect.arrayContaining([[null, 'schedule', '0 2 * * *', '0 2 * * * Europe/Berlin']]),
      asset: [[null, 'schedule', 'on a', 'on a & b']],
      outlet: [
        ['sales', 'outlets', '[a]', null],
        ['stock', 'outlets', null, '[a]'],
      ],
      limits: [
        [null, 'dagrun_timeout', '1h', '2h'],
        [null, 'max_active_runs', '1', '2'],
      ],
      past: [
        ['sales', 'bash_command', 'a', 'b'],
        ['sales', 'depends_on_past', 'False', 'True'],
        ['sales', 'retries', '0', '3'],
      ],
      edge: [['stock', 'upstream_task_ids', null, 'sales']],
      renamed: [['new', 'task_id', 'old', 'new']],
      mapped: expect.arrayContaining([['shards.each', 'shards.expand', "{'n': [1]}", "{'n': [1, 2]}"]]),
      code: [['load', 'code', 'helper in dags/code.py', 'helper in dags/code.py']],
    });
    expect(dags.find((dag: any) => dag.dag_id === 'edge').summary).toContain('stock now waits for sales');
  });

  test('no value from a Variable, a Connection or the environment is shown, however it is reshaped', async () => {
    const top = `import base64
try:
    from airflow.sdk import BaseHook
except ImportError:
    from airflow.hooks.base import BaseHook
KEY, HOST = Variable.get("key"), os.environ["DB_HOST"]
PASS = BaseHook.get_connection("db").password
LIMIT = int(Variable.get("limits", deserialize_json=True)["tries"])`;
    const command = 'f"load «old|new» {KEY} {KEY.upper()} {KEY[2:]} {base64.b64encode(KEY.encode())} {HOST} {PASS}"';
    const sales = `bash_command=${command}, retries=LIMIT«| * 7», execution_timeout=timedelta(minutes=LIMIT«| * 60»)`;
    const { plan, comment } = changeOf({
      'dags/shop.py': shop({ top, sales, dag: 'schedule=«None|Variable.get("cron")»' }),
    });
    const env = {
      AIRFLOW_VAR_KEY: 'zebrafish',
      AIRFLOW_VAR_CRON: '47 19 * * *',
      AIRFLOW_VAR_LIMITS: '{"tries": 83}',
      AIRFLOW_CONN_DB: 'postgres://user:walrus@db/shop',
      DB_HOST: 'narwhal.internal',
    };
    const [{ dags }, text] = [await plan({ python }, env), await comment({ python }, env)];
    expect(rowsOf(dags[0])).toContainEqual([
      'sales',
      'bash_command',
      expect.stringMatching(/^load old/),
      expect.stringMatching(/^load new/),
    ]);
    expect(JSON.stringify([dags[0].changes, dags[0].summary, dags[0].warnings, text])).not.toMatch(
      /brafish|emVicm|walrus|narwhal|\b(83|581|47|19)/i,
    );
  });
});

test('a secret stays out of errors, names and what a subprocess read', async () => {
  const { plan } = changeOf({
    'dags/cut.py': shop({ id: 'cut', top: '«|raise ValueError(Variable.get("key")[:7].upper())»' }),
    'dags/named.py': shop({ id: 'named', top: 'Variable.get(Variable.get("key"))' }),
    'dags/shop.py': shop({
      top: 'import subprocess',
      sales: 'bash_command="«a|b» " + subprocess.getoutput("echo $DSN")',
    }),
  });
  const result = await plan({}, { AIRFLOW_VAR_KEY: 'zebrafish', DSN: 'pg://user:walrus@db' });
  expect(result.dags).toMatchObject([{ verdict: 'failed' }, { changes: [{ to: 'b ***' }] }]);
  expect(JSON.stringify(result)).not.toMatch(/zebraf|walrus/i);
});

test('one change to default_args is one line of the comment, however many DAGs share it', async () => {
  const uses = { top: 'from common import ARGS', dag: 'default_args=ARGS' };
  const { comment } = changeOf({
    'dags/common.py': 'ARGS = {"retries": «1|3»}',
    'dags/shop.py': shop(uses),
    'dags/other.py': shop({ ...uses, id: 'other' }),
  });
  for (const text of [await comment(), await comment({ 'dag-id': 'shop' })])
    expect(text.split('\n').filter((line) => line.includes('retries'))).toEqual([expect.stringContaining('`1` → `3`')]);
});

test('a setting that a replay has no part for is not green', async () => {
  const { dags } = await changeOf({ 'dags/shop.py': shop({ dag: 'catchup=«False|True»' }) }).plan();
  expect(dags).toMatchObject([{ verdict: 'untimed', summary: expect.stringContaining('catchup') }]);
});

test('an argument whose objects all lead to each other is described, and its change is seen', async () => {
  const top = [
    'class Table: pass',
    'TABLES = [Table() for _ in range(40)]',
    'for table in TABLES: vars(table).update({f"join_{n}": other for n, other in enumerate(TABLES)})',
    'TABLES[0].rows = «1|2»',
  ].join('\n');
  const end = '@task\ndef load(table): pass\nload(TABLES[0])';
  const { dags } = await changeOf({ 'dags/shop.py': shop({ top, end }) }).plan();
  expect(dags[0].changes).toMatchObject([{ task_id: 'load', name: 'op_args' }]);
});
