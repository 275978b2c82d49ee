// The CPU time of `check` on large DAGs, beside that of an earlier release's bundle.
import assert from 'node:assert';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { markdownTable } from 'markdown-table';
import { layers, MadeUpAirflow } from '../../test/support/made-up-airflow.js';
import { cpuRace, run } from './timing.js';

const RELEASE = '43e6bc2';
const folder = mkdtempSync(join(tmpdir(), 'longpole-bench-'));
const released = join(folder, 'released.mjs');
writeFileSync(released, execFileSync('git', ['show', `${RELEASE}:dist/cli/index.js`], { maxBuffer: 2 ** 26 }));

/** Each bundle checks a run with one slow task against a baseline that it recorded itself. */
async function cpuSeconds(tasks: number, runs: number, bundles: string[]) {
  const airflow = await new MadeUpAirflow().listen();
  const parts = layers(tasks);
  for (let seed = 0; seed < runs; seed++) airflow.addRun('large', parts, seed);
  const command = (bundle: string, ...args: string[]) => [
    ...[
      process.execPath,
      bundle,
      ...args,
      '--airflow-url',
      airflow.url,
      '--token',
      'none',
      '--dag-id',
      'large',
      '-f',
      'json',
    ],
    ...['--baseline-file', join(folder, `${tasks}-${runs}-${bundles.indexOf(bundle)}.json`)],
  ];
  for (const bundle of bundles) await run(command(bundle, 'record', '--runs', `${runs}`));
  airflow.addRun('large', { ...parts, t0: { seconds: 3000 } }, runs);
  airflow.forgetAllButNewest('large');
  const results = await cpuRace(
    bundles.map((bundle) => command(bundle, 'check', '--fail-on', 'never')),
    5,
  );
  airflow.server.close();
  for (const { stdout } of results) assert.equal(JSON.parse(stdout).dags[0].causes[0].task_id, 't0');
  return results.map(({ seconds }) => seconds);
}

const current = 'dist/cli/index.js';
const [now, before] = await cpuSeconds(3000, 30, [current, released]);
const [small] = await cpuSeconds(3000, 5, [current]);
const [large] = await cpuSeconds(30_000, 5, [current]);
const whatIf = [process.execPath, current, 'what-if', '--baseline-file', join(folder, '3000-30-0.json'), '-f', 'json'];
const [priced, searched] = await cpuRace([[...whatIf, '--scale', 't0=50%', '--add-dependency', 't1:t2'], whatIf], 3);
assert.notDeepEqual(JSON.parse(searched!.stdout).suggestions, []);
rmSync(folder, { recursive: true });
const row = (name: string, a: number, b: number) => [
  name,
  `${a.toFixed(2)} s`,
  `${b.toFixed(2)} s`,
  `${(a / b).toFixed(2)}×`,
];
console.log(
  markdownTable([
    ['CPU time', 'First', 'Second', 'Ratio'],
    row(`\`check\` of 3,000 tasks and 30 runs: today, and at ${RELEASE}`, now!, before!),
    row('`check` of 30,000 tasks and 3,000, with 5 runs', large!, small!),
    row('`what-if` on 3,000 tasks and 30 runs: with its search, and with flags', searched!.seconds, priced!.seconds),
  ]),
);
