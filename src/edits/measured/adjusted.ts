import { least } from 'd3-array';
import { editsOf } from '../../model/edit.js';
import { mapEach, type NonEmpty } from '../../model/lists.js';
import type { Profile } from '../../model/profile.js';
import { applyEdits } from '../../replay/edits.js';
import type { Clocked } from './clock.js';
import type { Facts, Measurement } from './measure.js';
import { withoutLoad, type WorkerLoad } from './worker-load.js';

/** A judged run's length with all that the change did not cause left out. */
export interface Adjusted extends Clocked {
  index: number;
  load: WorkerLoad;
  /** Its replay without an unusual load, and never more than its clock. */
  quietSeconds: number;
}

export function adjustedRuns({ usual, loads, delays, replayer }: Measurement, facts: Facts): NonEmpty<Adjusted> {
  const { hopSeconds, markerSeconds } = usual.workload;
  // A run's own work with the usual hops, and with those of its delays that the change caused.
  const replayed = (run: Profile): number =>
    replayer.secondsOf(applyEdits({ ...run, hopSeconds, markerSeconds }, editsOf(delays)));

  return mapEach(loads, (load, index) => {
    const { run } = load;
    const replaySeconds = replayed(run);
    const unloaded = load.isUnusual
      ? replayed({ ...run, tasks: run.tasks.map((task) => withoutLoad(task, load)) })
      : replaySeconds;
    const neighbourSeconds = facts.neighbourSeconds?.[index] ?? 0;
    return { run, index, load, replaySeconds, neighbourSeconds, quietSeconds: Math.min(run.wallSeconds, unloaded) };
  });
}

/** The median run. Of two middle runs, the one nearer the baseline. */
export function speakerOf<Run extends { quietSeconds: number }>(runs: NonEmpty<Run>, usualSeconds: number): Run {
  const order = runs.toSorted((a, b) => a.quietSeconds - b.quietSeconds);
  const middle = order.slice(Math.floor((order.length - 1) / 2), Math.floor(order.length / 2) + 1);
  return least(middle, ({ quietSeconds }) => Math.abs(quietSeconds - usualSeconds)) ?? runs[0];
}
