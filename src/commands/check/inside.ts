import type { InnerChange } from '../../model/inner.js';
import { isNonEmpty } from '../../model/lists.js';
import type { Profile } from '../../model/profile.js';
import type { Trace } from '../../model/trace.js';
import { type Evidence, hasMoved } from '../../model/verdict.js';
import { decide } from '../../verdict/decide.js';
import { causesWithInside, innerChangesOf, withInnerChanges } from '../../verdict/inner.js';
import { InnerReader, longestInstanceOf } from '../../runs/inner.js';

// docs/limits.md states these caps.
const MOST_TASKS = 3;
const MOST_JUDGED_RUNS = 2;

/** Looks inside the tasks behind a verdict. `judged` are the runs of the change, the one that speaks for them first. */
export async function lookInside(
  reader: InnerReader,
  evidence: Evidence,
  judged: readonly Trace[],
  /** The baseline, and the base's turns, which are nearer in time. */
  before: { history: readonly Profile[]; turns: readonly Trace[] },
): Promise<Evidence> {
  const { comparison } = evidence;
  if (!comparison || !hasMoved(decide(evidence).verdict)) return evidence;

  const changes = new Map<string | null, InnerChange[]>();
  for (const [taskId, cause] of [...causesWithInside(comparison)].slice(0, MOST_TASKS)) {
    const instances = judged.slice(0, MOST_JUDGED_RUNS).flatMap((trace) => longestInstanceOf(trace, taskId) ?? []);
    const now = await reader.ofEach(instances);
    if (!isNonEmpty(instances) || now.length === 0) continue;
    const inTurns = before.turns.slice(0, MOST_JUDGED_RUNS).flatMap((trace) => longestInstanceOf(trace, taskId) ?? []);
    const usual = await (inTurns.length > 0
      ? reader.ofEach(inTurns)
      : reader.usualOf(instances[0], cause.from ?? 0, before.history));
    changes.set(taskId, innerChangesOf(cause, usual, now));
  }
  return { ...evidence, comparison: withInnerChanges(comparison, changes) };
}
