// Sets the figures of `plan` beside real runs of the same changes.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { LiveAirflow } from '../../test/support/live-airflow.js';
import { repositoryAt } from '../../test/support/repository.js';
import { run } from '../speed/timing.js';
import { printErrors, timeVariant } from './variants.js';

const airflow = new LiveAirflow(Number(process.argv[2]));
const source = readFileSync('bench/dags/shop.py', 'utf8');
const CHANGES = {
  'A new dependency': `${source}    revenue >> cohorts\n`,
  'A lower `max_active_tasks`': source.replace('max_active_tasks=8', 'max_active_tasks=1'),
  'A removed task': source.replace(/ *audit = .*\n/, '').replace(' >> audit', ''),
};
const RUNS = 3;

const [usual, ...real] = await Promise.all(
  [source, ...Object.values(CHANGES)].map((text, index) =>
    timeVariant(airflow, text, index ? `shop_${index}` : 'shop', RUNS),
  ),
);
const repo = repositoryAt(mkdtempSync(join(tmpdir(), 'longpole-bench-')));
repo.commit({ 'dags/shop.py': source, 'dags/compat.py': readFileSync('examples/dags/compat.py', 'utf8') });
const rows: [string, number, number][] = [];
for (const [index, [name, text]] of Object.entries(CHANGES).entries()) {
  repo.write({ 'dags/shop.py': text });
  const flags = [
    '--python',
    airflow.python,
    '--base-ref',
    'main',
    '--fail-on',
    'never',
    '-f',
    'json',
    ...airflow.flags,
  ];
  const { stdout } = await run([process.execPath, resolve('dist/cli/index.js'), 'plan', ...flags], repo.root);
  rows.push([name, JSON.parse(stdout).dags[0].adjusted_seconds, real[index]!]);
}
rmSync(repo.root, { recursive: true });
printErrors(`\`plan\` on Airflow ${airflow.major}, from ${usual!.toFixed(1)} s`, rows);
