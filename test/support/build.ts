// Bundles the current source before any test runs, so that no test sees a stale dist/.
import { cpSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { shipCompanions } from '../../scripts/companions.js';

export const BUILT = 'node_modules/.cache/longpole';

export default async function buildPrograms() {
  rmSync(BUILT, { recursive: true, force: true });
  for (const name of ['cli', 'action']) {
    const folder = join(BUILT, name);
    mkdirSync(folder, { recursive: true });
    cpSync('test/support/launcher.cjs', join(folder, 'index.js'));
    await shipCompanions(folder);
    await build({
      entryPoints: [`src/${name}/index.ts`],
      outfile: join(folder, 'program.js'),
      bundle: true,
      platform: 'node',
      format: 'cjs',
      minifyWhitespace: true,
      define: { 'import.meta.url': 'programUrl' },
      logLevel: 'error',
    });
  }
}
