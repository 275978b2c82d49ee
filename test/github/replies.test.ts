import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

test("the stand-in's replies fit GitHub's OpenAPI types", () => {
  const flags = '--ignoreConfig --noEmit --strict --skipLibCheck --module preserve --target es2023'.split(' ');
  const { status, stdout } = spawnSync(
    process.execPath,
    ['node_modules/typescript/bin/tsc', ...flags, 'test/support/github-replies.ts'],
    { encoding: 'utf8' },
  );
  expect([status, stdout]).toEqual([0, '']);
});
