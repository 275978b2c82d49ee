import { bisector, greatest, sort } from 'd3-array';
import { BLUR_SECONDS, type InnerStep, isDbtNode } from '../../model/inner.js';

/** A line may reach the log this late. Where nothing has ended for as long, the line of what a node waited for did. */
const MOST_LAG_SECONDS = 1;

/**
 * The steps that dbt's end waited for, in order. dbt starts a node the moment that it has its upstreams and a thread,
 * so whatever ended just before a node started is what it waited for, and no graph is needed.
 */
export function pathThrough(steps: readonly InnerStep[]): InnerStep[] {
  const endOf = ({ startSeconds, seconds }: InnerStep): number => startSeconds + seconds;
  const byEnd = sort(
    steps.filter((step) => isDbtNode(step) || step.kind === 'start-up'),
    endOf,
  );
  const ends = bisector(endOf);
  const path: InnerStep[] = [];
  let index = byEnd.length - 1;
  for (let step = byEnd[index]; step; step = byEnd[index]) {
    path.push(step);
    const { startSeconds } = step;
    const first = Math.max(0, Math.min(index, ends.right(byEnd, startSeconds)) - 1);
    const isAfterPause = startSeconds - endOf(byEnd[first]!) > MOST_LAG_SECONDS;
    const last = Math.min(index, ends.right(byEnd, startSeconds + (isAfterPause ? MOST_LAG_SECONDS : BLUR_SECONDS)));
    const nearest = greatest(byEnd.slice(first, last), (other) => -Math.abs(endOf(other) - startSeconds));
    index = nearest ? byEnd.indexOf(nearest, first) : -1;
  }
  return path.reverse();
}
