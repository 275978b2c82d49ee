// What a day's `watch` and one `what-if` cost on two large Airflows, beside a release. Usage: ledger.ts [frequent] [wide]
import assert from 'node:assert';
import { copyFileSync, existsSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { markdownTable } from 'markdown-table';
import { Api } from '../../test/months/api.js';
import { DAY, HOUR } from '../../test/months/clock.js';
import { Scheduler } from '../../test/months/scheduler.js';
import { seeded } from '../../test/support/random.js';
import { DEPLOYMENTS } from './deployments.js';
import { RELEASE, releasedCli } from './release.js';
import { cpuRace, run } from './timing.js';

const DAYS = 31;
const ROUNDS = 3;
const START_MS = Math.floor(Date.now() / DAY - DAYS - 1) * DAY;

/** A folder that is named keeps its histories, which take most of the time, for another run on the same day. */
const folder = process.env.BENCH_FOLDER ?? mkdtempSync(join(tmpdir(), 'longpole-bench-'));
const programs = [join(process.env.LONGPOLE_PROGRAMS ?? 'dist', 'cli/index.js'), releasedCli(folder)];
const config = join(folder, 'longpole.yml');
writeFileSync(config, 'dags:\n  "nightly_*3": { deadline: "12:00" }\n  "often_*0": { deadline: 5m }\n');

async function rowsFor(name: string): Promise<string[][]> {
  const { title, dags } = DEPLOYMENTS[name]!;
  const scheduler = new Scheduler(3, dags, START_MS);
  for (let index = 0; index < 10; index++) scheduler.pools.set(`pool_${index}`, 12);
  const random = seeded(1);
  scheduler.secondsOf = ({ seconds }) => seconds * Math.exp(0.05 * random.normal());
  const server = await new Api(scheduler).listen();
  const files = programs.map((_, index) => join(folder, `${name}-${index}.json`));
  const common = (index: number) => ['--production-file', files[index]!, '--config', config, '-f', 'json'];
  const login = ['--airflow-url', server.url, '--token', 'none', '--dag-id', '*', '--fail-on', 'never'];
  const watch = (index: number) => [process.execPath, programs[index]!, 'watch', ...login, ...common(index)];
  const change = ['--dag-id', 'nightly_3', '--scale', 'nightly_0:t20=10x'];
  const whatIf = (index: number) => [process.execPath, programs[index]!, 'what-if', ...change, ...common(index)];

  // Each keeps a history of its own for a month. Then the same day is read several times.
  for (const day of existsSync(`${files[0]}.yesterday`) ? [] : [14, 22, DAYS - 1]) {
    scheduler.advanceTo(START_MS + day * DAY + 13 * HOUR);
    await Promise.all(programs.map((_, index) => run(watch(index))));
  }
  for (const file of files) if (!existsSync(`${file}.yesterday`)) copyFileSync(file, `${file}.yesterday`);
  scheduler.advanceTo(START_MS + DAYS * DAY + 13 * HOUR);
  const watched = programs.map(() => [] as { seconds: number; megabytes: number; requests: number }[]);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, file] of files.entries()) {
      copyFileSync(`${file}.yesterday`, file);
      server.requests.length = 0;
      const [usage] = await cpuRace([watch(index)], 1);
      assert.deepEqual(JSON.parse(usage!.stdout).errors, []);
      watched[index]!.push({ ...usage!, requests: server.requests.length });
    }
  }
  server.close();
  const priced = await cpuRace([whatIf(0), whatIf(1)], ROUNDS);
  for (const { stdout } of priced) assert.ok(JSON.parse(stdout).change_seconds > 60);

  const [today, released] = watched.map((all) => all.sort((a, b) => a.seconds - b.seconds)[ROUNDS >> 1]!);
  const row = (what: string, unit: string, digits: number, ours: number, theirs: number) => [
    what,
    ...[ours, theirs].map((value) => `${value.toFixed(digits)} ${unit}`.trim()),
    `${(ours / theirs).toFixed(2)}×`,
  ];
  return [
    [`**${title}**`, '', '', ''],
    row('History', 'MiB', 1, statSync(files[0]!).size / 2 ** 20, statSync(files[1]!).size / 2 ** 20),
    row('`watch`: CPU', 's', 1, today!.seconds, released!.seconds),
    row('`watch`: peak memory', 'MB', 0, today!.megabytes, released!.megabytes),
    row('`watch`: requests', '', 0, today!.requests, released!.requests),
    row('`what-if`: CPU', 's', 1, priced[0]!.seconds, priced[1]!.seconds),
    row('`what-if`: peak memory', 'MB', 0, priced[0]!.megabytes, priced[1]!.megabytes),
  ];
}

const rows = [['', 'Today', RELEASE, 'Ratio']];
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(DEPLOYMENTS))
  rows.push(...(await rowsFor(name)));
console.log(markdownTable(rows));
if (!process.env.BENCH_FOLDER) rmSync(folder, { recursive: true });
