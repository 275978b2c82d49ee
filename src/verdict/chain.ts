import { least } from 'd3-array';
import { DateTime } from 'luxon';
import type { Chain } from '../model/comparison.js';
import type { EditsByDag } from '../model/edit.js';
import type { RecordedRun } from '../model/history.js';
import { daysAround } from '../replay/days.js';
import { isStartedByClock } from '../replay/deployment.js';
import { hasAny, type Pricing } from '../replay/pricing.js';
import { AllDags } from '../replay/all-dags.js';
import { median } from '../statistics/summary.js';
import { downstreamOf } from './downstream.js';
import { isCostlyTo } from './slowdowns.js';

/** One DAG among the others with some edits made, for whoever prices further ones. */
export function chainFor(pricing: Pricing, runs: readonly RecordedRun[], typical: RecordedRun): Chain {
  const { history, ledger, made } = pricing;
  const given = pricing.withOthers(made);
  const withMore = (more: EditsByDag): EditsByDag =>
    new Map([...given, ...[...more].map(([key, edits]) => [key, [...(given.get(key) ?? []), ...edits]] as const)]);
  const finishesWith = (edits: EditsByDag, among: readonly RecordedRun[]): Map<RecordedRun, number> =>
    new Map(pricing.effectsOf(edits, among).map(({ run, finishSeconds }) => [run, finishSeconds]));
  const before: Partial<Record<'typical' | 'all', Map<RecordedRun, number>>> = {};

  return {
    key: history.key,
    path: (index = -1) => pricing.allDags?.pathWith(given, pricing.scopeOf([runs[index] ?? typical])) ?? [],
    days: (nightMs) => {
      const run =
        nightMs === undefined ? typical : least(history.runs, ({ recorded }) => Math.abs(recorded.dueMs - nightMs))!;
      const allDags = pricing.ledger && hasAny(given) ? AllDags.of(pricing.ledger, pricing.history) : undefined;
      return allDags && daysAround(history.key, run, allDags, given, pricing.rules);
    },
    changeWith: (more, on) => {
      const among = on === 'typical' || pricing.isLarge ? [typical] : runs;
      const old = (before[on] ??= finishesWith(given, among));
      return median([...finishesWith(withMore(more), among)].map(([run, seconds]) => seconds - (old.get(run) ?? 0)));
    },
    harmsOthers: (more) => {
      const { allDags } = pricing;
      if (!ledger || !allDags) return false;
      const changed = allDags.outcomeWith(withMore(more), pricing.scopeOf(pricing.isLarge ? [typical] : runs));
      const others = downstreamOf(history, { ledger, allDags: () => allDags, changed, sure: changed }, () => true);
      return others.some((other) => (other.deadline?.newlyLate ?? 0) > 0 || isCostlyTo(other));
    },
    freeCronOf: (key) => {
      const dag = pricing.allDags?.deployment.dags.get(key);
      if (!dag || !ledger || ledger.waitersOf(key).length + ledger.awaitedBy(key).length > 0) return undefined;
      const zone = dag.timetable?.kind === 'cron' ? dag.timetable.zone : 'UTC';
      const dues = dag.pastRuns
        .filter(isStartedByClock)
        .map(({ profile }) => DateTime.fromMillis(profile.dueMs, { zone }));
      const [previous, last] = dues.slice(-2);
      const isDaily = previous && last && previous.plus({ days: 1 }).equals(last);
      const isPlain = dag.timetable?.kind !== 'cron' || dag.timetable.expression.endsWith(' * * *');
      return isDaily && isPlain ? { hour: last.hour, minute: last.minute, zone } : undefined;
    },
  };
}
