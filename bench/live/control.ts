// Ten harmless changes and five slow ones on a real Airflow, beside busy processes that came after the baseline.
// Usage: control.ts <2|3> <deploy|local|none> [busy processes]
// `none` is a job with no control. All but `local` need that Airflow started.
import { execFile, spawn } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { mean, rollup } from 'd3-array';
import { LiveAirflow } from '../../test/support/live-airflow.js';
import { turnsRepository, work } from '../../test/support/turns.js';

const [version, by, busy = availableParallelism()] = process.argv.slice(2) as [string, string, string?];
const MILLIONS = 5;
const BASELINE_RUNS = 5;
const airflow = new LiveAirflow(version);
const [root, outside] = [0, 1].map(() => mkdtempSync(join(tmpdir(), 'longpole-bench-'))) as [string, string];
const dagId = `turns_${Date.now()}`;
const repository = turnsRepository(root, outside, dagId, work(MILLIONS));

async function longpole(...flags: string[]) {
  const program = resolve(process.env.LONGPOLE_PROGRAMS ?? 'dist', 'cli/index.js');
  const common = ['--dag-id', dagId, '--python', airflow.python, '--base-ref', 'main', '--format', 'json'];
  const { stdout } = await promisify(execFile)('node', [program, ...flags, ...common], { cwd: root }).catch(
    (error) => error,
  );
  return JSON.parse(stdout).dags[0];
}
const deploy = () => {
  for (const file of [`${dagId}_work.py`, `${dagId}.py`])
    airflow.deploy(file, readFileSync(join(root, 'dags', file), 'utf8'));
};

const staging = [...airflow.flags, '--trigger', '--baseline-file', join(outside, 'baseline.json')];
if (by !== 'local') {
  deploy();
  await airflow.parsed(dagId);
  await longpole('record', ...staging, '--runs', `${BASELINE_RUNS}`);
}
const flags = {
  deploy: [...staging, '--deploy', `cp dags/*.py ${airflow.home}/dags`],
  local: ['--airflow-url', 'local'],
  none: staging,
}[by]!;

const neighbours = Array.from({ length: Number(busy) }, () => spawn('node', ['-e', 'for (;;);']));
const results: { isSlow: boolean; verdict: string; turns: number; seconds: number }[] = [];
try {
  for (let edit = 1; edit <= 15; edit++) {
    const isSlow = edit % 3 === 0;
    repository.change(work(isSlow ? 2 * MILLIONS : MILLIONS, edit));
    if (by === 'none') deploy();
    const startMs = Date.now();
    const { verdict, control, summary } = await longpole('check', ...flags, '--min-change', '1s');
    const [times] = control?.tasks ?? [];
    const turns = times ? times.base_seconds.length + times.change_seconds.length : 1;
    results.push({ isSlow, verdict, turns, seconds: (Date.now() - startMs) / 1000 });
    console.error(isSlow ? 'slow' : 'harmless', verdict, JSON.stringify(times ?? null), summary);
  }
} finally {
  for (const neighbour of neighbours) neighbour.kill();
  for (const folder of [root, outside]) rmSync(folder, { recursive: true });
}

const cells = [false, true].map((isSlow) => {
  const own = results.filter((result) => result.isSlow === isSlow);
  const counts = rollup(
    own,
    ({ length }) => length,
    ({ verdict }) => verdict,
  );
  const verdicts = [...counts].map(([verdict, count]) => `${count} \`${verdict}\``).join(', ');
  return `${verdicts} | ${mean(own, ({ turns }) => turns)!.toFixed(1)}`;
});
console.log(
  `| Airflow ${version}, ${by} | ${cells.join(' | ')} | ${mean(results, ({ seconds }) => seconds)!.toFixed(0)} s |`,
);
