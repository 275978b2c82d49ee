// What stands beside each bundle, and is read only when it is needed: the DAG parser, and the timeline's page.
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

export async function shipCompanions(folder: string): Promise<void> {
  rmSync(join(folder, 'python'), { recursive: true, force: true });
  cpSync('src/checkout/python', join(folder, 'python'), {
    recursive: true,
    filter: (path) => !path.includes('__pycache__'),
  });
  const { metafile } = await build({
    entryPoints: { script: 'src/page/index.ts', style: 'src/page/style.css' },
    outdir: join(folder, 'page'),
    bundle: true,
    minify: true,
    metafile: true,
    target: 'es2022',
    logLevel: 'error',
  });
  const packages = new Set(Object.keys(metafile.inputs).flatMap((path) => /^.*node_modules\/[^/]+/.exec(path) ?? []));
  const licences = [...packages]
    .sort()
    .map((path) => `${path.split('/').at(-1)}\n${readFileSync(join(path, 'LICENSE'), 'utf8')}`);
  writeFileSync(join(folder, 'page/licenses.txt'), licences.join('\n'));
}
