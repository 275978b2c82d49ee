import { deadlineName } from '../../model/deadline.js';
import type { Edit } from '../../model/edit.js';
import type { DeadlineCount } from '../../model/forecast.js';
import { HUB } from '../../model/network.js';
import type { Workload } from '../../model/workload.js';
import type { Profile } from '../../model/profile.js';
import type { Bar, Timeline, Times } from '../../model/timeline.js';
import { applyEdits } from '../../replay/edits.js';
import { replay } from '../../replay/replay.js';
import { chainsOfSchedule, pathOf, type Booking } from '../../replay/schedule.js';
import { isOnWorker, needsSlots } from '../../replay/slots.js';
import { maxSavingsOf } from '../../trace/max-savings.js';
import { Canvas, DAG_LIMIT, rounded } from './canvas.js';

export interface Supposed {
  dagId: string;
  /** Says whose run it is, after the DAG's id. */
  title: string;
  usual: Workload;
  edits: readonly Edit[];
  history: readonly Profile[];
  endTaskId?: string;
  deadline?: DeadlineCount | null;
  focusId?: string;
}

/** A usual run as it would go with edits, before the same run without them. */
export function replayedTimeline({
  dagId,
  title,
  usual,
  edits,
  history,
  endTaskId,
  deadline,
  focusId,
}: Supposed): Timeline {
  const workload = applyEdits(usual, edits);
  const before = replay(usual, endTaskId);
  const after = replay(workload, endTaskId);
  const chains = chainsOfSchedule(after);
  const maxSavings = maxSavingsOf(chains);
  const { poolSlots, maxActiveTasks } = workload.limits;

  const canvas = new Canvas();
  const indexes = canvas.addRun({ dagId }, workload.tasks, { usual: edits.length > 0 ? before : undefined, history });
  const barIndexes = new Map<Booking, number>();
  for (const booking of after.bookings) {
    const { task, item, workSeconds } = booking;
    if (item === HUB) continue;
    const bar: Bar = {
      task: indexes.get(task.id)!,
      mapIndex: task.workSeconds.length > 1 ? item : undefined,
      pool: task.pool,
    };
    barIndexes.set(booking, canvas.drawn.bars.length);
    if (workSeconds === null) {
      canvas.drawn.bars.push({ ...bar, state: 'not run' });
      continue;
    }
    const times = timesOf(booking, workSeconds, workload.hopSeconds);
    const { slackSeconds } = chains.nodes.get(booking)!;
    canvas.drawn.bars.push({
      ...bar,
      times,
      isSensor: task.mode === 'sensor' || undefined,
      slack: slackSeconds === Infinity ? undefined : rounded(slackSeconds),
      saving: rounded(Math.min(maxSavings.get(booking) ?? 0, workSeconds)),
    });
    if (!needsSlots(task, workload.limits)) continue;
    canvas.hold(`Pool ${task.pool}`, poolSlots.get(task.pool), task.slots, [times[1], times[4]]);
    if (maxActiveTasks !== null && isOnWorker(task)) canvas.hold(DAG_LIMIT, maxActiveTasks, 1, [times[1], times[4]]);
  }
  for (const booking of pathOf(after)) {
    canvas.drawn.path.push({
      bar: barIndexes.get(booking)!,
      span: [rounded(booking.readySeconds), rounded(booking.endSeconds)],
    });
  }
  return {
    title: `${dagId}, ${title}`,
    seconds: after.seconds,
    usualName: 'Without the change',
    ...canvas.parts(),
    focus: indexes.get(focusId ?? ''),
    deadline: deadline
      ? { name: deadlineName(deadline.deadline), seconds: rounded(before.seconds + deadline.marginBeforeSeconds) }
      : undefined,
  };
}

function timesOf(
  { readySeconds, startSeconds, ownSeconds, endSeconds }: Booking,
  workSeconds: number,
  hopSeconds: number,
): Times {
  const lastTrySeconds = startSeconds + ownSeconds - workSeconds;
  const firstTrySeconds = Math.min(lastTrySeconds, startSeconds + hopSeconds);
  return [readySeconds, startSeconds, firstTrySeconds, lastTrySeconds, endSeconds].map(rounded) as Times;
}
