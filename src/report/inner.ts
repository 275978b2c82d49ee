import { leadingSteps, type Cause } from '../model/comparison.js';
import type { InnerChange, InnerKind } from '../model/inner.js';
import { duration } from '../model/wording.js';
import type { Style } from './text.js';

export const OVERLAP_NOTE =
  'Steps can run side by side or inside one another, so their changes need not add up to that of their task.';

function stepName({ kind, name }: { kind: InnerKind; name: string }, style: Style): string {
  if (kind === 'start-up') return "dbt's start-up";
  return `${kind === 'group' ? 'step' : kind} ${style.name(name)}`;
}

function stepPhrase(step: InnerChange, style: Style): string {
  const { fromSeconds, toSeconds } = step;
  const name = stepName(step, style);
  if (fromSeconds === null) return `${name} is new and takes ${duration(toSeconds!)}`;
  if (toSeconds === null) return `${name} was removed, and used to take ${duration(fromSeconds)}`;
  return `${name} went from ${duration(fromSeconds)} to ${duration(toSeconds)}`;
}

/** What follows a task's name, if its steps explain its change. It gives their own times, and never their effect. */
export function insidePredicate(cause: Cause, style: Style): string | undefined {
  const steps = leadingSteps(cause);
  if (steps.length === 0) return undefined;
  const phrases = steps.map((step) => stepPhrase(step, style));
  return `is ${duration(cause.to! - cause.from!)} ${cause.kind}: ${phrases.join('; ')}`;
}

/** Task, step, baseline and this run. */
export function stepRows(causes: readonly Cause[], style: Style): string[][] {
  const figure = (seconds: number | null): string => (seconds === null ? '–' : duration(seconds));
  const byTask = new Map(causes.filter(({ steps }) => steps).map(({ taskId, steps }) => [taskId!, steps!]));
  return [...byTask].flatMap(([taskId, steps]) =>
    steps.map((step) => [style.name(taskId), stepName(step, style), figure(step.fromSeconds), figure(step.toSeconds)]),
  );
}
