import fc from 'fast-check';
import { Baseline } from '../../src/store/baseline.js';
import { concluded } from '../../src/commands/production.js';
import { withUnproven } from '../../src/verdict/ancestry-doubts.js';
import { compare } from '../../src/verdict/compare.js';
import { onProduction } from '../../src/verdict/production.js';
import type { CheckResult, DagResult, GraphDiff } from '../../src/model/result.js';
import { historyOf, runOf } from './scenes.js';

const PIECES = [
  ...'`|\\*_~[]()<>!#&:;%$"\' \n\r\t',
  ...[
    '``',
    '```',
    '\n\n',
    '@octocat',
    '#1',
    'GH-1',
    ':smile:',
    'http://evil.example',
    'www.evil.example',
    'a@evil.example',
    '<img src=x>',
    '</details>',
  ],
  ...[
    '<!--',
    '-->',
    '[x](y)',
    '&lt;',
    '::error::',
    '##[error]',
    '\u001b[31m',
    '\u001b]0;x\u0007',
    '\u009b',
    '\u202e',
    '\u2028',
    '%%',
    'click ',
    'title ',
    'é',
    'x',
  ],
];

export const hostileText = fc
  .array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 8 })
  .map((pieces) => pieces.join(''));

export const sketchWith = (text: string): GraphDiff => ({
  tasks: [
    { id: 'start', state: 'same' },
    { id: text, state: 'new' },
  ],
  edges: [{ from: 'start', to: text, state: 'new' }],
  hidden: 0,
});

/** A report of every kind of verdict, with `text` wherever Airflow or a user supplies words. */
export function resultWith(text: string): CheckResult {
  const parts = (seconds: number) => ({ start: { seconds: 60 }, [text]: { seconds, after: ['start'] } });
  const { trace, profile } = runOf(parts(300));
  const { instance } = trace.steps[1]!;
  instance.url = `http://localhost/${encodeURIComponent(text)}`;
  const rules = { thresholdPercent: 10, minChangeSeconds: 5 };
  const common = {
    dagId: text,
    rules,
    runs: [{ ...trace.run, runId: text }],
    proof: 'none' as const,
    warnings: [text, `Before ${text} after`],
  };
  const history = historyOf(parts(100), 5);
  const staging = compare([profile], history, rules);
  const late = { ...rules, deadline: { kind: 'after', seconds: 200 } } as const;
  const forecast = onProduction(text, staging, profile, history, late, {
    baseline: Baseline.EMPTY,
    rulesOf: () => late,
  });
  const baseline = { source: 'file', name: text, runs: 5, runsFromAirflow: 0, newestMs: 0 } as const;
  const dags: DagResult[] = [
    { ...common, verdict: 'error', error: text },
    { ...common, verdict: 'inconclusive', unread: text },
    { ...common, verdict: 'regression', trace, baseline, ...concluded(forecast, late) },
    {
      ...common,
      verdict: 'inconclusive',
      trace,
      baseline,
      comparison: withUnproven({ ...staging, verdict: 'unchanged' }, [text]),
    },
    {
      ...common,
      verdict: 'no-baseline',
      touched: [{ taskId: text, isNew: true, files: [text], slackSeconds: 9 }],
      graphDiff: sketchWith(text),
    },
    { ...common, verdict: 'failed', failure: { kind: 'import-error', error: text } },
    {
      ...common,
      verdict: 'failed',
      trace,
      failure: { kind: 'task', first: instance, others: 0, blocked: [text], runWasGreen: false, log: text },
    },
    {
      ...common,
      verdict: 'failed',
      trace,
      failure: { kind: 'timeout', stuck: [{ ...instance, state: text }], neverStarted: false },
    },
    {
      ...common,
      verdict: 'regression',
      trace,
      comparison: staging,
      baseline,
    },
  ];
  return { verdict: 'error', dags, nowMs: 0, acceptedBy: text, unclaimedFiles: [text], warnings: [text] };
}
