import { editsOf, type Modification } from '../../model/edit.js';
import { agreedExcess, areBeyond, estimateOf, toLog, toSeconds } from '../../statistics/noise.js';
import { changesWork, secondsOfWork } from '../total-work.js';
import { findMany } from './find-many.js';
import { changedTo } from './find-work.js';
import type { Measurement } from './measure.js';
import type { Suspect } from './suspects.js';
import { allowingFor, hasLoadLifted, type Loads, unusualFactorOf } from './worker-load.js';

/** What the judged runs changed in the sum of all tasks' work, counting only what lies beyond the noise. */
export function findTotalWork({
  modifications,
  delays,
  suspects,
  loads,
  slack,
  toleranceSeconds,
}: Measurement): Modification[] {
  const ofWork = modifications.filter((modification) => !delays.includes(modification));
  const found = new Set(editsOf(ofWork).flatMap((edit) => (changesWork(edit) ? edit.taskId : [])));
  // A run's length pools only the tasks near the path, and sizes a mapped task by how long its items take side by side.
  const offThePath = suspects.filter((suspect) => {
    const { id } = suspect.task;
    return (slack.get(id) ?? Infinity) > toleranceSeconds && !found.has(id) && !isMapped(suspect);
  });
  const mapped = suspects.filter(isMapped).map((suspect) => totalOfItems(suspect, loads));
  return [...ofWork, ...findMany(offThePath, loads), ...mapped];
}

function isMapped({ task, readings }: Suspect): boolean {
  return task.workSeconds.length > 1 || readings[0].timing.task.workSeconds.length > 1;
}

/** Sets a mapped task's work to the sum of its items: the judged runs' if that is beyond its noise, and else the usual. */
function totalOfItems(suspect: Suspect, loads: Loads): Modification {
  const { task, level, readings } = suspect;
  const totals = level.current.map((timing) => toLog(secondsOfWork(timing.task)));
  const [estimate, rate] = allowingFor(loads, estimateOf(totals, level.spread), suspect.rate);
  const excessOver = (bound: (a: number, b: number) => number): number[] =>
    readings.map(
      ({ timing, load }) => toLog(secondsOfWork(timing.task) / bound(1, unusualFactorOf(load))) - estimate.centre,
    );
  const rises = excessOver(Math.max);
  const falls = excessOver(Math.min).map((excess) => -excess);

  let shift = 0;
  if (areBeyond(rises, estimate, rate)) shift = agreedExcess(rises, estimate);
  else if (!hasLoadLifted(loads) && areBeyond(falls, estimate, rate)) shift = -agreedExcess(falls, estimate);
  const from = secondsOfWork(task);
  const to = shift === 0 ? from : toSeconds(estimate.centre + shift);
  return {
    edits: [{ kind: 'set-work', taskId: task.id, workSeconds: [to] }],
    cause: changedTo(task, readings[0].timing.task, from, to).cause,
  };
}
