// Takes each rule of the gate out in turn, and prints the figures of summary.ts that move.
// Usage: rules.ts <Airflow timings> <Flow-Bench> [names of rules]
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';

/** The value at which a number of statistics/tuning.ts has no effect. */
const NUMBERS: Record<string, string> = {
  OFFSET_SECONDS: '0.01',
  BORROWED_SPREAD: '{ size: 0.05, weight: 0.0001 }',
  LEAST_SPREAD: '0.000001',
  LEAST_DAG_WEIGHT: '0.0001',
  UNLIKE_RATIO: 'Infinity',
  POOLED_RATE: '0',
  RATE_SHARE_UNDER_LOAD: '1',
  LIFTED_FACTOR: '0',
  SURE_RATE_SHARE: '1',
  MOST_JITTER_CUT: '1',
  NEW_CODE_PENALTY: '18',
  MERGED_REACH: 'Infinity',
  NOISY_SHARE: 'Infinity',
  SURE_FACTOR: '1',
  SURE_FLUKES: '0',
  HIDDEN_TOLERANCES: 'Infinity',
  UNEXPLAINED_TOLERANCES: 'Infinity',
  CLIMBING_STEPS: 'Infinity',
  SHORTEST_SCALED_SECONDS: '0.001',
  OUTLIER_SHIFT: 'Infinity',
  FEWEST_GAUGES: '1',
  UNUSUAL_LOAD_RATE: '0',
  LEAST_LOAD_SPREAD: '{ size: 0.01, weight: 0.0001 }',
  UNEVEN_SHARE: 'Infinity',
  MOST_UNEVEN: '{ size: Infinity, weight: 6 }',
};

/** What a function gives when its rule is out. */
const FUNCTIONS: Record<string, string> = {
  busyDoubt: 'undefined',
  unexplainedDoubt: 'undefined',
  wasSeen: 'false',
  isWithinPastSwings: 'false',
  wasRising: 'false',
  climbs: 'false',
  restlessSecondsOf: '0',
  findShared: 'undefined',
  denies: 'false',
  isMergedRise: 'false',
  isMergedFall: 'false',
};

const [airflow, flowbench, ...names] = process.argv.slice(2) as [string, string, ...string[]];
const folder = mkdtempSync(join(tmpdir(), 'longpole-bench-'));

function without(name: string, source: string) {
  if (name in NUMBERS) return source.replace(new RegExp(`(const ${name} =) .*;`), `$1 ${NUMBERS[name]};`);
  return source.replace(new RegExp(`function ${name}\\([^]*? \\{\\n`), `$&return ${FUNCTIONS[name]};`);
}

async function figuresWithout(rules: string[]): Promise<Record<string, number>> {
  const outfile = join(folder, 'summary.cjs');
  const unseen = new Set(rules);
  const load = ({ path }: { path: string }) => {
    let contents = readFileSync(path, 'utf8');
    for (const name of rules) {
      const edited = without(name, contents);
      if (edited !== contents) unseen.delete(name);
      contents = edited;
    }
    return { contents, loader: 'ts' as const };
  };
  await build({
    entryPoints: ['bench/gate/summary.ts'],
    bundle: true,
    platform: 'node',
    outfile,
    logLevel: 'error',
    plugins: [{ name: 'without', setup: (builder) => builder.onLoad({ filter: /\/src\/.*\.ts$/ }, load) }],
  });
  if (unseen.size > 0) throw new Error(`The code has no ${[...unseen].join(', ')}.`);
  return JSON.parse(execFileSync('node', [outfile, airflow, flowbench], { encoding: 'utf8' }));
}

const percent = (share: number) => (100 * share).toFixed(1);
const all = await figuresWithout([]);
console.log(
  `With every rule: ${Object.entries(all)
    .map(([key, value]) => `${key} ${percent(value)}`)
    .join(', ')}`,
);
// Names joined by + are taken out together.
for (const name of names.length > 0 ? names : Object.keys({ ...FUNCTIONS, ...NUMBERS })) {
  const moved = Object.entries(await figuresWithout(name.split('+'))).filter(([key, value]) => value !== all[key]);
  const said = moved.map(([key, value]) => `${key} ${percent(all[key]!)} → ${percent(value)}`);
  console.log(`${name}: ${said.join(', ') || 'nothing moves'}`);
}
rmSync(folder, { recursive: true });
