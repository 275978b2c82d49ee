import { type History, profilesOf } from '../model/history.js';
import type { Profile } from '../model/profile.js';
import type { ChangePoint, TaskTrend } from '../model/result.js';
import type { StepFinding } from '../model/watch.js';
import { replay } from '../replay/replay.js';
import { pathOf } from '../replay/schedule.js';
import { withItsWaits } from '../replay/waits.js';
import { toSeconds } from '../statistics/noise.js';
import { median, quantile, toMillisecond } from '../statistics/summary.js';
import { ChangeFinder } from './changes.js';
import { type Moment, type Series, seriesOf } from './series.js';
import { timingsOf, totalRunningSecondsOf } from './timings.js';

/**
 * How each task's time has moved over a history. The tasks that are most often on the critical path come first.
 * `moments` may reach further back.
 */
export function trendsOf(
  history: History,
  moments: readonly Moment[],
  endTaskId: string | undefined,
  steps: readonly StepFinding[],
): TaskTrend[] {
  const profiles = profilesOf(history);
  const paths = profiles.map((run) => new Set(pathOf(replay(withItsWaits(run), endTaskId)).map(({ task }) => task.id)));
  const timed = timingsOf(profiles, (task) => totalRunningSecondsOf(task) + task.retrySeconds);
  const trends: TaskTrend[] = [];
  for (const series of seriesOf(moments, (name) => timed.has(name))) {
    const taskId = series.name;
    const byRun = new Map(timed.get(taskId)!.map(({ run, seconds }) => [run, toMillisecond(seconds)]));
    const known = [...byRun.values()];
    const found = steps.filter((step) => step.taskId === taskId && !step.shape);
    trends.push({
      taskId,
      runsOnPath: paths.filter((path) => path.has(taskId)).length,
      medianSeconds: median(known),
      p90Seconds: quantile(known, 0.9),
      seconds: profiles.map((run) => byRun.get(run) ?? null),
      changePoints: changePointsOf(series, found, profiles),
    });
  }
  return trends.sort((a, b) => b.runsOnPath - a.runsOnPath || b.medianSeconds - a.medianSeconds);
}

/** The steps that `watch` tells, and the other changes that its finder sees: those that are over, or cost too little. */
function changePointsOf(series: Series, steps: readonly StepFinding[], runs: readonly Profile[]): ChangePoint[] {
  const indexOf = (runId: string | undefined): number => runs.findIndex((run) => run.runId === runId);
  const points: ChangePoint[] = [];
  for (const { sinceRunId, step, fromSeconds, toSeconds: levelSeconds } of steps) {
    const run = runs[indexOf(sinceRunId)];
    if (run) points.push({ run, step: step ?? undefined, fromSeconds, toSeconds: levelSeconds });
  }
  const told = points.map(({ run }) => indexOf(run.runId));
  for (const { after, from, to, certainty } of new ChangeFinder(series).changes()) {
    const index = indexOf(after[0]?.moment.run?.profile.runId);
    const run = runs[index];
    if (run && certainty !== 'early' && !told.some((other) => Math.abs(other - index) <= 1))
      points.push({ run, fromSeconds: toSeconds(from), toSeconds: toSeconds(to) });
  }
  return points.sort((a, b) => a.run.startMs - b.run.startMs);
}
