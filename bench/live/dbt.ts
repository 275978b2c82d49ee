// Records examples/dbt on a real Airflow, predicts a new ref and a change of threads with `plan`, and runs each.
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { markdownTable } from 'markdown-table';
import { median } from 'simple-statistics';
import { LiveAirflow } from '../../test/support/live-airflow.js';
import { repositoryAt } from '../../test/support/repository.js';
import { run } from '../speed/timing.js';

const RUNS = 3;
const CHANGES: [name: string, file: string, from: string, to: string][] = [
  [
    '`zones` gains a `ref()` to `fares`',
    'transform/models/zones.sql',
    'group by',
    "where exists (from {{ ref('fares') }})\ngroup by",
  ],
  ['`--threads` goes from 2 to 1', 'dags/warehouse.py', '--threads 2', '--threads 1'],
];

const airflow = new LiveAirflow(process.argv[2] ?? 3);
const repo = repositoryAt(mkdtempSync(join(tmpdir(), 'longpole-dbt-')));
const history = join(mkdtempSync(join(tmpdir(), 'longpole-dbt-')), 'production.json');
const longpole = async (...args: string[]) => {
  const { stdout } = await run(
    [process.execPath, resolve('dist/cli/index.js'), ...args, '-f', 'json'],
    repo.root,
  ).catch((error) => error);
  return JSON.parse(stdout);
};
const target = [...airflow.flags, '--dag-id', 'warehouse'];
const timed = async () => (await longpole('trace', ...target, '--trigger')).statistics.total_time_seconds as number;

async function deploy(file: string, text: string) {
  writeFileSync(join(repo.root, file), text);
  writeFileSync(join(airflow.home, file), text);
  if (file.endsWith('.py')) await airflow.settled('warehouse', text);
}

for (const root of [repo.root, airflow.home]) cpSync('examples/dbt', root, { recursive: true });
repo.commit();
await airflow.parsed('warehouse');
// The first run has dbt parse the whole project.
await timed();
await longpole(
  'record',
  ...target,
  '--trigger',
  '--runs',
  `${RUNS}`,
  '--max-parallel',
  '1',
  '--baseline-file',
  history,
);
console.error(`The history is in ${history}.`);

const rows = [];
for (const [name, file, from, to] of CHANGES) {
  const text = readFileSync(join(repo.root, file), 'utf8');
  await deploy(file, text.replace(from, to));
  const dbt = join(dirname(airflow.home), 'tools/bin/dbt');
  const { dags } = await longpole(
    'plan',
    '--python',
    airflow.python,
    '--dbt',
    dbt,
    '--base-ref',
    'main',
    '--production-file',
    history,
  );
  const { usual_seconds: usual, change_seconds: change } = dags[0].forecast;
  const real: number[] = [];
  while (real.length < RUNS) real.push(await timed());
  const error = (100 * (usual + change - median(real))) / median(real);
  const seconds = (own: number) => `${own.toFixed(1)} s`;
  rows.push([name, seconds(usual), seconds(usual + change), real.map(seconds).join(', '), `${error.toFixed(1)}%`]);
  await deploy(file, text);
}
console.log(markdownTable([['Change', 'Before', 'Predicted', 'Real', 'Error'], ...rows]));
rmSync(repo.root, { recursive: true });
