import { describe, expect, test } from 'vitest';
import { folder } from '../support/programs.js';
import { changeOf, IMPORTS, shop, touchedIn, WIRING } from './shop.js';

const BROKEN = '# An Airflow DAG\nimport no_such_module\n';
const FACTORY = `${IMPORTS}import logging, yaml
for path in sorted((Path(__file__).parent / "tables").glob("*.yaml")):
    try:
        command = yaml.safe_load(path.read_text())["command"]
    except KeyError:
        logging.getLogger(__name__).exception("Skipped")
        continue
    with DAG(f"load_{path.stem}", schedule=None) as dag:
        BashOperator(task_id="load", bash_command=command)
    globals()[dag.dag_id] = dag
`;

test('what cannot change a DAG stays quiet, each file for its reason, even beside a file that is not read', async () => {
  const { plan, write } = changeOf({
    'dags/shop.py': shop({
      top: 'import helper, uuid«|  # Why»',
      sales: 'bash_command=f"echo {uuid.uuid4()} {datetime.now()} {helper.used()}"',
    }),
    'dags/other.py': shop({ id: 'other', dag: 'tags=["«a|b»"], default_args={"owner": "«a|b»"}' }),
    'dags/helper.py': 'def used(): return 1\ndef spare(): return «1|2»\n',
    'dags/broken.py': BROKEN,
    'dags/README.md': '«a|b»',
    'tests/data/orders.csv': '«1|2»',
    '.github/workflows/ci.yml': 'name: «a|b»',
    'website/package.json': '{}',
    'website/index.js': '«a|b»',
    'requirements.txt': 'pandas==2.0.0\nruff==«0.1.0|0.2.0»\n',
  });
  write({ 'report.json': '{}' });
  const result = await plan();
  expect(result).toMatchObject({
    verdict: 'skipped',
    unclaimed_files: [],
    files_read: 2,
    files_unread: ['dags/broken.py'],
  });
  expect(Object.fromEntries(result.harmless_files.map(({ file, reason }: any) => [file, reason]))).toEqual({
    'dags/shop.py': 'layout',
    'dags/other.py': 'label',
    'dags/helper.py': 'unused',
    'dags/README.md': 'doc',
    'tests/data/orders.csv': 'test',
    '.github/workflows/ci.yml': 'tooling',
    'website/index.js': 'other-project',
    'requirements.txt': 'tooling',
    'report.json': 'untracked',
  });
  expect(result.warnings.join()).toContain('ruff 0.1.0 → 0.2.0');
});

describe('nothing passes that was not explained', () => {
  test('a file that nothing uses is unclaimed wherever it lies, and a cheap change beside it is not green', async () => {
    const { plan } = changeOf({
      'dags/shop.py': shop({ dag: 'max_active_tasks=«8|9»', top: 'IMAGE = "registry/night-job"' }),
      'spark/job.scala': '«1|2»',
      'jobs/night_job/Dockerfile': 'FROM a',
      'jobs/night_job/main.py': 'print(«1|2»)',
    });
    expect(await plan()).toMatchObject({
      verdict: 'untimed',
      dags: [{ verdict: 'unchanged' }],
      unclaimed_files: ['jobs/night_job/main.py', 'spark/job.scala'],
    });
  });

  test('with files unread, an unexplained file is inconclusive, and can fail the check', async () => {
    const { plan } = changeOf({
      'dags/shop.py': shop(),
      'dags/a.py': BROKEN,
      'dags/b.py': BROKEN,
      'dags/a.yaml': 'a: «1|2»',
    });
    expect(await plan({ 'fail-on': 'inconclusive' })).toMatchObject({
      status: 1,
      verdict: 'inconclusive',
      dags: [{ summary: expect.stringContaining('1 of 3 files was read') }],
    });
  });

  test('a helper that an unread file would have gone on to import is inconclusive, though another DAG claims it', async () => {
    const { plan } = changeOf({
      'dags/shop.py': shop({ top: 'from helper import N', sales: 'bash_command=f"echo {N}"' }),
      'dags/late.py': `${BROKEN}import helper\n`,
      'dags/helper.py': 'N = «1|2»',
    });
    expect((await plan()).dags).toMatchObject([
      { dag_id: 'dags/late.py', verdict: 'inconclusive' },
      { verdict: 'untimed' },
    ]);
  });

  test('a folder with no DAG is inconclusive, and the right one is offered', async () => {
    const { plan } = changeOf({ 'dags/.keep': '', 'airflow/dags/shop.py': shop({ end: '«|sales >> stock»' }) });
    expect(await plan()).toMatchObject({
      verdict: 'inconclusive',
      dags: [{ summary: expect.stringContaining('airflow/dags') }],
    });
  });

  test.each([
    ['alone', 'schedule=None'],
    ['beside a change that costs nothing', 'max_active_tasks=«8|9»'],
  ])('a branch that only production takes is untimed, %s', async (_, dag) => {
    const end = '«|if os.environ.get("ENV") == "prod": sales >> stock»';
    const { dags } = await changeOf({ 'dags/shop.py': shop({ dag, end }) }).plan();
    expect(dags).toMatchObject([{ verdict: 'untimed', summary: expect.stringMatching(/dags\/shop.py:16.*ENV/) }]);
  });

  test('a loaded file that changes no task is untimed', async () => {
    const { plan } = changeOf({
      'dags/shop.py': shop({ top: 'import patch' }),
      'dags/patch.py': 'import os\nos.umask(«2|18»)',
    });
    expect((await plan()).dags).toMatchObject([
      { verdict: 'untimed', summary: expect.stringContaining('A change to dags/patch.py shows in no task') },
    ]);
  });

  test('a method that only Airflow calls is not taken for unused', async () => {
    const { plan } = changeOf({
      'dags/shop.py': shop({ top: 'from ops import Op', end: 'Op(task_id="load")' }),
      'dags/ops.py': `${IMPORTS}class Op(BaseOperator):\n    size = 1\n«|    def pre_execute(self, context): pass»\n`,
    });
    expect(touchedIn(await plan())).toEqual({ shop: ['load'] });
  });

  test('an edit is not hidden by a label or by a claimed edit in the same file', async () => {
    const hidden = {
      variable: 'P = Variable.get("«small|big»", default="1")',
      entry: 'P = {"prod": «1|9», "dev": 0}[os.getenv("ENV", "dev")]',
      process: 'P = 1\nos.environ["THREADS"] = "«8|1»"',
      registered: 'import functools\nP = functools.singledispatch(print)\n@P.register(int)\ndef _(n): return «1|2»',
    };
    const files: Record<string, string> = {};
    for (const [id, edit] of Object.entries(hidden)) {
      files[`dags/lib/${id}.py`] = `${IMPORTS}${edit}\ndef ok(): return «1|2»\n`;
      files[`dags/${id}.py`] = shop({ id, top: `import lib.${id}` });
      files[`dags/${id}_ok.py`] = shop({ id: `${id}_ok`, top: `from lib.${id} import ok`, end: 'task(ok)()' });
      files[`dags/${id}_tag.py`] = shop({ id: `${id}_tag`, top: edit, dag: 'tags=["«a|b»"]' });
    }
    const reported = Object.keys(touchedIn(await changeOf(files).plan()));
    expect(reported.sort()).toEqual(
      Object.keys(hidden)
        .flatMap((id) => [id, `${id}_ok`, `${id}_tag`])
        .sort(),
    );
  });

  test('what a task runs or reads is not harmless for its name or its looks', async () => {
    const commands =
      'cd /opt/airflow && make load && pytest && python -m etl.main && bash run.sh && sudo -u {{ task.owner }} x';
    const { plan } = changeOf({
      'dags/shop.py': shop({ sales: `bash_command="${commands}"`, top: 'PROMPTS = Path(__file__).parent / "prompts"' }),
      'dags/owned.py': shop({ id: 'owned', sales: 'bash_command="sudo -u {{ task.owner }} x", owner="«a|b»"' }),
      'dags/run.sh': 'run \\\n«|# Why\n»  --limit 5\n',
      'dags/prompts/sum.md': '«a|b»',
      Makefile: 'load:\n\tsleep «1|2»',
      'tests/test_quality.py': 'assert «1|2»',
      'services/loader/pyproject.toml': '',
      'services/loader/etl/main.py': 'print(«1|2»)',
    });
    const result = await plan();
    expect([result.harmless_files, touchedIn(result)]).toEqual([[], { shop: ['sales'], owned: ['sales'] }]);
  });

  test('nor is a comment that runs, or a project that a task reaches by a script or a dependency', async () => {
    const commands = 'ingest-orders && run jobs/notebook.py jobs/script.py jobs/queries.sql';
    const { plan } = changeOf({
      'dags/shop.py': shop({ sales: `bash_command="${commands}"` }),
      'jobs/notebook.py': '# MAGIC select «1|2»\n',
      'jobs/script.py': '# /// script\n# dependencies = ["polars==«1|2»"]\n# ///\n',
      'jobs/queries.sql': '-- name: «load|old»\nselect 1',
      'libs/loader/pyproject.toml':
        'dependencies = ["acme-tools"]\n[project.scripts]\ningest-orders = "loader.main:run"',
      'libs/loader/loader/main.py': 'N = «1|2»',
      'libs/kit/pyproject.toml': 'name = "acme-tools"',
      'libs/kit/tools.py': 'N = «1|2»',
    });
    expect(await plan()).toMatchObject({
      harmless_files: [],
      unclaimed_files: ['libs/kit/tools.py', 'libs/loader/loader/main.py'],
      dags: [{ touched_tasks: [{ files: ['jobs/notebook.py', 'jobs/queries.sql', 'jobs/script.py'] }] }],
    });
  });

  test("a DAG file that moves is quiet, and a config that moves out of its factory's sight is not", async () => {
    const { plan, git } = changeOf({
      'dags/shop.py': shop(),
      'dags/factory.py': FACTORY,
      'dags/tables/a.yaml': 'command: a',
    });
    git('mv', 'dags/shop.py', 'dags/store.py');
    git('mv', 'dags/tables/a.yaml', 'dags/tables/a.yml');
    expect((await plan()).dags).toMatchObject([{ dag_id: 'load_a', verdict: 'inconclusive' }]);
  });

  test('a copied file that keeps its dag_id fails, whichever name it has', async () => {
    for (const copy of ['dags/a_copy.py', 'dags/z_copy.py']) {
      const { plan, write } = changeOf({ 'dags/shop.py': shop() });
      write({ [copy]: shop() });
      const { status, dags } = await plan();
      expect([status, dags]).toMatchObject([1, [{ dag_id: 'shop', verdict: 'failed' }]]);
      expect(dags[0].summary).toContain([copy, 'dags/shop.py'].sort().join(' and '));
    }
  });

  test('a DAG that a factory drops is inconclusive, and one whose config is deleted is only removed', async () => {
    const { plan, git } = changeOf({
      'dags/factory.py': FACTORY,
      'dags/tables/a.yaml': '«command|comand»: a',
      'dags/tables/b.yaml': 'command: b',
      'dags/tables/c.yaml': 'command: c',
    });
    expect((await plan()).dags).toMatchObject([{ dag_id: 'load_a', verdict: 'inconclusive' }]);
    git('checkout', '.');
    git('rm', '-q', 'dags/tables/b.yaml');
    expect(await plan()).toMatchObject({ verdict: 'skipped', reason: expect.stringContaining('removes load_b') });
  });

  test('a base that cannot be read is said to be so, and its tasks are not called new', async () => {
    const comment = await changeOf({ 'dags/shop.py': shop({ top: '«import no_such_module|»' }) }).comment();
    expect(comment).toMatch(/The base was not read.*no.{1,2}such.{1,2}module/);
    expect(comment).not.toMatch(/\bnew\b/);
  });

  test('a named DAG whose file cannot be imported gets the import error', async () => {
    const { refusal } = changeOf({ 'dags/shop.py': BROKEN, 'dags/other.py': shop({ id: 'other' }) });
    expect(await refusal({ 'dag-id': 'shop' })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('no_such_module'),
    });
  });
});

describe('stand-ins', () => {
  test('let a file load, are named, and leave a regression to be found', async () => {
    const top = `import json
SIZE = int(Variable.get("size"))
BUCKET = Variable.get("config", deserialize_json=True)["bucket"]
REGION = json.loads(Variable.get("more"))["region"]
from airflow.sdk import BaseHook
HOST = BaseHook.get_connection("warehouse").extra_dejson["host"]
from helper import wire`;
    const result = await changeOf({
      'dags/shop.py': shop({ top, end: 'wire(sales, stock)' }),
      'dags/helper.py': WIRING,
    }).plan();
    expect(result.verdict).toBe('regression');
    expect(result.stand_ins.map(({ name }: any) => name)).toEqual(['size', 'config', 'more', 'warehouse']);
  });

  test('make an error inconclusive, and variables-file cures it', async () => {
    const { plan, write } = changeOf({
      'dags/shop.py': shop({ top: '«|datetime.fromisoformat(Variable.get("since"))»' }),
    });
    expect(await plan()).toMatchObject({
      status: 0,
      verdict: 'inconclusive',
      problems: [{ cause: expect.stringContaining('since') }],
    });
    write({ 'variables.json': '\uFEFF{"since": {"value": "2024-01-01", "description": "The first day"}}' });
    expect(await plan({ 'variables-file': 'variables.json' })).toMatchObject({ files_unread: [], stand_ins: [] });
  });

  test('the history shows that a Variable decides the tasks', async () => {
    const file = `${IMPORTS}with DAG("shop", schedule=None):
    tasks = [BashOperator(task_id=name, bash_command="true") for name in Variable.get("tables", default=[], deserialize_json=True)]
    «pass|[a >> b for a, b in zip(tasks, tasks[1:])]»
`;
    const { plan, write } = changeOf({ 'dags/shop.py': file });
    expect((await plan()).dags).toMatchObject([
      { verdict: 'inconclusive', summary: expect.stringMatching(/sales, stock.*tables/) },
    ]);
    write({ 'variables.json': '{"tables": ["sales", "stock"]}' });
    expect((await plan({ 'variables-file': 'variables.json' })).verdict).toBe('regression');
  });
});

test('a new version of a library is said once, and reaches every DAG', async () => {
  const lock = (name: string, version: string) => `[[package]]\nname = "${name}"\nversion = "${version}"\n`;
  const { plan, comment } = changeOf({
    'dags/shop.py': shop(),
    'dags/other.py': shop({ id: 'other' }),
    'uv.lock': lock('pandas', '«2.0|2.2»') + lock('six', '1.0'),
  });
  expect(touchedIn(await plan())).toEqual({ shop: ['sales', 'stock'], other: ['sales', 'stock'] });
  const text = await comment();
  expect(text.match(/uv\.lock|pandas 2.0 → 2.2|six|sales/g)).toEqual(['uv.lock', 'pandas 2.0 → 2.2']);
});

test.each([
  ['frames==1.0\n', 'failed'],
  ['frames==«1.0|2.0»\n', 'inconclusive'],
])('a new import of a library that is broken in the job, with the requirements %j, is %s', async (pins, verdict) => {
  const installed = folder({ 'site-packages/frames.py': 'raise ValueError("built for another numpy")\n' });
  const { plan } = changeOf({ 'dags/shop.py': shop({ top: '«|import frames»' }), 'requirements.txt': pins });
  expect(await plan({}, { PYTHONPATH: `${installed}/site-packages` })).toMatchObject({ verdict });
});

test('new default_args are a label only while labels are all that they hold', async () => {
  const named = (id: string, top: string) => shop({ id, top: `«|${top}»`, dag: '«|default_args=ARGS»' });
  const { plan } = changeOf({
    'dags/inline.py': shop({ id: 'inline', dag: '«|default_args={"owner": "data"}»' }),
    'dags/named.py': named('named', 'ARGS = {"owner": "data", "email_on_retry": False}'),
    'dags/retried.py': named('retried', 'ARGS = {"owner": "data", "retries": 3}'),
    'dags/filled.py': named('filled', 'ARGS = {"owner": "data"}; ARGS["retries"] = 3'),
  });
  const result = await plan();
  expect(result.harmless_files).toMatchObject([
    { file: 'dags/inline.py', reason: 'label' },
    { file: 'dags/named.py', reason: 'label' },
  ]);
  expect(result.dags.map(({ dag_id }: any) => dag_id).sort()).toEqual(['filled', 'retried']);
});
