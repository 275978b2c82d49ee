import { greatest, sort, sum } from 'd3-array';
import type { Series, Timing } from '../../history/series.js';
import type { Edit } from '../../model/edit.js';
import type { History } from '../../model/history.js';
import { lastOf } from '../../model/lists.js';
import type { Rules } from '../../model/rules.js';
import { DAY_MS } from '../../model/time.js';
import type { StepFinding } from '../../model/watch.js';
import { replay } from '../../replay/replay.js';
import { pathOf } from '../../replay/schedule.js';
import { levelOf } from '../../statistics/change-points.js';
import { toLog, toSeconds } from '../../statistics/noise.js';
import { type Step, stepsIn } from '../../statistics/steps.js';
import { median, toMillisecond } from '../../statistics/summary.js';
import {
  EARLY_FACTOR,
  FIRM_FACTOR,
  LASTING_RUNS,
  RECENT_RUNS,
  SETTLED_RUNS,
  SHORTEST_SCALED_SECONDS,
} from '../../statistics/tuning.js';
import type { Candidate } from './candidate.js';

/** A run with less than this share of a step is at the old level. A partial fix leaves more. */
const BACK_SHARE = 0.1;

/** The steps in one series that were not taken back by a later one, oldest first. `told` are those that stand from earlier days. */
export function timeStepsOf(series: Series, told: readonly StepFinding[], history: History, rules: Rules): Candidate[] {
  const steps = stepsIn(series.timings);
  const undoes = (later: Step<Timing>, step: Step<Timing>): boolean => shareOf(later.to, step) < 1 / 2;
  const candidates: Candidate[] = [];
  for (const [index, step] of steps.entries()) {
    const later = steps.slice(index + 1);
    // A level that came back and then went again stands since the later step.
    const cameAgain = later.some(
      (otherStep) =>
        (otherStep.to - otherStep.from) * (step.to - step.from) > 0 && shareOf(otherStep.from, step) < 1 / 2,
    );
    const previous = steps[index - 1];
    const newest = cameAgain ? undefined : sinceItsReturn(step, series);
    const candidate = newest && candidateOf(beyond(told, newest, series), series, history, rules);
    const isReturn = previous && previous.after.length < SETTLED_RUNS && undoes(step, previous);
    if (candidate) candidates.push({ ...candidate, isReturn });
  }
  return candidates;
}

/** The index of the run that follows the last spell at a step's old level. Zero if there has been no such spell. */
export function lastReturnIn({ timings }: Series, sinceMs: number, levels: Pick<Step<Timing>, 'from' | 'to'>): number {
  let after = 0;
  let spell: Timing[] = [];
  for (const [index, timing] of timings.entries()) {
    spell = timing.dueMs >= sinceMs && shareOf(timing.value, levels) < BACK_SHARE ? [...spell, timing] : [];
    const lastedMs = timing.dueMs - (spell[0]?.dueMs ?? Infinity);
    if (spell.length >= LASTING_RUNS && lastedMs >= DAY_MS) after = index + 1;
  }
  return after;
}

/** Too few runs may lie between a fix and the next slowdown to show as steps of their own. */
function sinceItsReturn(step: Step<Timing>, series: Series): Step<Timing> | undefined {
  const start = lastReturnIn(series, step.firstChanged.dueMs, step);
  if (start === 0) return step;
  const again = stepFrom(start, step.from, series);
  const isLarge = again && Math.abs(again.to - again.from) >= Math.log(EARLY_FACTOR);
  return again && shareOf(again.to, step) >= 1 / 2 && (isLarge || again.certainty !== 'early') ? again : undefined;
}

/** Two slowdowns a run or two apart look like one. The first has been told, so what goes far beyond it is another. */
function beyond(told: readonly StepFinding[], step: Step<Timing>, series: Series): Step<Timing> {
  for (const { kind, sinceMs, fromSeconds, toSeconds: levelSeconds } of told) {
    const levels = { from: toLog(fromSeconds), to: toLog(levelSeconds) };
    const isPart =
      kind === 'slower' && shareOf(step.from, levels) < 1 / 2 && sinceMs <= (step.after.at(-1)?.dueMs ?? 0);
    if (!isPart || toSeconds(step.to) - levelSeconds <= (levelSeconds - fromSeconds) / 2) continue;
    const middle = (levels.to + step.to) / 2;
    const start = series.timings.findIndex(({ dueMs, value }) => dueMs >= sinceMs && value > middle);
    const rest = (series.timings[start]?.dueMs ?? 0) > sinceMs && stepFrom(start, levels.to, series);
    if (rest) return rest;
  }
  return step;
}

/** No test has shown this step by itself, so it takes a merge to be believed until it has settled. */
function stepFrom(start: number, from: number, { timings }: Series): Step<Timing> | undefined {
  const [lastUsual, firstChanged] = [timings[start - 1], timings[start]];
  if (!lastUsual || !firstChanged) return undefined;
  const after = timings.slice(start, start + RECENT_RUNS);
  const certainty = after.length < LASTING_RUNS ? 'early' : after.length < SETTLED_RUNS ? 'likely' : 'sure';
  return { before: [lastUsual], after, lastUsual, firstChanged, from, to: levelOf(after), certainty };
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

/** The time that a third of the newest runs reach, going one way. They cover a day, so that no weekend or night passes for a fix. */
export function furthestToday({ timings }: Series, sinceMs: number, sign: number): number | undefined {
  const since = timings.filter(({ dueMs }) => dueMs >= sinceMs);
  const dayAgoMs = (since.at(-1)?.dueMs ?? 0) - DAY_MS;
  const newest = since.filter(({ dueMs }, index) => dueMs > dayAgoMs || index >= since.length - LASTING_RUNS);
  const furthest = sort(newest, ({ value }) => -sign * value)[Math.floor((newest.length - 1) / 3)];
  return furthest && toSeconds(furthest.value);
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
  const isTentative = Math.abs(to - from) < toLog(FIRM_FACTOR * fromSeconds) - from;
  const cause = { kind, taskId, from: fromSeconds, to: fromSeconds + ownSeconds } as const;
  const waitIn = (timings: readonly Timing[]): number =>
    median(timings.flatMap(({ moment }) => moment.run?.profile.delaySeconds.sensor ?? []));
  return {
    isWait: taskId === null && (waitIn(after) - waitIn(step.before)) / ownSeconds >= 1 / 2,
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
