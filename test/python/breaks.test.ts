import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Baseline } from '../../src/store/baseline.js';
import { serializeBaseline } from '../../src/store/format.js';
import { night } from '../support/night.js';
import { baselineFile, nightsOf } from '../support/production.js';
import { folder } from '../support/programs.js';
import { type Edits, nightWith, TOP } from './night.js';
import { pythonOf, PLAN_MAJORS } from './parser-run.js';
import { changeOf } from './shop.js';

const INTERVALS = { AIRFLOW__SCHEDULER__CREATE_CRON_DATA_INTERVALS: 'true' };

const dag = (id: string, body: string, options = 'schedule=None, start_date=START', top = '') => ({
  [`dags/${id}.py`]: `${TOP}${top}\nwith DAG("${id}", ${options}):\n${body.replace(/^/gm, '    ')}\n`,
});
const at = (cron: string, more = '') => `schedule="${cron}", start_date=START, catchup=False${more}`;
const sensor = (other: string, more = '') =>
  `ExternalTaskSensor(task_id="wait", external_dag_id="${other}", external_task_id="load", ${more})`;
const breaksIn = ({ dags }: any) =>
  Object.fromEntries(
    dags
      .filter(({ breaks }: any) => breaks.length > 0)
      .map(({ dag_id, breaks }: any) => [dag_id, breaks.map((each: any) => `${each.kind} ${each.dag_id}`).join()]),
  );
const summaryOf = ({ dags }: any, id: string) => dags.find(({ dag_id }: any) => dag_id === id).summary;

const RUN_FILE = `SQL = Path(__file__).parent / "queries"
@task
def run_file(name): return (SQL / name).read_text()`;
const PICK = `@task.branch
def pick(ds=None): return "full" if ds > "2025" else "quick"`;

describe.each(PLAN_MAJORS)('on Airflow %i', (major) => {
  test('what surely breaks is found from the code alone, and what only looks like it passes', async () => {
    const change = changeOf({
      ...dag('template', 'BashOperator(task_id="a", bash_command="scripts/a.sh")'),
      ...dag('followed', 'BashOperator(task_id="a", bash_command="«scripts|bin»/b.sh")'),
      ...dag(
        'searched',
        'BashOperator(task_id="a", bash_command="c.sh")',
        `${at('@daily')}«, template_searchpath="/opt/airflow/include"|»`,
      ),
      ...dag('generated', 'BashOperator(task_id="a", bash_command="«true|built/d.sh»")'),
      ...dag('opened', 'run_file("e.sql")', undefined, RUN_FILE),
      ...dag('reopened', 'run_file("«f.sql|old/f.sql»")', undefined, RUN_FILE),
      ...dag('command', 'BashOperator(task_id="a", bash_command="python /opt/airflow/jobs/g.py --all")'),
      ...dag('mention', 'task(lambda: print("This was in jobs/g.py once"), task_id="a")()'),
      ...dag('branch', 'pick() >> [step("«full|whole»"), step("quick")]', undefined, PICK),
      ...dag(
        'join',
        `pick() >> [step("full"), step("quick")] >> step("join"«, trigger_rule="none_failed"|») >> TriggerDagRunOperator(task_id="go", trigger_dag_id="after")`,
        undefined,
        PICK,
      ),
      ...dag('after', 'step("a")'),
      ...dag('source', 'step("fetch") >> step("load", pool="db")', at('0 2 * * *')),
      ...dag('late', sensor('source', 'timeout=3600, execution_delta=timedelta(hours=«1|-23»)'), at('0 3 * * *')),
      ...dag('slow', sensor('source', 'mode="reschedule", execution_delta=timedelta(hours=«1|-23»)'), at('0 3 * * *')),
      ...dag(
        'zoned',
        'step("«load|store»")',
        `schedule="0 2 * * *", start_date=pendulum.datetime(2024, 1, 1, tz="Asia/Tokyo")`,
      ),
      ...dag('unzoned', sensor('zoned'), at('0 2 * * *')),
      ...dag(
        'elsewhere',
        'step("load")',
        `schedule="0 2 * * *", start_date=pendulum.datetime(2024, 1, 1, tz="Asia/Tokyo")`,
      ),
      ...dag('shifted', sensor('elsewhere'), at('0 «2|3» * * *')),
      ...dag('still', sensor('elsewhere', 'poke_interval=«60|30»'), at('0 2 * * *')),
      ...dag('weekly', 'step("a")', 'schedule="0 0 * * 1", start_date=«START|datetime.now() - timedelta(days=1)»'),
      ...dag('monthly', 'step("a")', 'schedule="@monthly", start_date=«START|pendulum.today("UTC").subtract(days=2)»'),
      ...dag('hourly', 'step("a")', 'schedule="@hourly", start_date=«START|datetime.now() - timedelta(days=1)»'),
      ...dag('jinja', 'BashOperator(task_id="a", bash_command="echo {{ ds «}}|}»")'),
      ...dag('included', `BashOperator(task_id="a", bash_command="echo {% include 'day.sql' %}")`),
      ...dag('raw', 'BashOperator(task_id="a", bash_command="«true|{% raw %}{{ ds }{% endraw %}{{ own }}»")'),
      'dags/day.sql': 'select\n«1|{% if ds %}»',
      ...dag('pooled', 'step("a", pool="«db|bd»")'),
      ...dag('first', sensor('source', 'pool="db"'), at('0 2 * * *')),
      'dags/flood.py': `${TOP}with DAG("«flood|torrent»", schedule="@daily", start_date=START, end_date=START.add(days=100), catchup=True): step("a")`,
      '.gitignore': 'built/\n',
      'pools.json': '{"db": {"slots": "2"}}',
      'include/c.sh': 'true',
      ...Object.fromEntries(
        ['dags/scripts/a.sh', 'dags/scripts/b.sh', 'dags/queries/e.sql', 'dags/queries/f.sql', 'jobs/g.py'].map(
          (path, index) => [path, `print(${index})`],
        ),
      ),
    });
    change.write({ 'dags/bin/.keep': '', 'dags/queries/old/.keep': '' });
    for (const [from, to] of [
      ['dags/scripts/a.sh', 'dags/bin/a.sh'],
      ['dags/scripts/b.sh', 'dags/bin/b.sh'],
      ['dags/queries/e.sql', 'dags/queries/old/e.sql'],
      ['dags/queries/f.sql', 'dags/queries/old/f.sql'],
      ['jobs/g.py', 'jobs/h.py'],
    ])
      change.git('mv', from!, to!);
    change.write(dag('second', sensor('source', 'pool="db"'), at('0 2 * * *')));

    const inputs = { python: pythonOf(major), 'baseline-file': '', 'pools-file': 'pools.json', 'fail-on': 'deadline' };
    const report = await change.plan(inputs, INTERVALS);
    expect([report.status, report.files_unread, breaksIn(report)]).toEqual([
      1,
      [],
      {
        template: 'file template',
        searched: 'file searched',
        opened: 'file opened',
        command: 'file command',
        branch: 'branch branch',
        join: 'skip after',
        late: 'sensor late',
        zoned: 'sensor unzoned',
        shifted: 'sensor shifted',
        weekly: 'start weekly',
        monthly: 'start monthly',
        jinja: 'template jinja',
        included: 'template included',
        pooled: 'pool pooled',
        second: 'deadlock second',
      },
    ]);
    expect(summaryOf(report, 'late')).toContain('is due 23h 00m after its own, and gives up after 1h 00m');
    expect(summaryOf(report, 'slow')).toContain('would wait at least 23h 00m for source');
    expect(summaryOf(report, 'zoned')).toContain('waits for load, which zoned would not have');
    expect(summaryOf(report, 'torrent')).toContain(
      'would start 100 runs once it is unpaused, to catch up from 2024-01-01',
    );
  });
});

test("doctor tells a slip in an import of the repository's own package", async () => {
  const { doctor } = changeOf({ ...dag('a', 'step("a")', undefined, 'import lib.comon'), 'dags/lib/__init__.py': '' });
  expect((await doctor()).problems[0].cure).toContain("It is not in the repository's dags/lib.");
});

test('a sensor may follow a removed DAG to another repository', async () => {
  const change = changeOf({
    ...dag('source', 'step("load")', at('0 2 * * *')),
    ...dag('waiter', sensor('«source|warehouse_daily»'), at('0 2 * * *')),
  });
  change.git('rm', 'dags/source.py');
  expect(await change.plan({ 'baseline-file': '' })).toMatchObject({ status: 0, verdict: 'no-baseline' });
});

test('doctor lists the links that are broken already', async () => {
  const { doctor } = changeOf({
    ...dag('source', 'step("load")', at('0 2 * * *')),
    ...dag('off', sensor('source'), at('0 3 * * *')),
    ...dag('slip', sensor('sourse'), at('0 2 * * *')),
    ...dag('outside', sensor('another_repository'), at('0 2 * * *')),
  });
  expect((await doctor()).breaks.map(({ dag_id, kind }: any) => `${kind} ${dag_id}`)).toEqual([
    'sensor off',
    'sensor slip',
  ]);
});

describe('the DAG that has the deadline', () => {
  const ON_MARTS = 'schedule=[Asset("s3://lake/marts")]';

  test.each<[string, Edits[number], object]>([
    ['loses its schedule', ['board', ON_MARTS, 'schedule=None'], { board: 'deadline board,trigger mail' }],
    ['is removed', ['board'], { board: 'deadline board,trigger mail' }],
    ['also waits for a misspelt asset', ['board', '")]', '"), Asset("s3://lake/mrats")]'], { board: 'asset board' }],
    ['also waits for an asset from elsewhere', ['board', '")]', '"), Asset("s3://lake/parts")]'], {}],
    ['has a producer that has ended', ['model', 'outlets=', 'end_date=START, outlets='], { model: 'asset board' }],
  ])('%s', async (_, edit, expected) => {
    const sorted = Object.entries(breaksIn(await nightWith([edit]).plan())).map(([id, kinds]: any) => [
      id,
      kinds.split(',').sort().join(),
    ]);
    expect(Object.fromEntries(sorted)).toMatchObject(expected);
    expect(sorted).toHaveLength(Object.keys(expected).length);
  });

  test('is given more time by the same change, and the plan says so', async () => {
    const change = nightWith([], [], { '.github/longpole.yml': 'dags:\n  board:\n    deadline: "«04|09»:00"' });
    expect((await change.plan({ config: '' })).warnings).toEqual([
      'This change moves the deadline of board from 04:00 UTC to 09:00 UTC, and is judged accordingly.',
    ]);
  });
});

describe('against what production has', () => {
  const withPools = (unlimited: string[]) => {
    const facts = Baseline.of(new Map(Object.entries(night())));
    const pools = {
      poolSlots: new Map([
        ['warehouse', 2],
        ['default_pool', 128],
      ]),
      deferredPools: [],
      unlimited,
      atMs: Date.now(),
    };
    const text = serializeBaseline(facts.with(Baseline.ofFacts(new Map(), pools)));
    return { 'production-file': join(folder({ 'runs.json': text }), 'runs.json') };
  };

  test('a pool that it lacks is a break, unless it has no limit or the change makes it', async () => {
    const change = nightWith(
      [
        ['audit', 'pool="warehouse"', 'pool="warehuose"'],
        ['board', 'pool="warehouse"', 'pool="open"'],
        ['mail', '"deliver"', '"deliver", pool="post"'],
      ],
      [],
      { 'pools.json': '{«|"post": {"slots": 1}»}' },
    );
    const report = await change.plan({ ...withPools(['open']), 'pools-file': 'pools.json' });
    expect(breaksIn(report)).toEqual({ audit: 'pool audit' });
    expect(report.dags.find(({ dag_id }: any) => dag_id === 'mail').verdict).toBe('unchanged');
  });

  test("a task that another repository's sensor waits for cannot be renamed", async () => {
    const alone = changeOf(
      dag(
        'ingest',
        '[step("fetch"), step("rates")] >> step("«load|store»", pool="warehouse") >> step("archive")',
        at('0 2 * * *'),
      ),
    );
    const outside = await alone.plan({ 'production-file': baselineFile(night()) });
    expect([breaksIn(outside), outside.dags[0].summary]).toEqual([
      { ingest: 'sensor model' },
      expect.stringContaining('model:loaded waits for load'),
    ]);
  });

  test('a join that loses its trigger rule stops the next DAG on the nights that skip its optional step', async () => {
    const body = `choose, join = task.branch(lambda: os.environ["NEXT"], task_id="choose")(), step("join"«, trigger_rule="none_failed"|»)
choose >> step("extra") >> join
choose >> join >> TriggerDagRunOperator(task_id="go", trigger_dag_id="after")`;
    const change = changeOf({ ...dag('shop', body), ...dag('after', 'step("a")') });
    const runs = nightsOf(
      {
        choose: { seconds: 1 },
        extra: { seconds: 60, after: ['choose'] },
        join: { seconds: 1, after: ['choose', 'extra'] },
        go: { seconds: 1, after: ['join'] },
      },
      Array(9).fill(0),
    ).map((run, index) => ({
      ...run,
      tasks: run.tasks.map((task) => (task.id === 'extra' && index % 3 > 0 ? { ...task, workSeconds: [null] } : task)),
    }));
    const { dags } = await change.plan({ 'production-file': baselineFile({ shop: runs }) });
    expect([dags[0].verdict, dags[0].summary]).toEqual([
      'failed',
      expect.stringMatching(/would stop after from starting on 6 of the last 9 runs\. shop:join would be skipped/),
    ]);
  });
});
