import { greatest, sum } from 'd3-array';
import type { Series, Timing } from '../../history/series.js';
import type { Edit } from '../../model/edit.js';
import type { History } from '../../model/history.js';
import { lastOf } from '../../model/lists.js';
import type { Rules } from '../../model/rules.js';
import { replay } from '../../replay/replay.js';
import { pathOf } from '../../replay/schedule.js';
import { levelOf } from '../../statistics/change-points.js';
import { toLog, toSeconds } from '../../statistics/noise.js';
import { type Step, stepsIn } from '../../statistics/steps.js';
import { median, toMillisecond } from '../../statistics/summary.js';
import { FIRM_REPEATED_FACTOR, LASTING_RUNS, SETTLED_RUNS, SHORTEST_SCALED_SECONDS } from '../../statistics/tuning.js';
import type { Candidate } from './candidate.js';

/** The steps in one series that were not taken back by a later one, oldest first. */
export function timeStepsOf(series: Series, history: History, rules: Rules): Candidate[] {
  const steps = stepsIn(series.timings);
  const undoes = (later: Step<Timing>, step: Step<Timing>): boolean => shareOf(later.to, step) < 1 / 2;
  const candidates: Candidate[] = [];
  for (const [index, step] of steps.entries()) {
    const later = steps.slice(index + 1);
    // A level that came back and then went again stands since the later step.
    const cameAgain = later.some(
      (own) => (own.to - own.from) * (step.to - step.from) > 0 && shareOf(own.from, step) < 1 / 2,
    );
    const previous = steps[index - 1];
    const candidate = cameAgain ? undefined : candidateOf(step, series, history, rules);
    const isReturn = previous && previous.after.length < SETTLED_RUNS && undoes(step, previous);
    if (candidate) candidates.push({ ...candidate, isReturn });
  }
  return candidates;
}

/** Where a level lies between a step's old one, at 0, and its new one, at 1. */
function shareOf(level: number, { from, to }: Pick<Step<Timing>, 'from' | 'to'>): number {
  return (level - from) / (to - from);
}

/** The time that the newest runs since some date show. Undefined if there are none. */
export function levelToday({ timings }: Series, sinceMs: number): number | undefined {
  const newest = timings.filter(({ dueMs }) => dueMs >= sinceMs).slice(-LASTING_RUNS);
  // Of two runs that disagree, the newer one decides.
  const deciding = newest.length < LASTING_RUNS ? newest.slice(-1) : newest;
  return deciding.length > 0 ? toSeconds(levelOf(deciding)) : undefined;
}

function candidateOf(step: Step<Timing>, series: Series, history: History, rules: Rules): Candidate | undefined {
  const { after, from, to, certainty } = step;
  const [since, lastUsual, firstChanged] = [after[0], step.lastUsual, step.firstChanged].map(
    (timing) => timing?.moment.run?.recorded,
  );
  if (!since || !lastUsual || !firstChanged) return undefined;
  const fromSeconds = toMillisecond(toSeconds(from));
  const ownSeconds = toSeconds(to) - fromSeconds;
  if (Math.abs(ownSeconds) <= rules.minChangeSeconds) return undefined;

  const kind = to > from ? 'slower' : 'faster';
  const { taskId, step: model } = series;
  const edit = editOf(step, series, ownSeconds, history, rules);
  const isTentative = Math.abs(to - from) < toLog(FIRM_REPEATED_FACTOR * fromSeconds) - from;
  const cause = { kind, taskId, from: fromSeconds, to: fromSeconds + ownSeconds } as const;
  return {
    kind,
    taskId,
    step: model,
    certainty,
    since,
    lastUsual,
    firstChanged,
    runs: series.timings.filter(({ dueMs }) => dueMs >= since.dueMs).length,
    fromSeconds,
    toSeconds: toMillisecond(toSeconds(to)),
    findings: edit ? [{ edits: [edit], cause, isTentative }] : [],
  };
}

function editOf(
  { before, after, from }: Step<Timing>,
  { taskId, step }: Series,
  seconds: number,
  history: History,
  { endTaskId }: Rules,
): Edit | undefined {
  const { workload, profile } = before.at(-1)?.moment.run ?? lastOf(history.runs);
  if (taskId === null) {
    const last = greatest(pathOf(replay(workload, endTaskId)), ({ endSeconds }) => endSeconds);
    return last && { kind: 'lengthen', taskId: last.task.id, seconds };
  }
  if (step !== null) {
    // The runs have shown how much of a model's change its task felt, so no graph is needed.
    const taskIn = (timings: readonly Timing[]): number =>
      median(timings.map(({ moment }) => moment.seconds.get(taskId) ?? 0));
    const felt = (taskIn(after) - taskIn(before)) / seconds;
    return { kind: 'lengthen', taskId, seconds: seconds * Math.max(0, Math.min(1, felt)) };
  }
  const { workSeconds = [] } = profile.tasks.find(({ id }) => id === taskId) ?? {};
  const isMapped = workSeconds.length > 1 && sum(workSeconds) >= SHORTEST_SCALED_SECONDS;
  return isMapped
    ? { kind: 'scale', taskId, factor: 1 + seconds / toSeconds(from) }
    : { kind: 'lengthen', taskId, seconds };
}
