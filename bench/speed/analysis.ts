// Times the analysis of one run (path, slack, savings, profile and replay), each in a fresh process.
import { markdownTable } from 'markdown-table';
import { median } from 'simple-statistics';
import { replay } from '../../src/replay/replay.js';
import { analyse } from '../../src/trace/analysis.js';
import { seeded } from '../../test/support/random.js';
import { instance, record, task } from '../../test/support/records.js';
import { run } from './timing.js';

const random = seeded(1);
const range = (size: number) => Array.from({ length: size }, (_, index) => index);
const SHAPES = {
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

const [shape, size] = process.argv.slice(2);
if (shape) {
  const input = SHAPES[shape as keyof typeof SHAPES](Number(size));
  const start = performance.now();
  replay(analyse(input).profile);
  console.log(
    JSON.stringify({ seconds: (performance.now() - start) / 1000, megabytes: process.resourceUsage().maxRSS / 1000 }),
  );
} else {
  const rows = [];
  for (const name of Object.keys(SHAPES)) {
    const measure = async (count: number) => {
      const samples = [];
      for (let round = 0; round < 5; round++)
        samples.push(
          JSON.parse((await run([process.execPath, ...process.execArgv, process.argv[1]!, name, `${count}`])).stdout),
        );
      return {
        seconds: median(samples.map(({ seconds }) => seconds)),
        megabytes: Math.max(...samples.map(({ megabytes }) => megabytes)),
      };
    };
    const [small, large] = [await measure(10_000), await measure(100_000)];
    rows.push([
      name,
      `${small.seconds.toFixed(2)} s`,
      `${large.seconds.toFixed(2)} s`,
      `${(large.seconds / small.seconds).toFixed(1)}×`,
      `${large.megabytes.toFixed(0)} MB`,
    ]);
  }
  console.log(markdownTable([['Shape', '10,000', '100,000', 'Ratio', 'Peak memory'], ...rows]));
}
