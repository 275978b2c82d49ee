import { spawnSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { GitHub } from '../support/github.js';
import { deadlinesFile } from '../support/night.js';
import { baselineFile, nightsOf } from '../support/production.js';
import { cliJson, folder, startAction, startCli } from '../support/programs.js';
import { repositoryAt } from '../support/repository.js';
import { IMPORTS, turnsRepository, work } from '../support/turns.js';
import { until } from '../support/until.js';
import { pythonOf } from './parser-run.js';

const sleeping = (seconds: number, edit = 0) => work(0, edit, `time.sleep(${seconds})`);

function job(major: number, cwd: string, env: Record<string, string> = {}) {
  const temp = folder();
  const inputs = { 'airflow-url': 'local', python: pythonOf(major), 'base-ref': 'main', 'min-change': '3s' };
  const options = { cwd, env: { ...env, TMPDIR: temp } };
  /** Every process of the job works in the temporary folder, or has it in its command line. */
  const left = () => {
    const working = spawnSync('find', ['/proc', '-maxdepth', '2', '-name', 'cwd', '-lname', `${temp}*`]);
    return [...readdirSync(temp), ...working.stdout.toString().split('\n').filter(Boolean)];
  };
  return { inputs, options, left, check: (more = {}) => cliJson('check', { ...inputs, ...more }, options) };
}

describe.each([2, 3])('a local Airflow %i', (major) => {
  test('times both sides of a helper, runs nothing after it, and goes on to the deadline', async () => {
    const { root, change, ran, git } = turnsRepository(folder(), folder(), 'shop', sleeping(2));
    change(sleeping(8));
    const nights = nightsOf(
      {
        extract: { seconds: 60 },
        revenue: { seconds: 1200, after: ['extract'] },
        mail: { seconds: 5, after: ['revenue'] },
      },
      Array(8).fill(0),
    );
    const { check, left } = job(major, root);
    const production = {
      'production-file': baselineFile({ shop: nights }),
      config: deadlinesFile('shop:\n    deadline: 30m'),
    };
    const {
      status,
      dags: [dag],
    } = await check(production);
    expect([status, dag.verdict, dag.control.by, dag.causes[0].task_id]).toEqual([1, 'regression', 'local', 'revenue']);
    expect(dag.summary).toMatch(/miss its 30m 00s deadline on 8 of the last 8/);
    const [{ base_seconds, change_seconds }] = dag.control.tasks;
    expect(Math.max(...base_seconds)).toBeLessThan(Math.min(...change_seconds));
    expect(ran().filter((name) => name !== 'revenue')).toEqual(['extract', 'extract']);
    expect([left(), git('status', '--porcelain', '--ignored')]).toEqual([[], 'M dags/shop_work.py']);
  });

  test("takes the job's Variables, pools and Connections, and runs each kind of task as a scheduler does", async () => {
    const diary = join(folder(), 'diary');
    const standard = major === 2 ? 'airflow' : 'airflow.providers.standard';
    const dag = `${IMPORTS}from ${major === 2 ? 'airflow.hooks.base' : 'airflow.sdk'} import BaseHook
from ${major === 2 ? 'airflow.models' : 'airflow.sdk'} import Variable
from ${standard}.operators.bash import BashOperator
from ${standard}.sensors.date_time import DateTimeSensorAsync
from ${standard}.sensors.external_task import ExternalTaskSensor
from shared import NAME

def note(text):
    with open("${diary}", "a") as file:
        print(text, file=file)

REGION = Variable.get("region")
with DAG("kinds", schedule="@daily", start_date=datetime(2024, 1, 1), catchup=True,
         default_args={"on_success_callback": lambda _: note("called back")}):
    @task(pool="warehouse")
    def load(item):
        note(f"{NAME} {REGION} {Variable.get('table')} {BaseHook.get_connection('db').host} {item}")

    make = BashOperator(task_id="make", bash_command="(setsid sleep 600 >/dev/null 2>&1 &); mktemp", pool="unlisted").as_setup()
    drop = BashOperator(task_id="drop", bash_command="echo dropped >>${diary}").as_teardown(setups=make)
    wait = ExternalTaskSensor(task_id="wait", external_dag_id="elsewhere")
    pause = DateTimeSensorAsync(task_id="pause", target_time="{{ macros.datetime.now(macros.dateutil.tz.UTC) + macros.timedelta(seconds=2) }}")
    make >> wait >> pause >> load.expand(item=[1, 2]) >> BashOperator(task_id="mail", bash_command="echo mail >>${diary}") >> drop
`;
    const { root, commit, write } = repositoryAt(folder());
    commit({ 'dags/kinds.py': dag, 'plugins/shared.py': 'NAME = "old"', 'plugins/plugin.py': 'import shared' });
    write({ 'plugins/shared.py': 'NAME = "new"' });
    const files = folder({ 'variables.json': '{"region": "eu"}', 'pools.json': '{"warehouse": {"slots": 1}}' });
    const { check, left } = job(major, root, {
      AIRFLOW_VAR_TABLE: 'orders',
      AIRFLOW_CONN_DB: 'postgres://db.localhost',
    });
    const { dags } = await check({
      'variables-file': join(files, 'variables.json'),
      'pools-file': join(files, 'pools.json'),
      'min-change': '20s',
      'quote-log': true,
    });
    expect(dags[0]).toMatchObject({
      verdict: 'unchanged',
      warnings: expect.arrayContaining([expect.stringContaining('let the task wait pass')]),
    });
    const lines = ['new', 'old'].flatMap((side) => [1, 2].map((item) => `${side} eu orders db.localhost ${item}`));
    expect([...new Set(readFileSync(diary, 'utf8').trim().split('\n'))].sort()).toEqual(['dropped', ...lines]);
    expect(left()).toEqual([]);
  });

  test('leaves nothing behind when Longpole is killed', async () => {
    const { root, change, ran } = turnsRepository(folder(), folder(), 'shop', sleeping(0));
    change(sleeping(600));
    const { inputs, options, left } = job(major, root);
    const { child } = startCli('check', inputs, options);
    await until('the task to start', () => ran().includes('revenue'));
    expect(left().length).toBeGreaterThan(3);
    child.kill('SIGKILL');
    await until('all to be gone', () => left().length === 0, 20);
  });
});

test.each([
  ['only the change', sleeping(0), work(0, 0, 'raise OSError'), 1, 'failed', /revenue failed/],
  ['only the base', work(0, 0, 'raise OSError'), sleeping(0), 0, 'inconclusive', /base's control run, revenue failed/],
  ['each side', work(0, 0, 'raise OSError'), work(0, 1, 'raise OSError'), 2, 'error', /neither did the base/],
])('a task that fails on %s is never green', async (_, base, head, status, verdict, summary) => {
  const { root, change } = turnsRepository(folder(), folder(), 'shop', base);
  change(head);
  expect(await job(2, root).check()).toMatchObject({
    status,
    verdict,
    dags: [{ summary: expect.stringMatching(summary) }],
  });
});

test('a task that has its work done after one run is not cleared by its later turns', async () => {
  const done = join(folder(), 'done');
  const loading = (seconds: number) =>
    work(0, 0, `os.path.exists("${done}") or (time.sleep(${seconds}), open("${done}", "w"))`);
  const { root, change } = turnsRepository(folder(), folder(), 'shop', loading(1));
  change(loading(8));
  expect((await job(2, root).check()).dags[0]).toMatchObject({
    verdict: 'inconclusive',
    summary: expect.stringContaining('incremental'),
  });
});

test.each([
  [
    'renames a task',
    'work("extract", 0) >> work("load", 4)',
    'work("extract", 0.0) >> work("load_orders", 4.0)',
    'unchanged',
  ],
  ['merges two tasks', 'work("extract", 0) >> work("load", 5)', 'work("extract", 5)', 'inconclusive'],
  ['gives a later task more items', 'show.expand(item=items(1))', 'show.expand(item=items(200))', 'untimed'],
])('a change that %s is neither blamed nor cleared without evidence', async (_, before, after, verdict) => {
  const source = (line: string) => `${IMPORTS}from airflow.operators.bash import BashOperator
def work(name, seconds):
    return BashOperator(task_id=name, bash_command=f"sleep {seconds}")
@task
def items(count):
    return [""] * count
@task
def show(item):
    print(item)
with DAG("shop", schedule=None, start_date=datetime(2024, 1, 1)):
    ${line}
`;
  const { root, commit, write } = repositoryAt(folder());
  commit({ 'dags/shop.py': source(before) });
  write({ 'dags/shop.py': source(after) });
  expect((await job(2, root).check()).verdict).toBe(verdict);
});

test("a task's error is quoted without the job's credentials", async () => {
  const raising = (edit: number) =>
    work(0, edit, 'raise OSError("no way in", os.environ["AIRFLOW_CONN_DB"][13:], os.environ["API_KEY"])');
  const { root, change } = turnsRepository(folder(), folder(), 'shop', raising(0));
  change(raising(1));
  const env = { AIRFLOW_CONN_DB: 'postgres://u:hunter2secret@db.localhost', API_KEY: 'key_abcdef123456' };
  const report = JSON.stringify(await job(2, root, env).check({ 'quote-log': true }));
  expect([/no way in/.test(report), /hunter2secret|key_abcdef/.test(report)]).toEqual([true, false]);
});

test('a change with nothing to time is priced as a plan, and runs nothing', async () => {
  const { root, write, ran } = turnsRepository(folder(), folder(), 'shop', sleeping(0));
  write({
    'dags/shop.py': readFileSync(join(root, 'dags/shop.py'), 'utf8').replace(
      'schedule=None',
      'schedule=None, max_active_tasks=1',
    ),
  });
  expect((await job(3, root).check()).dags).toMatchObject([{ control: null, changes: [{ name: 'max_active_tasks' }] }]);
  expect(ran()).toEqual([]);
});

test('a slower dbt model is named, in a comment with the times of both sides', async () => {
  const repository = repositoryAt(folder());
  cpSync('examples/dbt', repository.root, { recursive: true });
  const waiting = (name: string, ms: number) => {
    const path = `transform/models/${name}.sql`;
    return { [path]: readFileSync(join(repository.root, path), 'utf8').replace(/sleep_ms\(\d+/, `sleep_ms(${ms}`) };
  };
  const baseSha = repository.commit({ ...waiting('zones', 500), ...waiting('fares', 0), ...waiting('weather', 0) });
  const headSha = repository.commit(waiting('zones', 12_000));
  const github = await GitHub.start();
  github.headSha = headSha;
  const inputs = { 'airflow-url': 'local', python: pythonOf(3) };
  const { status, outputs } = await startAction(github, 'pull_request', inputs, {
    workspace: repository.root,
    baseSha,
    headSha,
  }).ended;
  expect([status, outputs.verdict]).toEqual([1, 'regression']);
  expect(github.comments[0].body).toMatch(/slower in a local Airflow.*\n.*`zones`[^]*Without this change/);
  expect(github.comments[0].body).not.toContain('127.0.0.1');
}, 400_000);
