import { DateTime } from 'luxon';
import { deadlineName, zoneOf } from '../../model/deadline.js';
import type { Ledger } from '../../model/ledger.js';
import type { Drawing, Past } from '../../model/timeline.js';
import type { DagMemory } from '../../model/watch.js';
import { recordedDays } from '../../replay/days.js';
import { WholeAirflow } from '../../replay/whole.js';
import { pastOfWatched } from './pasts.js';
import { type Extras, playedTimeline } from './played.js';

/** Production's recorded days, the newest first. One that has yet to come to any deadline by `untilMs` goes second. */
export function dayDrawings(
  ledger: Ledger,
  dags: ReadonlyMap<string, DagMemory>,
  untilMs: number,
  urlOf: Extras['urlOf'],
): Drawing[] {
  const pasts: Past[] = [];
  for (const [key, memory] of dags) {
    const runs = ledger.historyOf(key)?.runs.map(({ recorded }) => recorded) ?? [];
    pasts.push(pastOfWatched(key, runs, memory));
  }
  const history = ledger.historyOf([...dags.keys()].find((key) => ledger.historyOf(key)) ?? '');
  const days = history ? recordedDays(WholeAirflow.of(ledger, history)) : [];
  if (days[0]?.hasDeadline === false && days[0].endMs > untilMs && days.some(({ hasDeadline }) => hasDeadline))
    days.unshift(...days.splice(1, 1));

  return days.map(({ endMs, end, play }) => {
    const date = DateTime.fromMillis(endMs - 1, { zone: zoneOf(end), locale: 'en-GB' }).toFormat('cccc d MMMM yyyy');
    const until = deadlineName(end) === '00:00' ? '' : `, up to ${deadlineName(end)}`;
    return { title: date + until, draw: () => playedTimeline(play(), { pasts, urlOf }) };
  });
}
