import { expect, test } from 'vitest';
import { countedFromMsOf, type Head } from '../../src/model/deadline-day.js';
import { deadlineMsOf } from '../../src/model/deadline.js';
import { DAY_MS, HOUR_MS } from '../../src/model/time.js';
import { parseSettings } from '../../src/settings/schema.js';

const read = (text: string) => parseSettings((key) => (key === 'deadline' ? text : undefined)).deadline!;

/** From when the last of some heads is due. */
function hoursLeftTo(text: string, heads: Head[]) {
  const [deadline, head] = [read(text), heads.at(-1)!];
  return (deadlineMsOf(deadline, head.dueMs, countedFromMsOf(deadline, head, heads)) - head.dueMs) / HOUR_MS;
}

test.each([
  ['07:00', '2026-01-10T02:00Z', '2026-01-10T07:00Z'],
  ['07:00', '2026-01-10T07:00Z', '2026-01-11T07:00Z'],
  ['7:00 Europe/Berlin', '2026-01-10T22:30Z', '2026-01-11T06:00Z'],
  ['"07:00 europe/berlin"', '2026-01-10T23:30Z', '2026-01-11T06:00Z'],
  ['07:00 Europe/Berlin', '2026-03-28T22:00Z', '2026-03-29T05:00Z'],
  ['07:00 Europe/Berlin', '2026-10-24T21:00Z', '2026-10-25T06:00Z'],
  ['02:30 Europe/Berlin', '2026-03-28T22:00Z', '2026-03-29T01:30Z'],
  ['00:30 America/Los_Angeles', '2026-07-01T05:00Z', '2026-07-01T07:30Z'],
  ['7am UTC+2', '2026-01-10T02:00Z', '2026-01-10T05:00Z'],
  ['12:15 pm', '2026-01-10T02:00Z', '2026-01-10T12:15Z'],
  ['07:00:30Z', '2026-01-10T02:00Z', '2026-01-10T07:00:30Z'],
  ['3h', '2026-03-28T23:00Z', '2026-03-29T02:00Z'],
  ['1h 30m', '2026-01-10T23:00Z', '2026-01-11T00:30Z'],
])('the deadline %s of a run due at %s is %s', (text, due, expected) => {
  expect(new Date(deadlineMsOf(read(text), Date.parse(due)))).toEqual(new Date(expected));
});

test.each([
  ['moves past it', '07:00', [2, 2, 2, 8, 8], -1],
  ['moves onto it', '07:00', [2, 7], 0],
  ['moves past it over midnight', '23:30', [22, 22, 25], -1.5],
  ['gains a second run after it', '07:00', [2, 2, 2, 2, -16], 23],
  ['ran twice on the day of the move', '07:00', [2, 2, 2, 2, -16, -16], -1],
  ['moves and stays before it', '07:00', [2, 2, 6], 1],
  ['moves to the evening before', '07:00', [2, 2, -4], 11],
  ['moves back again', '07:00', [2, 8, 8, 2], 5],
  ['has always started after it', '07:00', [8, 8, 8], 23],
  ['moved before the runs that are remembered', '07:00', [2, ...Array(31).fill(8)], 23],
  ['runs twice a day', '07:00', [2, -16, -22, -40, -46, -64], 23],
  ['is carried past it by daylight saving', '07:00 Europe/Berlin', Array(12).fill(5.5), -0.5],
  ['follows daylight saving', '07:00 Europe/Berlin', [...Array(9).fill(6.5), 5.5, 5.5], 23.5],
])('a schedule that %s', (_, text, hours, allowedHours) => {
  // Each is an hour of the next day in UTC. Berlin's clocks go forward on the tenth.
  const dues = hours.map((hour, day) => Date.parse('2026-03-20') + day * DAY_MS + hour * HOUR_MS);
  expect(
    hoursLeftTo(
      text,
      dues.map((dueMs) => ({ dueMs, kind: 'scheduled' })),
    ),
  ).toBe(allowedHours);
});

test.each([
  ['a night that failed', 'good good failed', 2, -1],
  ['a night with no run', 'good good', 2, -1],
  ['two nights with no run', 'good good', 3, -1],
  ['a good night', 'good failed good', 2, 23],
  ['a night that was rescued already', 'good good rescued', 2, 23],
  ['a schedule that was given up', 'good good', 40, 23],
  ['no scheduled run', '', 2, 23],
])('a run by hand at 08:00, after %s', (_, nights, day, allowedHours) => {
  const at = (own: number, hour: number) => own * DAY_MS + hour * HOUR_MS;
  const heads = (nights.match(/\w+/g) ?? []).flatMap((night, own): Head[] => [
    { dueMs: at(own, 2), kind: 'scheduled', succeededMs: night === 'good' ? at(own, 3) : undefined },
    { dueMs: at(own, 4), kind: night === 'rescued' ? 'manual' : 'backfill', succeededMs: at(own, 5) },
  ]);
  expect(hoursLeftTo('07:00', [...heads, { dueMs: at(day, 8), kind: 'manual' }])).toBe(allowedHours);
});

test.each([
  ['slips past the deadline', [2, 2.1, 2, 7.5], -0.5],
  ['slips for days', [2, 2, 2, 2, 7.5, 7.5, 7.5], -0.5],
  ['keeps its time', [2, 2, 2, 2.125], 4.875],
  ['moves to the evening before', [2, 2, 2, 2, -1, -1], 8],
  ['has no usual time', [2, 11, 19, 5, 7.5], 23.5],
])('an outside scheduler that %s', (_, hours, allowedHours) => {
  const dues = hours.map((hour, day) => day * DAY_MS + hour * HOUR_MS);
  const heads = dues.map((dueMs): Head => ({ dueMs, kind: 'manual', succeededMs: dueMs + HOUR_MS }));
  expect(hoursLeftTo('07:00', heads)).toBe(allowedHours);
});

test.each(['7', '25:00', '07:60', '07:00 Berlin', '7.30', '0s', 'morning'])('the deadline %s is refused', (text) => {
  expect(() => read(text)).toThrow('deadline must be a time such as');
});
