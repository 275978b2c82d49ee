import { greatest, sort, sum } from 'd3-array';
import { type ChangeFinder, hasEnded, type LevelChange } from '../../history/changes.js';
import type { Series, Timing } from '../../history/series.js';
import { START_UP } from '../../model/dbt.js';
import { shareLeftOf } from '../../model/watch.js';
import type { Edit } from '../../model/edit.js';
import { type History, usualSecondsOf } from '../../model/history.js';
import { lastOf } from '../../model/lists.js';
import { type Rules, toleranceOf } from '../../model/rules.js';
import { subjectNamed } from '../../model/subject.js';
import { replay } from '../../replay/replay.js';
import { pathOf } from '../../replay/schedule.js';
import { toLog, toSeconds } from '../../statistics/noise.js';
import { NIGHTLY_MS } from '../../statistics/seasons.js';
import type { Step } from '../../statistics/steps.js';
import { lowerQuantile, median, toMillisecond } from '../../statistics/summary.js';
import { SURE_FACTOR, LASTING_RUNS, SETTLED_RUNS, SHORTEST_SCALED_SECONDS } from '../../statistics/tuning.js';
import type { Candidate } from './candidate.js';

/** With less of it left, a step is not worth a price. */
const LEAST_LEFT_SHARE = 0.1;
const MOST_MODELS = 10;

/** The steps in one series that have not been told and have not ended, oldest first. */
export function timeStepsOf(finder: ChangeFinder, history: History, rules: Rules): Candidate[] {
  const changes = finder.changes();
  const candidates: Candidate[] = [];
  for (const [index, change] of changes.entries()) {
    const candidate = candidateOf(change, finder, history, rules);
    if (!candidate || Math.abs(candidate.toSeconds - candidate.fromSeconds) <= rules.minChangeSeconds) continue;
    const step = { ...candidate, sinceMs: candidate.since.dueMs };
    const since = finder.secondsSince(step);
    const todaySeconds = secondsToday(since);
    const left = shareLeftOf({ ...step, todaySeconds });
    if (left <= LEAST_LEFT_SHARE || hasEnded(step, since, toleranceOf(rules, usualSecondsOf(history)))) continue;
    const previous = changes[index - 1];
    // The few runs before a history's first step may themselves be a slow spell.
    const isReturn = previous
      ? previous.after.length < SETTLED_RUNS && (change.to - previous.from) / (previous.to - previous.from) < 1 / 2
      : change.before.length < SETTLED_RUNS;
    candidates.push({ ...candidate, todaySeconds, isReturn });
  }
  return candidates;
}

/** What the newest of some runs take: the last three, or a day's. Of two that disagree, the newer one decides. */
export function secondsToday(runs: readonly { dueMs: number; seconds: number }[]): number {
  const ofDay = runs.filter(({ dueMs }) => dueMs > runs.at(-1)!.dueMs - NIGHTLY_MS).length;
  const count = runs.length < LASTING_RUNS ? 1 : Math.max(LASTING_RUNS, ofDay);
  return median(runs.slice(-count).map(({ seconds }) => seconds));
}

/** Undefined if the runs at which it came are no longer kept. */
export function candidateOf(
  change: LevelChange,
  finder: ChangeFinder,
  history: History,
  rules: Rules,
): Candidate | undefined {
  const { before, after, from, to, certainty, slots } = change;
  const [since, firstChanged] = [after[0], change.firstChanged].map((timing) => timing?.moment.run?.recorded);
  if (!since || !firstChanged) return undefined;
  const { moment } = change.lastUsual;
  const fromSeconds = toMillisecond(toSeconds(from));
  const addedSeconds = toSeconds(to) - fromSeconds;
  const kind = to > from ? 'slower' : 'faster';
  const { taskId, step } = finder.series;
  const edit = editOf(change, finder.series, addedSeconds, history, rules);
  const isTentative = Math.abs(to - from) < toLog(SURE_FACTOR * fromSeconds) - from;
  const cause = { kind, taskId, from: fromSeconds, to: fromSeconds + addedSeconds } as const;
  const levels = { fromSeconds, toSeconds: toMillisecond(toSeconds(to)), slots };
  return {
    ...levels,
    kind,
    taskId,
    step,
    certainty,
    models: step === null ? modelsAlikeIn(change, taskId) : undefined,
    since,
    lastUsual: moment.run?.recorded ?? { runId: '', dueMs: moment.dueMs, startMs: moment.dueMs, commit: null },
    firstChanged,
    usualMs: before[Math.floor(before.length / 2)]!.dueMs,
    runs: finder.secondsSince({ ...levels, sinceMs: since.dueMs }).length,
    modifications: edit ? [{ edits: [edit], cause, isTentative }] : [],
  };
}

/** A task's longest models, if most of them have changed by half as much as it has, or more. */
function modelsAlikeIn({ before, after, from, to }: LevelChange, taskId: string | null): string[] | undefined {
  const levelOf = (timings: readonly Timing[], name: string): number =>
    median(timings.flatMap(({ moment }) => moment.seconds.get(name) ?? []));
  const names = [...before.at(-1)!.moment.seconds.keys()].filter((name) => {
    const subject = subjectNamed(name);
    return subject.taskId === taskId && subject.step !== null && subject.step !== START_UP;
  });
  const longest = sort(names, (name) => -levelOf(before, name)).slice(0, MOST_MODELS);
  const shares = longest.map((name) => (toLog(levelOf(after, name)) - toLog(levelOf(before, name))) / (to - from));
  const isAlike = longest.length > 1 && lowerQuantile(shares, 1 / 3) >= 1 / 2;
  return isAlike ? longest.map((name) => subjectNamed(name).step!) : undefined;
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
