import fc from 'fast-check';
import type { Gap } from '../../src/model/comparison.js';
import type { Change } from '../../src/model/parse.js';
import { type Input, PROBLEM_KINDS, type Reading } from '../../src/model/reading.js';
import type { Profile } from '../../src/model/profile.js';
import type { CheckResult, DagResult, GraphDiff } from '../../src/model/result.js';
import type { Evidence } from '../../src/model/verdict.js';
import { decided } from '../../src/verdict/result.js';
import { compare, type Options } from './judging.js';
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

export const graphDiffWith = (text: string): GraphDiff => ({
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
  const { instance } = trace.segments[1]!;
  instance.url = `http://localhost/${encodeURIComponent(text)}`;
  const rules = { thresholdPercent: 10, minChangeSeconds: 5 };
  const history = historyOf(parts(100), 5);
  const origin = { source: 'file', name: text } as const;
  const compared = (history: Profile[], options: Options = {}) => ({
    rules,
    comparison: compare([profile], history, options).comparison,
  });
  const withGaps = compared([profile]);
  const gaps: Gap[] = [
    { kind: 'schedule', from: text, to: text },
    { kind: 'tasks', taskIds: [text], environment: 'production' },
    { kind: 'pools', pools: [text], environment: 'production' },
  ];
  const inputs: Input[] = [{ kind: 'Variable', name: text, answer: 'stand-in', place: text }];
  const changes: Change[] = [{ taskId: text, name: text, bearing: 'work', from: text, to: `new ${text}` }];
  const reading: Reading = {
    dagsFolder: text,
    filesRead: 1,
    filesUnread: [text],
    dagCount: 1,
    problems: PROBLEM_KINDS.map((kind) => ({
      kind,
      place: text,
      files: [text],
      error: text,
      names: [text, text],
      foundAt: text,
    })),
    standIns: inputs,
    harmless: new Map([[text, 'doc']]),
    environment: [text],
    packages: [{ file: text, name: text, from: text, to: text }],
  };
  const touched = [{ taskId: text, isNew: true, files: [text], slackSeconds: 9 }];
  const remedies = [{ words: ['Halve ', { name: text }], flags: ['--scale', text], changeSeconds: -1 }];
  const ran = { trace, baseline: { origin, runs: 5, runsFromAirflow: 0, newestMs: 0 } };

  const cases: [Evidence, Partial<DagResult>?][] = [
    [{ rules, error: text }],
    [{ rules, unread: { kind: 'file', file: text, error: text } }],
    [{ rules, unread: { kind: 'shared', shared: [text], changed: [text] } }],
    [{ rules, unread: { kind: 'other-dag', taskIds: [text], inputs } }],
    [{ rules, missingProduction: origin }],
    [
      compared(history, { production: history, rules: { deadline: { kind: 'after', seconds: 200 } } }),
      { ...ran, remedies },
    ],
    [{ ...compared([profile]), unprovenFiles: [text] }, ran],
    [{ rules, comparison: { ...withGaps.comparison!, gaps } }, ran],
    [{ rules }, { touched, changes, graphDiff: graphDiffWith(text) }],
    [{ rules, failure: { kind: 'import-error', error: text } }],
    [
      { rules, failure: { kind: 'task', first: instance, others: 0, blocked: [text], runWasGreen: false, log: text } },
      { trace },
    ],
    [{ rules, failure: { kind: 'timeout', stuck: [{ ...instance, state: text }], neverStarted: false } }, { trace }],
    [compared(history), ran],
  ];
  const common = {
    runs: [{ ...trace.run, runId: text }],
    warnings: [text, `Before ${text} after`].map((message) => ({ kind: 'error' as const, message })),
  };
  const dags = cases.map(([evidence, more]) => ({ ...decided(text, evidence), ...common, ...more }));
  return {
    verdict: 'error',
    dags,
    nowMs: 0,
    acceptance: { label: text },
    unclaimedFiles: [text],
    reading,
    warnings: [{ kind: 'error', message: text }],
  };
}
