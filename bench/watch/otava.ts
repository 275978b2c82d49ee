// Apache Otava, by its defaults, on the same series. Its change points are priced as Longpole's steps are.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { run } from '../speed/timing.js';
import { isOverLimits, type Supposed } from './nights.js';

export interface Rise {
  index: number;
  fromSeconds: number;
  toSeconds: number;
}

/** The rises that it finds in each series. */
export async function otavaRises(program: string, all: { dueMs: number; seconds: number }[][]): Promise<Rise[][]> {
  const folder = mkdtempSync(join(tmpdir(), 'longpole-otava-'));
  const tests: Record<string, object> = {};
  for (const [index, series] of all.entries()) {
    const rows = series.map(({ dueMs, seconds }) => [new Date(dueMs).toISOString(), seconds]);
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
  return all.map((_, index) =>
    found[`t${index}`]
      .map(({ changes: [change] }: any) => ({
        index: Number(change.index),
        fromSeconds: Number(change.mean_before),
        toSeconds: Number(change.mean_after),
      }))
      .filter(({ fromSeconds, toSeconds }: Rise) => toSeconds > fromSeconds),
  );
}

/** For each merge: whether Otava finds a rise in its task within a run of it, which costs more than the limits. */
export async function otavaBlames(program: string, merges: Supposed[]): Promise<boolean[]> {
  const series = merges.map(({ runs, taskId }) =>
    runs.map(({ dueMs, tasks }) => ({ dueMs, seconds: tasks.find(({ id }) => id === taskId)!.workSeconds[0]! })),
  );
  const rises = await otavaRises(program, series);
  return merges.map((merge, index) =>
    rises[index]!.some(
      (rise) => Math.abs(rise.index - merge.night) <= 1 && isOverLimits(merge, rise.toSeconds - rise.fromSeconds),
    ),
  );
}
