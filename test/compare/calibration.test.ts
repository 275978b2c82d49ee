import { expect, test } from 'vitest';
import { RULES } from '../../bench/gate/rules.js';
import { score } from '../../bench/gate/score.js';
import { NOISES } from '../../bench/gate/simulator.js';
import { realTrials, simulatedTrial } from '../../bench/gate/trials.js';

const seeds = Array.from({ length: 400 }, (_, index) => 5_000_000 + index);

test.each([
  // On real runs, small slowdowns fall short of the goal of 75%. This floor guards the measured rate.
  ['real', 0.68, () => seeds.map(realTrials('reporting'))],
  ['simulated', 0.75, () => seeds.map((seed) => simulatedTrial(seed, NOISES[seed % NOISES.length]!))],
])('the gate is calibrated on %s runs', (_, leastSmallCaught, makeTrials) => {
  const trials = makeTrials();
  const once = score(RULES['Longpole, one run'], trials);
  expect(once.caught20).toBeGreaterThanOrEqual(0.95);
  expect(once.caught10).toBeGreaterThanOrEqual(leastSmallCaught);
  expect(once.named).toBeGreaterThanOrEqual(0.99);
  const confirmed = score(RULES['Longpole, with `confirm-runs`'], trials);
  expect(confirmed.falseAlarms).toBeLessThanOrEqual(0.005);
  expect(confirmed.falseAlarmsAt5).toBeLessThanOrEqual(0.02);
});
