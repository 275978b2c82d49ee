import { expect, test } from 'vitest';
import { written } from '../../src/report/phrase.js';
import { remediesFor } from '../../src/verdict/remedies.js';
import { compare, judged, parsed, planned } from '../support/judging.js';
import { changed, historyOf, ORDERS, type Parts, runOf } from '../support/scenes.js';

const STEADY = { jitter: 0 };

const planOf = (base: Parts, head: Parts, rules = {}) =>
  planned(parsed(base), parsed(head), historyOf(base, 10, 100, STEADY), rules);

test('a dependency on a task that the history never ran is untimed', () => {
  const base = { other: { seconds: 3600, skipped: true }, load: { seconds: 600 } };
  expect(planOf(base, changed({ load: { after: ['other'] } }, base))).toMatchObject({
    verdict: 'untimed',
    reason: { gap: { kind: 'tasks', taskIds: ['other'] } },
  });
});

test("a dependency on a sensor costs what the sensor's waits make it cost", () => {
  const base = { other: { seconds: 3600, sensor: true }, load: { seconds: 600 } };
  expect(planOf(base, changed({ load: { after: ['other'] } }, base))).toMatchObject({
    verdict: 'regression',
    change: { seconds: 601 },
  });
});

test("a change cannot hide behind the wait of one of staging's sensors", () => {
  const base = { wait: { seconds: 3600, sensor: true }, a: { seconds: 600 }, b: { seconds: 600 } };
  expect(planOf(base, changed({ b: { after: ['a'] } }, base))).toMatchObject({
    verdict: 'regression',
    change: { seconds: 601 },
  });
});

test('a plan needs its end task, and some task that is not ignored', () => {
  const base = { load: { seconds: 60 }, publish: { seconds: 600, after: ['load'] } };
  expect(() => planOf(base, { load: base.load }, { endTaskId: 'publish' })).toThrow('no task "publish"');
  expect(() => planOf(base, base, { ignores: () => true })).toThrow('matches every task');
  expect(planOf(base, { load: base.load })).toMatchObject({ verdict: 'improvement', change: { seconds: -601 } });
});

test('a task of under a second in staging carries over as a ratio too', () => {
  const { profile } = runOf({ load: { seconds: 8 } }, 0, STEADY);
  const production = historyOf({ load: { seconds: 100 } }, 10, 100, STEADY);
  const { forecast } = compare([profile], historyOf({ load: { seconds: 0.8 } }, 10, 100, STEADY), { production });
  expect(forecast).toMatchObject({ changeSeconds: 900, lowSeconds: 7.2 });
});

test("reverting a change's own dependency wins back just what it cost", () => {
  const chained = changed({ enrich: { after: ['load'] }, join: { after: ['enrich'] } });
  const result = judged(chained, historyOf(ORDERS, 10, 100, STEADY), STEADY);
  const { change } = result;
  const revert = remediesFor(result, result.basis)!.find(
    ({ words }) => written(words) === 'Revert this dependency: load >> enrich',
  );
  expect(revert).toMatchObject({
    changeSeconds: -change.seconds,
    flags: expect.arrayContaining(['extract:enrich', 'load:join']),
  });
});
