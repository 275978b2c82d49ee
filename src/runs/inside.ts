import { causesWithInside, innerChangesOf, withInnerChanges } from '../verdict/inner.js';
import type { Comparison } from '../model/comparison.js';
import type { InnerChange } from '../model/inner.js';
import type { Profile } from '../model/profile.js';
import { hasMoved } from '../model/result.js';
import type { Trace } from '../model/trace.js';
import { longestInstanceOf, type InnerReader } from './inner.js';

// docs/limits.md states these caps.
const MOST_TASKS = 3;
const MOST_JUDGED_RUNS = 2;

/** Looks inside the tasks behind a verdict. `judged` are the runs of the change, the one that speaks for them first. */
export async function lookInside(
  reader: InnerReader,
  comparison: Comparison,
  judged: readonly Trace[],
  history: readonly Profile[],
): Promise<Comparison> {
  if (!hasMoved(comparison.verdict)) return comparison;
  const changes = new Map<string | null, InnerChange[]>();
  for (const cause of causesWithInside(comparison).slice(0, MOST_TASKS)) {
    const instances = judged
      .slice(0, MOST_JUDGED_RUNS)
      .flatMap((trace) => longestInstanceOf(trace, cause.taskId!) ?? []);
    const now = await reader.ofEach(instances);
    if (now.length === 0) continue;
    changes.set(cause.taskId, innerChangesOf(cause, await reader.usualOf(instances[0]!, cause.from!, history), now));
  }
  return withInnerChanges(comparison, changes);
}
