import { expect, test } from 'vitest';
import { messageIn, Quoter } from '../../src/model/quoting.js';
import { Secrets } from '../../src/model/secrets.js';

const FRAME = '  File "/opt/airflow/dags/orders.py", line 7';
const traced = (ending: string) =>
  `Traceback (most recent call last):\n${FRAME}, in <module>\n    connect("etl:hunter2@db")\n${ending}`;
const hidden = (name: string) => `${name} (quote-log shows its text)`;

test.each([
  [traced('psycopg2.OperationalError: no login for hunter2'), `${FRAME}\n${hidden('OperationalError')}`],
  [traced('ValueError: bad login\n  for\nHunter2Error: x'), `${FRAME}\n${hidden('ValueError')}`],
  [`${traced('KeyError: hunter2')}\n\nAnd then:\n\n${traced('Refused')}`, `${FRAME}\n${hidden('Refused')}`],
  [
    traced("ModuleNotFoundError: No module named 'etl'; hunter2"),
    `${FRAME}\nModuleNotFoundError: No module named 'etl'`,
  ],
  [traced("ModuleNotFoundError: No module named 'swordfish'"), `${FRAME}\n${hidden('ModuleNotFoundError')}`],
  [traced("NameError: name 'swordfish' is not defined"), `${FRAME}\n${hidden('NameError')}`],
  [traced("NameError: name 'connect' is not defined"), `${FRAME}\nNameError: name 'connect' is not defined`],
  [traced("ModuleNotFoundError: No module named 'etl:hunter2@db'"), `${FRAME}\n${hidden('ModuleNotFoundError')}`],
  ['AirflowDagCycleException: hunter2', hidden('AirflowDagCycleException')],
  ['hunter2: refused', hidden('An error')],
  ['Hunter2', hidden('An error')],
])('an error is shown as its class and its lines: %#', (trace, shown) => {
  expect(new Quoter(false, new Secrets()).stackTrace(trace)).toBe(shown);
  expect(new Quoter(true, new Secrets()).stackTrace(trace)).toBe(trace);
});

test('a message of several lines is told from its start', () => {
  expect(messageIn(traced('ValidationError: 1 error\n  no task bb\n    See the docs'))).toBe(
    'ValidationError: 1 error no task bb See the docs',
  );
});
