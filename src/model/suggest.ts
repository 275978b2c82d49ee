import { closest, distance } from 'fastest-levenshtein';

/** ` Did you mean "x"?`, or nothing if no name is close. */
export function suggest(typed: string, names: readonly string[]): string {
  const lower = names.map((name) => name.toLowerCase());
  const best = lower.length > 0 ? closest(typed.toLowerCase(), lower) : undefined;
  if (best === undefined || distance(typed.toLowerCase(), best) > Math.max(2, typed.length / 3)) return '';
  return ` Did you mean "${names[lower.indexOf(best)]}"?`;
}

/** A letter too many or too few, or two in each other's place. Names that differ in another way are often siblings, as `eu` and `us` are. */
export function isTypo(typed: string, name: string): boolean {
  const digitsOf = (text: string): string => text.replace(/\D/g, '');
  const sorted = (text: string): string => [...text].sort().join('');
  if (digitsOf(typed) !== digitsOf(name)) return false;
  if (typed.length !== name.length) return distance(typed, name) === 1;
  return distance(typed, name) === 2 && sorted(typed) === sorted(name);
}
