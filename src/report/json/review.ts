import { finishWithMargin } from '../../model/deadline.js';
import { marginOf } from '../../model/ledger.js';
import {
  bestFixes,
  type CauseTotal,
  type DeadlineReview,
  type Fix,
  isCovered,
  type Period,
  type Review,
} from '../../model/review.js';
import { pullNumbersOf } from '../../model/attribution.js';
import { written } from '../phrase.js';
import { capitalised, missCausePhrase } from '../review/causes.js';
import { iso, rounded } from './values.js';
import { deadlineRecordJson } from './watch.js';

export function reviewJson({ period, before, deadlines, causes, fixes, growth }: Review): object {
  return {
    period: { ...period, is_covered: deadlines.length > 0 && deadlines.every((each) => isCovered(each, period)) },
    period_before: {
      ...before,
      is_covered: deadlines.length > 0 && deadlines.every((each) => isCovered(each, before)),
    },
    deadlines: deadlines.map((deadline) => deadlineJson(deadline, period)),
    causes: causes.map(causeJson),
    fixes: bestFixes(fixes).map(fixJson),
    growth:
      growth?.map((grown) => ({
        dag_id: grown.dagId,
        task_id: grown.taskId,
        step: grown.step,
        from_seconds_a_day: grown.fromSecondsADay,
        to_seconds_a_day: grown.toSecondsADay,
        extra_seconds: grown.extraSeconds,
        is_over: grown.isOver,
        from: grown.from,
        to: grown.to,
        owners: grown.owners,
      })) ?? null,
  };
}

function deadlineJson(review: DeadlineReview, period: Period): object {
  const { record, tally, before, known, trend, keepableMarginSeconds: keepable } = review;
  const causes = new Map(review.causes.flatMap(({ misses }) => misses.map((miss) => [miss.occurrence, miss.cause])));
  return {
    ...deadlineRecordJson(record, (occurrence) => {
      const cause = occurrence.cause?.kind === 'not-kept' ? causes.get(occurrence) : undefined;
      return cause && cause.kind !== 'not-kept' ? missCausePhrase(cause) : undefined;
    }),
    unknown: tally.unknown,
    is_covered: isCovered(review, period),
    known: known ?? null,
    before: before.judged > 0 ? { runs: before.judged, met: before.met } : null,
    usual_margin_seconds: review.usualMarginSeconds ?? null,
    margin_trend: trend
      ? {
          direction: trend.direction,
          from_seconds: trend.fromSeconds,
          to_seconds: trend.toSeconds,
          from: trend.from,
          to: trend.to,
        }
      : null,
    keepable: keepable === undefined ? null : finishWithMargin(record.deadline, keepable),
    keepable_margin_seconds: keepable ?? null,
    causes: review.causes.map(causeJson),
    fixes: bestFixes(review.fixes).map(fixJson),
    misses_replayed: review.replayed,
  };
}

function causeJson({ cause, misses, lateSeconds, owners, isFixed }: CauseTotal): object {
  return {
    kind: cause.kind,
    dag_id: cause.dagId,
    task_id: cause.taskId,
    step: cause.step,
    description: `${written(capitalised(missCausePhrase(cause)))}.`,
    misses: misses.length,
    late_seconds: lateSeconds,
    pull_requests: pullNumbersOf(cause.merges),
    commits: cause.merges.map(({ commit }) => commit),
    owners,
    is_fixed: isFixed,
    missed: misses.map(({ dagId, occurrence }) => ({
      dag_id: dagId,
      deadline_date: iso(occurrence.deadlineMs),
      late_seconds: occurrence.finishMs === undefined ? null : rounded(-marginOf(occurrence)!),
    })),
  };
}

function fixJson({ words, flags, saved, isDone }: Fix): object {
  const dagIds = [...new Set(saved.map(({ dagId }) => dagId))];
  return {
    description: `${written(words)}.`,
    flags: isDone ? [] : flags,
    misses_saved: saved.length,
    dag_ids: dagIds,
    is_done: isDone,
  };
}
