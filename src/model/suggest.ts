import { closest, distance } from 'fastest-levenshtein';

/** ` Did you mean "x"?`, or nothing if no name is close. */
export function suggest(typed: string, names: readonly string[]): string {
  const lower = names.map((name) => name.toLowerCase());
  const best = lower.length > 0 ? closest(typed.toLowerCase(), lower) : undefined;
  if (best === undefined || distance(typed.toLowerCase(), best) > Math.max(2, typed.length / 3)) return '';
  return ` Did you mean "${names[lower.indexOf(best)]}"?`;
}
