import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';

export function seeded(seed: number) {
  const generator = xoroshiro128plus(Math.imul(seed, 0x9e3779b1));
  const next = () => uniformFloat64(generator);
  // The first values of nearby seeds are alike.
  for (let count = 0; count < 8; count++) next();
  const between = (least: number, most: number) => least + next() * (most - least);
  const whole = (least: number, most: number) => Math.floor(between(least, most + 1));
  return {
    between,
    whole,
    chance: (share: number) => next() < share,
    normal: () => Math.sqrt(-2 * Math.log(1 - next())) * Math.cos(2 * Math.PI * next()),
    exponential: (mean: number) => -mean * Math.log(1 - next()),
    pick: <T>(items: readonly T[]) => items[whole(0, items.length - 1)]!,
    shuffled: <T>(items: readonly T[]) =>
      items
        .map((item) => ({ item, key: next() }))
        .sort((a, b) => a.key - b.key)
        .map(({ item }) => item),
  };
}

export type Random = ReturnType<typeof seeded>;
