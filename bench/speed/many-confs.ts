// What it costs `record` that runs have a `conf`, whose values are secrets, beside a large dbt log.
import assert from 'node:assert';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { markdownTable } from 'markdown-table';
import { MadeUpAirflow } from '../../test/support/made-up-airflow.js';
import { cpuRace } from './timing.js';

const RELEASE = '6594fe8';
const [DAGS, RUNS, MODELS] = [50, 30, 600];
const folder = mkdtempSync(join(tmpdir(), 'longpole-bench-'));
const released = join(folder, 'released.mjs');
writeFileSync(released, execFileSync('git', ['show', `${RELEASE}:dist/cli/index.js`], { maxBuffer: 2 ** 26 }));

async function airflowWith(hasConf: boolean) {
  const airflow = await new MadeUpAirflow().listen();
  for (let seed = 0; seed < RUNS; seed++) {
    for (let dag = 0; dag < DAGS; dag++) {
      const conf = hasConf ? { file: `s3://landing/${dag}/${seed}.csv`, batch: `batch ${dag} of ${seed}` } : {};
      airflow.addRun(`big_${dag}`, { load: { seconds: 1 } }, seed, { conf });
    }
    const { run } = airflow.addRun('big_warehouse', { dbt_build: { seconds: MODELS } }, seed);
    const content = Array.from({ length: MODELS }, (_, index) => ({
      timestamp: new Date(Date.parse(run.start_date) + 1000 * index).toISOString(),
      event: `${index + 1} of ${MODELS} OK created sql table model main.model_${index} ... [OK in 1.00s]`,
    }));
    airflow.replies[`/dags/big_warehouse/dagRuns/run_${seed}/taskInstances/dbt_build/logs/1`] = { content };
  }
  return airflow;
}

const airflows = [await airflowWith(false), await airflowWith(true)];
const rows = [];
for (const [name, bundle, ...flags] of [
  [RELEASE, released],
  ['Today', 'dist/cli/index.js'],
  ['Today, with `quote-log`', 'dist/cli/index.js', '--quote-log'],
] as [string, string, ...string[]][]) {
  const files = airflows.map((_, index) => join(folder, `${rows.length}-${index}.json`));
  const commands = airflows.map(({ url }, index) => [
    ...[process.execPath, bundle, 'record', '--airflow-url', url, '--token', 'none', '--dag-id', 'big_*'],
    ...['--runs', `${RUNS}`, '--baseline-file', files[index]!, ...flags],
  ]);
  const [without, withConf] = (await cpuRace(commands, 1)).map(({ seconds }) => seconds) as [number, number];
  for (const file of files) assert(readFileSync(file, 'utf8').includes(`"model_${MODELS - 1}"`));
  rows.push([name, `${without.toFixed(1)} s`, `${withConf.toFixed(1)} s`, `${(withConf / without).toFixed(2)}×`]);
}
console.log(markdownTable([['`record`', 'No `conf`', 'A `conf` each', 'Ratio'], ...rows]));
for (const { server } of airflows) server.close();
rmSync(folder, { recursive: true });
