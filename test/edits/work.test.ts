import { expect, test } from 'vitest';
import { judged, times } from '../support/judging.js';
import { changed, historyOf, LINE, type Parts } from '../support/scenes.js';

const STEADY = { jitter: 0 };
const findingsOf = (before: Parts, after: Parts) =>
  judged(after, historyOf(before, 10, 100, STEADY), STEADY).basis!.modifications;

test('gains come first, then losses by their extra seconds, each as a ratio', () => {
  const after = changed({ extract: { seconds: 200 }, transform: { seconds: 225 }, load: { seconds: 25 } }, LINE);
  const before = { ...LINE, a: { seconds: 30 }, b: { seconds: 30 } };
  const near = (factor: number) => [{ kind: 'scale', factor: expect.closeTo(factor, 2) }];
  expect(findingsOf(before, { ...before, ...after })).toMatchObject([
    { cause: { kind: 'faster', taskId: 'load', instances: undefined }, edits: near(0.5) },
    { cause: { kind: 'slower', taskId: 'extract' }, edits: near(4) },
    { cause: { kind: 'slower', taskId: 'transform' }, edits: near(2.25) },
  ]);
});

test('a task of under a second gets its extra seconds, not a ratio', () => {
  expect(findingsOf({ ...LINE, ping: { seconds: 0.5 } }, { ...LINE, ping: { seconds: 30 } })).toMatchObject([
    { edits: [{ kind: 'lengthen', taskId: 'ping', seconds: expect.closeTo(29.5, 1) }] },
  ]);
});

test('a mapped task that gained items says how many', () => {
  const withItems = (count: number) => ({ ...LINE, each: { seconds: times(count, 20), oneByOne: true } });
  expect(findingsOf(withItems(2), withItems(6))).toMatchObject([{ cause: { kind: 'slower', instances: [2, 6] } }]);
});
