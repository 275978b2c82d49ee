import type { CheckResult, RecordResult } from '../model/result.js';
import type { FailOn } from '../model/rules.js';
import type { Decision, Evidence } from '../model/verdict.js';
import type { WatchFinding } from '../model/watch.js';
import type { WatchResult } from '../model/watch-result.js';
import { missesDeadline } from './slowdowns.js';
import { newsAmong } from './watch/audience.js';

/** Whether a DAG's verdict fails the check. The label accepts a break, a slowdown, and one that may not be there. */
export function blocksMerge(result: Decision & Evidence, failOn: FailOn, isAccepted: boolean): boolean {
  const { verdict, reason, comparison } = result;
  if (verdict === 'error') return true;
  if (failOn === 'never') return false;
  if (verdict === 'failed') return !isAccepted || reason.kind !== 'break';
  if (failOn === 'deadline')
    return (
      !isAccepted && verdict === 'regression' && comparison !== undefined && missesDeadline(comparison) !== undefined
    );
  return !isAccepted && (verdict === 'regression' || (verdict === 'inconclusive' && failOn === 'inconclusive'));
}

export function isOnlyReported({ verdict, dags }: CheckResult, failOn: FailOn): boolean {
  return failOn === 'deadline' && verdict === 'regression' && !dags.some((dag) => blocksMerge(dag, failOn, false));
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

/** The findings that fail a job. Each does so once, and only with a message. */
export function alarmsIn({ findings, newIds }: WatchResult): WatchFinding[] {
  const news = newsAmong(findings, ({ id }) => newIds.has(id)).flat();
  return news.filter(({ id, kind }) => newIds.has(id) && kind !== 'faster' && kind !== 'growing');
}

export function failsJob({ kind }: WatchFinding, failOn: FailOn): boolean {
  return failOn === 'deadline' ? kind === 'late' || kind === 'stopped' : failOn !== 'never';
}

export function watchStatusOf(result: WatchResult, failOn: FailOn): number {
  return result.errors.length > 0 ? 2 : Number(alarmsIn(result).some((finding) => failsJob(finding, failOn)));
}
