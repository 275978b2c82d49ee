import { describe, expect, test } from 'vitest';
import { deadlinesFile, night, nightFile } from '../support/night.js';
import { baselineFile, nightsOf } from '../support/production.js';
import { type Edits, finishesIn, nightWith, TOP } from './night.js';
import { changeOf, shop } from './shop.js';

const linesOf = (comment: string) => comment.split('\n').filter((line) => line !== '');
const byDeadline = { 'fail-on': 'deadline' };
const config = (text: string) => ({ config: deadlinesFile(`board:\n    deadline: "04:00"\n  ${text}`) });
const ONE_AFTER_ANOTHER: Edits = [['model', '[sales, stock]', 'sales >> stock']];

describe('fail-on: deadline', () => {
  test('blocks a deadline that is newly missed, and only reports a slowdown that misses none', async () => {
    const { plan, run } = nightWith(ONE_AFTER_ANOTHER);
    expect(await plan(byDeadline)).toMatchObject({ status: 1, verdict: 'regression' });
    const relaxed = await run({
      ...byDeadline,
      config: deadlinesFile('board:\n    deadline: "07:00"'),
      format: 'markdown',
    });
    expect([relaxed.status, relaxed.stdout]).toEqual([
      0,
      expect.stringMatching(/🔴.*slower[^]*does not fail the check/),
    ]);
  });

  test('one cold night alone blocks nothing, and the comment is two lines', async () => {
    const later: Edits = [
      ['ingest', '0 2', '10 2'],
      ['model', '0 2', '10 2'],
    ];
    const cold = { 'production-file': nightFile(night((index) => (index === 4 ? 900 : 0))) };
    const { status, stdout } = await nightWith(later).run({ ...cold, format: 'markdown' });
    expect([status, linesOf(stdout)]).toEqual([
      0,
      [
        expect.stringMatching(/✅.*would end 10m 00s later in production, at \d\d:\d\d UTC/),
        expect.stringContaining('late on 1 of 10 runs'),
      ],
    ]);
  });
});

test('an untimed task gets the growth at which a deadline would be missed', async () => {
  const edited = (id: string): Edits[number] => [
    'model',
    `step("${id}"`,
    `BashOperator(bash_command="false", task_id="${id}"`,
  ];
  const { plan, comment } = nightWith([edited('sales'), edited('stock'), edited('docs')]);
  const margins = Object.fromEntries(
    (await plan()).dags[0].touched_tasks.map((task: any) => [task.task_id, task.margin_seconds]),
  );
  // board ends at 03:37:05, stock has 20m of slack beside sales, and nothing waits for docs.
  expect(margins.docs).toBeNull();
  expect([margins.sales, margins.stock].map((seconds) => Math.round(seconds / 60))).toEqual([23, 43]);
  expect(linesOf(await comment()).slice(0, 2)).toEqual([
    expect.stringMatching(
      /In `model`, `sales` changed\. It takes 50m 00s, and can take 22m \d+s longer before `board` misses 04:00/,
    ),
    expect.stringContaining('`watch` will report its real time here after the merge.'),
  ]);
});

test('a print in the next DAG does not change the verdict on a dependency', async () => {
  const rewired: Edits = [
    ['model', '>> step("docs")', '>> step("docs")\n    stock >> dag.get_task("docs")'],
    ['model', 'START):', 'START) as dag:'],
  ];
  const printed: Edits = [['board', 'step("render"', 'BashOperator(bash_command="echo", task_id="render"']];
  const { dags } = await nightWith([...rewired, ...printed]).plan();
  expect(dags.map(({ dag_id, verdict }: any) => `${dag_id} ${verdict}`)).toEqual(['board untimed', 'model unchanged']);
});

test('a DAG that moves ten hours later and waits less is no improvement', async () => {
  const runs = nightsOf({ sales: { seconds: 1400, sensor: true }, stock: { seconds: 300, after: ['sales'] } });
  const source = `${TOP}with DAG("shop", schedule="0 «0|10» * * *", start_date=START):
    ExternalTaskSensor(task_id="sales", external_dag_id="{{ var.value.other }}") >> step("stock")`;
  const { dags } = await changeOf({ 'dags/shop.py': source }).plan({ 'production-file': baselineFile({ shop: runs }) });
  expect([dags[0].verdict, dags[0].summary]).toEqual([
    'unchanged',
    expect.stringMatching(/would end 9h 3\dm later in production, at 10:0\d UTC/),
  ]);
});

describe('more is priced', () => {
  test('a pool that the pools-file makes smaller', async () => {
    const pools = { 'pools.json': '{"warehouse": {"slots": «2|1»}}' };
    const report = await nightWith([], [['audit', ', pool_slots=2', '']], pools).plan({
      ...byDeadline,
      'pools-file': 'pools.json',
    });
    expect([report.status, report.unclaimed_files, finishesIn(report).model]).toEqual([1, [], '30m']);
    expect(report.dags[0].summary).toContain('Pool warehouse went from 2 to 1 slot');
    expect(report.dags.map(({ summary }: any) => summary).join()).not.toMatch(/(ingest|audit|model) would make/);
  });

  test('a new task, once the line that the comment shows is in the config file', async () => {
    const { plan, comment } = nightWith([['model', '>> step("publish"', '>> step("attribute") >> step("publish"']]);
    expect(await comment()).toMatch(
      /`attribute` is new\. It can take 22m \d+s before `board` misses 04:00[^]*`expected-times: \{attribute: 10m\}`/,
    );
    const { status, dags } = await plan({ ...byDeadline, ...config('model:\n    expected-times: {attribute: 30m}') });
    expect([status, dags[0].summary]).toEqual([
      1,
      expect.stringContaining('attribute is new, and is expected to take 30m'),
    ]);
  });

  test('a new DAG, by its slots and by its own deadline', async () => {
    const change = nightWith([]);
    change.write({
      'dags/hog.py': `${TOP}with DAG("hog", schedule="20 2 * * *", start_date=START): step("scan", pool="warehouse", pool_slots=2)`,
      'dags/tail.py': `${TOP}with DAG("tail", schedule=[Asset("s3://lake/marts")], start_date=START): step("send")`,
      'dags/noon.py': `${TOP}with DAG("noon", schedule="0 12 * * *", start_date=START): step("a", pool="warehouse") >> step("b")`,
    });
    const { dags } = await change.plan(
      config(
        '"{hog,noon}":\n    expected-times: {"*": 1h}\n  tail:\n    deadline: "06:00"\n    expected-times: {send: 3h}',
      ),
    );
    expect(Object.fromEntries(dags.map((dag: any) => [dag.dag_id, dag.summary]))).toEqual({
      hog: expect.stringContaining('would make board miss its 04:00 deadline'),
      tail: expect.stringContaining('would miss its 06:00 deadline'),
      noon: expect.stringContaining('is new, and would take 2h 00m by its expected times, and end at 14:00 UTC'),
    });
  });

  test('a new item of a mapped task', async () => {
    const end = 'task(lambda item: 1, task_id="each", max_active_tis_per_dag=1).expand(item=[1, 2«|, 3»])';
    const runs = nightsOf({ sales: { seconds: 1 }, stock: { seconds: 1 }, each: { seconds: 600 } }).map((run) => ({
      ...run,
      wallSeconds: 1200,
      tasks: run.tasks.map((task) =>
        task.id === 'each'
          ? { ...task, workSeconds: [600, 600], maxActive: 1, admittedSeconds: undefined, endedSeconds: undefined }
          : task,
      ),
    }));
    const { dags } = await changeOf({ 'dags/shop.py': shop({ end }) }).plan({
      'production-file': baselineFile({ shop: runs }),
    });
    expect([dags[0].verdict, Math.round(dags[0].change_seconds / 60), dags[0].causes[0].kind]).toEqual([
      'regression',
      10,
      'new_items',
    ]);
  });
});
