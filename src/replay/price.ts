import type { Edit } from '../model/edit.js';
import type { Workload } from '../model/workload.js';
import { median, quantile } from '../statistics/summary.js';
import { applyEdits } from './edits.js';
import { secondsOf } from './replay.js';

export interface Price {
  /** The median change in a run's length. */
  seconds: number;
  /** Eight runs in ten change by an amount between these. */
  lowSeconds: number;
  highSeconds: number;
  /** The change in each run. */
  changes: number[];
}

/** The share of runs beyond each end of a range. A history of ten runs cannot show a smaller one. */
export const RANGE_TAIL = 0.1;

/** Replays each run of a history with and without the edits. Both replays carry the same noise, so it cancels. */
export function price(edits: readonly Edit[], history: readonly Workload[], endTaskId?: string): Price {
  const changes = history.map((run) => secondsOf(applyEdits(run, edits), endTaskId) - secondsOf(run, endTaskId));
  return {
    seconds: median(changes),
    lowSeconds: quantile(changes, RANGE_TAIL),
    highSeconds: quantile(changes, 1 - RANGE_TAIL),
    changes,
  };
}
