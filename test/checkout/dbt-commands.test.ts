import { expect, test } from 'vitest';
import { commandLinesOf, isSelectionKnown } from '../../src/checkout/dbt/command-lines.js';
import { nearest } from '../../src/checkout/dbt/side.js';

const choicesIn = ({ flags }: any) =>
  ['select', 'exclude', 'selector']
    .flatMap((name) => (flags.has(name) ? [`--${name}`, ...flags.get(name)] : []))
    .join('|');
const read = (script: string | string[], env = {}) =>
  commandLinesOf({ scripts: [script], folder: '', env }).lines.map((line) =>
    [line.verb, line.folder, line.flags.get('threads'), isSelectionKnown(line) ? choicesIn(line) : 'unknown']
      .filter(Boolean)
      .join(' '),
  );

test.each<[string | string[], string[]]>([
  ['dbt build', ['build .']],
  [
    'cd /opt/dbt/shop && dbt deps && dbt run -s a+ tag:b --threads=4 2>&1 | tee log',
    ['run /opt/dbt/shop 4 --select|a+|tag:b'],
  ],
  [
    'set -e\n# dbt seed\ncd dbt # there\ndbt --no-use-colors seed\ndbt test \\\n  --exclude slow* > out.txt',
    ['seed dbt', 'test dbt --exclude|slow*'],
  ],
  ['poetry run dbt run --project-dir "my shop" -m "a b" -t prod', ['run my shop --select|a b']],
  ['export N=3; MODELS="a b"; $DBT_BIN run --threads $N -s $MODELS', ['run . 3 --select|a|b']],
  ['${DBT:-dbt} build --vars \'{"day": "{{ ds }}"}\' --target {{ var.value.target }}', ['build .']],
  ['dbt run {% if params.full %}--full-refresh{% endif %} --selector nightly', ['run . --selector|nightly']],
  [['/bin/bash', '-cx', 'cd /app\ndbt snapshot'], ['snapshot /app']],
  [['/venv/bin/dbt', 'build', '--select', 'a'], ['build . --select|a']],
  ['docker run --rm shop dbt build', ['build .']],
  ['dbt run -s {{ params.models }}', ['run . unknown']],
  ['dbt run && make audit', ['run . unknown']],
  ['dbt run $FLAGS', ['run . unknown']],
  ['dbt run --threads 2 $(cat flags)', ['run . 2,stand_in_ unknown']],
  ['echo dbt build is next; dbt run-operation grant; dbt source freshness; pytest dbt/', []],
])('%j', (script, lines) => {
  expect(read(script)).toEqual(lines);
});

test.each([
  ['/opt/airflow/dbt/shop', 'dbt/shop'],
  ['stand_in_HOME/legacy/shop/', 'legacy/shop'],
  ['/app/shop', undefined],
  ['/app', undefined],
])('the project at %s is %s', (path, folder) => {
  expect(nearest(path, ['dbt/shop', 'legacy/shop', 'finance'])).toBe(folder);
});

test("a task's DBT_ENGINE_PROJECT_DIR goes before its DBT_PROJECT_DIR", () => {
  const call = { scripts: ['dbt build'], folder: '', env: { DBT_PROJECT_DIR: '/old', DBT_ENGINE_PROJECT_DIR: '/new' } };
  expect(commandLinesOf(call as any).lines).toMatchObject([{ folder: '/new' }]);
});
