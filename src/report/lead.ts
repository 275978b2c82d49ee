import type { Cause } from '../model/cause.js';
import type { Comparison, Observed } from '../model/comparison.js';
import type { DagResult } from '../model/result.js';
import type { Trace } from '../model/trace.js';
import { causesBehind, type ComparedReason } from '../model/verdict.js';
import { duration } from '../model/wording.js';
import { placed } from './cause-table.js';
import { causePhrase } from './causes.js';
import { code, joined, type Phrase, say } from './phrase.js';

/** The largest cause in the direction of the whole change. */
export function leadCauseOf(reason: ComparedReason, comparison: Comparison): Cause | undefined {
  const { causes: inStaging, absorbed, costless } = comparison.difference;
  const sign = reason.kind === 'faster' ? -1 : 1;
  const causes = causesBehind(reason, comparison).filter(({ kind }) => kind !== 'noise');
  const any = [...causes, ...inStaging, ...absorbed, ...comparison.forecast.costless, ...costless].find(
    ({ kind }) => kind !== 'noise',
  );
  return causes.find(({ seconds }) => seconds * sign > 0) ?? any;
}

/** Names the cause, in the line beneath the answer. */
export function leadSentence(reason: ComparedReason, comparison: Comparison, { trace }: DagResult): Phrase {
  const cause = leadCauseOf(reason, comparison);
  if (!cause || cause.kind === 'many') return say`No one task stands out: many each changed a little.`;
  if (comparison.forecast.environment === 'production') return say`${placed(cause, comparison)}.`;
  return joined([say`${causePhrase(cause)}.`, pathSentence(cause, trace, comparison.difference.observed)]);
}

/** For a task that has come onto the critical path: the slack that it had, and whose place it took. */
function pathSentence(cause: Cause, trace: Trace | undefined, observed: Observed | undefined): Phrase | undefined {
  const { kind, taskId, newlyOnPath, slackSeconds } = cause;
  if (kind !== 'slower' || taskId === null || !newlyOnPath || slackSeconds === undefined || !trace) return undefined;
  const path = trace.segments.map((segment) => segment.instance.taskId);
  const before = observed?.baselinePath ?? [];
  const next = path.includes(taskId) ? path[path.lastIndexOf(taskId) + 1] : undefined;
  const replaced = next === undefined ? undefined : before[before.indexOf(next) - 1];
  const holdsUp = next === undefined ? 'the end of the run' : code(next);
  const instead = replaced === undefined ? '' : say` in place of ${code(replaced)}`;
  const subject = cause.leadingSteps?.length ? 'The task' : 'It';
  return say`${subject} had ${duration(slackSeconds)} to spare, and now holds up ${holdsUp}${instead}.`;
}
