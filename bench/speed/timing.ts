import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { median } from 'simple-statistics';

export const longpole = (url: string, ...args: string[]) => [
  process.execPath,
  'dist/cli/index.js',
  'trace',
  '--baseurl',
  url,
  '-u',
  'admin',
  '-p',
  'admin',
  '-f',
  'json',
  ...args,
];

export function run([program, ...args]: string[], cwd?: string) {
  return promisify(execFile)(program!, args, { cwd, maxBuffer: 2 ** 28 });
}

/** Whole processes, start-up included, taking turns. Gives each one's median time and last output. */
export async function race(commands: string[][], rounds: number, cwd?: string) {
  const results = commands.map(() => ({ times: [] as number[], stdout: '' }));
  for (let round = 0; round < rounds; round++) {
    for (const [index, command] of commands.entries()) {
      const start = performance.now();
      results[index]!.stdout = (await run(command, cwd)).stdout;
      results[index]!.times.push((performance.now() - start) / 1000);
    }
  }
  return results.map(({ times, stdout }) => ({ seconds: median(times), stdout }));
}

/** Node programs, taking turns. Gives each one's median CPU time over all its threads, its peak memory and its last output. */
export async function cpuRace(commands: string[][], rounds: number) {
  const results = commands.map(() => ({ times: [] as number[], megabytes: 0, stdout: '' }));
  for (let round = 0; round < rounds; round++) {
    for (const [index, [node, ...args]] of commands.entries()) {
      const { stdout, stderr } = await run([node!, '--require', './bench/speed/usage.cjs', ...args]);
      const [seconds, megabytes] = /^usage (.*)$/m.exec(stderr)![1]!.split(' ').map(Number);
      results[index]!.times.push(seconds!);
      Object.assign(results[index]!, { stdout, megabytes });
    }
  }
  return results.map(({ times, ...rest }) => ({ seconds: median(times), ...rest }));
}
