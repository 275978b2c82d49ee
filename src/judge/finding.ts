import type { Cause } from '../model/comparison.js';
import type { Edit } from '../model/edit.js';

/** One difference from the base: the edits that make it, and how to name it. */
export interface Finding {
  edits: Edit[];
  /** Absent for a difference that is only a step toward another. */
  cause?: Omit<Cause, 'seconds'>;
}

/** The share of harmless runs in which some task is found slower. Only the few that cost enough then raise an alarm. */
export const FALSE_ALARM_RATE = 0.05;

export function editsOf(findings: readonly Finding[]): Edit[] {
  return findings.flatMap(({ edits }) => edits);
}
