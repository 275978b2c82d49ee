import { expect, test } from 'vitest';
import type { Control, Side } from '../../src/model/control.js';
import { nextMove } from '../../src/verdict/control.js';
import { compare, type Options } from '../support/judging.js';
import { changed, historyOf, ORDERS, runOf } from '../support/scenes.js';

const USUAL = historyOf(ORDERS);

/** Gives a task, turn by turn, the next of each side's times, for as long as the control asks for more. */
function inTurn(taskId: string, seconds: Record<Side, number[]>, options: Options = {}) {
  const next = (side: Side) =>
    runOf(changed({ [taskId]: { seconds: seconds[side].shift()! } }), 0, { jitter: 0 }).profile;
  const run = next('change');
  let control: Control = { by: 'deploy', taskIds: [], turns: [{ side: 'change', run, isRepeat: false }] };
  for (;;) {
    const result = compare([run], USUAL, { touched: new Set([taskId]), ...options, control });
    const move = nextMove(control, result.comparison!.control!, 3);
    if (move?.kind !== 'turn') return { ...result, move, turns: control.turns.length, taskIds: control.taskIds };
    const turn = { side: move.side, run: next(move.side), isRepeat: true };
    control = { ...control, taskIds: move.taskIds, turns: [...control.turns, turn] };
  }
}

test.each([
  ['a first run that is clearly fine', [310], [], 'unchanged', 1],
  ['a warehouse that slows both sides', [600], [590], 'unchanged', 2],
  ['a slow change', [450, 455], [300, 302], 'regression', 4],
  ['a slow change on a slow warehouse', [900, 910], [600, 605], 'regression', 4],
  ['a fluke in the first run', [600, 301, 299], [300, 302], 'unchanged', 5],
  ['a slow change whose base was unlucky once', [450, 455, 450], [900, 300, 302], 'inconclusive', 6],
  ['a slow change, as the warehouse slows too', [450, 455, 750], [300, 600, 605], 'inconclusive', 6],
])('%s', (_, change, base, verdict, turns) => {
  expect(inTurn('load', { change, base })).toMatchObject({ verdict, turns });
});

test("only the suspect takes turns, and its cause has the base's time of today", () => {
  const { taskIds, lead, change } = inTurn('load', { change: [900, 900], base: [600, 600] });
  expect([taskIds, lead, change.seconds]).toMatchObject([['load'], { taskId: 'load', from: 600, to: 900 }, 300]);
});

test('a task with slack in staging takes turns if production has none', () => {
  const seconds = () => ({ change: [280, 280], base: [200, 200] });
  expect(inTurn('enrich', seconds())).toMatchObject({ verdict: 'unchanged', turns: 1 });
  const production = historyOf(changed({ enrich: { seconds: 2000 } }));
  expect(inTurn('enrich', seconds(), { production })).toMatchObject({ verdict: 'regression', turns: 4 });
});

test('a second try that has nothing left to do is not taken for a quick base', () => {
  expect(inTurn('load', { change: [340], base: [5] }).move).toEqual({ kind: 'whole' });
});
