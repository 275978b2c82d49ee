import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { GitHub } from '../support/github.js';
import { action, folder } from '../support/programs.js';
import { changeOf, shop } from './shop.js';

const failing = (id: string, top: string) => ({ [`dags/${id}.py`]: shop({ id, top }) });

test('each cause is given once, with its line and a cure that works', async () => {
  const { doctor } = changeOf({
    'dags/shop.py': shop(),
    'dags/helper.py': '\nimport absent_one\nimport absent_two\n',
    'src/own.py': '',
    ...failing('a', 'import helper'),
    ...failing('b', 'import helper'),
    ...failing('c', 'import own'),
    ...failing('d', 'A = os.environ["REGION"]\nB = os.environ["API_TOKEN"]'),
  });
  expect(await doctor()).toMatchObject({
    status: 1,
    files_read: 1,
    files_unread: ['dags/a.py', 'dags/b.py', 'dags/c.py', 'dags/d.py'],
    problems: [
      {
        place: 'dags/helper.py:2',
        files: ['dags/a.py', 'dags/b.py'],
        cure: expect.stringContaining('absent_one, absent_two'),
      },
      { place: 'dags/c.py:12', cure: expect.stringMatching(/src.*PYTHONPATH/) },
      { place: 'dags/d.py:12', cure: expect.stringContaining('REGION, API_TOKEN') },
    ],
  });
  const installed = folder({ 'absent_one.py': '', 'absent_two.py': '' });
  const env = { PYTHONPATH: `src:${installed}`, REGION: 'north', API_TOKEN: 'any' };
  expect(await doctor({}, env)).toMatchObject({ status: 0, files_read: 5, problems: [] });
});

test('a library that cannot be imported is one cause, however many lines import it', async () => {
  const installed = folder({
    'site-packages/frames/__init__.py': 'import frames.native\n',
    'site-packages/frames/native.py': 'def check():\n    raise ValueError("built for another numpy")\ncheck()\n',
    'site-packages/warehouse.py': 'import frames\n',
    'site-packages/older.py': 'print "hello"\n',
    'site-packages/sound.py': 'def check():\n    raise ValueError("no such region")\n',
  });
  const { doctor } = changeOf({
    ...failing('a', 'import frames'),
    ...failing('b', 'from airflow.models import Variable\nVariable.get("region")\nimport warehouse'),
    ...failing('c', 'import older'),
    ...failing('d', 'import sound\nsound.check()'),
  });
  const cure = expect.stringContaining("production's versions of that library");
  const { problems } = await doctor({}, { PYTHONPATH: `${installed}/site-packages` });
  const affecting = (file: string) => problems.find(({ files }: any) => files.includes(file));
  expect(problems).toHaveLength(3);
  expect(affecting('dags/b.py')).toMatchObject({ cause: expect.stringMatching(/frames\.native.*another numpy/), cure });
  expect(affecting('dags/c.py')).toMatchObject({ cause: expect.stringMatching(/older.*SyntaxError/), cure });
  expect(affecting('dags/d.py').cure).toContain('correct the call');
});

test('a client that is built at import gets its line, and the variables that were withheld', async () => {
  const client = 'import os, socket\nif not os.environ.get("CLOUD_TOKEN"):\n    socket.getaddrinfo("localhost", 80)\n';
  const { doctor } = changeOf({ 'dags/shop.py': shop({ top: 'import cloud' }), 'dags/cloud.py': client });
  expect((await doctor({}, { CLOUD_TOKEN: 'hunter2-secret' })).problems).toMatchObject([
    { place: 'dags/cloud.py:3', cause: expect.stringMatching(/network.*CLOUD_TOKEN/) },
  ]);
});

test('a gRPC call at import needs the network, and a client that is only made does not', async () => {
  const client = 'import grpc\nread = grpc.insecure_channel("127.0.0.1:9").unary_unary("/Secrets/Read")';
  const { doctor } = changeOf({
    ...failing('a', client),
    ...failing('b', `${client}\nread(b"", wait_for_ready=True)`),
  });
  expect(await doctor()).toMatchObject({
    files_unread: ['dags/b.py'],
    problems: [{ place: 'dags/b.py:14', cause: 'It needs the network when it is imported.' }],
  });
});

test('a cure says so when it hides a path that came from a Variable', async () => {
  const top = 'from airflow.models import Variable\nopen(Variable.get("home") + "/schemas/orders.json")';
  const { doctor } = changeOf({ ...failing('a', top), 'schemas/orders.json': '{}' });
  const { problems } = await doctor({}, { AIRFLOW_VAR_HOME: '/srv/private' });
  expect(problems[0].cure).toMatch(/came from a Variable.*ln -sfn/);
  expect(JSON.stringify(problems)).not.toContain('private');
});

test('the folder of the DAGs is offered', async () => {
  const result = await changeOf({ 'airflow/dags/shop.py': shop() }).doctor();
  expect(result).toMatchObject({
    status: 1,
    problems: [{ cure: expect.stringContaining('dags-folder: airflow/dags') }],
  });
});

test('Airflow and the histories are tried', async () => {
  const { doctor, inputs } = changeOf({ 'dags/shop.py': shop().replace(/^ *stock.*$/m, '') });
  const more = {
    'baseline-file': inputs['baseline-file'],
    'production-file': 'none.json',
    'airflow-url': 'http://127.0.0.1:9',
    token: 'any',
  };
  expect(await doctor(more)).toMatchObject({
    status: 0,
    problems: [
      { place: 'airflow-url' },
      { place: 'production-file' },
      { cause: expect.stringContaining('runs stock') },
    ],
  });
});

test("the Action's comment gives the same cause and cure", async () => {
  const { root, git, commit, inputs } = changeOf({
    ...failing('a', 'import absent'),
    'dags/shop.py': shop(),
    'dags/a.yaml': 'a: «1|2»',
  });
  const github = await GitHub.start();
  github.headSha = commit();
  git('switch', '-qc', 'merge', 'main');
  git('merge', '-q', '--no-ff', '--no-edit', 'change');
  const options = { workspace: root, env: { GITHUB_SHA: git('rev-parse', 'HEAD') } };
  await action(github, 'pull_request', { command: 'plan', python: inputs.python }, options);
  expect(github.comments[0]?.body).toMatch(
    /1 of 2 files was read[^]*`dags\/a.py:12`: There is no module `absent`.*Install/,
  );
});

test('a secret that is taken for the name of something missing is not shown', async () => {
  const file = join(folder({ key: 'wJalrXUtnFEMI' }), 'key');
  const uses = ['open(secret)', 'eval(secret)', 'os.environ[secret]', '__import__(secret)'];
  const top = (use: string) => `secret = open("${file}").read()\n«|${use}»`;
  const files = Object.fromEntries(
    uses.map((use, index) => [`dags/${index}.py`, shop({ id: `d${index}`, top: top(use) })]),
  );
  const report = await changeOf(files).plan();
  expect(report.dags).toHaveLength(uses.length);
  expect(JSON.stringify(report)).not.toContain('wJalr');
});

test('it names an empty submodule, an error that was raised again, and a connection to a database', async () => {
  const installed = folder({
    'site-packages/driver.py': 'def connect(host):\n    raise OSError(f"could not translate host name {host}")\n',
  });
  const { doctor } = changeOf(
    {
      'dags/shop.py': shop(),
      ...failing('a', 'from shared_tools.alerts import notify'),
      ...failing(
        'b',
        'try:\n    import absent_one\nexcept Exception:\n    raise ImportError("Cannot import the helpers.")',
      ),
      ...failing('c', 'import driver\ndriver.connect(Variable.get("host"))'),
    },
    ({ root, git }) => {
      mkdirSync(join(root, 'shared_tools'));
      git('update-index', '--add', '--cacheinfo', `160000,${'1'.repeat(40)},shared_tools`);
    },
  );
  const { problems } = await doctor({}, { PYTHONPATH: join(installed, 'site-packages') });
  expect(problems).toMatchObject([
    { place: 'shared_tools', cure: expect.stringContaining('git submodule update --init') },
    { place: 'dags/b.py:13', cause: 'There is no module absent_one.' },
    { place: 'dags/c.py:13', cause: 'It connects to a database when it is imported.' },
  ]);
});
