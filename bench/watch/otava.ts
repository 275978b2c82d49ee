// Apache Otava, by its defaults, on the same series. Its change points are priced as Longpole's steps are.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { run } from '../speed/timing.js';
import { isOverLimits, type Supposed } from './nights.js';

/** For each merge: whether Otava finds a rise in its task within a run of it, which costs more than the limits. */
export async function otavaBlames(program: string, merges: Supposed[]): Promise<boolean[]> {
  const folder = mkdtempSync(join(tmpdir(), 'longpole-otava-'));
  const tests: Record<string, object> = {};
  for (const [index, { runs, taskId }] of merges.entries()) {
    const rows = runs.map(({ dueMs, tasks }) => [
      new Date(dueMs).toISOString(),
      tasks.find(({ id }) => id === taskId)!.workSeconds[0],
    ]);
    writeFileSync(join(folder, `${index}.csv`), ['time,seconds', ...rows].join('\n'));
    tests[`t${index}`] = { type: 'csv', file: `${index}.csv`, time_column: 'time', metrics: ['seconds'] };
  }
  writeFileSync(join(folder, 'otava.yaml'), stringify({ tests }));
  const flags = ['--config-file', 'otava.yaml', '--since', '2025-01-01', '--output', 'json'];
  const { stdout } = await run([program, 'analyze', ...flags, ...Object.keys(tests)], folder);
  rmSync(folder, { recursive: true });
  const found = Object.assign(
    {},
    ...stdout.split('\n').flatMap((line) => (line.startsWith('{') ? JSON.parse(line) : [])),
  );

  return merges.map((merge, index) =>
    found[`t${index}`].some(({ changes: [change] }: any) => {
      const seconds = change.mean_after - change.mean_before;
      return Math.abs(change.index - merge.night) <= 1 && isOverLimits(merge, seconds);
    }),
  );
}
