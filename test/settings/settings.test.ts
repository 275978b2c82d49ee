import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { actionFile, settingsPage } from '../../scripts/reference.js';
import { sameFiles } from '../../src/checkout/sources.js';
import { loadConfig, parseConfig, settingsFor } from '../../src/settings/config.js';
import { parseSettings } from '../../src/settings/schema.js';
import { folder } from '../support/programs.js';

const parse = (given: Record<string, string>) => parseSettings((key) => given[key]);

test('action.yml and the settings page match the schema', () => {
  expect(readFileSync('action.yml', 'utf8')).toBe(actionFile());
  expect(readFileSync('docs/settings.md', 'utf8')).toBe(settingsPage());
});

test.each<[string, unknown, string[]]>([
  ['trigger', true, ['true', ' True ', 'yes', '"TRUE"', "'on'"]],
  ['trigger', false, ['False', 'no', '', ' ', '""']],
  ['threshold', 10, ['10', '10%', '10 %', ' "10%" ', '10.0']],
  ['threshold', 0.5, ['0.5%', '.5 %']],
  ['timeout', 5400, ['1h30m', '1h 30m', '90m', '90 min', '5400', '1.5H']],
  ['dagId', ['a', 'b'], ['a,b', 'a, b,', '\na\r\n\r\n b \n', '["a", "b"]', '- a\n- b', '"a", \'b\'', 'a,b,a']],
  ['dagId', ['{a,b}_*'], ['{a,b}_*']],
  ['dagRunId', ['manual__2025-01-01T00:00:00+00:00'], [' "manual__2025-01-01T00:00:00+00:00" ']],
  [
    'airflowUrl',
    'https://host/team',
    ['https://host/team/', 'https://host/team/api/v1', 'https://HOST/team/api/v2/', 'https://host/team/home'],
  ],
  ['logicalDate', Date.UTC(2025, 0, 31), ['2025-01-31', '2025-01-31 00:00', '2025-01-31T01:00:00+01:00']],
  ['comment', 'on-change', ['On-Change', 'on_change']],
  ['token', 'abc', ['abc\n', 'Bearer abc']],
  ['password', '"quoted"', ['"quoted"']],
  ['conf', { rows: 1 }, ['{"rows": 1}', '\'{"rows":1}\'']],
  ['headers', { 'x-a': 'b: c', 'x-d': 'e' }, ['X-A: b: c\r\n\r\n X-D:e']],
])('%s reads as %j however it is typed', (key, value, spellings) => {
  expect(spellings.map((spelling) => (parse({ [key]: spelling }) as any)[key])).toEqual(spellings.map(() => value));
});

test.each<[Record<string, string>, string]>([
  [{ threshold: '0.1' }, 'write the % sign'],
  [{ threshold: '1,5%' }, 'threshold must be a percentage'],
  [{ trigger: 'ture' }, 'trigger must be true or false, not "ture"'],
  [{ timeout: '1h30' }, 'timeout must be a duration'],
  [{ minChange: '-5s' }, 'min-change must be a duration'],
  [{ logicalDate: '01/02/2025' }, 'logical-date must be a date'],
  [{ logicalDate: '2025-02-30' }, 'logical-date must be a date'],
  [{ airflowUrl: 'airflow.internal:8080' }, 'starts with https://'],
  [{ conf: '[1]' }, 'conf must be a JSON object'],
  [{ trigger: 'true', dagRunId: 'a' }, 'Set only one'],
  [{ waitForCode: 'true' }, 'Set trigger too'],
])('%j is refused by name', (given, message) => {
  expect(() => parse(given)).toThrow(message);
});

describe('the config file', () => {
  const TEXT =
    'dags:\n  sales_eu:\n    threshold: 5\n  "sales_*":\n    threshold: 20 %\n    budget: 1h\n    paths: sql/\n';

  test("lets a DAG's own entry win, with a BOM and CRLF too", async () => {
    const config = await loadConfig(
      parse({}),
      folder({ '.github/longpole.yml': `\ufeff${TEXT.replaceAll('\n', '\r\n')}` }),
    );
    expect(config).toEqual(parseConfig(TEXT, 'clean'));
    expect(settingsFor('sales_eu', parse({}), config)).toMatchObject({
      rules: { thresholdPercent: 5, budgetSeconds: 3600 },
      paths: ['sql/'],
    });
    expect(settingsFor('stock', parse({ threshold: '7' }), config).rules.thresholdPercent).toBe(7);
  });

  test.each([
    ['dags:\n  a:\n    treshold: 5', 'dags.a has the unknown key "treshold". Did you mean "threshold"?'],
    ['dags:\n  a:\n    dbt-commands: {run: build -s a}', 'must be a command such as "dbt build"'],
    ['dag:\n  a: {}', 'unknown key "dag"'],
    ['dags:\n  a:\n    budget: soon', 'dags.a.budget must be a duration'],
    ['dags:\n  *_daily:\n    budget: 1h', 'put quotes around a glob'],
    ['dags:\n  a: {}\n  a: {}', 'line 3: duplicate key'],
  ])('names the mistake in %j', (text, message) => {
    expect(() => parseConfig(text, 'longpole.yml')).toThrow(message);
  });

  test('is refused when it is named and missing, too large or not UTF-8', async () => {
    const root = folder({ large: '#'.repeat(2 ** 20 + 1), wide: Buffer.from('\ufeffdags:', 'utf16le') });
    const load = (name: string) => loadConfig(parse({ config: join(root, name) }), root);
    await expect(load('missing')).rejects.toThrow('does not exist');
    await expect(load('large')).rejects.toThrow('over the limit of 1 MiB');
    await expect(load('wide')).rejects.toThrow('Save it as UTF-8');
  });
});

test.each([
  ['airflow/dags/sales/dag.py', ['/opt/airflow/dags/sales/dag.py']],
  ['dags/orders.py', ['orders.py']],
  ['dags/new/dag.py', []],
])('the file %s is told from others of its name', (path, expected) => {
  expect(sameFiles(path, ['/opt/airflow/dags/sales/dag.py', '/opt/airflow/dags/stock/dag.py', 'orders.py'])).toEqual(
    expected,
  );
});

test('no-break spaces from a pasted page indent like spaces', () => {
  const text = 'dags:\n  board:\n    deadline: 07:00 Europe/Berlin\n';
  expect(parseConfig(text.replaceAll(' ', '\u00a0'), 'longpole.yml')).toEqual(parseConfig(text, 'longpole.yml'));
});
