import { greatest, group, least, sort } from 'd3-array';
import type { PlayedDay, PlayedRun } from '../../model/booking.js';
import { type Deadline, deadlineWithZone } from '../../model/deadline.js';
import { type Miss, hadNoRun } from '../../model/review.js';
import { duration } from '../../model/wording.js';

// The runs of a day at which its critical paths end.

/** It is -Infinity for a run that failed or never ends. */
export function marginOf({ due, last, profile }: PlayedRun): number {
  return profile?.hasFailed ? -Infinity : (due?.seconds ?? Infinity) - (last?.endSeconds ?? Infinity);
}

export function pathName(dagId: string, deadline: Deadline, marginSeconds: number): string {
  const name = deadlineWithZone(deadline);
  if (marginSeconds === -Infinity) return `${dagId}, which did not finish by its deadline of ${name}`;
  return `${dagId}, ${duration(marginSeconds)} ${marginSeconds < 0 ? 'late for' : 'before'} ${name}`;
}

/** Each DAG's tightest run before its deadline, and the subject. With none, the last to fail or to end. */
export function endsIn(
  { runs, subject }: PlayedDay,
  hasMoved: (run: PlayedRun) => boolean,
  lateId?: string,
): PlayedRun[] {
  const byDag = group(
    runs.filter(({ due, key }) => due && key !== subject?.key),
    ({ key }) => key,
  );
  const tightest = sort(
    [...byDag.values()].flatMap((ofDag) => least(ofDag, marginOf) ?? []),
    marginOf,
  );
  if (subject) {
    // A change is shown first against the deadline that it misses, or else against one that it moves.
    const late = tightest.filter(({ key }) => key === lateId);
    return [...new Set([...late, ...(subject.due ? [] : tightest.filter(hasMoved)), subject, ...tightest])];
  }
  if (tightest.length > 0) return tightest;
  const failed = runs.filter(({ profile }) => profile?.hasFailed);
  return [greatest(failed.length > 0 ? failed : runs, ({ last }) => last?.endSeconds) ?? []].flat();
}

/** The pass that delivered it, or else the last. */
export function runOfMiss({ dagId, occurrence }: Miss, { runs }: PlayedDay): PlayedRun | undefined {
  const passes = runs.filter(({ key, profile }) => key === dagId && profile?.runId === occurrence.run?.runId);
  return passes.findLast(({ due }) => due) ?? passes.at(-1);
}

/** Of the runs of the DAG in which a miss's cause lies: the one in which its task failed, that is on the path, or that is nearest. */
export function runOfCause(
  { cause, occurrence }: Miss,
  { runs }: PlayedDay,
  onPath: readonly PlayedRun[],
): PlayedRun | undefined {
  const { chainDueMs, deadlineMs } = occurrence;
  const ofDag = runs.filter(({ key, profile }) => key === cause.dagId && profile && profile.endMs >= chainDueMs);
  const isBroken = ({ profile }: PlayedRun): boolean =>
    profile!.dueMs <= Math.max(deadlineMs, chainDueMs) &&
    profile!.tasks.some(({ id, failedItems }) => id === cause.taskId && failedItems);
  const broken = cause.kind === 'failed' ? ofDag.filter(isBroken) : [];
  const passed = ofDag.filter((run) => onPath.includes(run));
  const nearest = (some: readonly PlayedRun[]): PlayedRun | undefined =>
    least(some, ({ profile }) => Math.abs(profile!.dueMs - chainDueMs));
  return hadNoRun(cause) ? undefined : (nearest(broken) ?? nearest(passed) ?? nearest(ofDag));
}
