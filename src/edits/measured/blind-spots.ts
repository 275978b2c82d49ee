import { greatest } from 'd3-array';
import { byId, type Workload } from '../../model/workload.js';
import { makespanUnder } from '../../replay/makespan.js';
import { replay } from '../../replay/replay.js';
import { slackByTask } from '../../replay/schedule.js';
import { boundOf, toSeconds } from '../../statistics/noise.js';
import { average } from '../../statistics/summary.js';
import { HIDDEN_RATE, SHORTEST_SCALED_SECONDS } from '../../statistics/tuning.js';
import { risesOf } from './find-work.js';
import type { Measurement } from './measure.js';
import { allowingFor } from './worker-load.js';

/** How many times its usual time a task could take, and still have shown no more than it did. */
export interface BlindSpot {
  taskId: string;
  factor: number;
}

export interface Hidden {
  taskId: string;
  seconds: number;
}

/** For each task in which nothing was found: the upper confidence bound of its change. */
export function blindSpotsOf({ work, loads, models, usual }: Measurement): BlindSpot[] {
  const bounds = new Map<number, number>();
  const inModels = models.map(({ taskId, hiddenSeconds }) => {
    const seconds = usual.tasks.find(({ task }) => task.id === taskId)?.level.seconds ?? 0;
    return { taskId, factor: 1 + hiddenSeconds / Math.max(seconds, SHORTEST_SCALED_SECONDS) };
  });
  const inTasks = work.cleared.map((suspect) => {
    const { task, level } = suspect;
    const [estimate] = allowingFor(loads, level, HIDDEN_RATE);
    const most = level.centre + average(risesOf(suspect)) + boundOf(estimate, HIDDEN_RATE, loads.length, bounds);
    return { taskId: task.id, factor: toSeconds(most) / Math.max(level.seconds, SHORTEST_SCALED_SECONDS) };
  });
  return [...inTasks, ...inModels];
}

/** The most that one task could add to a run unseen. */
export function mostHiddenIn(workload: Workload, spots: readonly BlindSpot[], endTaskId?: string): Hidden | undefined {
  const slack = slackByTask(replay(workload, endTaskId));
  const tasks = byId(workload.tasks);
  const makespanOf = makespanUnder(workload);
  const hidden = spots.flatMap(({ taskId, factor }) => {
    const task = tasks.get(taskId);
    return task ? [{ taskId, seconds: (factor - 1) * makespanOf(task) - (slack.get(taskId) ?? Infinity) }] : [];
  });
  return greatest(hidden, ({ seconds }) => seconds);
}

/** The least that one task must add to the run to be found slower. */
export function detectableSecondsOf({ suspects, slack, loads, toleranceSeconds }: Measurement): number {
  let detectable = toleranceSeconds;
  for (const { task, level, rate } of suspects) {
    const slackSeconds = slack.get(task.id) ?? Infinity;
    if (slackSeconds > toleranceSeconds) continue;
    const bound = boundOf(...allowingFor(loads, level, rate), loads.length);
    detectable = Math.max(detectable, toSeconds(level.centre + bound) - level.seconds - slackSeconds);
  }
  return detectable;
}
