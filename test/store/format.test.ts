import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { Profile } from '../../src/model/profile.js';
import { Baseline } from '../../src/store/baseline.js';
import { parseBaseline, serializeBaseline } from '../../src/store/format.js';
import { compare } from '../support/judging.js';
import { moved } from '../support/night.js';
import { olderDagOf } from '../support/older-formats.js';
import { changed, historyOf, ORDERS, runOf } from '../support/scenes.js';

// Never edit these files: they are what released versions stored, and every later version must open them whole.
const FORMAT_1 = readFileSync('test/fixtures/baseline-format-1.json', 'utf8');

const FORMAT_2 = readFileSync('test/fixtures/baseline-format-2.json', 'utf8');

const FORMAT_3 = readFileSync('test/fixtures/baseline-format-3.json', 'utf8');

const FORMAT_4 = readFileSync('test/fixtures/baseline-format-4.json', 'utf8');

const runsIn = (baseline: Baseline) => new Map(baseline.keys().map((key) => [key, baseline.get(key)!]));
const factsIn = (baseline: Baseline) => new Map(baseline.keys().map((key) => [key, baseline.factsOf(key)]));

/** Opens a file, stores it anew and opens that, which must hold the same. */
function migrated(text: string) {
  const opened = parseBaseline(text, 'fixture', true);
  const stored = serializeBaseline(Baseline.ofFacts(factsIn(opened), opened.listedPools));
  expect(JSON.parse(stored).format).toBe(4);
  const reopened = parseBaseline(stored, 'text', true);
  expect(factsIn(reopened)).toEqual(factsIn(opened));
  return reopened;
}

test.each([1, 2, 3])('all that format %i holds is there after it has been stored anew', (format) => {
  const text = [FORMAT_1, FORMAT_2, FORMAT_3][format - 1]!;
  const baseline = migrated(text);
  const dags = baseline.keys().map((key) => olderDagOf(key, baseline.factsOf(key).profiles, format));
  expect(dags).toMatchObject(JSON.parse(text).dags);
});

test('a format-1 baseline opens whole', () => {
  const baseline = parseBaseline(FORMAT_1, 'fixture');
  expect([...runsIn(baseline)].map(([key, runs]) => `${key} ${runs!.length}`)).toEqual([
    'branch 1',
    'mapped_group 1',
    'nightly_orders 12',
    'pool_wait 1',
    'retries 1',
    'sensor_poke 1',
  ]);
  expect(baseline.get('sensor_poke')![0]!.tasks.map(({ id, mode }) => `${id} ${mode}`)).toContain('wait sensor');
  const runs = baseline.get('nightly_orders')!;
  const { verdict, change } = compare(runs.slice(10), runs.slice(0, 10));
  expect([verdict, change!.causes[0]!.taskId]).toEqual(['regression', 'enrich_customers']);
});

test('a format-2 baseline opens whole', () => {
  const runs = runsIn(migrated(FORMAT_2));
  const [building] = runs.get('building')!.slice(-1) as [Profile];
  expect(building.commit).toMatch(/^[\da-f]{40}$/);
  expect(building.tasks[0]).toMatchObject({
    fingerprint: expect.any(String),
    steps: expect.arrayContaining([expect.objectContaining({ kind: 'model', name: 'customer_ltv' })]),
  });
  expect(runs.get('downstream')![0]!.links).toContainEqual(
    expect.objectContaining({ kind: 'sensor', dagId: 'upstream' }),
  );
  const nightly = runs.get('nightly_orders')!;
  const { verdict } = compare(nightly.slice(10), nightly.slice(0, 10));
  expect(verdict).toBe('regression');
});

test("without quote-log, an older history's groups keep their times and lose their names", () => {
  const stepsIn = (baseline: Baseline) =>
    baseline.factsOf('building').profiles.flatMap(({ tasks }) => tasks.flatMap(({ steps }) => steps ?? []));
  const named = stepsIn(parseBaseline(FORMAT_2, 'fixture', true));
  const rewritten = serializeBaseline(parseBaseline(FORMAT_2, 'fixture'));
  const numbers: Record<string, string> = { Compress: 'log group 1', Sign: 'log group 2' };
  expect(named.map(({ name }) => name)).toContain('Sign');
  expect(rewritten).not.toMatch(/Compress|Sign/);
  expect(stepsIn(parseBaseline(rewritten, 'text', true))).toEqual(
    named.map((step) => ({ ...step, name: numbers[step.name] ?? step.name })),
  );
});

test('a format-3 baseline opens whole', () => {
  const runs = runsIn(migrated(FORMAT_3));
  expect(runs.get('model')!.at(-1)).toMatchObject({
    setup: { timetable: { kind: 'cron', expression: '0-59/4 * * * *', zone: 'UTC' }, maxActiveRuns: 1 },
    links: [{ kind: 'sensor', dagId: 'ingest', pokeSeconds: expect.closeTo(5, 0) }],
  });
  const rates = runs
    .get('ingest')!
    .at(-1)!
    .tasks.find(({ id }) => id === 'fetch_rates')!;
  expect(rates).toMatchObject({ tries: [expect.anything()], endedSeconds: [expect.any(Number)] });
});

test("a format-3 baseline's cron line gets the zone that its runs show", () => {
  const timetable = { kind: 'cron', expression: '0 2 * * *', zone: 'UTC', intervalSeconds: 0 } as const;
  const setup = { timetable, maxActiveRuns: 1, parallelism: null, sharesMaxActiveTasks: false };
  const [run] = historyOf(ORDERS, 1);
  const inBerlin = { ...moved(run!, Date.parse('2026-01-10T01:00Z') - run!.dueMs), runType: 'scheduled', setup };
  const text = JSON.stringify({ format: 3, dags: [olderDagOf('orders', [inBerlin], 3)] });
  expect(migrated(text).factsOf('orders').setups).toMatchObject([{ setup: { timetable: { zone: 'Europe/Berlin' } } }]);
});

test('a format-4 baseline opens whole', () => {
  const baseline = migrated(FORMAT_4);
  const { dags, pools } = JSON.parse(serializeBaseline(baseline));
  expect({ dags, pools }).toEqual({ dags: JSON.parse(FORMAT_4).dags, pools: JSON.parse(FORMAT_4).pools });
  expect(baseline.factsOf('night_cleared').runs).toMatchObject([
    { outcome: 'succeeded', failures: [{ taskId: 'load' }] },
  ]);
  expect(baseline.factsOf('night_hang').runs).toMatchObject([{ outcome: 'going', active: [{ taskId: 'load' }] }]);
  expect(baseline.factsOf('schedule_own_zone').setups).toMatchObject([
    { setup: { timetable: { zone: 'America/New_York' }, owners: ['data-platform'] } },
  ]);
  expect(parseBaseline(FORMAT_4, 'fixture').watch!.memory().dags.get('night_hang')!.noted).toMatchObject([
    { kind: 'late' },
  ]);
});

test('runs come back as they were stored, under any key', () => {
  const waiting = changed({
    load: { retry: 9, deferred: true },
    wait: { seconds: 9, sensor: true, watches: 'extract' },
  });
  const { profile } = runOf(waiting, 200, { includeDeferred: true });
  const full: Profile = {
    ...profile,
    commit: 'a1b2c3d',
    links: [{ kind: 'sensor', taskId: 'wait', dagId: 'other', runId: 'run', otherTaskId: null }],
    tasks: profile.tasks.map((task) => ({
      ...task,
      failedWorkSeconds: undefined,
      fingerprint: task.id,
      steps: [{ kind: 'model', name: 'orders', startSeconds: 1, seconds: 3 }],
    })),
  };
  const baseline = new Map([['__proto__', [...historyOf(ORDERS, 2), full]]]);
  expect(runsIn(parseBaseline(serializeBaseline(Baseline.of(baseline)), 'text'))).toEqual(baseline);
});

test('history keeps the newest 30 runs, in whatever order they come', () => {
  const runs = historyOf(ORDERS, 40);
  const holding = (own: Profile[]) => Baseline.of(new Map([['a', own]]));
  expect(
    holding(runs.slice(15))
      .with(holding(runs.slice(0, 20)))
      .get('a'),
  ).toEqual(runs.slice(10));
});

test.each<[string, (json: any) => unknown]>([
  ['dags.0.runs.0.wall_seconds', (json) => (json.dags[0].runs[0].wall_seconds = -1)],
  ['does not match its graph', (json) => json.dags[0].runs[0].work_seconds.pop()],
  ['must come after its upstreams', (json) => json.dags[0].graphs[0][0].after.push(0)],
  ['a key is repeated', (json) => json.dags.push(json.dags[0])],
  ['newer format 5', (json) => (json.format = 5)],
  ['work_seconds', (json) => (json.dags[0].runs[0].work_seconds[0] = ['9'])],
])('a spoiled baseline is refused: %s', (why, spoil) => {
  const json = JSON.parse(FORMAT_1);
  spoil(json);
  expect(() => serializeBaseline(parseBaseline(JSON.stringify(json), 'main.json'))).toThrow(
    new RegExp(`main.json.*${why}`),
  );
});
