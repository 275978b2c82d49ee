import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { dbtNights, WAREHOUSE } from '../support/dbt.js';
import { deadlinesFile } from '../support/night.js';
import { boxOf, chosen, rowOf, usePages } from '../support/pages.js';
import { baselineFile, nightsOf } from '../support/production.js';
import { cli, cliJson, folder } from '../support/programs.js';
import { repositoryAt } from '../support/repository.js';
import { pythonOf } from './parser-run.js';
import { IMPORTS, touchedIn } from './shop.js';

type Edit = [file: string, from: string, to: string] | [file: string, text: string | null];
const DAG = 'dags/warehouse.py';
const model = (name: string) => `transform/models/${name}.sql`;
const NEW_REF: Edit = [model('zones'), 'group by', "where exists (from {{ ref('fares') }}) group by"];
const ONE_THREAD: Edit = [DAG, '--threads 2', '--threads 1'];
const ZONES_EDIT: Edit = [model('zones'), 'count(*)', 'count(distinct day)'];

/** examples/dbt on a branch. `before` are edits that the base has already. */
function warehouse(edits: Edit[], before: Edit[] = []) {
  const repo = repositoryAt(folder());
  const make = ([file, from, to]: Edit) => {
    const text = to === undefined ? '' : readFileSync(join(repo.root, file), 'utf8');
    if (to !== undefined) expect(text).toContain(from);
    repo.write({ [file]: to === undefined ? from : text.replace(from!, () => to) });
  };
  cpSync('examples/dbt', repo.root, { recursive: true });
  before.forEach(make);
  repo.commit();
  repo.git('switch', '-qc', 'change');
  edits.forEach(make);
  const inputs = { python: pythonOf(3), 'production-file': baselineFile({ warehouse: dbtNights(WAREHOUSE) }) };
  return {
    ...repo,
    plan: (more = {}) => cliJson('plan', { ...inputs, 'base-ref': 'main', ...more }, { cwd: repo.root }),
    page: () => cli('plan', { ...inputs, 'base-ref': 'main', format: 'html' }, { cwd: repo.root }),
    whatIf: (flags: string[], more = {}) =>
      cli(['what-if', ...flags], { ...inputs, format: 'json', ...more }, { cwd: repo.root }),
  };
}

describe("plan's page", () => {
  const openPage = usePages();

  test("draws a model's new wait, and does not set its time beside the usual one", async () => {
    const page = await openPage(await warehouse([NEW_REF]).page());
    expect(await rowOf(page, 'model zones').innerText()).toMatch(/\ds, the cause: now waits for fares$/);
    const [line, fares, zones] = [
      await page.locator('.link.new path').evaluate((path) => path.getBoundingClientRect().toJSON()),
      await boxOf(page, 'model fares', '.bar'),
      await boxOf(page, 'model zones', '.bar'),
    ];
    expect(line.x).toBeCloseTo(fares.x + fares.width, -1);
    expect(line.height).toBeCloseTo(Math.abs(zones.y - fares.y), -1);
    await rowOf(page, 'model zones').click();
    await page.getByRole('button', { name: 'model fares' }).click();
    expect(await chosen(page)).toBe('model fares');
  });
});

describe('plan prices a change to dbt', () => {
  test('a new ref, through the chain to a deadline, and leaves the checkout as it was', async () => {
    const { plan, git } = warehouse([NEW_REF]);
    const runs = dbtNights(WAREHOUSE);
    const board = nightsOf({ render: { seconds: 60 } }, Array(10).fill(1442)).map((run, night) => ({
      ...run,
      dueMs: run.startMs,
      runType: 'asset_triggered',
      links: [
        {
          kind: 'origin',
          taskId: null,
          dagId: 'warehouse',
          runId: runs[night]!.runId,
          otherTaskId: 'publish',
        } as const,
      ],
    }));
    const config = deadlinesFile('board:\n    deadline: "00:27"');
    const { verdict, dags } = await plan({ 'production-file': baselineFile({ warehouse: runs, board }), config });
    expect([verdict, dags[0].summary]).toEqual([
      'regression',
      expect.stringContaining('In dbt_build, model zones now waits for fares.'),
    ]);
    expect(dags[0]).toMatchObject({
      change_seconds: 180,
      forecast: { downstream: [{ dag_id: 'board', change_seconds: 180, deadline: { met_before: 10, met_after: 0 } }] },
      changes: expect.arrayContaining([
        { task_id: 'dbt_build', step: 'zones', name: 'depends_on', from: 'trips', to: 'fares, trips' },
      ]),
      suggestions: expect.arrayContaining([
        expect.objectContaining({ description: 'Revert the ref to fares in zones.', change_seconds: -180 }),
      ]),
    });
    expect(git('status', '--porcelain', '--ignored').trim()).toBe('M transform/models/zones.sql');
  });

  test.each<[string, Edit[], Edit[], string, number, string]>([
    ['fewer threads', [ONE_THREAD], [], 'regression', 240, 'dbt_build now runs dbt with 1 thread, not 2.'],
    [
      'fewer threads in the profile of a pod',
      [['transform/profiles.yml', 'threads: 2', 'threads: 1']],
      [
        [
          DAG,
          `${IMPORTS}
class PodOperator(BaseOperator):
    def __init__(self, image, arguments, **rest):
        super().__init__(**rest)
        self.image, self.arguments = image, arguments
with DAG("warehouse", schedule=None, start_date=datetime(2024, 1, 1)):
    PodOperator(task_id="dbt_build", image="shop/dbt:4", arguments=["build", "--vars", "{day: {{ ds }}}"]) >> BashOperator(task_id="publish", bash_command="true")
`,
        ],
      ],
      'regression',
      240,
      'with 1 thread, not 2.',
    ],
    [
      'more threads, which gain nothing',
      [[DAG, '--threads 2', '--threads 8']],
      [],
      'unchanged',
      0,
      'That costs a usual run',
    ],
    [
      "fewer threads in a dbt operator's arguments",
      [[DAG, 'threads=2', 'threads=1']],
      [
        [
          DAG,
          `${IMPORTS}
class DbtBuildOperator(BaseOperator):
    def __init__(self, project_dir, select, threads, **rest):
        super().__init__(**rest)
        self.project_dir, self.select, self.threads = project_dir, select, threads
with DAG("warehouse", schedule=None, start_date=datetime(2024, 1, 1)):
    DbtBuildOperator(task_id="dbt_build", project_dir="/opt/transform", select=["+report"], threads=2) >> BashOperator(task_id="publish", bash_command="true")
`,
        ],
      ],
      'regression',
      240,
      'with 1 thread, not 2.',
    ],
    [
      "another program's threads",
      [[DAG, 'zstd --threads 2', 'zstd --threads 1']],
      [[DAG, '--threads 2"', '--threads 2 && zstd --threads 2 *.duckdb"']],
      'untimed',
      0,
      'dbt_build changed.',
    ],
    [
      'a removed test',
      [['transform/models/schema.yml', '[unique]', '[]']],
      [],
      'improvement',
      -240,
      'test unique_trips_trip_id was removed',
    ],
    [
      'a new test that holds models up',
      [
        [
          'transform/models/schema.yml',
          '  - name: fares',
          '  - name: report\n    columns: [{name: day, data_tests: [unique]}]\n  - name: fares',
        ],
      ],
      [],
      'untimed',
      135,
      'unique_report_day is new',
    ],
  ])('%s', async (_, edits, before, verdict, seconds, words) => {
    const { dags } = await warehouse(edits, before).plan();
    expect(dags).toMatchObject([{ verdict, change_seconds: seconds, summary: expect.stringContaining(words) }]);
  });
});

describe('a model that changed', () => {
  test('has its usual time and its slack', async () => {
    const { dags } = await warehouse([ZONES_EDIT]).plan({ python: pythonOf(2) });
    expect(dags).toMatchObject([
      {
        verdict: 'untimed',
        summary: expect.stringContaining(
          'zones changed. It takes 2m 59s, and can take 12m 30s longer before the run does.',
        ),
        touched_tasks: [
          { task_id: 'dbt_build', files: [model('zones')], steps: [{ name: 'zones', slack_seconds: 750 }] },
        ],
      },
    ]);
  });

  test('is found by a macro, a variable, its config and an ephemeral model, and a new way to build it comes first', async () => {
    const edits: Edit[] = [
      ['transform/dbt_project.yml', 'trips: 400000', 'trips: 900000'],
      ['transform/macros/proof.sql', 'sha256', 'md5'],
      [model('busy_zones'), "'view'", "'table'"],
      [model('paid_trips'), 'cents > 0', 'cents > 1'],
      [
        'transform/models/schema.yml',
        '  - name: fares',
        '  - name: weather\n    config: {materialized: table}\n  - name: fares',
      ],
    ];
    const before: Edit[] = [
      [model('fares'), "{{ proof('trip_id', 150) }}", '1'],
      [model('zones'), "{{ proof('cents', 150) }}", "{% if execute %}{{ proof('cents', 150) }}{% else %}1{% endif %}"],
      [
        'transform/dbt_project.yml',
        '+materialized: table',
        '+materialized: table\n    weather: {+materialized: incremental}',
      ],
    ];
    const [dag] = (await warehouse(edits, before).plan()).dags;
    expect(Object.fromEntries(dag.touched_tasks[0].steps.map((step: any) => [step.name, step.reason]))).toEqual({
      trips: 'macro',
      zones: 'macro',
      fares: 'upstream',
      busy_zones: 'sql',
      weather: 'config',
    });
    expect(dag.summary).toMatch(/weather is no longer incremental|busy_zones was a view and is now a table/);
  });

  test('is found by what only its code reads, and by a macro whose name dbt works out', async () => {
    const sources = 'sources: [{name: lake, meta: {external_location: few.csv}, tables: [{name: rain}]}]';
    const before: Edit[] = [
      ['transform/models/lake.yml', sources],
      ['transform/macros/mine.sql', '{% macro get_incremental_mine_sql(given) %}select 1{% endmacro %}'],
      [model('weather'), "{{ config(materialized='incremental', incremental_strategy='mine') }} select 1"],
      [model('rain'), "from {{ source('lake', 'rain') }}"],
      [model('audit'), '{% if execute %}{{ graph.nodes | length }}{% endif %}'],
      [model('fares'), 'group by day', 'group by day {{ model.columns }}'],
    ];
    const edits: Edit[] = [
      ['transform/models/lake.yml', 'few', 'all'],
      ['transform/macros/mine.sql', 'select 1', 'select 2'],
      ['transform/models/schema.yml', '      - name: day', '      - name: cents\n      - name: day'],
      ['transform/models/schema.yml', '      - name: trip_id', '      - name: zone\n      - name: trip_id'],
    ];
    const [{ steps }] = (await warehouse(edits, before).plan()).dags[0].touched_tasks;
    expect(steps.map(({ name }: any) => name).sort()).toEqual(['audit', 'fares', 'rain', 'weather']);
  });

  test.each<[string, Edit[], Edit[], string]>([
    [
      "only production's environment shows it",
      [['transform/dbt_project.yml', '(false if', '(true if']],
      [
        [
          'transform/dbt_project.yml',
          '+materialized: table',
          `+full_refresh: "{{ (false if env_var('STAGE', '') else false) | as_bool }}"`,
        ],
      ],
      'untimed',
    ],
    [
      'a DAG file that was not read may run it',
      [ZONES_EDIT],
      [
        [DAG, '--threads 2', '-s +fares'],
        ['dags/other.py', 'from airflow import DAG\nimport not_installed'],
      ],
      'inconclusive',
    ],
  ])('does not pass if %s', async (_, edits, before, verdict) => {
    expect((await warehouse(edits, before).plan()).verdict).toBe(verdict);
  });

  test('touches no task that does not select it, and nor does a description', async () => {
    const edits: Edit[] = [ZONES_EDIT, ['transform/models/schema.yml', 'One row', 'A row']];
    const report = await warehouse(edits, [[DAG, '--threads 2', '-s +fares']]).plan();
    expect(report).toMatchObject({ verdict: 'skipped', dags: [], unclaimed_files: [] });
  });
});

describe('the task stays one block, and the report says why', () => {
  const other = () => baselineFile({ warehouse: dbtNights({ orders: [0, 600], items: [0, 900] }) });

  test.each<[string, Edit[], Edit[], object, string]>([
    ['dbt is missing', [NEW_REF], [], { dbt: 'no-such-dbt' }, 'no-such-dbt cannot be started'],
    [
      'the logs are of other models',
      [ONE_THREAD],
      [],
      () => ({ 'production-file': other() }),
      'its logs show other models',
    ],
    [
      'a template selects',
      [NEW_REF],
      [[DAG, '--threads 2', '-s {{{{ dag_run.conf.models }}}}']],
      {},
      'under dbt-commands',
    ],
  ])('%s', async (_, edits, before, inputs, words) => {
    const { verdict, dags } = await warehouse(edits, before).plan(typeof inputs === 'function' ? inputs() : inputs);
    expect([verdict, dags[0].change_seconds, dags[0].warnings]).toEqual([
      'untimed',
      0,
      expect.arrayContaining([expect.stringContaining(words)]),
    ]);
  });

  test('until the config file names its project and its command', async () => {
    const before: Edit[] = [
      ['other/dbt_project.yml', 'name: other'],
      [DAG, "cd '{PROJECT}' && ${{LONGPOLE_DBT:-dbt}} build --threads 2", 'make nightly'],
    ];
    const { plan } = warehouse([NEW_REF], before);
    const commands = 'warehouse:\n    dbt-commands: {dbt_build: dbt build}';
    expect(await plan({ config: deadlinesFile(commands) })).toMatchObject({
      verdict: 'untimed',
      dags: [{ warnings: [expect.stringContaining('Set dbt-project')] }],
    });
    const { dags } = await plan({ config: deadlinesFile(`${commands}\n    dbt-project: transform`) });
    expect(dags).toMatchObject([{ verdict: 'regression', change_seconds: 180 }]);
  });
});

describe('what-if', () => {
  test('takes models and threads', async () => {
    const flags = [
      '--scale',
      'dbt_build/fares=50%',
      '--threads',
      'dbt_build=4',
      '--add-dependency',
      'dbt_build/fares:zones',
    ];
    expect(JSON.parse((await warehouse([]).whatIf(flags)).stdout)).toMatchObject({
      change_seconds: -450 + 180,
      warnings: [expect.stringContaining('More threads can slow each model on a busy warehouse')],
    });
  });

  test('suggests the model most worth speeding up, and the threads past which nothing is gained', async () => {
    const serial = {
      trips: [0, 120],
      weather: [120, 60],
      unique_trips_trip_id: [180, 240],
      zones: [420, 179],
      fares: [599, 900],
      busy_zones: [1499, 1],
      not_null_fares_day: [1500, 30],
      report: [1530, 60],
    } as typeof WAREHOUSE;
    const { whatIf } = warehouse([ONE_THREAD]);
    const report = JSON.parse(
      (await whatIf([], { 'production-file': baselineFile({ warehouse: dbtNights(serial, 1) }) })).stdout,
    );
    expect(report.suggestions.map(({ flags, change_seconds }: any) => [flags.join(' '), change_seconds])).toEqual(
      expect.arrayContaining([
        ['--scale dbt_build/fares=50%', -450],
        ['--threads dbt_build=2', -240],
      ]),
    );
    expect(report.dbt_tasks).toMatchObject([{ threads: 1, enough_threads: 2 }]);
  });

  test('refuses a model that the task does not run', async () => {
    expect(await warehouse([]).whatIf(['--remove', 'dbt_build/fare'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('Did you mean "fares"?'),
    });
  });
});

test.each([true, false])(
  "Cosmos gets each side's own manifest by a path of production's, linked here: %s",
  async (isLinked) => {
    const mount = join(folder(), isLinked ? 'project' : 'transform');
    const cosmos = `import airflow
from datetime import datetime
from cosmos import DbtDag, ProfileConfig, ProjectConfig
dag = DbtDag(dag_id="models", start_date=datetime(2024, 1, 1), schedule=None,
    project_config=ProjectConfig("${mount}", manifest_path="${mount}/target/manifest.json", install_dbt_deps=False),
    profile_config=ProfileConfig("transform", "local", profiles_yml_filepath="${mount}/profiles.yml"))
`;
    const { root, plan, write } = warehouse([NEW_REF], [[DAG, cosmos]]);
    if (isLinked) symlinkSync(join(root, 'transform'), mount);
    write({ 'transform/target/manifest.json': '{"nodes": {}}' });
    const report = await plan();
    expect(touchedIn(report)).toEqual({ models: [expect.stringMatching(/^zones.run$/)] });
    expect(report.dags[0].changes).toContainEqual(
      expect.objectContaining({ name: 'upstream_task_ids', to: 'fares.test, trips.test' }),
    );
    expect(readFileSync(join(root, 'transform/target/manifest.json'), 'utf8')).toBe('{"nodes": {}}');
  },
);

test('a ref() to nothing fails the Cosmos DAGs that need a manifest', async () => {
  const cosmos = `import airflow
from datetime import datetime
from pathlib import Path
from cosmos import DbtDag, ProfileConfig, ProjectConfig
project = Path(__file__).parent.parent / "transform"
dag = DbtDag(dag_id="models", start_date=datetime(2024, 1, 1), schedule=None,
    project_config=ProjectConfig(project, manifest_path=project / "target/manifest.json", install_dbt_deps=False),
    profile_config=ProfileConfig("transform", "local", profiles_yml_filepath=project / "profiles.yml"))
`;
  const report = await warehouse([[model('zones'), "from {{ ref('nope') }}"]], [[DAG, cosmos]]).plan();
  expect(report).toMatchObject({ status: 1, verdict: 'failed', dags: [{ dag_id: 'models' }] });
  expect(JSON.stringify(report)).toContain('names something that the project lacks');
});
