// What one change costs to price on a large Airflow, and on a tenth of it.
import assert from 'node:assert';
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { markdownTable } from 'markdown-table';
import { Baseline } from '../../src/store/baseline.js';
import { textWith } from '../../src/store/size-cap.js';
import { DAYS, largeDeploymentOf } from './large-deployment.js';
import { cpuRace } from './timing.js';

const folder = mkdtempSync(join(tmpdir(), 'longpole-bench-'));
const sizes = [];
for (const dags of [30, 300]) {
  const { runs, instances } = largeDeploymentOf(dags);
  const { text, warnings } = await textWith(Baseline.of(runs), { facts: new Map() });
  assert.deepEqual(warnings, []);
  const file = join(folder, `${dags}.json`);
  writeFileSync(file, text);
  sizes.push({ dags, instances, file });
}

const rows = [];
for (const [name, flags] of [
  ['One change', ['--scale', 'dag_0:t30=10x']],
  ['Suggestions', []],
] as const) {
  const command = (file: string) => [
    process.execPath,
    'dist/cli/index.js',
    'what-if',
    '--production-file',
    file,
    '--dag-id',
    'dag_3',
    '--deadline',
    '07:00',
    '-f',
    'json',
    ...flags,
  ];
  const results = await cpuRace(
    sizes.map(({ file }) => command(file)),
    3,
  );
  for (const [index, { seconds, megabytes, stdout }] of results.entries()) {
    const { dags, instances, file } = sizes[index]!;
    const report = JSON.parse(stdout);
    assert.ok(flags.length > 0 ? report.change_seconds > 0 : report.suggestions.length > 0);
    const size = `${(statSync(file).size / 2 ** 20).toFixed(1)} MiB`;
    const ratio = `${(seconds / results[0]!.seconds).toFixed(1)}×`;
    rows.push([
      name,
      `${dags}`,
      (instances / DAYS).toLocaleString('en-US'),
      size,
      `${seconds.toFixed(1)} s`,
      ratio,
      `${megabytes.toFixed(0)} MB`,
    ]);
  }
}
console.log(
  markdownTable([['`what-if`', 'DAGs', 'Instances a day', 'History', 'CPU', 'Ratio', 'Peak memory'], ...rows]),
);
rmSync(folder, { recursive: true });
