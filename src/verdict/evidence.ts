import { waitingModifications } from '../edits/declared/waiting.js';
import { speakerOf } from '../edits/measured/adjusted.js';
import type { Base } from '../history/ancestry.js';
import { requireSomethingToTime, withoutIgnored } from '../history/ignored.js';
import { unparsedTasks } from '../history/unparsed.js';
import { sensedTasksOf, withSensedTasks } from '../history/sensed-tasks.js';
import type { Cause } from '../model/cause.js';
import { type Basis, type Comparison, decidingCostOf } from '../model/comparison.js';
import { editsOf, type Modification } from '../model/edit.js';
import type { History, Production, Records } from '../model/history.js';
import { isNonEmpty, mapEach, type NonEmpty } from '../model/lists.js';
import type { DagChange } from '../model/parse.js';
import type { Profile } from '../model/profile.js';
import type { Rules } from '../model/rules.js';
import type { Decision, Evidence } from '../model/verdict.js';
import { byId, hasRun } from '../model/workload.js';
import { secondsOf } from '../replay/replay.js';
import { toMillisecond } from '../statistics/summary.js';
import { compareCode } from './compare-code.js';
import { type Compared, compareRuns, type Trial } from './compare-runs.js';
import { declaredGaps } from './gaps.js';
import { unlinkedGaps } from './link-gaps.js';
import { slowdownIn } from './slowdowns.js';

/** The evidence on a change, and the working behind it. */
export interface Gathered<Working> {
  evidence: Evidence;
  /** Absent if there is no history. */
  working?: Working;
}

/** Sets runs beside the base that their code was built on, and beside newer commits if they may have had those. */
export function evidenceOfRuns(trial: Trial, key: string, base: Base): Gathered<Compared> & { speaker: number } {
  const { runs, rules, production } = trial;
  requireSomethingToTime(runs[0].tasks, rules);
  const known = {
    rules,
    missingProduction: production?.missing,
    untimedTaskIds: touchedButSkipped(trial),
    unweighedIds: trial.leftOpen?.removedIds,
  };
  if (!isNonEmpty(base.runs)) {
    const { index, quietSeconds } = firstRunOf(runs, rules);
    return { evidence: { ...known, firstRunSeconds: toMillisecond(quietSeconds) }, speaker: index };
  }

  const compareWith = (history: NonEmpty<Profile>): Compared =>
    compareRuns(trial, { key, environment: 'staging', runs: history });
  const withBase = compareWith(base.runs);
  const mayHaveLater = !withBase.comparison.control?.tasks.length && runs[0].commit === null && base.later.length > 0;
  const withLater: NonEmpty<Profile> = [base.runs[0], ...base.runs.slice(1), ...base.later];
  const newest = mayHaveLater ? compareWith(withLater) : undefined;
  const [working, other] =
    newest && isWorse(newest.comparison, withBase.comparison, rules) ? [newest, withBase] : [withBase, newest];
  const evidence = { ...known, comparison: working.comparison, alternative: other?.comparison, isBehind: base.isAhead };
  return { evidence, working, speaker: working.speaker };
}

/** The runs say nothing of changed code that they did not run. */
function touchedButSkipped({ runs, declared, rules, untimedIds = [] }: Trial): string[] {
  if (!declared) return [];
  const ran = new Set(runs.flatMap(({ tasks }) => tasks.filter(hasRun).map(({ id }) => id)));
  const changed = declared.head.tasks.filter(({ id, mode }) => declared.touched.has(id) && mode !== 'marker');
  return changed.map(({ id }) => id).filter((id) => (!ran.has(id) || untimedIds.includes(id)) && !rules.ignores?.(id));
}

function firstRunOf(runs: NonEmpty<Profile>, rules: Rules): { index: number; quietSeconds: number } {
  const sensedTasks = sensedTasksOf([], runs);
  const timed = mapEach(runs, (whole, index) => {
    const run = withoutIgnored(withSensedTasks(whole, sensedTasks), rules);
    return { index, quietSeconds: Math.min(run.wallSeconds, secondsOf(run, rules.endTaskId)) };
  });
  return speakerOf(timed, 0);
}

/** Of two possible bases, the one on which the change looks worse is shown, so that a gain must hold on both. */
function isWorse(comparison: Comparison, other: Comparison, rules: Rules): boolean {
  if (slowdownIn(other, { rules })) return false;
  const { changeSeconds, toleranceSeconds } = decidingCostOf(other);
  return slowdownIn(comparison, { rules }) !== undefined || changeSeconds < -toleranceSeconds;
}

/** Sets what the code declares beside a history, if there is one. */
export function evidenceOfCode(
  change: DagChange,
  records: Records | undefined,
  rules: Rules,
  production?: Production,
): Gathered<{ basis: Basis; history: History }> {
  const untimedTaskIds = [...change.touched.keys()].filter((id) => !rules.ignores?.(id));
  const known = { rules, untimedTaskIds, missingProduction: production?.missing, unread: change.unread };
  if (!records) {
    const edits = change.base ? editsOf(waitingModifications(change.base, change.head)) : [];
    return { evidence: { ...known, unpriced: [...unlinkedGaps(edits, change), ...declaredGaps(change, false)] } };
  }
  requireSomethingToTime(change.head.tasks, rules);
  const { comparison, ...working } = compareCode(change, records, rules, production);
  known.untimedTaskIds = untimedTaskIds.filter((id) => !isPriced(id, change, working.basis.modifications));
  const present = byId(change.head.tasks);
  const lacking = change.base ? unparsedTasks(change.base, records, change.inputs) : [];
  const taskIds = lacking.filter((id) => !present.has(id));
  if (taskIds.length === 0) return { evidence: { ...known, comparison }, working };

  // A file that asks for nothing from outside loads the same anywhere, so the history is only behind the code.
  const inputs = change.inputs.toSorted((a, b) => Number(a.answer === 'given') - Number(b.answer === 'given'));
  if (inputs.length > 0) known.unread ??= { kind: 'other-dag', taskIds, inputs };
  else comparison.warnings.push({ kind: 'unknown-tasks', taskIds });
  return { evidence: { ...known, comparison }, working };
}

/** All that is new in the task has a time: the one that the team expects, or that of a model which another task has run. */
function isPriced(
  taskId: string,
  { models, head, isSupposed }: DagChange,
  modifications: readonly Modification[],
): boolean {
  const causes = modifications.flatMap(({ cause }) => (cause?.taskId === taskId ? cause : []));
  const timeOf = (name?: string): Cause['timedBy'] =>
    causes.find(({ step, timedBy }) => timedBy && step?.name === name)?.timedBy;
  const task = head.tasks.find(({ id }) => id === taskId);
  const isNew = isSupposed === true || causes.some(({ kind, step }) => kind === 'new' && !step);
  if (isNew)
    return (
      timeOf() !== undefined || task?.mode === 'marker' || (isSupposed === true && task?.waiting?.sensed !== undefined)
    );
  const { isAlone = false, changed = [] } = models?.get(taskId) ?? {};
  return (
    isAlone &&
    changed.every(
      ({ node, why }) =>
        timeOf(node.name) === (why === 'moved' ? 'other-task' : why === 'new' ? 'expected-times' : null),
    )
  );
}

/** Whether one more run could change a verdict. None can tell which commits the code had, or find a missing history. */
export function isWorthConfirming({ verdict, reason }: Decision): boolean {
  return verdict === 'regression' || reason.kind === 'doubt' || reason.kind === 'tentative';
}
