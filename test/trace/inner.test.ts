import { expect, test } from 'vitest';
import { innerChangesOf } from '../../src/verdict/inner.js';
import { MOST_GROUPS, type InnerStep } from '../../src/model/inner.js';
import { pathThrough } from '../../src/trace/inner/path.js';
import { innerStepsOf } from '../../src/trace/inner/steps.js';

const stepsIn = (...lines: [number, string][]) =>
  innerStepsOf(lines.map(([seconds, text]) => ({ atMs: 1e12 + seconds * 1000, text })));
const brief = (steps: InnerStep[]) => steps.map(({ kind, name, seconds }) => `${kind} ${name} ${seconds}`);

test.each([
  [
    '1 of 9 OK created sql incremental model pr_12.orders ...... [MERGE (1.2k rows, 3 MiB processed) in 3.25s]',
    'model orders 3.25',
  ],
  [
    '1 of 9 OK created table model db.main.orders .............. [\u001b[32mSELECT 5\u001b[0m in 61.00s]',
    'model orders 61',
  ],
  ['[base] 12:00:01  2 of 9 ERROR creating python table model main.scores .... [ERROR in 0.50s]', 'model scores 0.5'],
  [
    `3 of 9 OK created sql view model main.${'long_'.repeat(20)}name  [OK in 1.00s]`,
    `model ${'long_'.repeat(20)}name 1`,
  ],
  ['4 of 9 FAIL 12 unique_orders_id ..... [FAIL 12 in 2.00s]', 'test unique_orders_id 2'],
  ['4 of 9 PASS orders::adds_up ..... [PASS in 2.00s]', 'test orders::adds_up 2'],
  ['5 of 9 OK loaded seed file main.regions ..... [INSERT 3 in 0.10s]', 'seed regions 0.1'],
  ['6 of 9 OK snapshotted snaps.history ..... [success in 4.00s]', 'snapshot history 4'],
  ['1 of 1 OK hook: shop.on-run-end.0 ..... [OK in 57.00s]', 'hook shop.on-run-end.0 57'],
  [' Succeeded [  5m42s] model analytics.ltv (incremental)', 'model ltv 342'],
  [' Succeeded [ 1h 2m 3s] snapshot analytics.history (snapshot)', 'snapshot history 3723'],
  ['    Passed [  218ms] test  analytics_dbt_test__audit.unique_ltv_id', 'test unique_ltv_id 0.218'],
])("dbt's line %j is a step", (line, step) => {
  expect(brief(stepsIn([100, line]))).toEqual([step]);
});

test.each([
  '7 of 9 SKIP relation main.orders ..... [SKIP]',
  'Batch 1 of 3 OK created batch 2026-01-01 of main.events ..... [OK in 1.00s]',
  "Running command: ['bash', '-c', 'echo ::group::Load']",
  '{"invocation_id": cut off',
  `1 of 2 OK ${'a '.repeat(500_000)}[`,
])('line %# is no step', (line) => {
  expect(stepsIn([0, line], [5, 'Done'])).toEqual([]);
});

test("dbt's start-up holds its import and `dbt deps`, and not the silent work before it", () => {
  const start = '1 of 1 START sql table model main.orders .... [RUN]';
  expect(
    brief(stepsIn([0, 'Output:'], [3, 'Running with dbt=1.11'], [9, 'Running with dbt=1.11'], [14, start])),
  ).toEqual(['start-up dbt start-up 14']);
  expect(brief(stepsIn([0, 'Output:'], [600, 'Running with dbt=1.11'], [605, start]))).toEqual([
    'start-up dbt start-up 25',
  ]);
});

test('two models with one name stay apart, in the schemas of any pull request', () => {
  const line = (relation: string): [number, string] => [
    9,
    `1 of 3 OK created sql table model ${relation} ... [OK in 1.00s]`,
  ];
  for (const prefix of ['', 'pr_12_']) {
    const steps = stepsIn(...['north.totals', 'south.totals', 'north.sales'].map((name) => line(prefix + name)));
    expect(steps.map(({ name }) => name)).toEqual(['north.totals', 'south.totals', 'sales']);
  }
});

test("each command has its log's threads, before its hooks or after them", () => {
  const [running, hook] = ['Running with dbt=1.8', '1 of 1 START hook: shop.on-run-start.0 ... [RUN]'];
  const lines = [
    running,
    hook,
    "Concurrency: 4 threads (target='prod')",
    running,
    "Concurrency: 8 threads (target='prod')",
    hook,
  ];
  expect(stepsIn(...lines.map((text, index): [number, string] => [index, text])).map(({ threads }) => threads)).toEqual(
    [4, 8],
  );
});

test('groups nest, a stray end is passed over, and an open group lasts until the log ends', () => {
  const steps = stepsIn(
    [0, '::endgroup::'],
    [1, '::group::Load'],
    [2, '[base] ##[group]Copy'],
    [5, '[base] ##[endgroup]'],
    [7, '::endgroup::'],
    [8, '::group::Publish'],
    [10, 'Done'],
  );
  expect(brief(steps)).toEqual(['group Load 6', 'group Copy 3', 'group Publish 2']);
});

const DATED: [number, string][] = [
  [0, '::group::Build'],
  [2, 'Running with dbt=1.11'],
  [5, '1 of 1 START sql table model main.orders .... [RUN]'],
  [9, '1 of 1 OK created sql table model main.orders .... [OK in 4.00s]'],
  [10, 'Done'],
];
const DATED_STEPS = [
  { kind: 'group', name: 'Build', startSeconds: 0, seconds: 10 },
  { kind: 'start-up', name: 'dbt start-up', startSeconds: 0, seconds: 5 },
  { kind: 'model', name: 'orders', startSeconds: 5, seconds: 4 },
];
const secondsTo = (date: string) => (Date.parse(date) - 1e12) / 1000;

test.each(['0001-01-01', '1970-01-02', '2001-01-01', '2040-01-01', '9999-12-31'])(
  'a line dated %s changes no step, wherever it is',
  (date) => {
    for (let index = 0; index <= DATED.length; index++) {
      expect(stepsIn(...DATED.toSpliced(index, 0, [secondsTo(date), 'Wild']))).toEqual(DATED_STEPS);
    }
  },
);

test('impossible dates change no step even if most lines have one', () => {
  const wild = Array.from({ length: 50 }, (_, index): [number, string] => [secondsTo('0001-01-01') + index, 'Wild']);
  expect(stepsIn(...wild, ...DATED)).toEqual(DATED_STEPS);
});

test.each([3600, -3600])('a line in the middle that is %d s off changes no step', (seconds) => {
  for (let index = 1; index < DATED.length; index++) {
    expect(stepsIn(...DATED.toSpliced(index, 0, [seconds, 'Wild']))).toEqual(DATED_STEPS);
  }
});

test('a line with a wild date is still read', () => {
  expect(brief(stepsIn([secondsTo('9999-01-01'), '::group::Load'], [0, 'Begun'], [3, 'Done']))).toEqual([
    'group Load 3',
  ]);
});

const eventTaking = (seconds: number) =>
  JSON.stringify({
    info: { name: 'LogModelResult', msg: '', invocation_id: '0' },
    data: { execution_time: seconds, node_info: { node_name: 'wild', resource_type: 'model' } },
  });

test('a time that no step can take is left out', () => {
  const claims = ['99999999999', '9'.repeat(400)].map((time) => `1 of 2 PASS wild ... [PASS in ${time}s]`);
  for (const claim of [...claims, eventTaking(1e300)]) expect(stepsIn(...DATED, [10, claim])).toEqual(DATED_STEPS);
  expect(brief(stepsIn([0, eventTaking(7)]))).toEqual(['model wild 7']);
});

test.each([
  ['padding', 5000, `1 of 2 OK x${' '.repeat(1900)}y`],
  ['padding before a time', 5000, `1 of 2 OK x${' '.repeat(1900)}y in 1s]`],
  ['brackets', 5000, '1 of 2 OK x [ in 1'.repeat(100)],
  ['semicolons after an escape', 1, `\u001b[${';'.repeat(8e6)}`],
  ['parameters after an escape', 1, `\u001b[${'1;'.repeat(4e6)}`],
  ['digits after an escape', 1, `\u001b[${'1'.repeat(8e6)}`],
  ['escapes', 1, '\u001b'.repeat(8e6)],
  ['unended commands', 1, '\u001b]0;'.repeat(1e6)],
])('long runs of %s are read through', (_, count, text) => {
  const lines = [...DATED, ...Array.from({ length: count }, (): [number, string] => [10, text])];
  expect(stepsIn(...lines)).toEqual(DATED_STEPS);
});

const step = (name: string, seconds: number): InnerStep => ({ kind: 'model', name, seconds, startSeconds: 0 });
const changesOf = (usual: InnerStep[][], judged: InnerStep[][]) =>
  innerChangesOf({ taskId: 't', kind: 'slower', seconds: 50, from: 50, to: 100 }, usual, judged).map(
    ({ name, fromSeconds, toSeconds }) => [name, fromSeconds, toSeconds],
  );

test('changes come largest first, with new and removed steps, and without noise or names that never come back', () => {
  const usual = [1, 2, 3].map((day) => [step('ltv', 8 + day), step('old', 4), step('same', 20), step(`day_${day}`, 9)]);
  expect(changesOf(usual, [[step('ltv', 30), step('ltv', 25), step('added', 7), step('same', 21)]])).toEqual([
    ['ltv', 10, 55],
    ['added', null, 7],
    ['old', 4, null],
  ]);
});

test('a step that was too quick to be kept is not called new', () => {
  const lines = Array.from({ length: 1000 }, (_, index): [number, string] => [
    index,
    `1 of 1 PASS t${index} . [PASS in ${index / 100}s]`,
  ]);
  expect(stepsIn(...lines)).toHaveLength(1000);
  // As format 2 kept them.
  const usual = stepsIn(...lines.slice(-MOST_GROUPS));
  expect(changesOf([usual], [stepsIn(...lines.slice(1), [1000, '1 of 1 PASS t0 . [PASS in 50s]'])])).toEqual([
    ['t0', 7, 50],
  ]);
});

test("a model whose line reached the log late is still on dbt's path", () => {
  const done = (name: string, seconds: number) =>
    `1 of 3 OK created sql table model main.${name} ... [OK in ${seconds}s]`;
  const steps = stepsIn(
    [0, 'Running with dbt=1.11.0'],
    [5, '1 of 3 START sql table model main.a ... [RUN]'],
    [11.9, done('a', 6.6)],
    [17.7, done('c', 6.05)],
  );
  expect(pathThrough(steps).map(({ name }) => name)).toEqual(['dbt start-up', 'a', 'c']);
});
