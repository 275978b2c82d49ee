// Times the analysis of one run (path, slack, savings, profile and replay), each in a fresh process, in turns with
// the same work at an earlier commit. It needs that commit in the clone.
import { mkdtemp, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { markdownTable } from 'markdown-table';
import { median } from 'simple-statistics';
import type { RunRecord } from '../../src/model/run.js';
import { seeded } from '../../test/support/random.js';
import { instance, record, task } from '../../test/support/records.js';
import { run } from './timing.js';

/** The analysis is to be no slower than it was here. */
const REFERENCE = '43e6bc2';
/** Garbage collection moves one sample by a tenth either way. */
const ROUNDS = 7;

const random = seeded(1);
const range = (size: number) => Array.from({ length: size }, (_, index) => index);
const SHAPES: Record<string, (size: number) => RunRecord> = {
  'Layers, 100 wide': (size: number) =>
    record(
      range(size).map((index) =>
        task(
          `t${index}`,
          [0, 1].map(() => `t${index - (index % 100) + 100 + random.whole(0, 99)}`),
        ),
      ),
      range(size).map((index) =>
        instance(`t${index}`, 10 * Math.floor(index / 100), 10 * Math.floor(index / 100) + random.between(1, 9)),
      ),
      { maxActiveTasks: 128 },
    ),
  'One chain': (size: number) =>
    record(
      range(size).map((index) => task(`t${index}`, [`t${index + 1}`])),
      range(size).map((index) => instance(`t${index}`, index, index + 0.9)),
      { maxActiveTasks: 16 },
    ),
  'Mapped, half feeding half': (size: number) =>
    record(
      [task('a', ['b'], { isMapped: true }), task('b', [], { isMapped: true })],
      range(size).map((index) =>
        instance(index < size / 2 ? 'a' : 'b', index / 10, index / 10 + 0.09, { mapIndex: index % (size / 2) }),
      ),
      { maxActiveTasks: 16 },
    ),
};

interface Sample {
  seconds: number;
  megabytes: number;
}

/** The modules that export `analyse` and `replay`. */
type Code = [analysis: string, replay: string];

const TODAY: Code = [resolve('src/trace/analysis.ts'), resolve('src/replay/replay.ts')];

/** CPU time over all threads, so that garbage collection counts and other programs do not. */
async function sampleHere(input: RunRecord, code: string[]): Promise<Sample> {
  const [{ analyse }, { replay }] = await Promise.all(code.map((path) => import(pathToFileURL(path).href)));
  const isReference = !code.includes(TODAY[0]);
  const before = process.cpuUsage();
  const { profile } = analyse(input);
  // At the reference commit, a replay must be told the hop.
  replay(profile, isReference ? { hopSeconds: 0.1 } : undefined);
  const { user, system } = process.cpuUsage(before);
  return { seconds: (user + system) / 1e6, megabytes: process.resourceUsage().maxRSS / 1000 };
}

async function sampleApart(shape: string, size: number, code: Code): Promise<Sample> {
  const self = [process.execPath, ...process.execArgv, fileURLToPath(import.meta.url)];
  return JSON.parse((await run([...self, shape, `${size}`, ...code])).stdout);
}

async function unpackReference(folder: string): Promise<Code> {
  const archive = join(folder, 'source.tar');
  await run(['git', 'archive', '--output', archive, REFERENCE, 'src', 'package.json', 'tsconfig.json']);
  await run(['tar', '-xf', archive, '-C', folder]);
  await symlink(resolve('node_modules'), join(folder, 'node_modules'));
  return [join(folder, 'src/pipeline/analysis.ts'), join(folder, 'src/trace/replay.ts')];
}

async function rowOf(shape: string, reference: Code): Promise<string[]> {
  const small: Sample[] = [];
  const large: Sample[] = [];
  const earlier: Sample[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    small.push(await sampleApart(shape, 10_000, TODAY));
    large.push(await sampleApart(shape, 100_000, TODAY));
    earlier.push(await sampleApart(shape, 100_000, reference));
  }
  const secondsOf = (samples: Sample[]): number => median(samples.map(({ seconds }) => seconds));
  return [
    shape,
    `${secondsOf(small).toFixed(2)} s`,
    `${secondsOf(large).toFixed(2)} s`,
    `${(secondsOf(large) / secondsOf(small)).toFixed(1)}×`,
    `${secondsOf(earlier).toFixed(2)} s`,
    `${(secondsOf(large) / secondsOf(earlier)).toFixed(2)}×`,
    `${Math.max(...large.map(({ megabytes }) => megabytes)).toFixed(0)} MB`,
  ];
}

async function printTable(): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), 'longpole-reference-'));
  try {
    const reference = await unpackReference(folder);
    const rows = [
      ['Shape', '10,000', '100,000', 'Ratio', `100,000 at ${REFERENCE}`, `Today / ${REFERENCE}`, 'Peak memory'],
    ];
    for (const shape of Object.keys(SHAPES)) rows.push(await rowOf(shape, reference));
    console.log(markdownTable(rows));
  } finally {
    await rm(folder, { recursive: true });
  }
}

const [shape = '', size, ...code] = process.argv.slice(2);
const make = SHAPES[shape];
if (make) console.log(JSON.stringify(await sampleHere(make(Number(size)), code)));
else await printTable();
