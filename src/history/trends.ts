import { pairs } from 'd3-array';
import { type History, profilesOf } from '../model/history.js';
import type { NonEmpty } from '../model/lists.js';
import type { Profile } from '../model/profile.js';
import type { ChangePoint, TaskTrend } from '../model/result.js';
import type { StepFinding } from '../model/watch.js';
import { replay } from '../replay/replay.js';
import { pathOf } from '../replay/schedule.js';
import { withItsWaits } from '../replay/waits.js';
import { segmentsOf, stepNoiseOf } from '../statistics/change-points.js';
import { toSeconds } from '../statistics/noise.js';
import { median, quantile, toMillisecond } from '../statistics/summary.js';
import { type TaskTime, timingsOf, totalRunningSecondsOf } from './timings.js';

/** How each task's time has moved over a history. The tasks that are most often on the critical path come first. */
export function trendsOf(history: History, endTaskId: string | undefined, steps: readonly StepFinding[]): TaskTrend[] {
  const profiles = profilesOf(history);
  const paths = profiles.map((run) => new Set(pathOf(replay(withItsWaits(run), endTaskId)).map(({ task }) => task.id)));
  const trends: TaskTrend[] = [];
  for (const [taskId, timings] of timingsOf(profiles, (task) => totalRunningSecondsOf(task) + task.retrySeconds)) {
    const byRun = new Map(timings.map(({ run, seconds }) => [run, toMillisecond(seconds)]));
    const known = [...byRun.values()];
    trends.push({
      taskId,
      runsOnPath: paths.filter((path) => path.has(taskId)).length,
      medianSeconds: median(known),
      p90Seconds: quantile(known, 0.9),
      seconds: profiles.map((run) => byRun.get(run) ?? null),
      changePoints: withSteps(
        changePointsOf(timings),
        steps.filter((step) => step.taskId === taskId && !step.shape),
        profiles,
      ),
    });
  }
  return trends.sort((a, b) => b.runsOnPath - a.runsOnPath || b.medianSeconds - a.medianSeconds);
}

function changePointsOf(timings: NonEmpty<TaskTime>): ChangePoint[] {
  const changePoints: ChangePoint[] = [];
  for (const [before, { points, level }] of pairs(segmentsOf(timings, stepNoiseOf(timings)))) {
    const [first] = points;
    if (first) changePoints.push({ run: first.run, fromSeconds: toSeconds(before.level), toSeconds: toSeconds(level) });
  }
  return changePoints;
}

/** A step that `watch` has found takes the place of the move that is in the same run, or in one beside it. */
function withSteps(moves: ChangePoint[], steps: readonly StepFinding[], runs: readonly Profile[]): ChangePoint[] {
  const indexOf = (runId: string): number => runs.findIndex((run) => run.runId === runId);
  const found = steps.flatMap(({ sinceRunId, step, fromSeconds, toSeconds }): ChangePoint | [] => {
    const run = runs[indexOf(sinceRunId)];
    return run ? { run, step: step ?? undefined, fromSeconds, toSeconds } : [];
  });
  const isFound = ({ run }: ChangePoint): boolean =>
    found.some((point) => Math.abs(indexOf(point.run.runId) - indexOf(run.runId)) <= 1);
  return [...moves.filter((move) => !isFound(move)), ...found].sort((a, b) => a.run.startMs - b.run.startMs);
}
