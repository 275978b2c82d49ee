import type { Warning } from '../model/warning.js';

/** A warning if a file takes twice as long to parse, and by more than the second that a busy parser adds by itself. */
export function parseTimeWarning(file: string, seconds: number, usualSeconds: number): Warning | undefined {
  if (seconds < Math.max(2 * usualSeconds, usualSeconds + 1)) return undefined;
  return { kind: 'slow-parse', file, seconds, usualSeconds };
}
