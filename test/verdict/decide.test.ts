import { expect, test } from 'vitest';
import type { Comparison } from '../../src/model/comparison.js';
import type { Evidence, Verdict } from '../../src/model/verdict.js';
import { summaryOf } from '../../src/report/answer.js';
import { written } from '../../src/report/phrase.js';
import { decide } from '../../src/verdict/decide.js';
import { blocksMerge, type FailOn } from '../../src/verdict/exit-status.js';
import { judged, lineWith, parsed, planned, RULES } from '../support/judging.js';
import { decided } from '../../src/verdict/result.js';
import { historyOf, LINE } from '../support/scenes.js';

const STEADY = { jitter: 0 };
const comparisonOf = (seconds: number) =>
  judged(lineWith(seconds), historyOf(LINE, 10, 100, STEADY), STEADY).comparison!;
const [SLOWER, SAME, FASTER] = [200, 100, 40].map(comparisonOf) as [Comparison, Comparison, Comparison];
const MISSING = { source: 'file', name: 'nights.json' } as const;
const GAP = { kind: 'schedule', from: '@daily', to: '@hourly' } as const;

test.each<[Verdict, string, Partial<Evidence>]>([
  ['error', 'error', { error: 'x', failure: { kind: 'marked-failed' }, comparison: SLOWER }],
  ['failed', 'failure', { failure: { kind: 'marked-failed' }, comparison: SLOWER }],
  ['regression', 'budget', { rules: { ...RULES, budgetSeconds: 10 }, comparison: FASTER, isBehind: true }],
  ['inconclusive', 'behind', { comparison: SLOWER, isBehind: true }],
  ['inconclusive', 'behind', { comparison: SLOWER, alternative: SAME }],
  ['regression', 'slower', { comparison: SLOWER, alternative: SLOWER }],
  [
    'regression',
    'slower',
    {
      comparison: { ...SLOWER, gaps: [GAP] },
      missingProduction: MISSING,
      unprovenFiles: ['a.sql'],
      untimedTaskIds: ['a'],
    },
  ],
  ['inconclusive', 'unread', { unread: 'x' }],
  ['inconclusive', 'no-production', { missingProduction: MISSING }],
  ['inconclusive', 'no-production', { missingProduction: MISSING, comparison: FASTER }],
  ['inconclusive', 'doubt', { comparison: { ...FASTER, doubts: [{ kind: 'unexplained', seconds: 60 }] } }],
  ['inconclusive', 'unproven', { comparison: FASTER, unprovenFiles: ['a.sql'] }],
  ['untimed', 'gap', { comparison: { ...FASTER, gaps: [GAP] } }],
  ['untimed', 'touched', { comparison: FASTER, untimedTaskIds: ['a'] }],
  ['improvement', 'faster', { comparison: FASTER }],
  ['unchanged', 'same', { comparison: SAME, isBehind: true }],
  ['no-baseline', 'no-history', { firstRunSeconds: 60, untimedTaskIds: ['a'] }],
])('the verdict is %s for the reason %s (%#)', (verdict, kind, evidence) => {
  expect(decide({ rules: RULES, ...evidence })).toMatchObject({ verdict, reason: { kind } });
});

test.each<[FailOn, boolean, Verdict[]]>([
  ['regression', false, ['error', 'failed', 'regression']],
  ['inconclusive', false, ['error', 'failed', 'regression', 'inconclusive']],
  ['inconclusive', true, ['error', 'failed']],
  ['never', false, ['error']],
])('fail-on: %s, accepted: %s, blocks %j', (failOn, isAccepted, blocking) => {
  const all: Verdict[] = [
    'error',
    'failed',
    'regression',
    'inconclusive',
    'untimed',
    'no-baseline',
    'improvement',
    'unchanged',
  ];
  expect(all.filter((verdict) => blocksMerge({ verdict, reason: { kind: 'no-history' } }, failOn, isAccepted))).toEqual(
    blocking,
  );
});

test('the label accepts a break', () => {
  const broken = decided('dag', {
    rules: RULES,
    breaks: [{ dagId: 'dag', taskId: null, kind: 'limit', setting: 'max_active_runs' }],
  });
  expect([broken.verdict, blocksMerge(broken, 'regression', false), blocksMerge(broken, 'regression', true)]).toEqual([
    'failed',
    true,
    false,
  ]);
});

test('a new schedule is told in times of day', () => {
  const [base, head] = ['0 2 * * *', '0 3 * * *'].map((text) => ({
    ...parsed(LINE),
    schedule: { timetable: { kind: 'cron', expression: text, zone: 'UTC', intervalSeconds: 0 } as const },
    settings: new Map([['schedule', { bearing: 'shape' as const, hash: text, text }]]),
  }));
  expect(written(summaryOf(planned(base!, head!, historyOf(LINE))))).toContain(
    'Its schedule moves from 02:00 to 03:00.',
  );
});
