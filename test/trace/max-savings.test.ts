import { expect, test } from 'vitest';
import { chainsOf } from '../../src/trace/chains.js';
import { maxSavingsOf } from '../../src/trace/max-savings.js';

test('a task saves nothing while a sensor beside it waits for data that comes later', () => {
  const task = { order: 0, seconds: 5, notBefore: 0 };
  const sensor = { order: 1, seconds: 1, notBefore: 100 };
  const chains = chainsOf([task, sensor], {
    upstreamOf: () => [],
    blockerOf: () => undefined,
    earlierHoldersOf: () => undefined,
    secondsOf: ({ seconds }) => seconds,
    notBefore: ({ notBefore }) => notBefore,
    isEnd: () => true,
  });
  expect(chains.nodes.get(task)?.slackSeconds).toBe(95);
  expect(maxSavingsOf(chains).get(task)).toBeUndefined();
});
