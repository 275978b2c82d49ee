import { expect, test } from 'vitest';
import { longpole, score } from '../../bench/gate/score.js';
import { NOISES } from '../../bench/gate/simulator.js';
import { busyTrials, simulatedTrial } from '../../bench/gate/trials.js';

// The tuning split only: what is reported on must never steer the code.
const seeds = Array.from({ length: 120 }, (_, index) => index);

test.each([
  ['real', () => seeds.map(busyTrials('tuning'))],
  ['simulated', () => seeds.map((seed) => simulatedTrial(seed, NOISES[seed % NOISES.length]!))],
])('the gate is calibrated on %s runs', (_, makeTrials) => {
  const confirmed = score(longpole(), makeTrials())[1]!;
  expect(confirmed.caught20).toBeGreaterThanOrEqual(0.95);
  expect(confirmed.caught10).toBeGreaterThanOrEqual(0.8);
  expect(confirmed.named).toBeGreaterThanOrEqual(0.99);
  expect(confirmed.falseAlarmsAt5).toBeLessThanOrEqual(0.01);
  expect(confirmed.inconclusive).toBeLessThanOrEqual(0.05);
});
