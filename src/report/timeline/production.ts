import { group, least, sort } from 'd3-array';
import { DateTime } from 'luxon';
import { chainUpTo } from '../../model/chains.js';
import { deadlineName, firstAfter, zoneOf } from '../../model/deadline.js';
import { type Ledger, marginOf } from '../../model/ledger.js';
import { spanOf } from '../../model/period.js';
import { identityOf, type Miss, nightMsOf, type Period } from '../../model/review.js';
import type { DayDrawing, Past, Timeline } from '../../model/timeline.js';
import type { DagMemory } from '../../model/memory.js';
import { dayEndOf, recordedDays } from '../../replay/days.js';
import { pastOfWatched } from './pasts.js';
import { type Extras, playedTimeline } from './played.js';
import { standInFor } from './stand-in.js';

/** Days are drawn whole up to this many tasks in all, which take some 4 MB. Of an older late day, only the chains that missed are. */
const MOST_TASKS = 85_000;
/** Of one day's misses, so many have a path of their own. */
const MOST_MISSES = 30;

/** Production's days that were recorded or had a miss, the newest first. One that has yet to come to any deadline goes second. */
export function dayDrawings(
  ledger: Ledger,
  dags: ReadonlyMap<string, DagMemory>,
  misses: readonly Miss[],
  { period, urlOf }: { period?: Period; urlOf?: Extras['urlOf'] },
): DayDrawing[] {
  const end = dayEndOf(ledger.keys.map((key) => ledger.rulesOf(key).deadline));
  const recorded = new Map(recordedDays(ledger, end).map((day) => [day.endMs, day]));
  const missed = group(misses, ({ occurrence }) => firstAfter(end, nightMsOf(occurrence)));
  const span = period && spanOf(period, zoneOf(end));
  const isShown = (endMs: number): boolean =>
    !span ||
    (endMs > span.startMs && endMs <= span.endMs) ||
    (missed.get(endMs) ?? []).some(
      ({ occurrence: { deadlineMs } }) => deadlineMs >= span.startMs && deadlineMs < span.endMs,
    );
  const ends = sort(new Set([...recorded.keys(), ...missed.keys()]), (endMs) => -endMs).filter(isShown);
  const hasDeadline = (endMs: number): boolean => missed.has(endMs) || recorded.get(endMs)?.hasDeadline === true;
  if (ends[0] !== undefined && !hasDeadline(ends[0]) && ends[0] > ledger.nowMs && ends.some(hasDeadline))
    ends.unshift(...ends.splice(1, 1));

  const pasts: Past[] = [...dags].map(([key, memory]) =>
    pastOfWatched(key, () => ledger.factsOf(key).profiles, memory),
  );
  let room = MOST_TASKS;
  return ends.map((endMs, index): DayDrawing => {
    const day = recorded.get(endMs);
    const told = worstOfEachCause(missed.get(endMs) ?? []);
    room -= day?.tasks ?? 0;
    const keys = room >= 0 || index === 0 ? undefined : keysOf(told, ledger);
    const draw = (): Timeline => ({
      ...playedTimeline(day?.play(keys) ?? { zeroMs: nightMsOf(told[0]!.occurrence), zone: zoneOf(end), runs: [] }, {
        pasts,
        urlOf,
        standInFor: (miss) => standInFor(miss, ledger),
        misses: told.slice(0, MOST_MISSES),
      }),
      isPartial: keys && true,
    });
    const hasTasks = day?.keys.some((key) => !keys || keys.has(key));
    const isUndelivered = told.some(({ occurrence }) => occurrence.finishMs === undefined);
    const date = DateTime.fromMillis(endMs - 1, { zone: zoneOf(end), locale: 'en-GB' }).toFormat('cccc d MMMM yyyy');
    return {
      title: date + (deadlineName(end) === '00:00' ? '' : `, up to ${deadlineName(end)}`),
      endMs,
      misses: told,
      draw: hasTasks || isUndelivered ? draw : undefined,
      isLeftOut: day && keys?.size === 0,
    };
  });
}

/** A DAG that runs often may miss many times in a day for one reason. The worst of them stands for those. */
function worstOfEachCause(misses: readonly Miss[]): DayDrawing['misses'] {
  const marginIn = ({ occurrence }: Miss): number => marginOf(occurrence) ?? -Number.MAX_VALUE;
  const causes = group(misses, ({ dagId, cause }) => JSON.stringify([dagId, identityOf(cause)]));
  return sort(
    [...causes.values()].map((alike) => ({ ...least(alike, marginIn)!, alike: alike.length })),
    marginIn,
  );
}

function keysOf(misses: readonly Miss[], ledger: Ledger): Set<string> {
  return new Set(misses.flatMap(({ dagId, cause }) => [...chainUpTo(dagId, ledger), cause.dagId]));
}
