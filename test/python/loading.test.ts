import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folder } from '../support/programs.js';
import { repositoryAt } from '../support/repository.js';
import { type Files, pythonOf } from './parser-run.js';
import { changeOf, IMPORTS, shop, touchedIn, WIRING, wiredFrom } from './shop.js';

const CHAINED = shop({ end: '«|sales >> stock»' });
const REGRESSION = { verdict: 'regression', files_unread: [], unclaimed_files: [] };

test.each<[string, Files, object?, object?]>([
  ['PYTHONPATH=src', { 'dags/shop.py': wiredFrom('lib'), 'src/lib.py': WIRING }, {}, { PYTHONPATH: 'src' }],
  ['config/', { 'dags/shop.py': wiredFrom('lib'), 'config/lib.py': WIRING }],
  [
    'a project in a subfolder',
    { 'astro/dags/shop.py': wiredFrom('include.lib'), 'astro/include/lib.py': WIRING },
    { 'dags-folder': 'astro/dags' },
  ],
  [
    'a repository that is itself a package',
    { 'shop.py': wiredFrom('bakery.bread'), 'bread.py': WIRING },
    { 'dags-folder': '.' },
  ],
  [
    'a cluster policy',
    {
      'dags/shop.py': shop(),
      'config/airflow_local_settings.py': 'def dag_policy(dag):\n    dag.max_active_tasks = «8|1»\n',
    },
  ],
])('each side has its own code with %s', async (_, files, inputs, env) => {
  expect(await changeOf(files).plan(inputs, env)).toMatchObject(REGRESSION);
});

test.each(['relative', 'absolute'])('a DAG file may be a link with a %s target', async (kind) => {
  const { plan } = changeOf({ 'pipelines/shop.py': CHAINED, 'dags/.keep': '' }, ({ root }) =>
    symlinkSync(join(kind === 'absolute' ? root : '..', 'pipelines/shop.py'), join(root, 'dags/shop.py')),
  );
  expect(await plan()).toMatchObject(REGRESSION);
});

test('a link from outside that leads into the checkout is turned to each side', async () => {
  const { plan, root } = changeOf({ 'dags/shop.py': wiredFrom('lib.wiring'), 'src/lib/wiring.py': WIRING });
  const outside = folder();
  symlinkSync(join(root, 'src/lib'), join(outside, 'lib'));
  expect(await plan({}, { PYTHONPATH: outside })).toMatchObject(REGRESSION);
});

test('an installed copy of the repository gives way to each side', async () => {
  const { plan, root, read } = changeOf({ 'dags/shop.py': wiredFrom('lib'), 'src/lib/__init__.py': WIRING });
  const installed = folder({
    'lib/__init__.py': read('src/lib/__init__.py'),
    'lib-1.dist-info/direct_url.json': JSON.stringify({ url: `file://${root}`, dir_info: {} }),
    'lib-1.dist-info/RECORD': 'lib/__init__.py,,\n',
  });
  expect(await plan({}, { PYTHONPATH: installed })).toMatchObject(REGRESSION);
});

test('a submodule is loaded at the commit that each side pins', async () => {
  const library = repositoryAt(folder());
  library.commit({ 'wiring.py': 'def wire(sales, stock): pass\n' });
  const allowed = ['-c', 'protocol.file.allow=always'];
  const { plan, git, commit } = changeOf({ 'dags/shop.py': wiredFrom('vendor.wiring') }, (repo) =>
    repo.git(...allowed, 'submodule', '-q', 'add', library.root, 'dags/vendor'),
  );
  library.commit({ 'wiring.py': 'def wire(sales, stock): sales >> stock\n' });
  git(...allowed, 'submodule', '-q', 'update', '--remote');
  commit();
  expect(await plan()).toMatchObject(REGRESSION);
});

describe('prepare', () => {
  test('is named for generated DAG files, and gives them a price', async () => {
    const generate = 'mkdir -p dags && cp templates/shop.txt dags/shop.py';
    const { plan, root, git } = changeOf({ '.gitignore': 'dags/', 'templates/shop.txt': CHAINED });
    execFileSync('sh', ['-c', generate], { cwd: root });
    expect((await plan()).dags).toMatchObject([
      { verdict: 'inconclusive', summary: expect.stringContaining('prepare') },
    ]);
    const before = git('status', '--porcelain', '--ignored');
    expect((await plan({ prepare: generate })).verdict).toBe('regression');
    expect(git('status', '--porcelain', '--ignored')).toBe(before);
  });

  test("links production's path, as doctor says to", async () => {
    const mount = join(folder(), 'opt/include');
    const end = `if Path("${mount}/order.txt").read_text() == "chained": sales >> stock`;
    const { plan, doctor } = changeOf({ 'dags/shop.py': shop({ end }), 'include/order.txt': '«apart|chained»' });
    const [{ cure }] = (await doctor()).problems;
    expect(await plan({ prepare: cure.replace('Set prepare to ', '') })).toMatchObject(REGRESSION);
  });

  test('that fails says why', async () => {
    const result = await changeOf({ 'dags/shop.py': CHAINED }).refusal({
      prepare: 'echo no such model; exit 3',
      'quote-log': true,
    });
    expect(result).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/prepare failed.*status 3\. no such model/),
    });
  });
});

describe.each([2, 3])('on Airflow %i', (major) => {
  const python = pythonOf(major);
  const timetable = `from airflow.timetables.simple import NullTimetable
from airflow.plugins_manager import AirflowPlugin
class Weekdays(NullTimetable): pass
class Plugin(AirflowPlugin):
    name = "weekdays"
    timetables = «[Weekdays]|[]»
`;

  test('what production accepts is read', async () => {
    const strategy = `from airflow.plugins_manager import AirflowPlugin
from airflow.task.priority_strategy import PriorityWeightStrategy
class Newest(PriorityWeightStrategy):
    def get_weight(self, ti): return 1
class Plugin(AirflowPlugin):
    name = "newest"
    priority_weight_strategies = [Newest]
`;
    const subDag =
      'from airflow.operators.subdag import SubDagOperator\nSubDagOperator(task_id="inner", pool="p", subdag=DAG("outer.inner", schedule=None))';
    const { doctor, root } = changeOf({
      'airflow.cfg': '[core]\ndag_ignore_file_syntax = glob\nexecutor = CeleryExecutor\n[shop]\nregion = north\n',
      'dags/.airflowignore': '**/draft_*.py\n',
      'dags/draft_a.py': '# An Airflow DAG\nraise ValueError',
      'dags/celery_task.py': shop({ id: 'celery', sales: 'bash_command="true", executor="CeleryExecutor"' }),
      'dags/configured.py': shop({
        id: 'configured',
        top: 'from airflow.configuration import conf\nconf.get("shop", "region")',
      }),
      'dags/weighted.py': shop({ id: 'weighted', sales: 'bash_command="true", weight_rule="strategy.Newest"' }),
      'dags/outer.py': shop({ id: 'outer', end: major === 2 ? subDag : '' }),
      'plugins/strategy.py': strategy,
      'packed/zipped.py': shop({ id: 'zipped' }),
      'packed/setup_script.py': 'raise SystemExit',
    });
    execFileSync(python, ['-m', 'zipfile', '-c', '../dags/packed.zip', 'zipped.py', 'setup_script.py'], {
      cwd: join(root, 'packed'),
    });
    expect(await doctor({ python })).toMatchObject({ status: 0, files_read: 5, problems: [] });
  });

  test('a timetable that no plugin registers any more fails', async () => {
    const file = shop({ top: 'from weekdays import Weekdays', dag: 'schedule=Weekdays()' });
    const { dags } = await changeOf({ 'dags/shop.py': file, 'plugins/weekdays.py': timetable }).plan({ python });
    expect(dags).toMatchObject([{ verdict: 'failed', summary: expect.stringContaining('TimetableNotRegistered') }]);
  });
});

test("a library is compiled once, and the repository's files never", async () => {
  const site = join(folder(), 'site-packages');
  mkdirSync(site);
  repositoryAt(site).write({ 'library.py': 'N = 1' });
  rmSync(join(site, '.git'), { recursive: true });
  const { plan, git } = changeOf({ 'dags/shop.py': `import library\n${CHAINED}` });
  await plan({}, { PYTHONPATH: site, PYTHONDONTWRITEBYTECODE: '' });
  expect(readdirSync(join(site, '__pycache__'))).toHaveLength(1);
  expect(git('status', '--porcelain', '--ignored')).not.toContain('pycache');
});

test('a file may ask Git for its commit, and need a variable whose name only looks secret', async () => {
  const top =
    'import subprocess\nSHA = subprocess.check_output(["git", "rev-parse", "HEAD"])\nint(os.getenv("MAX_TOKENS"))';
  const { plan } = changeOf({
    'dags/shop.py': shop({ top, sales: 'bash_command=f"echo {SHA}"', end: '«|sales >> stock»' }),
  });
  expect(await plan({}, { MAX_TOKENS: '5' })).toMatchObject({
    ...REGRESSION,
    dags: [{ touched_tasks: [] }],
    stand_ins: [{ name: 'MAX_TOKENS' }],
  });
});

test('the files that import a slow factory for a helper all depend on what it read', async () => {
  const factory = `${IMPORTS}import time\ntime.sleep(0.6)\nmade = DAG("made")\nN = (Path(__file__).parent / "n.txt").read_text()\n`;
  const files: Files = { 'dags/factory.py': factory, 'dags/n.txt': '«1|2»' };
  const ids = ['a', 'b', 'c', 'd', 'e', 'f'];
  for (const id of ids) files[`dags/${id}.py`] = shop({ id, top: 'from factory import N', sales: 'bash_command=N' });
  expect(touchedIn(await changeOf(files).plan())).toEqual(Object.fromEntries(ids.map((id) => [id, ['sales']])));
});

test('a library that crashes the interpreter costs only the files that import it', async () => {
  const site = folder({ 'library.py': 'import os\nos.abort()' });
  const { plan } = changeOf({ 'dags/shop.py': CHAINED, 'dags/bad.py': `import library\n${IMPORTS}` });
  expect(await plan({}, { PYTHONPATH: site })).toMatchObject({ verdict: 'regression', files_unread: ['dags/bad.py'] });
});
