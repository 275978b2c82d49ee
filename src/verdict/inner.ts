import { min } from 'd3-array';
import { type Cause, riseOf } from '../model/cause.js';
import type { Comparison } from '../model/comparison.js';
import {
  growthOf,
  type InnerChange,
  type InnerStep,
  isNumberedGroup,
  isTasksGroup,
  MOST_DBT_STEPS,
  MOST_GROUPS,
  withNumberedGroups,
} from '../model/inner.js';
import { median, toMillisecond } from '../statistics/summary.js';

/** One task's steps in each of some runs. */
export type InnerRuns = readonly (readonly InnerStep[])[];

/** A step that moved by less than this share of its task's change is noise beside it. */
const LEAST_SHARE = 0.05;
const MOST_CHANGES = 20;
/** A task's steps explain its change if one of them makes up this share of it. Others are named from a smaller share. */
const LEADING_SHARE = 0.25;
const NAMED_SHARE = 0.1;
/** A step that came or went is news even if it is small, as long as it is not as quick as a test. */
const NAMED_NEW_SECONDS = 1;
const MOST_NAMED_STEPS = 4;

/** The tasks whose own time changed, those that matter most first. Only their logs can say more. */
export function causesWithInside({ difference, forecast }: Comparison): Map<string, Cause> {
  const inProduction = forecast.environment === 'production' ? forecast.causes : [];
  const byTask = new Map<string, Cause>();
  for (const cause of [...inProduction, ...difference.causes, ...difference.work.causes]) {
    if (cause.taskId !== null && hasInside(cause) && !byTask.has(cause.taskId)) byTask.set(cause.taskId, cause);
  }
  return byTask;
}

/** The same comparison, with the changes inside tasks added to their causes. They never feed the verdict. */
export function withInnerChanges(
  comparison: Comparison,
  byTask: ReadonlyMap<string | null, InnerChange[]>,
): Comparison {
  const { difference, forecast } = comparison;
  const add = (causes: readonly Cause[]): Cause[] =>
    causes.map((cause) => {
      const steps = hasInside(cause) ? byTask.get(cause.taskId) : undefined;
      return steps ? { ...cause, steps, leadingSteps: leadingAmong(steps, riseOf(cause)) } : cause;
    });
  const costly = forecast.costly && { ...forecast.costly, causes: add(forecast.costly.causes) };
  return {
    ...comparison,
    forecast: { ...forecast, causes: add(forecast.causes), costly },
    difference: {
      ...difference,
      causes: add(difference.causes),
      absorbed: add(difference.absorbed),
      work: { ...difference.work, causes: add(difference.work.causes) },
    },
  };
}

function hasInside({ kind, step }: Cause): boolean {
  return (kind === 'slower' || kind === 'faster') && !step;
}

/** None if no step stands out. */
function leadingAmong(steps: readonly InnerChange[], riseSeconds: number): InnerChange[] {
  const shareOf = (step: InnerChange): number => growthOf(step) / riseSeconds;
  const lead = steps.find((step) => shareOf(step) >= LEADING_SHARE);
  const cameOrWent = (step: InnerChange): boolean =>
    (step.fromSeconds === null || step.toSeconds === null) && Math.abs(growthOf(step)) >= NAMED_NEW_SECONDS;
  const others = steps.filter((step) => step !== lead && (Math.abs(shareOf(step)) >= NAMED_SHARE || cameOrWent(step)));
  return lead ? [lead, ...others].slice(0, MOST_NAMED_STEPS) : [];
}

/** How a task's steps differ from their usual times, the largest change first. */
export function innerChangesOf(cause: Cause, usualRuns: InnerRuns, judgedRuns: InnerRuns): InnerChange[] {
  if (usualRuns.length === 0 || judgedRuns.length === 0) return [];
  const [usual, judged] = comparable(usualRuns, judgedRuns);
  const before = usual.map(totalsOf);
  const after = judged.map(totalsOf);
  const named = new Map([...usual, ...judged].flat().map((step) => [keyOf(step), step]));
  const leastSeconds = LEAST_SHARE * Math.abs(riseOf(cause));
  const isUnlistedIn = (key: string): boolean => before.every(({ seconds }) => !seconds.has(key));

  const changes: InnerChange[] = [];
  for (const [key, { kind, name }] of named) {
    const change = { kind, name, fromSeconds: usualSecondsOf(key, before), toSeconds: usualSecondsOf(key, after) };
    const cameOrWent = (change.fromSeconds === null) !== (change.toSeconds === null);
    // A step that was too quick to be kept has no time to fall from.
    if (!cameOrWent && growthOf(change) < 0 && isUnlistedIn(key)) continue;
    if (cameOrWent || Math.abs(growthOf(change)) > leastSeconds) changes.push(change);
  }
  return changes.sort((a, b) => Math.abs(growthOf(b)) - Math.abs(growthOf(a))).slice(0, MOST_CHANGES);
}

/** Where some log's groups have only numbers, all go by numbers. Those match only if every log has as many groups. */
function comparable(usual: InnerRuns, judged: InnerRuns): [InnerRuns, InnerRuns] {
  const all = [...usual, ...judged];
  if (!all.some((steps) => steps.some(isNumberedGroup))) return [usual, judged];
  const counts = new Set(all.map((steps) => new Set(steps.filter(isTasksGroup).map(({ name }) => name)).size));
  const matched = (steps: readonly InnerStep[]): InnerStep[] =>
    counts.size === 1 ? withNumberedGroups(steps) : steps.filter((step) => !isTasksGroup(step));
  return [usual.map(matched), judged.map(matched)];
}

interface Totals {
  seconds: Map<string, number>;
  /** What a step that is not listed may have taken, if the list was cut. */
  unlistedSeconds?: number;
}

function keyOf({ kind, name }: InnerStep): string {
  return `${kind} ${name}`;
}

function totalsOf(steps: readonly InnerStep[]): Totals {
  const seconds = new Map<string, number>();
  for (const step of steps) seconds.set(keyOf(step), (seconds.get(keyOf(step)) ?? 0) + step.seconds);
  const groups = steps.filter(({ kind }) => kind === 'group').length;
  const wasCut = steps.length === MOST_GROUPS || groups === MOST_GROUPS || steps.length >= MOST_DBT_STEPS;
  return { seconds, unlistedSeconds: wasCut ? min(steps, (step) => step.seconds) : undefined };
}

/** Null unless most of the runs have the step, so that one named after its run's date is never missed. */
function usualSecondsOf(key: string, runs: readonly Totals[]): number | null {
  const times = runs.flatMap(({ seconds, unlistedSeconds }) => seconds.get(key) ?? unlistedSeconds ?? []);
  return 2 * times.length > runs.length ? toMillisecond(median(times)) : null;
}
