import fc from 'fast-check';
import { compare } from '../../src/judge/compare.js';
import type { CheckResult, DagResult } from '../../src/model/result.js';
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
  const dags: DagResult[] = [
    { ...common, verdict: 'error', error: text },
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
      comparison: compare([profile], historyOf(parts(100), 5), rules),
      baseline: { source: 'file', name: text, runs: 5, newestMs: 0 },
    },
  ];
  return { verdict: 'error', dags, nowMs: 0, acceptedBy: text, warnings: [text] };
}
