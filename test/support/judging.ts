import { compare, type Facts } from '../../src/verdict/compare.js';
import type { Rules } from '../../src/model/comparison.js';
import type { Profile } from '../../src/model/profile.js';
import { changed, LINE, runOf, type Parts, type Setting } from './scenes.js';

export const RULES = { thresholdPercent: 10, minChangeSeconds: 5 };

export type Options = Setting & Facts & { runs?: number; rules?: Partial<Rules> };

/** Judges one scene, run `runs` times, or each of a list once. */
export function judged(parts: Parts | Parts[], history: Profile[], options: Options = {}) {
  const scenes = Array.isArray(parts) ? parts : Array<Parts>(options.runs ?? 1).fill(parts);
  const runs = scenes.map((scene, seed) => runOf(scene, seed, options).profile);
  const comparison = compare(runs, history, { ...RULES, ...options.rules }, options);
  const lead = comparison.change?.causes.find(({ kind }) => kind !== 'noise');
  return { ...comparison, change: comparison.change!, lead, runs };
}

export const lineWith = (seconds: number) => changed({ transform: { seconds } }, LINE);
export const times = <T>(count: number, item: T): T[] => Array(count).fill(item);

/** Runs of the line whose `transform` takes these seconds, oldest first. */
export function lineHistory(
  seconds: number[],
  factsOf: (seconds: number, index: number) => Partial<Profile> = () => ({}),
) {
  return seconds.map((own, index): Profile => ({
    ...runOf(lineWith(own), 100 + index).profile,
    ...factsOf(own, index),
  }));
}

export const commitOf = (index: number) => `${index.toString(16).padStart(7, 'c')}`.padEnd(40, '0');

/** Every task takes so many times as long: all the same, or each by its own factor. */
export function slowedBy(factors: number | number[], parts: Parts): Parts {
  const factorOf = (index: number) => (Array.isArray(factors) ? factors[index]! : factors);
  return Object.fromEntries(
    Object.entries(parts).map(([id, part], index) => [
      id,
      { ...part, seconds: (part.seconds as number) * factorOf(index) },
    ]),
  );
}

export function chainOf(count: number, seconds: number): Parts {
  return Object.fromEntries(
    Array.from({ length: count }, (_, index) => [`t${index}`, { seconds, after: index > 0 ? [`t${index - 1}`] : [] }]),
  );
}
