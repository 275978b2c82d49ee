import { pullNumbersOf, suspectsIn } from '../../model/attribution.js';
import { byCause, isCurrent, isStep, mergesOf, type Together, type WatchFinding } from '../../model/watch.js';
import type { Ended, WatchResult } from '../../model/watch-result.js';

/** With more suspects, a comment on each would mostly reach people who had no part in it. */
const MOST_SUSPECTS = 5;

function pullsOf(finding: WatchFinding): number[] {
  const numbers = pullNumbersOf(mergesOf(finding));
  return numbers.length > MOST_SUSPECTS ? [] : numbers;
}

/** The pull requests that have a comment to get or to update, those of standing findings first. */
export function pullsToTell(findings: readonly WatchFinding[], ended: readonly Ended[]): number[] {
  // A gain that is no longer news keeps the comment that it has.
  const told = findings.filter(({ kind, state }) => kind !== 'faster' || state !== 'accepted');
  const former = [
    ...told.flatMap(({ attribution }) => attribution?.released ?? []),
    ...ended.flatMap(({ attribution }) => suspectsIn(attribution)),
  ];
  return [...new Set([...[...told.filter(isCurrent), ...told].flatMap(pullsOf), ...pullNumbersOf(former)])];
}

/**
 * The causes that are worth a message: those of which nothing was known, and those that have led to their first miss,
 * their first stop, or the step that names their merge. More DAGs that join a cause, or more nights, are not.
 */
export function newsAmong(findings: readonly WatchFinding[], isNew: (finding: WatchFinding) => boolean): Together[] {
  const isGrave = ({ kind }: WatchFinding): boolean => kind === 'late' || kind === 'stopped';
  const isBlamed = (finding: WatchFinding): boolean => mergesOf(finding).length > 0;
  return byCause(findings).filter((cause) => {
    const [news, known] = [cause.filter(isNew), cause.filter((finding) => !isNew(finding))];
    const isFirst = (has: (finding: WatchFinding) => boolean): boolean => news.some(has) && !known.some(has);
    return (
      isFirst(() => true) ||
      isFirst(isGrave) ||
      isFirst(({ kind }) => kind === 'stopped') ||
      (isFirst(isStep) && isBlamed(cause[0]))
    );
  });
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
