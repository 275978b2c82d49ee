import type { CheckResult, RecordResult } from '../model/result.js';
import type { Decision } from '../model/verdict.js';
import type { WatchFinding, WatchResult } from '../model/watch.js';

export type FailOn = 'regression' | 'inconclusive' | 'never';

/** Whether a DAG's verdict fails the check. The label accepts a break, a slowdown, and one that may not be there. */
export function blocksMerge({ verdict, reason }: Decision, failOn: FailOn, isAccepted: boolean): boolean {
  if (verdict === 'error') return true;
  if (failOn === 'never') return false;
  if (verdict === 'failed') return !isAccepted || reason.kind !== 'break';
  return !isAccepted && (verdict === 'regression' || (verdict === 'inconclusive' && failOn === 'inconclusive'));
}

/** 2 if any DAG could not be judged, 1 if a verdict blocks the merge. */
export function exitStatusOf({ verdict, dags, acceptance }: CheckResult, failOn: FailOn): number {
  if (verdict === 'error') return 2;
  return Number(dags.some((dag) => blocksMerge(dag, failOn, acceptance !== undefined)));
}

/** For a DAG of which nothing could be recorded: 1 if its runs failed, and otherwise 2. */
export function recordStatusOf({ dags }: RecordResult): number {
  const statuses = dags.map(({ runs }) => {
    if (runs.some(({ outcome }) => outcome === 'added' || outcome === 'known')) return 0;
    return runs.some(({ outcome }) => outcome === 'failed') ? 1 : 2;
  });
  return Math.max(0, ...statuses);
}

/** The findings that fail a job. Each does so once. */
export function alarmsIn({ findings, newIds }: WatchResult): WatchFinding[] {
  return findings.filter(({ id, kind }) => newIds.has(id) && kind !== 'faster' && kind !== 'growing');
}

export function watchStatusOf(result: WatchResult, failOn: FailOn): number {
  return result.errors.length > 0 ? 2 : Number(failOn !== 'never' && alarmsIn(result).length > 0);
}
