import { least } from 'd3-array';
import type { Edit } from '../model/edit.js';
import type { NonEmpty } from '../model/lists.js';
import type { Workload } from '../model/workload.js';
import { median, quantile } from '../statistics/summary.js';
import { applyEdits } from './edits.js';
import { Replayer } from './replay.js';

export interface Price {
  /** The median change in a run's length. */
  seconds: number;
  /** Eight runs in ten change by an amount between these. */
  lowSeconds: number;
  highSeconds: number;
}

/** The share of runs beyond each end of a range. A history of ten runs cannot show a smaller one. */
export const RANGE_TAIL = 0.1;

/** Replays a run with and without the edits. Both replays carry the same noise, so it cancels. */
export function changeIn(workload: Workload, edits: readonly Edit[], replayer: Replayer): number {
  return edits.length === 0 ? 0 : replayer.secondsOf(applyEdits(workload, edits)) - replayer.secondsOf(workload);
}

export function price(edits: readonly Edit[], workloads: readonly Workload[], replayer: Replayer): Price {
  return priceOf(workloads.map((workload) => changeIn(workload, edits, replayer)));
}

export function priceOf(changes: readonly number[]): Price {
  return {
    seconds: median(changes),
    lowSeconds: quantile(changes, RANGE_TAIL),
    highSeconds: quantile(changes, 1 - RANGE_TAIL),
  };
}

/** The workload whose length is nearest the median, the newest among equals. */
export function typicalOf(workloads: NonEmpty<Workload>, replayer: Replayer): Workload {
  const usual = median(workloads.map((workload) => replayer.secondsOf(workload)));
  return least(workloads.toReversed(), (workload) => Math.abs(replayer.secondsOf(workload) - usual)) ?? workloads[0];
}
