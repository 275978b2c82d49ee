import { isStep, mergesOf, pullNumbersOf, type WatchFinding, type WatchResult } from '../../model/watch.js';

/** With more suspects, a comment on each would mostly reach people who had no part in it. */
const MOST_SUSPECTS = 5;

function pullsOf(finding: WatchFinding): number[] {
  const numbers = pullNumbersOf(mergesOf(finding));
  return numbers.length > MOST_SUSPECTS ? [] : numbers;
}

/** The pull requests that have a comment to get or to update, those of standing findings first. */
export function pullsToTell(findings: readonly WatchFinding[]): number[] {
  // A gain that is no longer news keeps the comment that it has.
  const steps = findings.filter(
    (finding) => isStep(finding) && (finding.kind === 'slower' || finding.state !== 'accepted'),
  );
  return [...new Set([...steps.filter(({ state }) => state === 'standing'), ...steps].flatMap(pullsOf))];
}

/**
 * The findings that no pull request is told of: those that have none, and those that `isUntold` there. A gain is listed
 * among them, and opens no issue by itself.
 */
export function forIssue(
  { findings, newIds, unaccounted }: WatchResult,
  isUntold: (finding: WatchFinding, pullNumbers: number[]) => boolean,
): { listed: WatchFinding[]; isWanted: boolean } {
  const isPast = (finding: WatchFinding): boolean =>
    finding.kind === 'late' && finding.isPast && !newIds.has(finding.id);
  const listed = findings.filter(
    (finding) => (pullsOf(finding).length === 0 || isUntold(finding, pullsOf(finding))) && !isPast(finding),
  );
  return { listed, isWanted: unaccounted.length > 0 || listed.some(({ kind }) => kind !== 'faster') };
}
