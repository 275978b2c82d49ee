import { expect, test } from 'vitest';
import { deadlineMsOf } from '../../src/model/deadline.js';
import { parseSettings } from '../../src/settings/schema.js';

const read = (text: string) => parseSettings((key) => (key === 'deadline' ? text : undefined)).deadline!;

test.each([
  ['07:00', '2026-01-10T02:00Z', '2026-01-10T07:00Z'],
  ['07:00', '2026-01-10T12:59Z', '2026-01-10T07:00Z'],
  ['07:00', '2026-01-10T13:00Z', '2026-01-11T07:00Z'],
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
  expect(new Date(deadlineMsOf(read(text), Date.parse(due), Date.parse(due)))).toEqual(new Date(expected));
});

test.each(['7', '25:00', '07:60', '07:00 Berlin', '7.30', '0s', 'morning'])('the deadline %s is refused', (text) => {
  expect(() => read(text)).toThrow('deadline must be a time such as');
});
