// What a day's `watch` of a large Airflow costs, beside `record` of the same day.
import assert from 'node:assert';
import { copyFileSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { deflateRawSync } from 'node:zlib';
import { markdownTable } from 'markdown-table';
import { KEPT_DAYS } from '../../src/model/history.js';
import type { Profile } from '../../src/model/profile.js';
import { DAY_MS } from '../../src/model/time.js';
import { Baseline } from '../../src/store/baseline.js';
import { serializeBaseline } from '../../src/store/format.js';
import { MadeUpAirflow } from '../../test/support/made-up-airflow.js';
import { at, instance, record, task } from '../../test/support/records.js';
import { DAYS, largeDeploymentOf } from './large-deployment.js';
import { cpuRace } from './timing.js';

/** One task in each of five DAGs has taken twenty times as long for three nights. */
const SLOWED = [0, 64, 128, 192, 256];
const { runs } = largeDeploymentOf(300, (dag, index, day) =>
  SLOWED.includes(dag) && index === 30 && day >= DAYS - 3 ? 20 : 1,
);
const lastDayMs = runs.get('dag_0')!.at(-1)!.dueMs;

const airflow = await new MadeUpAirflow().listen();
function serve(dagId: string, { runId, tasks, startMs, dueMs, limits }: Profile) {
  const graph = tasks.map(({ id }) =>
    task(
      id,
      tasks.flatMap((other) => (other.after.includes(id) ? other.id : [])),
    ),
  );
  const instances = tasks.map(({ id, pool, priority, workSeconds, admittedSeconds, endedSeconds }) => {
    const end = endedSeconds![0]!;
    return instance(id, end - workSeconds[0]!, end, {
      pool,
      priorityWeight: priority,
      queuedMs: at(admittedSeconds![0]!),
    });
  });
  const dates = { start_date: new Date(startMs).toISOString(), run_after: new Date(dueMs).toISOString() };
  airflow.addRecord(dagId, record(graph, instances, limits), 0, { ...dates, dag_run_id: runId, run_type: 'scheduled' });
}
const { pools } = airflow.replies['/pools'];
for (let index = 0; index < 10; index++) pools.push({ ...pools[0], name: `pool_${index}`, slots: 12 });
for (const [dagId, own] of runs) for (const run of own) if (run.dueMs >= lastDayMs) serve(dagId, run);

const folder = mkdtempSync(join(tmpdir(), 'longpole-bench-'));
const [yesterday, file, config] = ['yesterday.json', 'production.json', 'longpole.yml'].map((name) =>
  join(folder, name),
) as [string, string, string];
const before = [...runs].map(([key, own]): [string, Profile[]] => [key, own.filter(({ dueMs }) => dueMs < lastDayMs)]);
writeFileSync(yesterday, serializeBaseline(Baseline.of(new Map(before))));
writeFileSync(config, 'dags:\n  "dag_*3": { deadline: "12:00" }\n');
const command = (name: string, ...flags: string[]) => [
  ...[
    process.execPath,
    'dist/cli/index.js',
    name,
    '--airflow-url',
    airflow.url,
    '--token',
    'none',
    '--dag-id',
    'dag_*',
  ],
  ...['--external', '--baseline-file', file, '--config', config, '-f', 'json', ...flags],
];

const rows: string[][] = [];
async function measure(name: string, line: string[]) {
  copyFileSync(yesterday, file);
  airflow.server.requests.length = 0;
  const [{ seconds, megabytes, stdout }] = (await cpuRace([line], 1)) as [Awaited<ReturnType<typeof cpuRace>>[number]];
  const ratio = seconds / (parseFloat(rows[0]?.[1] ?? '') || seconds);
  const size = `${(statSync(file).size / 2 ** 20).toFixed(1)} MiB`;
  rows.push([
    name,
    `${seconds.toFixed(1)} s`,
    `${ratio.toFixed(1)}×`,
    `${megabytes.toFixed(0)} MB`,
    `${airflow.server.requests.length}`,
    size,
    `${(deflateRawSync(readFileSync(file)).length / 1e6).toFixed(1)} MB`,
  ]);
  return JSON.parse(stdout);
}
await measure('`record`', command('record'));
await measure('`watch`, the first time', command('watch', '--fail-on', 'never'));

// The kept days are repeated back to their full number, and the steps are to be found anew.
const { watch } = JSON.parse(readFileSync(file, 'utf8'));
for (const dag of watch.dags) {
  const rowOf = (age: number) =>
    dag.days[age % 10].map((cell: number, index: number) =>
      index < 3 ? cell - ((age + (age % 10)) * DAY_MS) / 1000 : cell,
    );
  dag.days.unshift(...Array.from({ length: KEPT_DAYS - DAYS }, (_, index) => rowOf(KEPT_DAYS - DAYS - index)));
  dag.steps = [];
}
writeFileSync(yesterday, JSON.stringify({ ...JSON.parse(readFileSync(yesterday, 'utf8')), watch }));
const { findings } = await measure(`\`watch\`, with ${KEPT_DAYS} days kept`, command('watch', '--fail-on', 'never'));
const slower = findings
  .filter(({ kind }: any) => kind === 'slower')
  .map(({ dag_id, task_id }: any) => `${dag_id}:${task_id}`);
assert.deepEqual(slower.sort(), SLOWED.map((dag) => `dag_${dag}:t30`).sort());

console.log(
  markdownTable([['A day of 300 DAGs', 'CPU', 'Ratio', 'Peak memory', 'Requests', 'History', 'Zipped'], ...rows]),
);
airflow.server.close();
rmSync(folder, { recursive: true });
