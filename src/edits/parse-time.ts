import { duration } from '../model/wording.js';

/** A warning if a file takes twice as long to parse, and by more than the second that a busy parser adds by itself. */
export function parseTimeWarning(file: string, seconds: number, usualSeconds: number): string | undefined {
  if (seconds < Math.max(2 * usualSeconds, usualSeconds + 1)) return undefined;
  return `${file} takes ${duration(seconds)} to parse, up from ${duration(usualSeconds)}. Airflow parses it over and over, so look for slow top-level code.`;
}
