import { chmodSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Secrets } from '../../src/model/secrets.js';
import { BUILT } from '../support/build.js';
import { cli, folder, launch } from '../support/programs.js';
import { team } from '../support/story.js';

test.runIf(process.platform === 'linux')('a report that a full disk cannot take is one line and status 2', async () => {
  const line = `"${process.execPath}" "${join(process.cwd(), BUILT, 'cli/index.js')}" demo >/dev/full`;
  const { status, stderr } = await launch('sh', ['-c', line], folder()).ended;
  expect([status, stderr.split('\n').slice(2)]).toEqual([2, [expect.stringContaining('not be written (ENOSPC)'), '']]);
});

test("record keeps the file's mode", async () => {
  const { inputs } = await team();
  const file = join(folder({ 'baseline.json': '{"format":1,"dags":[]}' }), 'baseline.json');
  chmodSync(file, 0o664);
  expect((await cli('record', { ...inputs, trigger: false, 'baseline-file': file })).status).toBe(0);
  expect(statSync(file).mode & 0o777).toBe(0o664);
});

test.each(['check', 'record', 'plan', 'what-if', 'trace', 'trends', 'demo'])(
  "the example in the help of %s has only that command's flags",
  async (command) => {
    const { stdout } = await cli([command, '--help']);
    const [flags, example] = stdout.split('\nExample:\n');
    const used = example!.match(/ -[\w-]+/g)!;
    expect(used.filter((flag) => !flags!.includes(flag))).toEqual([]);
  },
);

test.each([
  'pä"ss\'w 😀/1',
  String.raw`p\u00e4\"ss'w \ud83d\ude00/1`,
  String.raw`p\\u00e4\\"ss'w \\ud83d\\ude00/1`,
  String.raw`pä"ss\'w 😀/1`,
  String.raw`p\xe4"ss\'w \U0001f600/1`,
  String.raw`p\xc3\xa4"ss\'w \xf0\x9f\x98\x80/1`,
  'p%C3%A4%22ss%27w%20%F0%9F%98%80/1',
])('a secret is cut out when it is spelt %s', (spelling) => {
  const secrets = new Secrets();
  secrets.add({ password: 'pä"ss\'w 😀/1' });
  expect(secrets.redact(`Bad login: ${spelling}.`)).toBe('Bad login: ***.');
});
