// Forecasts slowdowns of real DuckDB work from a fifth of the data, then runs them on all of it. It needs Airflow 3.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { markdownTable } from 'markdown-table';
import { LiveAirflow } from '../../test/support/live-airflow.js';
import { run } from '../speed/timing.js';

const SLOWDOWNS =
  'extract_regex extract_join revenue_distinct revenue_hashes rank_window rank_median call_api_longer'.split(' ');
const airflow = new LiveAirflow(3);
const folder = mkdtempSync(join(tmpdir(), 'longpole-bench-'));
const [staging, production] = ['staging.json', 'production.json'].map((name) => join(folder, name)) as [string, string];

async function longpole(command: string, size: string, ...flags: string[]) {
  const program = [process.execPath, 'dist/cli/index.js', command, '--trigger', '-f', 'json', ...airflow.flags];
  return JSON.parse(
    (await run([...program, '--dag-id', `warehouse_${size}`, '--baseline-key', 'warehouse', ...flags])).stdout,
  );
}

airflow.deploy('warehouse.py', readFileSync('bench/dags/warehouse.py', 'utf8'));
await airflow.run('warehouse_small', 'warm_up');
await longpole('record', 'small', '--runs', '5', '--baseline-file', staging);
await longpole('record', 'large', '--runs', '3', '--baseline-file', production);

const rows = [];
for (const slower of SLOWDOWNS) {
  const conf = ['--conf', JSON.stringify({ slower })];
  const files = ['--baseline-file', staging, '--production-file', production];
  const judging = ['--min-change', '1s', '--fail-on', 'never', '--confirm-runs', '0'];
  const [{ verdict, change_seconds, forecast }] = (await longpole('check', 'small', ...conf, ...files, ...judging))
    .dags;
  const real =
    (await longpole('trace', 'large', ...conf, '--production-file', production)).statistics.total_time_seconds -
    forecast.usual_seconds;
  const { low_seconds: low, high_seconds: high } = forecast;
  const figures = [change_seconds, forecast.change_seconds, low, high, real].map((seconds: number) =>
    seconds.toFixed(1),
  );
  rows.push([
    `\`${slower}\``,
    figures[0],
    figures[1],
    `${figures[2]} to ${figures[3]}`,
    figures[4],
    low <= real && real <= high ? 'yes' : 'no',
    verdict,
  ]);
  console.error(`${rows.at(-1)!.join(' ')} of ${forecast.usual_seconds}`);
}
rmSync(folder, { recursive: true });
console.log(
  markdownTable([['Slowdown', 'Staging (s)', 'Forecast (s)', 'Range (s)', 'Real (s)', 'In range', 'Verdict'], ...rows]),
);
