// Records examples/chain on a real Airflow, predicts six changes with `plan`, deploys each, and compares. It takes 70 minutes.
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { markdownTable } from 'markdown-table';
import { mean } from 'simple-statistics';
import { LiveAirflow } from '../../test/support/live-airflow.js';
import { repositoryAt } from '../../test/support/repository.js';
import { run } from '../speed/timing.js';

const NIGHT_MS = 240_000;
const USUAL_NIGHTS = 3;
const MEASURED_NIGHTS = 2;
/** By then the chain has ended, with any of the changes. */
const QUIET_MS = 195_000;
const DAGS = ['ingest', 'model', 'board', 'mail', 'audit'];
const SOURCE = readFileSync('examples/chain/dags/chain.py', 'utf8');
const CHANGES: [string, string, string][] = [
  ['The sensor pokes every 60 s, not 5 s', 'poke_interval=5', 'poke_interval=60'],
  [
    'The outlet moves to a later task',
    ', outlets=[MARTS]) >> step("docs", 25)',
    ') >> step("docs", 25, outlets=[MARTS])',
  ],
  ['A retry comes after 45 s, not 5 s', 'timedelta(seconds=5)', 'timedelta(seconds=45)'],
  ['`sales` takes both slots of the pool', '"sales", 20, pool="wh"', '"sales", 20, pool="wh", pool_slots=2'],
  ['`audit` moves into the night', '"3-59/4 * * * *"', '"*/4 * * * *"'],
  ['`ingest` and `model` move a minute later', '"0-59/4 * * * *"', '"1-59/4 * * * *"'],
];

const airflow = new LiveAirflow(process.argv[2] ?? 3);
const folder = mkdtempSync(join(tmpdir(), 'longpole-chain-'));
const history = join(folder, 'production.json');
const longpole = (cwd: string, ...args: string[]) =>
  run([process.execPath, resolve('dist/cli/index.js'), ...args], cwd).catch((error) => error);
const nextNightMs = () => Math.ceil(Date.now() / NIGHT_MS) * NIGHT_MS;

/** From the start of each of the next nights to the end of `mail`. */
async function nights(count: number) {
  const firstMs = nextNightMs();
  await sleep(firstMs + (count - 1) * NIGHT_MS + QUIET_MS - Date.now());
  const { task_instances } = await airflow.get('/dags/mail/dagRuns/~/taskInstances');
  const ends = task_instances.map((row: any) => Date.parse(row.end_date)).filter((ms: number) => ms > firstMs);
  return ends.map((ms: number) => (ms % NIGHT_MS) / 1000) as number[];
}

async function deploy(source: string) {
  airflow.deploy('chain.py', source);
  await airflow.settled('ingest', source);
}

await sleep(Math.max(0, nextNightMs() - 45_000 - Date.now()));
cpSync('examples/chain/dags', join(airflow.home, 'dags'), { recursive: true });
for (const dagId of DAGS) await airflow.parsed(dagId);
// Airflow at once makes the run of the night before, which holds up the first night. That is recorded, but is no usual one.
await nights(1);
const usual = mean(await nights(USUAL_NIGHTS));
await longpole(folder, 'record', ...airflow.flags, '--dag-id', DAGS.join(), '--external', '--baseline-file', history);
console.error(`The history is in ${history}, and the chain usually takes ${usual} s.`);

const repo = repositoryAt(mkdtempSync(join(folder, 'repository-')));
cpSync('examples/chain/dags', join(repo.root, 'dags'), { recursive: true });
repo.commit();

async function predicted(source: string) {
  writeFileSync(join(repo.root, 'dags/chain.py'), source);
  const flags = ['--python', airflow.python, '--base-ref', 'main', '--production-file', history, '-f', 'json'];
  const { dags } = JSON.parse((await longpole(repo.root, 'plan', ...flags)).stdout);
  const mail = dags.flatMap((dag: any) => dag.forecast?.downstream ?? []).find((dag: any) => dag.dag_id === 'mail');
  return usual + (mail?.change_seconds ?? 0);
}

const rows = [];
for (const [name, from, to] of CHANGES) {
  const source = SOURCE.replace(from, to);
  await deploy(source);
  // Airflow at once makes the run that a later schedule would have made tonight.
  if (from.includes('0-59')) await nights(1);
  const [forecast, real] = await Promise.all([predicted(source), nights(MEASURED_NIGHTS)]);
  const error = (100 * (forecast - mean(real))) / mean(real);
  rows.push([
    name,
    `${forecast.toFixed(1)} s`,
    real.map((own) => `${own.toFixed(1)} s`).join(', '),
    `${error.toFixed(1)}%`,
  ]);
  console.error(rows.at(-1));
}
console.log(`The chain usually ends after ${usual.toFixed(1)} s.\n`);
console.log(markdownTable([['Change', 'Predicted finish', 'Real finish', 'Error'], ...rows]));
for (const dagId of DAGS) await airflow.call('PATCH', `/dags/${dagId}`, { is_paused: true });
rmSync(repo.root, { recursive: true });
