import { describe, expect, test } from 'vitest';
import { baseOf } from '../../src/history/ancestry.js';
import type { Profile } from '../../src/model/profile.js';
import { chainOf, commitOf, compare, judged, lineHistory, lineWith, slowedBy, times } from '../support/judging.js';
import { nightsOf } from '../support/production.js';
import { changed, historyOf, LINE, ORDERS, runOf } from '../support/scenes.js';

const withCommits = (_: number, index: number) => ({ commit: commitOf(index) });

describe.each([
  ['without commits', undefined],
  ['with commits', withCommits],
])('%s', (_, facts) => {
  test.each<[string, number[], number]>([
    ['a bad merge and its revert', [...times(10, 100), 600, 600, ...times(4, 100)], 300],
    ['two lone slow runs', times(20, 100).with(4, 300).with(13, 300), 200],
    ['two lone slow runs, one of them the newest', times(10, 100).with(4, 220).with(9, 220), 170],
    ['two slow newest runs that the judged one is far below', [...times(8, 100), 300, 300], 140],
    ['one run of a revert', [...times(15, 100), ...times(4, 160), 100], 160],
    ['one run of the revert of an old merge', [...times(4, 100), ...times(15, 160), 100], 160],
    ['a merged speed-up', [...times(8, 300), 100, 100], 300],
    ['a speed-up in the newest run', [...times(9, 300), 100], 180],
  ])('%s hides no slowdown, and raises no alarm', (_, seconds, slow) => {
    const history = lineHistory(seconds, facts);
    for (const runs of [1, 2]) {
      const { verdict, lead, change } = judged(lineWith(slow), history, { runs });
      expect([verdict, lead]).toMatchObject(['regression', { taskId: 'transform', kind: 'slower' }]);
      expect(Math.abs(change.seconds - (slow - 100))).toBeLessThan(15);
      expect(judged(LINE, history, { runs })).toMatchObject({ verdict: 'unchanged', warnings: [] });
    }
  });

  test('a wild newest run and one slow run of two make no regression', () => {
    const history = lineHistory([...times(9, 300), 1500], facts);
    expect(judged([lineWith(450), lineWith(300)], history).verdict).toBe('unchanged');
    expect(judged([lineWith(450), lineWith(450)], history).verdict).toBe('regression');
  });

  test('a lone slow newest run that the judged run agrees with is taken as merged, and that is said', () => {
    expect(judged(lineWith(200), lineHistory([...times(9, 100), 200], facts))).toMatchObject({
      verdict: 'unchanged',
      warnings: [expect.stringContaining('slow in transform too')],
    });
  });

  test('a time that the base has shown by chance is neither blamed nor passed', () => {
    expect(
      judged(lineWith(200), lineHistory(times(10, 100).with(2, 200).with(6, 200), facts), { runs: 2 }),
    ).toMatchObject({
      verdict: 'inconclusive',
      doubt: { kind: 'familiar', taskId: 'transform', seconds: expect.closeTo(100, -1.5) },
    });
  });

  test('taking back a merged slowdown is an improvement', () => {
    expect(judged(LINE, lineHistory([...times(8, 100), ...times(3, 200)], facts)).verdict).toBe('improvement');
  });
});

test('one fast run of two is no improvement', () => {
  expect(judged([lineWith(200), lineWith(310)], lineHistory(times(10, 300))).verdict).toBe('unchanged');
});

test('a lone fast newest run of a new commit leaves the old time in doubt', () => {
  expect(judged(lineWith(300), lineHistory([...times(9, 300), 100], withCommits)).verdict).toBe('inconclusive');
});

test('runs of one commit are one level, however far apart, and the noise is reported', () => {
  const history = lineHistory([25, 26, 39, 38, 69], () => ({ commit: commitOf(1) }));
  const { verdict, warnings, change } = judged(lineWith(60), history);
  expect([verdict, warnings, change.driftSeconds]).toEqual([
    'inconclusive',
    [expect.stringContaining('is noisy')],
    null,
  ]);
  expect(change.spreadSeconds).toBeGreaterThan(12);
  expect(change.baselineSeconds).toBeLessThan(148);
});

test.each([
  [0, 1],
  [3, 7],
  [8, 9],
])('cold runs at %i and %i blind nothing', (...cold) => {
  const history = historyOf(LINE).map((run, index) =>
    cold.includes(index) ? runOf(slowedBy(1.4, LINE), index).profile : run,
  );
  expect(judged(lineWith(140), history)).toMatchObject({ verdict: 'regression', lead: { taskId: 'transform' } });
  expect(judged(LINE, history)).toMatchObject({ verdict: 'unchanged', change: { observed: { loadFactor: 1 } } });
});

test('a merge that slowed every task becomes the usual after three runs', () => {
  const slow = slowedBy(1.5, LINE);
  const after = (count: number) => judged(slow, [...historyOf(LINE), ...historyOf(slow, count, 200)]).verdict;
  expect([after(2), after(3)]).toEqual(['inconclusive', 'unchanged']);
});

describe('fingerprints', () => {
  const printed = (seconds: number[], prints: string) =>
    lineHistory(seconds).map((run, index): Profile => ({
      ...run,
      tasks: run.tasks.map((task) => (task.id === 'transform' ? { ...task, fingerprint: prints[index] } : task)),
    }));

  test('make one run of new code the level', () => {
    const history = printed([...times(9, 300), 100], 'aaaaaaaaab');
    expect(judged(lineWith(300), history).verdict).toBe('regression');
    expect(judged(LINE, history)).toMatchObject({ verdict: 'unchanged', warnings: [] });
  });

  test('tell a one-run merge from a fluke', () => {
    const seconds = times(10, 100).with(5, 200);
    expect(judged(lineWith(200), printed(seconds, 'aaaaabaaaa')).verdict).toBe('regression');
    expect(judged(lineWith(200), printed(seconds, 'aaaaaaaaaa')).verdict).toBe('inconclusive');
  });

  test('that come back bring their history back', () => {
    const history = printed([100, 100, 100, ...times(6, 200), 210], 'aaabbbbbba');
    expect(judged(LINE, history).verdict).toBe('unchanged');
  });
});

describe('ancestry', () => {
  const lineage = (head: number, tip: number) => ({
    ancestors: Array.from({ length: head + 1 }, (_, back) => commitOf(head - back)),
    lacked: Array.from({ length: tip - head }, (_, ahead) => commitOf(head + 1 + ahead)),
  });
  const verdictOf = (seconds: number, history: Profile[], own: ReturnType<typeof lineage>, isKnown = true) =>
    compare([{ ...runOf(lineWith(seconds)).profile, commit: isKnown ? commitOf(99) : null }], history, {
      lineage: own,
    });

  test('a re-run of an old, slow commit stays old', () => {
    const history = lineHistory([...times(8, 100), 200, 200], (_, index) => ({
      commit: commitOf(index < 8 ? index + 1 : 0),
    }));
    expect(verdictOf(200, history, lineage(8, 8)).verdict).toBe('regression');
  });

  test('a head that lacks a merged speed-up is judged against its own base', () => {
    const history = lineHistory([...times(6, 400), ...times(4, 100)], withCommits);
    expect(verdictOf(400, history, lineage(5, 9)).verdict).toBe('unchanged');
    expect(verdictOf(400, history, lineage(5, 9), false)).toMatchObject({
      verdict: 'inconclusive',
      reason: { kind: 'behind' },
    });
    expect(verdictOf(100, history, lineage(5, 9), false).verdict).toBe('unchanged');
    expect(verdictOf(600, history, lineage(5, 9), false).verdict).toBe('regression');
  });

  test('a merged slowdown that the head lacks does not hide its own', () => {
    const history = lineHistory([...times(6, 100), ...times(4, 160)], withCommits);
    expect(verdictOf(155, history, lineage(5, 9)).verdict).toBe('regression');
  });

  test('a head older than the whole baseline is not blamed', () => {
    const history = lineHistory(times(5, 100), (_, index) => ({ commit: commitOf(index + 3) }));
    expect(verdictOf(400, history, lineage(2, 7))).toMatchObject({
      verdict: 'inconclusive',
      reason: { kind: 'behind' },
    });
  });

  test('runs of unknown commits keep their place by date, and those of other branches go', () => {
    const commits = [null, 'f00f00f', commitOf(2), null, commitOf(1).slice(0, 12), 'beefbee', commitOf(3), null];
    const history = lineHistory(times(8, 100), (_, index) => ({ commit: commits[index]! }));
    const { runs, later } = baseOf(history.toReversed(), lineage(2, 3));
    expect([runs, later].map((list) => list.map((run) => history.indexOf(run)))).toEqual([
      [0, 1, 4, 3, 2],
      [5, 6, 7],
    ]);
    expect(baseOf(history.toReversed(), undefined).runs).toEqual(history);
  });
});

test("a branch that main has not taken since it was rewired is judged on today's wiring", () => {
  const dag = (taken: 'a' | 'b', after: string[]) => ({
    choose: { seconds: 10 },
    prepare: { seconds: 100 },
    a: { seconds: 200, after, skipped: taken !== 'a' },
    b: { seconds: 50, after, skipped: taken !== 'b' },
  });
  const rewired = ['choose', 'prepare'];
  const history = [...historyOf(dag('a', ['choose']), 5), ...historyOf(dag('b', rewired), 5, 200)];
  expect(judged(dag('a', rewired), history)).toMatchObject({ verdict: 'unchanged', lead: undefined });
  expect(judged(changed({ a: { seconds: 300 } }, dag('a', rewired)), history).verdict).toBe('regression');
  expect(judged(dag('a', rewired), history.slice(5)).change.causes[0]).toMatchObject({
    taskId: 'a',
    kind: 'newly_run',
  });
});

describe('a rise that the base branch has shown by itself is neither blamed nor passed', () => {
  const familiar = { verdict: 'inconclusive', doubt: { kind: 'familiar' } };

  test('in a task that keeps stepping up', () => {
    expect(
      judged(lineWith(250), lineHistory([...times(3, 100), ...times(4, 150), ...times(3, 200)]), { runs: 2 }),
    ).toMatchObject(familiar);
  });

  test('in a task that is still as slow as in three busy runs', () => {
    const history = [...historyOf(LINE, 7), ...historyOf(slowedBy(2, LINE), 3, 200)];
    expect(judged(lineWith(200), history, { runs: 2 })).toMatchObject(familiar);
  });

  test('in a DAG whose tasks all jump about', () => {
    const four = chainOf(4, 40);
    const jumping = (index: number) =>
      runOf(
        slowedBy(
          [0, 1, 2, 3].map((task) => (index === 2 * task + 1 ? 0.3 : 1)),
          four,
        ),
        100 + index,
      ).profile;
    const history = Array.from({ length: 10 }, (_, index) => jumping(index));
    expect(judged(slowedBy([1, 1, 2, 1], four), history, { runs: 2 })).toMatchObject(familiar);
    expect(judged(slowedBy([1, 1, 4, 1], four), history, { runs: 2 }).verdict).toBe('regression');
  });

  test('also where only production lacks the slack for it', () => {
    const withEnrich = (seconds: number, seed: number) => runOf(changed({ enrich: { seconds } }), seed).profile;
    const history = historyOf(ORDERS).with(2, withEnrich(280, 102)).with(6, withEnrich(280, 106));
    const production = nightsOf(changed({ enrich: { seconds: 3000 } }));
    expect(compare([withEnrich(280, 0)], history).verdict).toBe('unchanged');
    expect(compare([withEnrich(280, 0)], history, { production })).toMatchObject(familiar);
  });
});

test('one step up with the same code makes another like it familiar', () => {
  const seconds = [...times(6, 100), ...times(4, 150)];
  const withPrint = (run: Profile): Profile => ({
    ...run,
    tasks: run.tasks.map((task) => ({ ...task, fingerprint: 'a' })),
  });
  expect(judged(lineWith(200), lineHistory(seconds), { runs: 2 }).verdict).toBe('regression');
  expect(judged(lineWith(200), lineHistory(seconds).map(withPrint), { runs: 2 }).verdict).toBe('inconclusive');
});
