import { setFlagsFromString } from 'node:v8';

/**
 * A job reads much that lives to its end, and then makes much that does not. Left to itself, V8 takes the second kind
 * for the first, and lets the heap grow to four times what is in use.
 */
export function keepHeapSmall(growingPercent = 50): void {
  setFlagsFromString('--no-allocation-site-pretenuring');
  setFlagsFromString(`--heap-growing-percent=${growingPercent}`);
}
