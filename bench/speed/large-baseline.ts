// What `check` costs against a baseline at its size limit, and over 2,000 DAGs.
import assert from 'node:assert';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { markdownTable } from 'markdown-table';
import { CAPS } from '../../src/model/caps.js';
import { layers, MadeUpAirflow } from '../../test/support/made-up-airflow.js';
import { cpuRace, run } from './timing.js';

const CURRENT = 'dist/cli/index.js';
const folder = mkdtempSync(join(tmpdir(), 'longpole-bench-'));
/** The release that wrote format 1. */
const released = join(folder, 'released.mjs');
writeFileSync(released, execFileSync('git', ['show', `43e6bc2:${CURRENT}`], { maxBuffer: 2 ** 26 }));

const airflow = await new MadeUpAirflow().listen();
const command = (bundle: string, name: string, dagId: string, ...more: string[]) => [
  ...[process.execPath, '--max-old-space-size=1024', bundle, name, '--airflow-url', airflow.url, '--token', 'none'],
  ...['--dag-id', dagId, '-f', 'json', ...more],
];
const check = (dagId: string, file: string) => command(CURRENT, 'check', dagId, '--baseline-file', file);

/** Records a DAG's 30 runs, and writes a second file in which other DAGs have the same ones, as many as fit. */
async function recorded(bundle: string, dagId: string, keys: (fitting: number) => string[]) {
  const small = join(mkdtempSync(join(folder, 'baseline-')), 'one.json');
  await run(command(bundle, 'record', dagId, '--runs', '30', '--baseline-file', small));
  const text = readFileSync(small, 'utf8');
  const { format, dags } = JSON.parse(text);
  const copies = keys(Math.floor(CAPS.baselineBytes / text.length)).map((key) => ({
    ...dags[0],
    key,
    dag_id: undefined,
  }));
  const large = `${small}.all`;
  writeFileSync(large, JSON.stringify({ format, dags: copies }));
  return { small, large, format, count: copies.length };
}

const rows = [];
const parts = layers(300);
for (let seed = 0; seed < 30; seed++) airflow.addRun('wide', parts, seed);
const filling = (fitting: number) => Array.from({ length: fitting }, (_, index) => (index ? `w${index}` : 'wide'));
const files = [await recorded(released, 'wide', filling), await recorded(CURRENT, 'wide', filling)];
airflow.addRun('wide', parts, 30);
for (const { small, large, format, count } of files) {
  const parse = [process.execPath, '-e', `JSON.parse(require('fs').readFileSync(${JSON.stringify(large)}, 'utf8'))`];
  const [full, ordinary, bare] = await cpuRace([check('wide', large), check('wide', small), parse], 5);
  assert.equal(JSON.parse(full!.stdout).dags[0].baseline.runs, 30);
  const seconds = [full!, ordinary!, bare!].map((result) => `${result.seconds.toFixed(2)} s`);
  const ratio = full!.seconds / (ordinary!.seconds + bare!.seconds);
  rows.push([
    `Format ${format}, ${count} DAGs`,
    ...seconds,
    `${ratio.toFixed(2)}×`,
    `${full!.megabytes.toFixed(0)} MB`,
  ]);
}
console.log(markdownTable([['64 MiB', 'Check', 'Ordinary check', 'Bare parse', 'Ratio', 'Peak memory'], ...rows]));

const ids = Array.from({ length: 2000 }, (_, index) => `shop_${index}`);
const shop = Object.fromEntries(
  Array.from({ length: 30 }, (_, index) => [
    `t${index}`,
    { seconds: 20 + index, after: index < 5 ? [] : [`t${index - 5}`] },
  ]),
);
for (let seed = 0; seed < 30; seed++) airflow.addRun('model', shop, seed);
const { large } = await recorded(CURRENT, 'model', () => ids);
for (const id of ids) airflow.addRun(id, shop, 30);
airflow.server.requests.length = 0;
const [all] = await cpuRace([check('shop_*', large)], 1);
assert.deepEqual(new Set(JSON.parse(all!.stdout).dags.map((dag: any) => dag.baseline.runs)), new Set([30]));
console.log(
  `\n2,000 DAGs of 30 tasks against 30 stored runs: ${all!.megabytes.toFixed(0)} MB, ${all!.seconds.toFixed(0)} s of CPU, ${airflow.server.requests.length} requests`,
);

for (let seed = 0; seed < 10; seed++) for (const id of ids.slice(0, 20)) airflow.addRun(id, shop, seed);
for (const id of ids.slice(0, 20)) airflow.runs(id).sort((a, b) => b.end_date.localeCompare(a.end_date));
airflow.server.requests.length = 0;
await run(command(CURRENT, 'check', ids.slice(0, 20).join()));
const own = airflow.server.requests.filter(({ path, bytes }) => `${path}${bytes}`.includes('shop_'));
console.log(`With Airflow's history as the baseline: ${own.length / 20} requests a DAG`);
airflow.server.close();
rmSync(folder, { recursive: true });
