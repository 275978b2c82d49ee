import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ALL_DETAIL, checkView } from '../../src/report/check.js';
import { flightpathView } from '../../src/report/flightpath.js';
import { checkJson } from '../../src/report/json/pages.js';
import { jsonText } from '../../src/report/json/values.js';
import { checkMarkdown, COMMENT } from '../../src/report/markdown/pages.js';
import { toTerminal } from '../../src/report/terminal/layout.js';
import { traceView } from '../../src/report/trace.js';
import { hostileText, resultWith } from '../support/hostile.js';

const COMMAND_OR_CONTROL = /^\s*::|##\[|[^\P{Cc}\n]|\p{Bidi_Control}/mu;

test('no text drives a terminal or a runner', () => {
  const property = fc.property(hostileText, fc.constantFrom(50, Infinity), (text, width) => {
    const result = resultWith(text);
    const screen = { width, colour: false, links: 'url' as const };
    const json = jsonText(checkJson(result));
    const outputs = [
      toTerminal(checkView(result, ALL_DETAIL), screen),
      toTerminal(traceView({ trace: result.dags.at(-1)!.trace! }), screen),
      toTerminal(flightpathView({ trace: result.dags.at(-1)!.trace! }, width, true), screen),
      checkMarkdown(result, COMMENT),
      json,
    ];
    for (const output of outputs) expect(output).not.toMatch(COMMAND_OR_CONTROL);
    expect(JSON.parse(json).dags[0].dag_id).toBe(text);
  });
  fc.assert(property, {
    seed: 1,
    numRuns: 40,
    examples: [
      ['::error::x', Infinity],
      ['::error::x', 50],
    ],
  });
});

test('a comment fits however long the names and however many the DAGs', () => {
  const result = resultWith('`é'.repeat(2000));
  for (const dags of [...result.dags.map((dag) => [dag]), Array.from({ length: 100 }, () => result.dags).flat()]) {
    const text = checkMarkdown({ ...result, dags }, COMMENT);
    expect(text.length).toBeLessThan(65_000);
    expect(text).toMatch(/^\*\*/);
  }
});

test('a terminal gets colour and hyperlinks only when it can take them', () => {
  const { trace } = resultWith('load').dags.at(-1)!;
  expect(toTerminal(traceView({ trace: trace! }), { width: 100, colour: true, links: 'osc8' })).toContain(
    '\u001b]8;;http://localhost/load\u0007load',
  );
  expect(toTerminal(traceView({ trace: trace! }), { width: 100, colour: false, links: 'none' })).not.toContain(
    '\u001b',
  );
});
