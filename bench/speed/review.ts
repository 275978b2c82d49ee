// What a review of 90 days and 300 DAGs costs, and how soon its page is drawn.
import assert from 'node:assert';
import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { markdownTable } from 'markdown-table';
import { Api } from '../../test/months/api.js';
import { DAY, HOUR, MINUTE } from '../../test/months/clock.js';
import { Scheduler } from '../../test/months/scheduler.js';
import { launchBrowser } from '../../test/support/browser.js';
import { seeded } from '../../test/support/random.js';
import { DEPLOYMENTS } from './deployments.js';
import { secondsToDraw } from './drawing.js';
import { cpuRace, run } from './timing.js';

const DAYS = 91;
const START_MS = Math.floor(Date.now() / DAY - DAYS - 1) * DAY;
/** A folder that is named keeps its history, which takes most of the time, for another run on the same day. */
const folder = process.env.BENCH_FOLDER ?? mkdtempSync(join(tmpdir(), 'longpole-bench-'));
const program = [process.execPath, join(process.env.LONGPOLE_PROGRAMS ?? 'dist', 'cli/index.js')];
const [history, config] = [join(folder, 'review.json'), join(folder, 'review.yml')];
const stored = ['--production-file', history, '--config', config];

/** Each chain's end has a deadline. Some runs have a wild task or one that fails, and ten chains a slow spell of twelve days. */
async function record() {
  const { dags } = DEPLOYMENTS.wide!;
  const scheduler = new Scheduler(3, dags, START_MS);
  for (let index = 0; index < 10; index++) scheduler.pools.set(`pool_${index}`, 12);
  const random = seeded(1);
  const spells = new Map(Array.from({ length: 10 }, (_, index) => [`nightly_${27 * index}`, 20 + 7 * index]));
  const dayOf = (ms: number) => Math.floor((ms - START_MS) / DAY);
  scheduler.secondsOf = ({ id, seconds }, { dag, dueMs }) => {
    const since = dayOf(dueMs) - (spells.get(dag.id) ?? Infinity);
    const isSlow = (id === 't20' && since >= 0 && since < 12) || (dayOf(dueMs) > 7 && random.chance(0.0002));
    return (seconds + (isSlow ? 1800 : 0)) * Math.exp(0.05 * random.normal());
  };
  for (let day = 8; day < DAYS; day += 2) {
    const name = `nightly_${random.whole(0, 267)}.t30`;
    scheduler.at(START_MS + day * DAY, () => scheduler.troubles.set(name, 'fail'));
    scheduler.at(START_MS + (day + 1) * DAY - MINUTE, () => scheduler.troubles.delete(name));
  }

  scheduler.advanceTo(START_MS + 7 * DAY);
  const ends = dags.filter(({ id }) => /^nightly/.test(id) && Number(id.split('_')[1]) % 4 === 3);
  const deadlineOf = (id: string) => {
    const latestMs = Math.max(...scheduler.runs.get(id)!.map(({ endMs }) => (endMs ?? 0) % DAY));
    return new Date(latestMs + 10 * MINUTE).toISOString().slice(11, 16);
  };
  writeFileSync(
    config,
    JSON.stringify({ dags: Object.fromEntries(ends.map(({ id }) => [id, { deadline: deadlineOf(id) }])) }),
  );
  const server = await new Api(scheduler).listen();
  for (let day = 13; day <= DAYS; day += 13) {
    scheduler.advanceTo(START_MS + day * DAY + 13 * HOUR);
    await run([...program, 'watch', '--airflow-url', server.url, '--token', 'none', '--fail-on', 'never', ...stored]);
    server.requests.length = 0;
  }
  server.close();
}

if (!existsSync(history)) await record();
const review = [...program, 'trends', ...stored, '--since', '90d', '-f'];
const parse = [process.execPath, '-e', `JSON.parse(require('fs').readFileSync(${JSON.stringify(history)}, 'utf8'))`];
const [json, html, bare] = await cpuRace([[...review, 'json'], [...review, 'html'], parse], 3);
const { deadlines, causes, fixes } = JSON.parse(json!.stdout);
assert.ok(fixes.length === 3);

const file = join(folder, 'review.html');
writeFileSync(file, html!.stdout);
const browser = await launchBrowser();
const seconds = await secondsToDraw(browser, file);
await browser.close();

const misses = causes.reduce((total: number, cause: any) => total + cause.misses, 0);
const replayed = deadlines.reduce((total: number, each: any) => total + each.misses_replayed, 0);
console.log(
  `${deadlines.length} deadlines, ${misses} misses, ${replayed} replayed, ${(statSync(history).size / 2 ** 20).toFixed(1)} MiB`,
);
const row = (name: string, usage: typeof json) => [
  name,
  `${usage!.seconds.toFixed(1)} s`,
  `${(usage!.seconds / bare!.seconds).toFixed(0)}×`,
  `${usage!.megabytes.toFixed(0)} MB`,
];
console.log(
  markdownTable([['Review', 'CPU', 'Over a bare parse', 'Peak memory'], row('JSON', json), row('Page', html)]),
);
console.log(
  `The page has ${(readFileSync(file).length / 1e6).toFixed(1)} MB, and is drawn in ${seconds.toFixed(2)} s.`,
);
if (!process.env.BENCH_FOLDER) rmSync(folder, { recursive: true });
