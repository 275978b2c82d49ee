import { expect, test } from 'vitest';
import { Baseline } from '../../src/store/baseline.js';
import { compare } from '../../src/verdict/compare.js';
import { judgePlan } from '../../src/verdict/plan.js';
import { onProduction } from '../../src/verdict/production.js';
import type { ParsedDag } from '../../src/model/parse.js';
import { RULES } from '../support/judging.js';
import { changed, historyOf, runOf, type Parts } from '../support/scenes.js';

const STEADY = { jitter: 0 };

function parsed(parts: Parts): ParsedDag {
  const { tasks, limits } = runOf(parts).profile;
  const declared = { workSeconds: [0], triggerRule: 'all_success', fingerprint: '', files: [] };
  return { dagId: 'dag', schedule: '', limits, tasks: tasks.map((task) => ({ ...task, ...declared })) };
}

function planned(base: Parts, head: Parts, rules = {}) {
  const change = {
    base: parsed(base),
    head: parsed(head),
    file: 'dag.py',
    touched: new Map(),
    files: ['dag.py'],
    warnings: [],
  };
  return judgePlan(change, { runs: historyOf(base, 10, 100, STEADY), poolSlots: new Map() }, { ...RULES, ...rules });
}

test.each<[string, Parts[string]]>([
  ["With the waits that these runs' sensors had, it would cost 10m", { seconds: 3600, sensor: true }],
  ['The history has no run of other', { seconds: 3600, skipped: true }],
])('a dependency that the history cannot price is untimed: %s', (warning, other) => {
  const base = { other, load: { seconds: 600 } };
  expect(planned(base, changed({ load: { after: ['other'] } }, base))).toMatchObject({
    verdict: 'untimed',
    warnings: [expect.stringContaining(warning)],
  });
});

test('a plan needs its end task, and some task that is not ignored', () => {
  const base = { load: { seconds: 60 }, publish: { seconds: 600, after: ['load'] } };
  expect(() => planned(base, { load: base.load }, { endTaskId: 'publish' })).toThrow('no task "publish"');
  expect(() => planned(base, base, { ignores: () => true })).toThrow('matches every task');
  expect(planned(base, { load: base.load })).toMatchObject({ verdict: 'improvement', change: { seconds: -601 } });
});

test('a task of under a second in staging carries over as a ratio too', () => {
  const { profile } = runOf({ load: { seconds: 8 } }, 0, STEADY);
  const staging = compare([profile], historyOf({ load: { seconds: 0.8 } }, 10, 100, STEADY), RULES);
  const production = historyOf({ load: { seconds: 100 } }, 10, 100, STEADY);
  const { forecast } = onProduction('dag', staging, profile, production, RULES, {
    baseline: Baseline.EMPTY,
    rulesOf: () => RULES,
  });
  expect(forecast).toMatchObject({ changeSeconds: 900, lowSeconds: 7.2 });
});
