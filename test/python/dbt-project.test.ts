import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { commandLinesOf } from '../../src/checkout/dbt/command-lines.js';
import { manifestOf } from '../../src/checkout/dbt/manifest.js';
import { selectedBy } from '../../src/checkout/dbt/selection.js';
import { dbtNights } from '../support/dbt.js';
import { deadlinesFile } from '../support/night.js';
import { baselineFile } from '../support/production.js';
import { folder } from '../support/programs.js';
import { pythonOf } from './parser-run.js';
import { changeOf, IMPORTS, touchedIn } from './shop.js';

const dbt = () => realpathSync(join(dirname(pythonOf(3)), 'dbt'));
const SETTINGS = {
  'dbt_project.yml': 'name: shop\nprofile: shop\n',
  'profiles.yml': 'shop:\n  target: dev\n  outputs:\n    dev: {type: duckdb, path: ":memory:", threads: 1}\n',
};
const model = (config: string, ...refs: string[]) =>
  `{{ config(${config}) }} select 1 ${refs.map((name) => `, {{ ref('${name}') }}`).join('')}`;

const SELECTIONS = [
  '',
  ...`orders,+orders,orders+,1+report,stg_orders+1,@stg_orders,marts,shop.marts.*,staging.stg_*,*orders,models/staging,
path:models/marts/orders.sql,path:models/schema.yml,path:models/*/stg_*.sql,orders.sql,file:stg_*,tag:nightly,tag:night*+,
source:raw+,source:raw.items+,source:shop.raw.orders,config.materialized:table,config.meta.owner:ops,config.severity:WARN,
package:this,package:other,resource_type:seed,test_type:generic,test_type:singular,test_type:unit,test_type:data,test_name:unique,
+exposure:board,group:finance,access:public,version:latest,version:old,version:none,prices,prices.v1,prices_v2,unit_test:*,rates+,empty,off`
    .split(/,\s*/)
    .map((words) => `-s '${words}'`),
  '-s tag:nightly,config.materialized:table stg_items',
  "-s 'orders items' --exclude tag:slow",
  '--exclude staging+1',
  '-s +report --exclude test_type:generic',
  '-s +report --resource-type seed --resource-type test',
  '-s +report --exclude-resource-type test',
  ...['cautious', 'buildable', 'empty'].flatMap((mode) =>
    ['orders', 'orders items', 'report', 'stg_orders+,tag:nightly'].map(
      (words) => `-s ${words} --indirect-selection ${mode}`,
    ),
  ),
  ...['short', 'nested', 'careful'].map((name) => `--selector ${name}`),
];
const LIST = `import json, shlex, sys
from dbt.cli.main import dbtRunner
manifest = dbtRunner().invoke(["--log-level", "none", "parse"]).result
def listed(words):
    outcome = dbtRunner(manifest).invoke(["--log-level", "none", "ls", "--output", "json", *shlex.split(words)])
    assert outcome.success, words
    return sorted(json.loads(line)["unique_id"] for line in outcome.result)
json.dump([listed(words) for words in json.loads(sys.argv[1])], open("listed.json", "w"))`;

test('a selection has the nodes that dbt lists for it', () => {
  const root = folder({
    ...SETTINGS,
    'seeds/rates.csv': 'id\n1\n',
    'models/staging/stg_orders.sql': "select * from {{ source('raw', 'orders') }}",
    'models/staging/stg_items.sql': "select * from {{ source('raw', 'items') }}",
    'models/marts/orders.sql': model(
      "materialized='table', tags=['nightly'], meta={'owner': 'ops'}",
      'stg_orders',
      'rates',
    ),
    'models/marts/items.sql': model("tags=['nightly', 'slow']", 'stg_items'),
    'models/marts/report.sql': model("materialized='table'", 'orders', 'items'),
    'models/off.sql': model('enabled=false'),
    'models/prices_v1.sql': 'select 1',
    'models/prices_v2.sql': 'select 2',
    'tests/both.sql': model("severity='warn'", 'orders', 'items'),
    'tests/below.sql': model("severity='error'", 'report', 'stg_orders'),
    'models/schema.yml': `sources: [{name: raw, tables: [{name: orders, columns: [{name: id, data_tests: [not_null]}]}, {name: items}]}]
groups: [{name: finance, owner: {name: finance}}]
models:
  - {name: orders, columns: [{name: id, data_tests: [unique]}]}
  - {name: report, config: {group: finance, access: public}}
  - {name: prices, latest_version: 2, versions: [{v: 1}, {v: 2}]}
exposures: [{name: board, type: dashboard, owner: {name: finance}, depends_on: ["ref('items')"]}]
unit_tests: [{name: counts, model: items, given: [{input: "ref('stg_items')", rows: []}], expect: {rows: []}}]`,
    'selectors.yml': `selectors:
  - {name: short, definition: "tag:nightly+"}
  - name: nested
    definition:
      union:
        - {method: selector, value: short}
        - intersection: [{tag: slow}, {method: fqn, value: report, parents: true, parents_depth: 1}]
        - exclude: [orders, {method: test_type, value: unit}]
  - {name: careful, definition: {method: fqn, value: orders, indirect_selection: cautious}}`,
  });
  const env = { ...process.env, DO_NOT_TRACK: '1', DBT_SEND_ANONYMOUS_USAGE_STATS: 'false' };
  execFileSync(join(dirname(dbt()), 'python'), ['-c', LIST, JSON.stringify(SELECTIONS)], { cwd: root, env });
  const read = (name: string) => JSON.parse(readFileSync(join(root, name), 'utf8'));
  const manifest = manifestOf(read('target/manifest.json'), '.');
  const selected = SELECTIONS.map((words) => {
    const { flags } = commandLinesOf({ scripts: [`dbt build ${words}`], folder: '', env: {} }).lines[0]!;
    return [...selectedBy(flags, manifest, flags.get('indirect-selection')?.[0] ?? 'eager')!].sort();
  });
  const bySelection = (lists: string[][]) =>
    Object.fromEntries(SELECTIONS.map((words, index) => [words, lists[index]]));
  expect(bySelection(selected)).toEqual(bySelection(read('listed.json')));
  expect(selectedBy(new Map([['select', ['state:modified+']]]), manifest, 'eager')).toBeUndefined();
});

const job = (id: string, selection: string, more = '') => ({
  [`dags/${id}.py`]: `${IMPORTS}with DAG("${id}", schedule=None, start_date=datetime(2024, 1, 1)):
    BashOperator(task_id="deps", bash_command="dbt deps")
    BashOperator(task_id="dbt_build", bash_command="dbt build -s ${selection}") >> BashOperator(task_id="publish", bash_command="echo ${more}")`,
});

/** A project at the root, and a dbt that counts its starts. */
function project(files: Record<string, string> = {}) {
  const change = changeOf({
    ...SETTINGS,
    ...job('daily', 'tag:daily'),
    ...job('hourly', 'tag:hourly'),
    ...job('weekly', 'orders+ --target dev'),
    'models/orders.sql': model("tags=['daily'], partition={'a': 1, 'b': 2, 'c': 3, 'd': 4}"),
    'models/history.sql': model("tags=['daily']"),
    'models/stock.sql': model("tags=['hourly']"),
    'models/schema.yml': 'models: [{name: orders, description: Orders}]',
    'tests/test_dags.py': 'def test(): pass',
    ...files,
  });
  const home = folder({ starts: '' });
  writeFileSync(join(home, 'dbt'), `#!/bin/sh\necho >> ${home}/starts\nexec ${dbt()} "$@"\n`);
  chmodSync(join(home, 'dbt'), 0o755);
  const plan = async (more = {}, env = {}) => {
    writeFileSync(join(home, 'starts'), '');
    const report = await change.plan(
      { dbt: join(home, 'dbt'), 'baseline-file': '', ...more },
      { XDG_CACHE_HOME: home, ...env },
    );
    return { ...report, starts: readFileSync(join(home, 'starts'), 'utf8').length };
  };
  return { ...change, plan };
}

test('dbt starts once on each side, not for a Python edit, and not for what an earlier job has parsed', async () => {
  const { plan, write, commit, git } = project({
    ...job('daily', 'tag:daily', '«a|b»'),
    'tests/test_dags.py': '«|import os»',
  });
  const first = await plan();
  expect([first.starts, touchedIn(first)]).toEqual([0, { daily: ['publish'] }]);

  write({ 'models/stock.sql': "{{ config(tags=['hourly'], schema=env_var('AREA', 'a')) }} select 2" });
  const second = await plan();
  expect([second.starts, touchedIn(second)]).toEqual([2, { daily: ['publish'], hourly: ['dbt_build'] }]);

  commit();
  git('branch', '--force', 'main');
  write({ 'models/schema.yml': 'models: [{name: orders, description: All orders}]' });
  expect(await plan()).toMatchObject({ starts: 0, verdict: 'skipped' });
  write({ 'models/history.sql': "{{ config(tags=['daily']) }} select 3" });
  expect([(await plan()).starts, (await plan({}, { AREA: 'b' })).starts]).toEqual([1, 2]);
});

test('a ref to nothing is a break in a model, and a warning in a test', async () => {
  const { plan, write, git } = project();
  write({ 'models/stock.sql': model("tags=['hourly']", 'ordres') });
  const broken = await plan({ 'fail-on': 'deadline' });
  expect([broken.status, broken.dags[0].breaks]).toMatchObject([
    1,
    [{ kind: 'dbt', description: expect.stringContaining('models/stock.sql refers to ordres') }],
  ]);

  git('checkout', '.');
  write({ 'tests/fresh.sql': model("severity='error'", 'ordres') });
  const { status, warnings } = await plan();
  expect([status, warnings]).toEqual([0, [expect.stringMatching(/tests\/fresh\.sql depends on a node named ordres/)]]);
});

test('a model that moves to another job is priced by its time in the first', async () => {
  const { plan } = project({ 'models/history.sql': model("tags=['«daily|hourly»']") });
  const inputs = {
    'production-file': baselineFile({
      daily: dbtNights({ history: [0, 2400], orders: [2400, 60] }, 1),
      hourly: dbtNights({ stock: [0, 600] }, 1),
    }),
    config: deadlinesFile('hourly:\n    deadline: "00:32"'),
    'fail-on': 'deadline',
  };
  const { status, dags } = await plan(inputs);
  expect([status, dags[0].dag_id, dags[0].change_seconds, dags[0].summary]).toEqual([
    1,
    'hourly',
    2400,
    expect.stringContaining('model history now runs here, and takes 40m 00s'),
  ]);
});

test('a task that is renamed keeps its models', async () => {
  const { plan, write } = project();
  write({
    'dags/hourly.py': job('hourly', 'tag:hourly')['dags/hourly.py']!.replace('"dbt_build"', '"build_stock"'),
    'models/stock.sql': "{{ config(tags=['hourly']) }} select 2",
  });
  expect((await plan()).dags[0].touched_tasks).toMatchObject([{ task_id: 'build_stock', steps: [{ name: 'stock' }] }]);
});

test('doctor tries dbt', async () => {
  const { doctor } = project({ 'packages.yml': 'packages: [{package: dbt-labs/dbt_utils, version: 1.3.0}]' });
  expect((await doctor()).problems).toMatchObject([
    { place: 'dbt_project.yml', cure: expect.stringContaining('Run dbt deps') },
  ]);
});
