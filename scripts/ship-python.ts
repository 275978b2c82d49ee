// Puts the DAG parser beside each bundle. `npm run bundle` runs it.
import { cpSync, rmSync } from 'node:fs';

for (const bundle of ['dist/action', 'dist/cli']) {
  rmSync(`${bundle}/python`, { recursive: true, force: true });
  cpSync('src/checkout/python', `${bundle}/python`, {
    recursive: true,
    filter: (path) => !path.includes('__pycache__'),
  });
}
