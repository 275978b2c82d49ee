import { describe, expect, test } from 'vitest';
import { deadlinesFile, night, nightFile } from '../support/night.js';
import { nightsOf } from '../support/production.js';
import { type Edits, finishesIn, nightWith } from './night.js';
import { pythonOf } from './parser-run.js';

const AUDIT_AT_TWO: Edits = [['audit', '0 6', '0 2']];
const BOTH_LATER: Edits = [
  ['ingest', '0 2', '0 3'],
  ['model', '0 2', '0 3'],
];
const OUTLET_LATER: Edits = [
  [
    'model',
    ', outlets=[Asset("s3://lake/marts")]) >> step("docs")',
    ') >> step("docs", outlets=[Asset("s3://lake/marts")])',
  ],
];

describe('a change is priced through the whole night', () => {
  test.each<[string, Edits, string, Record<string, string>]>([
    [
      'a neighbour moves in',
      AUDIT_AT_TWO,
      'regression',
      { audit: '-240m', ingest: '80m by slot', model: '80m by slot', board: '80m by slot', mail: '80m by slot' },
    ],
    ['a neighbour moves, and hinders nobody', [['audit', '0 6', '0 8']], 'unchanged', { audit: '120m' }],
    [
      'the chain moves',
      BOTH_LATER,
      'regression',
      { ingest: '60m', model: '60m', board: '60m by link', mail: '60m by link' },
    ],
    [
      'a zone changes',
      [['audit', 'start_date=START', 'start_date=pendulum.datetime(2024, 1, 1, tz="Africa/Lagos")']],
      'unchanged',
      { audit: '-60m' },
    ],
    [
      'a sensor pokes seldom',
      [['model', 'poke_interval=60', 'poke_interval=3600']],
      'regression',
      { model: '29m', board: '29m by link', mail: '29m by link' },
    ],
    [
      'a sensor waits for a later task',
      [['model', 'external_task_id="load"', 'external_task_id="archive"']],
      'regression',
      { model: '15m', board: '15m by link', mail: '15m by link' },
    ],
    ['an outlet moves', OUTLET_LATER, 'regression', { model: '0m', board: '30m by link', mail: '30m by link' }],
    [
      'a task takes the whole pool',
      [['model', '"sales", pool', '"sales", pool_slots=2, pool']],
      'regression',
      { model: '30m', board: '30m by link', mail: '30m by link' },
    ],
    [
      'a retry waits longer',
      [['ingest', 'minutes=5', 'minutes=49']],
      'regression',
      { ingest: '20m', model: '40m by link', board: '40m by link', mail: '40m by link' },
    ],
    ['a retry waits longer, within its slack', [['ingest', 'minutes=5', 'minutes=6']], 'unchanged', { ingest: '0m' }],
    [
      'a DAG gains an asset',
      [
        ['audit', 'pool_slots=2', 'pool_slots=2, outlets=[Asset("s3://lake/audit")]'],
        ['board', '")]', '"), Asset("s3://lake/audit")]'],
      ],
      'regression',
      { audit: '0m', board: '248m', mail: '248m by link' },
    ],
  ])('%s', async (_, edits, verdict, finishes) => {
    const report = await nightWith(edits).plan();
    expect([report.verdict, finishesIn(report)]).toEqual([verdict, finishes]);
  });

  test.each<[string, Edits, () => object]>([
    ['on Airflow 2', BOTH_LATER, () => ({ python: pythonOf(2) })],
    ['on Airflow 2, with assets', OUTLET_LATER, () => ({ python: pythonOf(2) })],
    ['from format 2', AUDIT_AT_TWO, () => ({ 'production-file': nightFile(night(), { format: 2 }) })],
    [
      'from the code, where no links were recorded',
      BOTH_LATER,
      () => ({ 'production-file': nightFile(night(), { format: 2, links: false }) }),
    ],
  ])('alike %s', async (_, edits, inputs) => {
    const change = nightWith(edits);
    const [usual, other] = await Promise.all([change.plan(), change.plan(inputs())]);
    expect([other.verdict, finishesIn(other)]).toEqual(['regression', finishesIn(usual)]);
  });

  test('and the comment says who is late, and why', async () => {
    const { stdout, status } = await nightWith(AUDIT_AT_TWO).run({ format: 'markdown' });
    expect(status).toBe(1);
    expect(stdout).toContain(
      '`audit` would make `board` miss its 04:00 deadline on 10 of the last 10 runs, up from none',
    );
    expect(stdout).toContain(
      'Its schedule moves from 06:00 to 02:00. That holds `board` up through a slot in the pool `warehouse`.',
    );
    expect(stdout).toContain('| `board` | 03:37 | **04:57** | 04:00 UTC | 10 → **0** of 10 |');
  });

  test('a move that costs no deadline passes, and a span moves with its run', async () => {
    const { verdict, dags } = await nightWith(BOTH_LATER).plan({ config: deadlinesFile('board:\n    deadline: 20m') });
    expect([verdict, dags[0].summary]).toEqual([
      'unchanged',
      expect.stringContaining('would end 1h 00m later in production'),
    ]);
  });

  test('a removed DAG is delayed by nothing, and holds no slots', async () => {
    const moved: Edits = [
      ['ingest', '0 2', '0 6'],
      ['model', '0 2', '0 6'],
    ];
    const report = await nightWith([...moved, ['audit']]).plan({ config: deadlinesFile('board:\n    deadline: 20m') });
    expect([report.verdict, finishesIn(report)]).toEqual([
      'unchanged',
      { ingest: '240m', model: '240m', board: '240m by link', mail: '240m by link' },
    ]);
  });

  test('a DAG may end as much later as the one that it waits for is allowed to', async () => {
    const change = nightWith([['model', 'external_task_id="load"', 'external_task_id="archive"']]);
    expect((await change.plan({ config: deadlinesFile('model:\n    threshold: 25%') })).verdict).toBe('unchanged');
  });

  test.each<[string, Edits, string]>([
    ['a renamed DAG', [['model', 'DAG("model"', 'DAG("marts"']], 'board, mail will wait for it'],
    ['a move by more than half a day', [['audit', '0 6', '0 20']], 'taken to move 10h 00m earlier'],
  ])('%s gets a warning', async (_, edits, words) => {
    expect((await nightWith(edits).plan()).dags[0].warnings).toContainEqual(expect.stringContaining(words));
  });

  test('a new task has slack, and no price', async () => {
    const { dags } = await nightWith([['model', '    loaded >>', '    loaded >> step("extra")\n    loaded >>']]).plan();
    expect(dags).toMatchObject([
      { verdict: 'untimed', change_seconds: 0, touched_tasks: [{ task_id: 'extra', slack_seconds: 4862 }] },
    ]);
  });

  test("Airflow 3's own Deadline Alert counts", async () => {
    const imports =
      'from airflow.sdk.definitions.deadline import DeadlineAlert, DeadlineReference\nfrom airflow.sdk.definitions.callback import AsyncCallback\nwith DAG(';
    const alert =
      'deadline=DeadlineAlert(DeadlineReference.DAGRUN_QUEUED_AT, timedelta(minutes=115), AsyncCallback("pager.page")), start_date';
    const before: Edits = [
      ['model', 'with DAG(', imports],
      ['model', 'start_date', alert],
    ];
    const { dags } = await nightWith([['model', 'poke_interval=60', 'poke_interval=720']], before).plan();
    expect(dags[0].summary).toContain('would miss its 1h 55m deadline on 10 of the last 10 runs');
  });
});

describe('a break', () => {
  const breaksIn = ({ dags }: any) =>
    dags.flatMap((dag: any) => dag.breaks.map((own: any) => `${dag.dag_id} ${own.kind} ${own.dag_id}:${own.task_id}`));

  test.each<[string, Edits, string[]]>([
    ['a sensed DAG is removed', [['ingest']], ['ingest sensor model:loaded']],
    ['a sensed task is renamed', [['ingest', '"load"', '"store"']], ['ingest sensor model:loaded']],
    ['one of two DAGs moves', [['ingest', '0 2', '0 3']], ['ingest sensor model:loaded']],
    ['an outlet is removed', [['model', ', outlets=[Asset("s3://lake/marts")]']], ['model asset board:null']],
    ['an asset is renamed in its consumer alone', [['board', 'marts', 'mart']], ['board asset board:null']],
    ['a sensed DAG has ended', [['ingest', 'START', 'START, end_date=START']], ['ingest sensor model:loaded']],
    [
      'a sensed DAG runs at another period',
      [['ingest', '"0 2 * * *"', 'timedelta(hours=36)']],
      ['ingest sensor model:loaded'],
    ],
    ['a producer is due on 30 February', [['model', '0 2 * * *', '0 2 30 2 *']], ['model asset board:null']],
    ['a producer loses its schedule', [['model', '"0 2 * * *"', 'None']], ['model asset board:null']],
    [
      'a producer waits for its own asset',
      [['model', '"0 2 * * *"', '[Asset("s3://lake/marts")]']],
      ['model asset board:null', 'model asset model:null'],
    ],
    [
      'a trigger never runs',
      [['board', '[Asset("s3://lake/marts")]', 'None']],
      ['board trigger mail:null', 'board deadline board:null'],
    ],
    ['a triggered DAG is removed', [['mail']], ['mail trigger board:send']],
    ['a limit is 0', [['mail', '"deliver"', '"deliver", max_active_tis_per_dag=0']], ['mail limit mail:deliver']],
  ])('needs no history: %s', async (_, edits, breaks) => {
    const report = await nightWith(edits).plan({ 'production-file': '' });
    expect([report.verdict, breaksIn(report)]).toEqual(['failed', breaks]);
  });

  test.each<[string, Edits, string[]]>([
    ['a task is wider than its pool', [['audit', 'pool_slots=2', 'pool_slots=3']], ['audit pool audit:scan']],
    [
      'a timeout is too short',
      [['mail', '"deliver"', '"deliver", execution_timeout=timedelta(seconds=10)']],
      ['mail timeout mail:deliver'],
    ],
    [
      'a sensor holds the slots that its target needs',
      [['model', 'poke_interval=60', 'poke_interval=60, pool="warehouse", pool_slots=2']],
      ['model deadlock model:loaded'],
    ],
    [
      'two DAGs wait for each other',
      [['ingest', '[step("fetch")', 'ExternalTaskSensor(task_id="ring", external_dag_id="model") >> [step("fetch")']],
      [expect.stringMatching(/^ingest deadlock/)],
    ],
  ])('shows in the history: %s', async (_, edits, breaks) => {
    const report = await nightWith(edits).plan();
    expect([report.verdict, breaksIn(report)]).toEqual(['failed', breaks]);
  });

  test('shows in a wait that would reach its timeout', async () => {
    const before: Edits = [['model', 'poke_interval=60', 'poke_interval=60, timeout=2400']];
    const report = await nightWith([['model', '"load"', '"archive"']], before).plan();
    expect(breaksIn(report)).toEqual(['model timeout model:loaded']);
  });

  test.each([
    [1, 'failed', 'usually needs 2 tries, and would have 1'],
    [3, 'untimed', 'would have stopped 4 recorded runs'],
  ])('shows in retries that one night in %i needed', async (period, verdict, words) => {
    const mail = nightsOf((index) => ({ deliver: { seconds: 60, retry: index % period === 0 ? 300 : 0 } }));
    const change = nightWith([['mail', 'retries=1', 'retries=0']], [['mail', '"deliver"', '"deliver", retries=1']]);
    const report = await change.plan({ 'production-file': nightFile({ mail }) });
    expect([report.verdict, JSON.stringify(report)]).toEqual([verdict, expect.stringContaining(words)]);
  });

  test.each([
    ['loses its rule', ', trigger_rule="none_failed"', '', 'failed'],
    ['runs only after a failure', 'none_failed', 'one_failed', 'untimed'],
    ['takes a rule that is as good', 'none_failed', 'none_failed_min_one_success', 'unchanged'],
  ])('shows in a join that %s', async (_, from, to, verdict) => {
    const audit = nightsOf((index) => ({
      full: { seconds: 60, skipped: index % 2 === 0 },
      delta: { seconds: 60, skipped: index % 2 === 1 },
      scan: { seconds: 60, slots: 2, after: ['full', 'delta'] },
    }));
    const joined = '[step("full"), step("delta")] >> step("scan", trigger_rule="none_failed"';
    const change = nightWith([['audit', from, to]], [['audit', 'step("scan"', joined]]);
    expect((await change.plan({ 'production-file': nightFile({ audit }) })).verdict).toBe(verdict);
  });

  test.each<[string, Edits, string]>([
    ['a sensor', [['model', '"load"', '"archive"']], 'model sensor model:loaded'],
    ['an outlet', OUTLET_LATER, 'model asset board:null'],
  ])('shows in %s that moves to a task which is always skipped', async (_, edits, broken) => {
    const dags = night();
    for (const run of [...dags.ingest!, ...dags.model!]) {
      run.tasks = run.tasks.map((task) => (/archive|docs/.test(task.id) ? { ...task, workSeconds: [null] } : task));
    }
    expect(breaksIn(await nightWith(edits).plan({ 'production-file': nightFile(dags) }))).toEqual([broken]);
  });

  test.each<[string, Edits, Edits]>([
    [
      'a task is renamed on both sides',
      [
        ['ingest', '"load"', '"store"'],
        ['model', '"load"', '"store"'],
      ],
      [],
    ],
    [
      'an asset is renamed on both sides',
      [
        ['model', 'marts', 'mart'],
        ['board', 'marts', 'mart'],
      ],
      [],
    ],
    [
      'a DAG moves, and its sensor follows',
      [
        ['ingest', '0 2', '0 1'],
        ['model', 'poke_interval', 'execution_delta=timedelta(hours=1), poke_interval'],
      ],
      [],
    ],
    ['a timeout has room', [['mail', '"deliver"', '"deliver", execution_timeout=timedelta(hours=1)']], []],
    [
      'the base was broken already',
      [['model', 'poke_interval=60', 'poke_interval=59']],
      [['model', '"load"', '"gone"']],
    ],
  ])('is none if %s', async (name, edits, before) => {
    const report = await nightWith(edits, before).plan();
    // An earlier ingest spares the sensor its wait.
    const verdict = name.startsWith('a DAG moves') ? 'improvement' : 'unchanged';
    expect([report.verdict, breaksIn(report)]).toEqual([name.startsWith('a task') ? 'unchanged' : verdict, []]);
  });
});

describe('what cannot be priced is not green', () => {
  const TIMETABLE =
    'schedule=__import__("airflow.timetables.simple", fromlist=["x"]).ContinuousTimetable(), max_active_runs=1';

  test.each<[string, Edits, Edits, string]>([
    ['a timetable gives no dates', [['audit', 'schedule="0 6 * * *"', TIMETABLE]], [], 'does not give its dates'],
    ['a DAG runs more often', [['audit', '0 6', '0 6,18']], [], 'more or less often'],
    [
      "a sensor's date comes from its context",
      [['ingest', '0 2', '59 1']],
      [['model', 'poke_interval', 'execution_date_fn=lambda date, dag_run: dag_run.start_date, poke_interval']],
      'which run model:loaded would wait for',
    ],
    [
      'an asset comes from elsewhere',
      [['board', '")]', '"), Asset("s3://partner/feed")]']],
      [],
      'No task in this repository updates the asset',
    ],
  ])('%s', async (_, edits, before, words) => {
    const { verdict, dags } = await nightWith(edits, before).plan();
    expect([verdict, dags[0].warnings]).toEqual(['untimed', expect.arrayContaining([expect.stringContaining(words)])]);
  });

  test('a linked DAG was not recorded', async () => {
    const dags = night();
    delete dags.board;
    const {
      verdict,
      dags: [model],
    } = await nightWith(OUTLET_LATER).plan({ 'production-file': nightFile(dags) });
    expect([verdict, model.summary]).toEqual(['untimed', expect.stringContaining('It is linked to board')]);
  });
});
