// What `plan` costs on a large dbt project, beside dbt's own parse. The arguments are Airflow's interpreter and dbt.
import assert from 'node:assert';
import { chmodSync, cpSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { markdownTable } from 'markdown-table';
import type { InnerStep } from '../../src/model/inner.js';
import { placesOf } from '../../src/replay/dbt-wiring.js';
import { workloadIn } from '../../src/replay/inside.js';
import { replay } from '../../src/replay/replay.js';
import { Baseline } from '../../src/store/baseline.js';
import { serializeBaseline } from '../../src/store/format.js';
import { dbtNights, graphOf } from '../../test/support/dbt.js';
import { seeded } from '../../test/support/random.js';
import { repositoryAt } from '../../test/support/repository.js';
import { run } from './timing.js';

const [python = '', dbt = ''] = process.argv.slice(2);
const MODELS = 2000;
const RUNS = 30;
const THREADS = 16;
const random = seeded(1);
const scratch = mkdtempSync(join(tmpdir(), 'longpole-bench-'));
const repo = repositoryAt(mkdtempSync(join(scratch, 'repository-')));
cpSync('examples/dbt', repo.root, { recursive: true, filter: (path) => !path.includes('/models') });
const dag = readFileSync('examples/dbt/dags/warehouse.py', 'utf8').replace('--threads 2', `--threads ${THREADS}`);

// Layers of 200 models. Each has three tests, of which one also reads an upstream.
const refs: Record<string, string[]> = {};
const files: Record<string, string> = { 'dags/warehouse.py': dag };
const select = (ids: string[]) =>
  `select 1 as id${ids.map((id) => ` union all select id from {{ ref('${id}') }}`).join('')}\n`;
for (let index = 0; index < MODELS; index++) {
  const id = `m${index}`;
  const upstream = () => `m${index - (index % 200) - 200 + random.whole(0, 199)}`;
  refs[id] = index < 200 ? [] : [...new Set([upstream(), upstream()])];
  files[`transform/models/${id}.sql`] = select(refs[id]);
  for (const [number, parents] of [[id], [id], [id, ...refs[id].slice(0, 1)]].entries()) {
    refs[`t_${id}_${number}`] = parents;
    files[`transform/tests/t_${id}_${number}.sql`] = select(parents);
  }
}
repo.write(files);
repo.commit();

const graph = graphOf(refs);
const usual = new Map(
  Object.keys(refs).map((id) => [id, id.startsWith('t_') ? random.between(0.5, 3) : Math.exp(random.between(0, 5))]),
);
const runs = dbtNights({ m0: [0, 1] }, THREADS, RUNS).map((night) => {
  const seconds = new Map([...usual].map(([id, own]) => [id, Number((own * (1 + 0.05 * random.normal())).toFixed(2))]));
  const times = { seconds, gaps: new Map<string, number>() };
  const schedule = replay(workloadIn({ graph, threads: [THREADS], times, usual: times, timeEdits: [] }));
  const steps = schedule.bookings.flatMap(({ task, startSeconds }, index): InnerStep | [] => {
    const { kind } = placesOf(graph)[index]?.node ?? {};
    const step = { name: task.id, startSeconds: Number(startSeconds.toFixed(3)), seconds: seconds.get(task.id) ?? 0 };
    return kind === 'model' || kind === 'test' ? { kind, ...step } : [];
  });
  const wallSeconds = Math.round(schedule.seconds) + 62;
  const tasks = night.tasks.map((task) =>
    task.id === 'dbt_build'
      ? { ...task, workSeconds: [wallSeconds - 62], steps, admittedSeconds: undefined, endedSeconds: undefined }
      : task,
  );
  return { ...night, tasks, wallSeconds, endMs: night.startMs + 1000 * wallSeconds };
});
const history = join(scratch, 'production.json');
writeFileSync(history, serializeBaseline(Baseline.of(new Map([['warehouse', runs]]))));

const timedDbt = join(scratch, 'dbt');
writeFileSync(
  timedDbt,
  `#!/bin/bash\nTIMEFORMAT='%U %S'\n{ time '${dbt}' "$@" 2>&3; } 3>&2 2>>'${scratch}/dbt-times'\n`,
);
chmodSync(timedDbt, 0o755);
repo.write({
  'transform/models/m150.sql': select(['m0']),
  'dags/warehouse.py': dag.replace(`--threads ${THREADS}`, '--threads 8'),
});
const usage = resolve('bench/speed/usage.cjs');
const flags = [
  '--python',
  python,
  '--dbt',
  timedDbt,
  '--base-ref',
  'main',
  '--production-file',
  history,
  '-f',
  'json',
  '--fail-on',
  'never',
];
const command = [process.execPath, '--require', usage, resolve('dist/cli/index.js'), 'plan', ...flags];
const { stdout, stderr } = await run(['bash', '-c', 'TIMEFORMAT="all %U %S"; time "$@"', '-', ...command], repo.root);
const [{ verdict, causes }] = JSON.parse(stdout).dags;
assert.equal(verdict, 'regression');
assert.equal(causes[0].kind, 'threads');

const total = (text: string) =>
  text
    .trim()
    .split(/\s+/)
    .reduce((sum, part) => sum + Number(part), 0);
const [own = 0, megabytes = 0] = /^usage (.*)$/m.exec(stderr)![1]!.split(' ').map(Number);
const inDbt = total(readFileSync(join(scratch, 'dbt-times'), 'utf8'));
const rest = total(/^all (.*)$/m.exec(stderr)![1]!) - own - inDbt;
console.log(
  markdownTable([
    ['History', 'Longpole', 'Peak memory', 'Git and loading the DAG', 'dbt, for both sides', 'Longpole over dbt'],
    [
      `${(statSync(history).size / 2 ** 20).toFixed(1)} MiB`,
      `${own.toFixed(1)} s`,
      `${megabytes.toFixed(0)} MB`,
      `${rest.toFixed(1)} s`,
      `${inDbt.toFixed(1)} s`,
      `${(own / inDbt).toFixed(2)}×`,
    ],
  ]),
);
if (!process.env.KEEP) rmSync(scratch, { recursive: true });
