import { expect, onTestFinished, test } from 'vitest';
import { readPoked, runsDated } from '../../src/airflow/links.js';
import { readLog } from '../../src/airflow/logs.js';
import { Session } from '../../src/airflow/session.js';
import { Sources } from '../../src/checkout/sources.js';
import { isFromOtherCode } from '../../src/job/import-errors.js';
import { innerStepsOf } from '../../src/trace/inner/steps.js';
import { instance } from '../support/records.js';
import { serve } from '../support/server.js';

const SENSOR = instance('wait', 0, 1);
const quiet = { info: () => {}, debug: () => {}, secret: () => {} };

async function airflowWith(content: unknown, kwargs = '') {
  const details = { rendered_fields: { external_dag_id: 'other' }, trigger: { kwargs } };
  const server = await serve(({ path }) => {
    if (path.includes('/logs/')) return { body: { content } };
    if (path.includes('/taskInstances/')) return { body: details };
    return { body: { version: '3.1.0', dag_runs: [], total_entries: 0 } };
  });
  onTestFinished(server.close);
  return Session.open({ baseUrl: server.url, headers: {}, timeoutSeconds: 60, log: quiet, token: 'token' });
}

const dated = (date: string, text: string) => `[${date}+0000] {task.py:1} INFO - ${text}`;
const OPENING = dated('2026-01-01T00:00:00.000', '::group::Load');
const CLOSING = dated('2026-01-01T00:00:07.000', '::endgroup::');
const LOAD = [{ kind: 'group', name: 'Load', startSeconds: 0, seconds: 7 }];

test.each([
  ['Airflow 2', [dated('0001-01-01T00:00:00.000', 'Wild'), OPENING, CLOSING].join('\n')],
  ['Airflow 3', [OPENING, { event: 'Wild', timestamp: '9999-12-31T00:00:00Z' }, CLOSING]],
])('a wild date in a log of %s changes no step', async (_, content) => {
  expect(innerStepsOf(await readLog(await airflowWith(content), SENSOR))).toEqual(LOAD);
});

test.each([
  ['text', () => `[('host', '${OPENING}${'\\n'.repeat(5e6)}${CLOSING}')]`],
  ['one message', () => [{ event: `${OPENING}${'\n'.repeat(8e6)}${CLOSING}` }]],
  ['entries', () => [OPENING, ...new Array(5e6).fill(''), CLOSING]],
])('millions of blank lines as %s are not kept', async (_, content) => {
  const lines = await readLog(await airflowWith(content()), SENSOR);
  expect(lines).toHaveLength(2);
  expect(innerStepsOf(lines)).toEqual(LOAD);
});

test('a log of millions of wrong entries is refused', async () => {
  const session = await airflowWith(new Array(8e6).fill(0));
  await expect(readLog(session, SENSOR)).rejects.toThrow('is not what Airflow sends');
});

test("a sensor's date is found behind a long line that only begins like a poke", async () => {
  const poke = 'Poking for DAG other on 2026-01-01T00:00:00+00:00,2026-99-99T00:00:00+00:00 ...';
  const session = await airflowWith([poke, 'Poking for '.repeat(1e6)]);
  expect((await readPoked(session, SENSOR))?.logicalMs).toEqual([Date.UTC(2026, 0)]);
});

test("a trigger's arguments may open a million lists", async () => {
  const session = await airflowWith([], "'logical_dates': [".repeat(1e6));
  expect((await readPoked(session, SENSOR))?.logicalMs).toEqual([]);
});

test('a sensor may name more dates than a call takes arguments', async () => {
  const dates = Array.from({ length: 500_000 }, (_, index) => Date.UTC(2026, 0) + index);
  expect(await runsDated(await airflowWith([]), 'other', dates)).toEqual([]);
});

test.each([
  ['frames', 'File "a.py", line 1 '.repeat(1e6)],
  ['digits', `File "a.py", line ${'1'.repeat(8e6)}`],
])('a stack trace with a line of endless %s quotes no other code', async (_, error) => {
  expect(await isFromOtherCode(new Sources('.'), { file: 'a.py', atMs: 0, error: '', stackTrace: error })).toBe(false);
});
