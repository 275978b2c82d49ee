import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** The last release before the ledger. */
export const RELEASE = '6594fe8';

/** Puts its CLI in a folder. */
export function releasedCli(folder: string) {
  const file = join(folder, 'released.mjs');
  writeFileSync(file, execFileSync('git', ['show', `${RELEASE}:dist/cli/index.js`], { maxBuffer: 2 ** 26 }));
  return file;
}
