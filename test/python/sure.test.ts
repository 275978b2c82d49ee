import { describe, expect, test } from 'vitest';
import { pythonOf, PLAN_MAJORS } from './parser-run.js';
import { changeOf, IMPORTS, shop } from './shop.js';

const dag = (id: string, top: string, body: string) => ({
  [`dags/${id}.py`]: `${IMPORTS}${top}\nwith DAG("${id}", schedule=None, start_date=datetime(2024, 1, 1)):\n${body.replace(/^/gm, '    ')}\n`,
});
/** A task that is only suspected has a question mark. */
const touchedIn = ({ dags }: any) =>
  Object.fromEntries(
    dags.map((each: any) => [
      each.dag_id,
      each.touched_tasks
        .map((task: any) => task.task_id + (task.is_sure ? '' : '?'))
        .sort()
        .join(' '),
    ]),
  );
const linesOf = (comment: string) => comment.split('\n').filter((line) => line !== '');

const HELPERS = `from pathlib import Path
SQL = Path(__file__).parent.parent / "sql"
LIMITS = {"small": {"rows": 1}, "large": {"rows": «2|3»}}
class Settings:
    BUCKET = "«a|b»"
    REGION = "north"
def run_file(name): return (SQL / name).read_text()
def run_named(name): return (SQL / f"{name}.sql").read_text()
def run_all(): return [path.read_text() for path in SQL.glob("*.sql")]
def load(size): return LIMITS[size]["rows"]
def load_small(): return LIMITS["small"]
def load_any(**context): return LIMITS[context["run_id"]]
def bucket(): return Settings.BUCKET
def region(): return Settings.REGION
`;
const calls = (...tasks: [id: string, name: string, argument?: string][]) =>
  tasks
    .map(([id, name, argument]) => `task(helpers.${name}, task_id="${id}")(${argument ? `"${argument}"` : ''})`)
    .join('\n');

describe.each(PLAN_MAJORS)('on Airflow %i', (major) => {
  test('a task has changed only where it uses what changed', async () => {
    const change = changeOf({
      'dags/helpers.py': HELPERS,
      'sql/orders.sql': 'select «1|2»',
      'sql/stock.sql': 'select 1',
      ...dag(
        'files',
        'import helpers',
        calls(['orders', 'run_file', 'orders.sql'], ['stock', 'run_file', 'stock.sql']),
      ),
      ...dag('other', 'import helpers', calls(['stock', 'run_file', 'stock.sql'])),
      ...dag(
        'stems',
        'import helpers',
        calls(['orders', 'run_named', 'orders'], ['stock', 'run_named', 'stock'], ['all', 'run_all']),
      ),
      ...dag(
        'table',
        'import helpers',
        calls(['a', 'load', 'small'], ['b', 'load', 'large'], ['c', 'load_small'], ['d', 'load_any']),
      ),
      ...dag('settings', 'import helpers', calls(['bucket', 'bucket'], ['region', 'region'])),
      ...dag(
        'conf',
        'from airflow.configuration import conf',
        'task(lambda: conf.get("core", "executor"), task_id="a")()',
      ),
      'plugins/templates/page.html': '<p>«a|b»</p>',
      ...dag(
        'computed',
        'import importlib\n@task\ndef run(name): importlib.import_module(f"jobs.{name}").main()',
        'run.override(task_id="a")("revenue")\nrun.override(task_id="b")("costs")',
      ),
      'dags/jobs/revenue.py': 'def main(): return «1|2»',
      'dags/jobs/costs.py': 'def main(): return 1',
      ...dag(
        'variables',
        '',
        `BashOperator(task_id="parsed", bash_command=Variable.get("tag"))
BashOperator(task_id="templated", bash_command="run {{ var.value.tag }}")
task(lambda: Variable.get("tag"), task_id="read")()
BashOperator(task_id="other", bash_command="run {{ var.value.region }}")`,
      ),
      'variables.json': '{"tag": "«image-1|image-2»", "region": "north"}',
      ...dag(
        'grouped',
        '@task\ndef fetch(): return 1\n@task\ndef store(rows): return rows\n@task\ndef pull(ti=None): return ti.xcom_pull(task_ids="fetch")',
        '«(lambda make: make)|task_group(group_id="group")»(lambda: store(fetch()))()\npull()',
      ),
      ...dag(
        'replaced',
        '',
        'BashOperator(task_id="a", bash_command="true") >> «task(lambda: 1, task_id="notify")()|BashOperator(task_id="curl", bash_command="curl")»',
      ),
    });
    const report = await change.plan({
      python: pythonOf(major),
      'baseline-file': '',
      'variables-file': 'variables.json',
    });
    expect(touchedIn(report)).toEqual({
      files: 'orders',
      stems: 'all? orders',
      table: 'b d?',
      settings: 'bucket',
      computed: 'a',
      variables: 'parsed read templated',
      grouped: 'pull',
      replaced: 'curl',
    });
    const changesIn = (id: string) =>
      report.dags
        .find(({ dag_id }: any) => dag_id === id)
        .changes.filter(({ name }: any) => name === 'task_id')
        .map(({ from, to }: any) => [from, to]);
    expect([changesIn('grouped'), changesIn('replaced')]).toEqual([
      [
        ['fetch', 'group.fetch'],
        ['store', 'group.store'],
      ],
      [
        ['notify', null],
        [null, 'curl'],
      ],
    ]);
    expect([report.unclaimed_files, JSON.stringify(report).includes('image-')]).toEqual([
      ['plugins/templates/page.html'],
      false,
    ]);
  });
});

const TYPED = `«|from typing import Optional
»def total(rows«|: list[int]», start«|: Optional[int]» = 0)«| -> int»:
    «t|running»«|: int» = start
    for «r|row» in rows:
        «t|running» += «r|row»
    return «t|running»
`;
const using = (ids: string[]) =>
  Object.assign({}, ...ids.map((id) => dag(id, 'from helpers import total', 'task(total)([1])')));

test('annotations and local names are no change, and get two lines', async () => {
  const comment = await changeOf({ 'dags/helpers.py': TYPED, ...using(['a', 'b', 'c']) }).comment();
  expect(linesOf(comment)).toEqual([
    expect.stringContaining('This change touches no DAG'),
    'Only annotations or local names changed: `dags/helpers.py`.',
  ]);
});

test('they are one where something reads them', async () => {
  const report = await changeOf({
    ...dag('outputs', '@task\ndef a()«| -> dict»: return {}', 'a()'),
    ...dag(
      'fields',
      'import dataclasses\n@dataclasses.dataclass\nclass Row:\n    size: «int|str»\n@task\ndef a(): return Row(1)',
      'a()',
    ),
    ...dag('context', '@task\ndef a(«ds|ts»=None): return «ds|ts»', 'a()'),
    ...dag('swapped', '@task\ndef a():\n    x, y = 1, 2\n    return «x - y|y - x»', 'a()'),
  }).plan({ 'baseline-file': '' });
  expect(touchedIn(report)).toEqual({ outputs: 'a', fields: 'a', context: 'a', swapped: 'a' });
});

test('with no history the edited DAG comes first, and one change that reaches many is one line', async () => {
  const ids = [...'abcdefghijklmnopqr'];
  const comment = await changeOf({
    'dags/helpers.py': 'def total(rows): return «1|2»',
    ...using(ids),
    'dags/zebra.py': shop({ id: 'zebra', sales: 'bash_command="«true|false»"' }),
  }).comment({ 'baseline-file': '' });
  expect(linesOf(comment.replace(/<details.*/s, ''))).toEqual([
    expect.stringContaining('In `zebra`, `sales` changed'),
    'There is no history to price that on.',
    expect.stringMatching(/In `a`, `total` changed\. The same goes for .* and 14 more\./),
  ]);
  expect(comment).not.toContain('mermaid');
});

test('a file that no task is seen to use is untimed, and a use that was seen beats the name of a file', async () => {
  const unseen = await changeOf({ 'dags/shop.py': shop(), 'jobs/revenue.py': 'SIZE = «1|2»' }).plan();
  expect([unseen.verdict, unseen.unclaimed_files]).toEqual(['untimed', ['jobs/revenue.py']]);

  const top =
    'import tomllib\nLIMIT = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["tool"]["shop"]["limit"]';
  const { dags } = await changeOf({
    'dags/shop.py': shop({ top, dag: 'schedule=None, max_active_tasks=LIMIT' }),
    'pyproject.toml': '[tool.shop]\nlimit = «2|1»\n',
  }).plan();
  expect(dags).toMatchObject([{ verdict: 'regression', causes: [{ kind: 'concurrency' }], touched_tasks: [] }]);
});

test('a zone that is in airflow.cfg too is shown', async () => {
  const { dags } = await changeOf({
    'dags/shop.py': shop({ dag: 'schedule="0 «7|8» * * *"' }),
    'airflow.cfg': '[core]\ndefault_timezone = America/Los_Angeles\n',
  }).plan();
  expect(dags[0].changes).toMatchObject([{ name: 'schedule', to: '0 8 * * * America/Los_Angeles' }]);
});

test('a client that tasks share is the same for each, and a README that one names may be any', async () => {
  const top = 'import httpx\nCLIENT = httpx.Client()\n@task\ndef call(client): pass';
  const calling = (id: string) => `call.override(task_id="${id}")(CLIENT)`;
  const report = await changeOf({
    ...dag('calls', top, `«|${calling('a')}»\n${calling('b')}`),
    ...dag('site', '', 'task(lambda: open("README.md"), task_id="copy")()'),
    'README.md': '«One|Two»',
  }).plan();
  expect(touchedIn(report)).toEqual({ calls: 'a', site: 'copy?' });
});
