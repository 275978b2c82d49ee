import { max, min, sort } from 'd3-array';
import { daysOf, underTodaysNames } from '../history/days.js';
import { dayOf, momentsOf } from '../history/series.js';
import { isLongUnread } from '../history/staleness.js';
import { zoneOf } from '../model/deadline.js';
import type { DeadlineRecord, Ledger } from '../model/ledger.js';
import { dateOf, periodBefore, periodOf } from '../model/period.js';
import type { CauseTotal, DeadlineReview, GrownWork, Miss, Period, Review } from '../model/review.js';
import type { Rules } from '../model/rules.js';
import { DAY_MS } from '../model/time.js';
import type { DagMemory, Memory } from '../model/memory.js';
import type { Settings } from '../settings/schema.js';
import { totalsByCause } from '../verdict/review/cause-totals.js';
import { fixesFor, mergedFixes } from '../verdict/review/fixes.js';
import { type Grown, grownWorkIn, largestFirst, wholeDaysOf } from '../verdict/review/grown-work.js';
import { standingOf } from '../verdict/review/standing.js';
import type { OwnersOf } from './watch/owners.js';

const MOST_GROWN = 20;
/** A first job reads 14 days. If a DAG's first run is later than this before that job, it has had no other. */
const NEW_MS = 8 * DAY_MS;

export interface Reviewed {
  ledger: Ledger;
  rulesOf: (key: string) => Rules;
  /** The DAGs that are reviewed. */
  keys: readonly string[];
  /** With their days up to today. */
  dags: ReadonlyMap<string, DagMemory>;
  records: readonly DeadlineRecord[];
  misses: readonly Miss[];
  ownersOf: OwnersOf;
  /** By the clock, where the ledger has the time at which Airflow was last read. */
  nowMs: number;
}

/** How the deadlines stood in a period, why they were missed, what would have saved them, and what has grown. */
export async function reviewOf(period: Period, reviewed: Reviewed): Promise<Review> {
  const { ledger, rulesOf, dags, records, misses, ownersOf, nowMs } = reviewed;
  const totalsOf = async (some: readonly Miss[]): Promise<CauseTotal[]> => {
    const totals: CauseTotal[] = [];
    for (const total of totalsByCause(some, dags)) totals.push({ ...total, owners: await ownersOf([total.cause]) });
    return totals;
  };

  const deadlines: DeadlineReview[] = [];
  for (const record of records) {
    const standing = standingOf(record, period, rulesOf(record.dagId), ledger);
    const inPeriod = new Set(standing.record.occurrences);
    const causes = await totalsOf(misses.filter(({ occurrence }) => inPeriod.has(occurrence)));
    deadlines.push({ ...standing, causes, ...fixesFor(causes, reviewed) });
  }
  return {
    period,
    before: periodBefore(period),
    deadlines: sort(
      deadlines,
      ({ tally }) => tally.met - tally.judged,
      ({ trend }) => trend?.direction !== 'shrinking',
    ),
    causes: await totalsOf(deadlines.flatMap(({ causes }) => causes.flatMap((total) => total.misses))),
    fixes: mergedFixes(deadlines.flatMap(({ fixes }) => fixes)),
    growth: await growthIn(period, reviewed),
    isToCome: period.since > dateOf(nowMs + DAY_MS),
    staleSinceMs: isLongUnread(ledger, nowMs) ? ledger.nowMs : undefined,
  };
}

/** By default it ends on the day on which Airflow was last read. */
export function periodFor(given: Pick<Settings, 'since' | 'until'>, { records, ledger, nowMs }: Reviewed): Period {
  const zones = records.length > 0 ? records.map(({ deadline }) => zoneOf(deadline)) : ['UTC'];
  const dateAt = (ms: number): string => max(new Set(zones), (zone) => dateOf(ms, zone))!;
  return periodOf(given, dateAt(ledger.nowMs), dateAt(nowMs));
}

/** What `watch` kept of some DAGs. The days that it has not seen come from their runs. */
export function withNewestDays(keys: readonly string[], ledger: Ledger, memory?: Memory): Map<string, DagMemory> {
  const dags = new Map(memory?.dags);
  for (const key of keys) {
    const history = memory && hasSeenAll(key, memory, ledger) ? undefined : ledger.historyOf(key);
    if (!history) continue;
    const kept = underTodaysNames(dags.get(key), history);
    dags.set(key, { ...kept, days: daysOf(key, momentsOf(history, []), kept.days, ledger) });
  }
  return dags;
}

function hasSeenAll(key: string, { atMs, dags }: Memory, ledger: Ledger): boolean {
  const [day, newest] = [dags.get(key)?.days.at(-1), ledger.factsOf(key).profiles.at(-1)];
  return (
    day?.totals !== undefined &&
    newest !== undefined &&
    newest.endMs <= atMs &&
    dayOf(newest.dueMs) === dayOf(day.dueMs)
  );
}

async function growthIn(
  period: Period,
  { dags, keys, ledger, rulesOf, ownersOf }: Reviewed,
): Promise<GrownWork[] | undefined> {
  const whole = new Map([...dags].map(([key, { days }]) => [key, wholeDaysOf(days, ledger.nowMs)]));
  const earliest = min(whole.values(), (known) => known?.since);
  const found: Grown[][] = [];
  for (const dagId of keys) {
    const [days, known] = [dags.get(dagId)?.days, whole.get(dagId)];
    if (!days || !known || earliest === undefined) continue;
    const since = known.since > periodBefore(period).since && isNew(dagId, ledger) ? earliest : known.since;
    const grown = grownWorkIn(
      { dagId, days, known: { ...known, since }, leastSeconds: rulesOf(dagId).minChangeSeconds },
      period,
    );
    if (grown) found.push(grown);
  }
  if (found.length === 0) return undefined;
  const growth: GrownWork[] = [];
  for (const grown of largestFirst(found.flat()).slice(0, MOST_GROWN))
    growth.push({ ...grown, owners: await ownersOf([grown]) });
  return growth;
}

function isNew(key: string, ledger: Ledger): boolean {
  const { runs, setups } = ledger.factsOf(key);
  return (runs[0]?.dueMs ?? 0) > (setups[0]?.startMs ?? Infinity) - NEW_MS;
}
