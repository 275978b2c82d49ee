import { type Comparison, decidingCostOf } from '../model/comparison.js';
import { deadlinesOf } from '../model/forecast.js';
import {
  breaksIn,
  type ComparedReason,
  type Decision,
  type Evidence,
  type Reason,
  type Verdict,
} from '../model/verdict.js';
import {
  delaysAnother,
  doesMoreWork,
  isLateOften,
  isSlower,
  isSlowerOnManyRuns,
  isSlowerWhereProductionIsBlind,
  missesDeadline,
  slowdownIn,
} from './slowdowns.js';

/** Gives its reason if it applies. */
type Condition = (evidence: Evidence) => Reason | undefined;

/** The first row that applies gives the verdict. docs/verdicts.md has the same table in words. */
const TABLE: readonly (readonly [Verdict, Condition])[] = [
  ['error', couldNotBeChecked],
  ['failed', hasFailed],
  ['failed', breaksSomething],
  ['regression', isOverBudget],
  ['inconclusive', compared(mayBeBehindItsBase)],
  ['inconclusive', compared(mayHaveTakenOverWork)],
  ['regression', compared(missesDeadline)],
  ['regression', compared(isSlower)],
  ['regression', compared(isSlowerOnManyRuns)],
  ['regression', compared(delaysAnother)],
  ['regression', compared(isSlowerWhereProductionIsBlind)],
  ['regression', compared(doesMoreWork)],
  ['regression', waitsLonger],
  ['inconclusive', wasNotRead],
  ['inconclusive', lacksProduction],
  ['inconclusive', lacksControl],
  ['inconclusive', compared(isInDoubt)],
  ['inconclusive', compared(mayMissDeadline)],
  ['inconclusive', compared(mayHaveRunOldCode)],
  ['untimed', compared(hasGap)],
  ['untimed', compared(hasUntimedTasks)],
  ['improvement', compared(isFaster)],
  ['unchanged', compared(() => ({ kind: 'same' }))],
];

/** The one place where a DAG gets its verdict. Nothing changes it afterwards. */
export function decide(evidence: Evidence): Decision {
  for (const [verdict, condition] of TABLE) {
    const reason = condition(evidence);
    if (reason) return { verdict, reason };
  }
  return { verdict: 'no-baseline', reason: { kind: 'no-history' } };
}

/** A condition that cannot apply without a history to compare with. */
function compared(condition: (comparison: Comparison, evidence: Evidence) => ComparedReason | undefined): Condition {
  return (evidence) => {
    const { comparison } = evidence;
    const reason = comparison && condition(comparison, evidence);
    return reason && { ...reason, comparison };
  };
}

function couldNotBeChecked({ error }: Evidence): Reason | undefined {
  return error === undefined ? undefined : { kind: 'error', error };
}

function hasFailed({ failure }: Evidence): Reason | undefined {
  return failure && { kind: 'failure', failure };
}

function breaksSomething(evidence: Evidence): Reason | undefined {
  const [first] = breaksIn(evidence);
  return first && { kind: 'break', first };
}

/** A budget is for staging, and needs no baseline. */
function isOverBudget({
  rules: { budgetSeconds = Infinity },
  comparison,
  firstRunSeconds = 0,
}: Evidence): Reason | undefined {
  const seconds = comparison?.staging ? comparison.adjustedSeconds : firstRunSeconds;
  return seconds > budgetSeconds ? { kind: 'budget', seconds, budgetSeconds } : undefined;
}

/** The slowdown may be that of commits which the judged code lacks. */
function mayBeBehindItsBase(comparison: Comparison, evidence: Evidence): ComparedReason | undefined {
  const { alternative, isBehind } = evidence;
  const slowdown = slowdownIn(comparison, evidence);
  const dependsOnBase = isBehind === true || (alternative !== undefined && !slowdownIn(alternative, evidence));
  return slowdown && dependsOnBase ? { kind: 'behind', slowdown } : undefined;
}

/** Only production's history knows what a removed task took, if the base did not run it. */
function mayHaveTakenOverWork(comparison: Comparison, evidence: Evidence): ComparedReason | undefined {
  const { unweighedIds: taskIds = [] } = evidence;
  const isUnknown = taskIds.length > 0 && comparison.forecast.environment === 'staging';
  return isUnknown && slowdownIn(comparison, evidence) ? { kind: 'removed', taskIds } : undefined;
}

function waitsLonger({ longerWait: wait }: Evidence): Reason | undefined {
  return wait && { kind: 'longer-wait', wait };
}

function wasNotRead({ unread }: Evidence): Reason | undefined {
  return unread === undefined ? undefined : { kind: 'unread', why: unread };
}

function lacksProduction({ missingProduction }: Evidence): Reason | undefined {
  return missingProduction && { kind: 'no-production', origin: missingProduction };
}

function lacksControl({ lostControl: lost }: Evidence): Reason | undefined {
  return lost && { kind: 'no-control', lost };
}

function isInDoubt({ doubts: [doubt] }: Comparison): ComparedReason | undefined {
  return doubt && { kind: 'doubt', doubt };
}

function mayMissDeadline({ forecast }: Comparison): ComparedReason | undefined {
  // Too few runs to fail a change may still be most of those that there are.
  const count = deadlinesOf(forecast).find(
    ({ newlyLate, runs }) => isLateOften(newlyLate, runs) || (newlyLate > 0 && 2 * newlyLate >= runs),
  );
  return count && { kind: 'tentative', count };
}

/** A run that may have had the old code cannot clear a change. One that is slower can still convict it. */
function mayHaveRunOldCode(_: Comparison, { unprovenFiles: files = [] }: Evidence): ComparedReason | undefined {
  return files.length > 0 ? { kind: 'unproven', files } : undefined;
}

function hasGap({ gaps: [gap] }: Comparison): ComparedReason | undefined {
  return gap && { kind: 'gap', gap };
}

function hasUntimedTasks(_: Comparison, { untimedTaskIds = [] }: Evidence): ComparedReason | undefined {
  return untimedTaskIds.length > 0 ? { kind: 'touched' } : undefined;
}

function isFaster(comparison: Comparison): ComparedReason | undefined {
  const { changeSeconds, toleranceSeconds } = decidingCostOf(comparison);
  // A DAG that is moved to a later hour may take less time, and still end later.
  const endsLater = comparison.forecast.shiftSeconds > 0 && comparison.forecast.finishSeconds > 0;
  return changeSeconds < -toleranceSeconds && !endsLater ? { kind: 'faster' } : undefined;
}
