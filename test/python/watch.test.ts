import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { dbtNights, type Log, WAREHOUSE } from '../support/dbt.js';
import { before, brief, project } from '../support/watching.js';
import { pythonOf } from './parser-run.js';

test('watch loads the DAGs only at the commits of a step, and names the one whose macro reaches the slow model', async () => {
  const repo = project({ 'dags/orders.py': '' });
  const edit = (path: string, from: string, to: string, pull: number, night = 16) =>
    repo.commit(
      { [path]: readFileSync(join(repo.root, path), 'utf8').replace(from, to) },
      `Edit (#${pull})`,
      before(night),
    );
  cpSync('examples/dbt', repo.root, { recursive: true });
  repo.commit({}, 'Add dbt', before(0));
  edit('transform/models/fares.sql', '150', '151', 40, 8);
  edit('dags/warehouse.py', 'sha256sum', 'sha1sum', 41);
  edit('transform/macros/proof.sql', 'sha256', 'md5', 42);
  repo.merge('README.md', 'Docs (#43)', before(16));

  const slow: Log = { ...WAREHOUSE, fares: [360, 1800], not_null_fares_day: [2160, 30], report: [2190, 60] };
  const warehouse = dbtNights((night) => (night >= 16 ? slow : WAREHOUSE), 2, 20);
  const result = await repo.watch({ warehouse }, { python: pythonOf(3) });
  expect([brief(result), result.findings[0].attribution]).toMatchObject([
    ['slower warehouse dbt_build fares run_16 #42'],
    { is_coarse: false, commits_arrived: 3 },
  ]);
  expect([result.stderr.match(/Loading the DAGs/g).length, repo.git('status', '--porcelain')]).toEqual([2, '']);
});
