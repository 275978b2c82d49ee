import { least } from 'd3-array';
import { deadlineMsOf, type Deadline } from '../../model/deadline.js';
import type { DeadlineCount } from '../../model/forecast.js';
import type { Plan } from '../../model/plan.js';
import type { Profile } from '../../model/profile.js';
import { median } from '../../model/statistics.js';
import { secondsOf } from '../../replay/replay.js';
import { withItsWaits } from '../../replay/waits.js';

/** One run as it really went, ready to be replayed with edits. */
export interface Night {
  run: Profile;
  plan: Plan;
  dueMs: number;
  startMs: number;
}

/** Airflow stamps a run's end within a scheduler loop or two of its last task's. */
const CLOSING_SECONDS = 5;

export function nightOf(run: Profile): Night {
  // Format 1 kept neither date.
  const startMs = run.startMs ?? run.endMs - run.wallSeconds * 1000;
  return { run, plan: withItsWaits(run), startMs, dueMs: run.dueMs ?? startMs };
}

/** From a run's start to the end of a task, or of them all. Waiting that the replay does not know is spread evenly. */
export function realSecondsOf({ run, plan, startMs }: Night, endTaskId: string | undefined): number {
  const wholeSeconds = (run.endMs - startMs) / 1000;
  const wasCutShort = wholeSeconds - run.wallSeconds > CLOSING_SECONDS;
  if (endTaskId === undefined) return wasCutShort ? wholeSeconds : run.wallSeconds;
  if (wasCutShort) return run.wallSeconds;
  const replayed = secondsOf(plan);
  return replayed > 0 ? (run.wallSeconds * secondsOf(plan, endTaskId)) / replayed : run.wallSeconds;
}

/** `changes` are what each night would gain or lose, in seconds. A run still starts as late as it did. */
export function countAgainst(
  deadline: Deadline,
  nights: readonly Night[],
  changes: readonly number[],
  endTaskId: string | undefined,
): DeadlineCount {
  const before = nights.map(
    (night) => (deadlineMsOf(deadline, night.dueMs) - night.startMs) / 1000 - realSecondsOf(night, endTaskId),
  );
  const after = before.map((margin, index) => margin - changes[index]!);
  return {
    deadline,
    runs: nights.length,
    metBefore: before.filter((margin) => margin >= 0).length,
    metAfter: after.filter((margin) => margin >= 0).length,
    newlyLate: after.filter((margin, index) => margin < 0 && before[index]! >= 0).length,
    marginBeforeSeconds: median(before),
    marginAfterSeconds: median(after),
  };
}

/** The plan whose length is nearest the median, the newest among equals. */
export function typicalOf(plans: readonly Plan[], endTaskId: string | undefined): Plan {
  const usual = median(plans.map((plan) => secondsOf(plan, endTaskId)));
  return least(plans.toReversed(), (plan) => Math.abs(secondsOf(plan, endTaskId) - usual))!;
}
