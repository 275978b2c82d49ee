import { min } from 'd3-array';
import type { Cause, Comparison } from '../model/comparison.js';
import { growthOf, MOST_INNER_STEPS, type InnerChange, type InnerStep } from '../model/inner.js';
import { median, toMillisecond } from '../statistics/summary.js';

/** One task's steps in each of some runs. */
export type InnerRuns = readonly (readonly InnerStep[])[];

/** A step that moved by less than this share of its task's change is noise beside it. */
const LEAST_SHARE = 0.05;
const MOST_CHANGES = 20;

/** The tasks whose own time changed, those that matter most first. Only their logs can say more. */
export function causesWithInside({ change, forecast }: Comparison): Cause[] {
  const all = [...(forecast?.causes ?? []), ...(change?.causes ?? []), ...(change?.work.causes ?? [])];
  const byTask = new Map<string | null, Cause>();
  for (const cause of all) if (hasInside(cause) && !byTask.has(cause.taskId)) byTask.set(cause.taskId, cause);
  return [...byTask.values()];
}

/** The same comparison, with the changes inside tasks added to their causes. They never feed the verdict. */
export function withInnerChanges(
  comparison: Comparison,
  byTask: ReadonlyMap<string | null, InnerChange[]>,
): Comparison {
  const { change, forecast } = comparison;
  const add = (causes: readonly Cause[]): Cause[] =>
    causes.map((cause) => (hasInside(cause) ? { ...cause, steps: byTask.get(cause.taskId) } : cause));
  return {
    ...comparison,
    forecast: forecast && { ...forecast, causes: add(forecast.causes) },
    change: change && {
      ...change,
      causes: add(change.causes),
      absorbed: add(change.absorbed),
      work: { ...change.work, causes: add(change.work.causes) },
    },
  };
}

function hasInside({ kind }: Cause): boolean {
  return kind === 'slower' || kind === 'faster';
}

/** How a task's steps differ from their usual times, the largest change first. */
export function innerChangesOf(cause: Cause, usual: InnerRuns, judged: InnerRuns): InnerChange[] {
  if (usual.length === 0 || judged.length === 0) return [];
  const [before, after] = [usual.map(totalsOf), judged.map(totalsOf)];
  const named = new Map([...usual, ...judged].flat().map((step) => [keyOf(step), step]));
  const leastSeconds = LEAST_SHARE * Math.abs(cause.to! - cause.from!);

  const changes: InnerChange[] = [];
  for (const [key, { kind, name }] of named) {
    const change = { kind, name, fromSeconds: usualSecondsOf(key, before), toSeconds: usualSecondsOf(key, after) };
    const cameOrWent = (change.fromSeconds === null) !== (change.toSeconds === null);
    if (cameOrWent || Math.abs(growthOf(change)) > leastSeconds) changes.push(change);
  }
  return changes.sort((a, b) => Math.abs(growthOf(b)) - Math.abs(growthOf(a))).slice(0, MOST_CHANGES);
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
  const wasCut = steps.length >= MOST_INNER_STEPS;
  return { seconds, unlistedSeconds: wasCut ? min(steps, (step) => step.seconds) : undefined };
}

/** Null unless most of the runs have the step, so that one named after its run's date is never missed. */
function usualSecondsOf(key: string, runs: readonly Totals[]): number | null {
  const times = runs.flatMap(({ seconds, unlistedSeconds }) => seconds.get(key) ?? unlistedSeconds ?? []);
  return 2 * times.length > runs.length ? toMillisecond(median(times)) : null;
}
