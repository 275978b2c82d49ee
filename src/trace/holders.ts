import type { RunRecord, TaskInstance } from '../model/run.js';
import { sum } from '../model/statistics.js';
import { splitOf, type Limit, type Step } from '../model/step.js';
import { holdersOf } from './slots.js';
import type { Span } from './timing.js';

const NOTABLE_WAIT_MS = 5000;
const MOST_WAITS_EXPLAINED = 10;

/** From a step's release to when it got a slot. */
export function waitOf(step: Step): Span {
  return { startMs: step.readyMs, endMs: Math.min(step.instance.queuedMs ?? step.startMs, step.startMs) };
}

/** The longest waits that the run's own tasks do not explain, for which other runs are worth a look. */
export function unexplainedWaits(steps: readonly Step[]): Step[] {
  return longestWaits(steps.filter((step) => waitOf(step).endMs - step.slotUntilMs >= NOTABLE_WAIT_MS));
}

function longestWaits(steps: readonly Step[]): Step[] {
  const waitMs = (step: Step): number => waitOf(step).endMs - step.readyMs;
  return steps.toSorted((a, b) => waitMs(b) - waitMs(a)).slice(0, MOST_WAITS_EXPLAINED);
}

/** Names the limit behind each long wait and all that held it, `neighbours` from other runs included. */
export function nameHolders(steps: readonly Step[], record: RunRecord, neighbours: TaskInstance[]): Step[] {
  const unexplained = new Set(unexplainedWaits(steps));
  const longest = new Set([...unexplained, ...longestWaits(steps.filter((step) => step.slotWait))]);
  const others = [...record.instances, ...neighbours];
  return steps.map((step) => {
    if (!longest.has(step)) return step;
    const { pool } = step.instance;
    const limits: Limit[] = [
      ...(step.slotWait ? [step.slotWait] : []),
      { pool, slots: record.limits.poolSlots.get(pool) ?? Infinity },
      { pool: null, slots: record.limits.maxActiveTasks ?? Infinity },
    ];
    const wait = unexplained.has(step) ? waitOf(step) : { startMs: step.readyMs, endMs: step.slotUntilMs };
    for (const limit of limits) {
      const holders = holdersOf(step.instance, wait, limit, others);
      if (holders.length > 0) return { ...step, slotUntilMs: wait.endMs, slotWait: { ...limit, holders } };
    }
    return step;
  });
}

/** How much of a run's waiting `nameHolders` put down to other runs. */
export function neighbourSeconds(alone: readonly Step[], named: readonly Step[]): number {
  const own = new Map(alone.map((step) => [step.instance, splitOf(step).slot]));
  return sum(named.map((step) => splitOf(step).slot - (own.get(step.instance) ?? splitOf(step).slot)));
}
