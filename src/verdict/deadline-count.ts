import type { History } from '../model/history.js';
import type { Effect, Outcome } from '../replay/all-dags.js';
import { DateTime } from 'luxon';
import { firstDagOf } from '../ledger/owed.js';
import { type Deadline, deadlineMsOf } from '../model/deadline.js';
import type { DeadlineCount } from '../model/forecast.js';
import type { Ledger } from '../model/ledger.js';
import { cronOf } from '../model/profile.js';
import type { Rules } from '../model/rules.js';
import { MINUTE_MS } from '../model/time.js';
import { AllDags } from '../replay/all-dags.js';
import { median } from '../statistics/summary.js';

/** A change on the clock. `changed` and `sure` are absent if there is nothing to replay. */
export interface OnTheClock {
  ledger: Ledger;
  allDags: () => AllDags;
  changed?: Outcome;
  sure?: Outcome;
}

/** The time left on one night: as things are today, with a change, and with its sure modifications alone. */
export type NightMargin = Record<'before' | 'after' | 'sure' | 'chainDueMs', number>;

/** How the nights that a history's runs delivered would stand to their deadlines. */
export function deadlineCountOf(history: History, rules: Rules, clock: OnTheClock): DeadlineCount | null {
  const { deadline } = rules;
  if (!deadline) return null;
  const margins = nightMarginsOf(history, rules, clock);
  const newlyLate = margins.filter(({ before, after }) => before >= 0 && after < 0);
  return {
    dagId: history.key,
    deadline,
    runs: margins.length,
    metBefore: margins.filter(({ before }) => before >= 0).length,
    metAfter: margins.filter(({ after }) => after >= 0).length,
    newlyLate: newlyLate.length,
    lateNightMs: newlyLate.at(-1)?.chainDueMs,
    surelyLate: newlyLate.filter((margin) => margin.sure < 0).length,
    marginBeforeSeconds: median(margins.map(({ before }) => before)),
    marginAfterSeconds: median(margins.map(({ after }) => after)),
  };
}

/** Each run keeps the occurrence that it had. */
export function nightMarginsOf(
  { key, runs }: History,
  rules: Rules,
  { ledger, allDags, changed, sure }: OnTheClock,
): NightMargin[] {
  const { deadline } = rules;
  if (!deadline) return [];
  const seasonMsOf = seasonShifts(key, deadline, ledger);
  const margins: NightMargin[] = [];
  for (const run of runs) {
    const { runId, dueMs } = run.recorded;
    const occurrence = ledger.occurrenceOf(key, runId, rules);
    const effect = changed?.effects.get(run);
    const today = occurrence?.run?.runId === runId && (effect || !changed) && allDags().todaysTimesOf(run);
    if (!occurrence || !today) continue;

    let deadlineMs = occurrence.deadlineMs + (today.askedMs - dueMs);
    if (deadline.kind === 'time') {
      // A schedule that has moved since may have moved into another day's window.
      const chainStart = ledger.chainStartOf(key, run.recorded);
      const movedMs = allDags().todaysDueMsOf(chainStart.key, chainStart.run.runId);
      deadlineMs = movedMs === undefined ? occurrence.deadlineMs : deadlineMsOf(deadline, dueMs, movedMs);
    }
    const before = (deadlineMs - today.finishMs - seasonMsOf(occurrence.chainDueMs)) / 1000;
    margins.push({
      chainDueMs: occurrence.chainDueMs,
      before,
      after: before - lossOf(effect, rules),
      sure: before - lossOf(sure?.effects.get(run), rules),
    });
  }

  return margins;
}

/** How much of its margin a run loses. A time of day stays where it is, and a span moves with the run's own trigger. */
export function lossOf(effect: Effect | undefined, { deadline }: Rules): number {
  return (effect?.finishSeconds ?? 0) - (deadline?.kind === 'after' ? (effect?.shiftSeconds ?? 0) : 0);
}

/** Gives how much later on the deadline's clock a chain would start, had daylight saving been as it is for the newest run. */
function seasonShifts(key: string, deadline: Deadline, ledger: Ledger): (chainDueMs: number) => number {
  const { runs, setups } = ledger.factsOf(firstDagOf(key, ledger));
  const { zone } = cronOf(setups.at(-1)?.setup) ?? {};
  if (deadline.kind !== 'time' || zone === undefined || zone === deadline.zone) return () => 0;
  const aheadMinutesOf = (ms: number): number =>
    DateTime.fromMillis(ms, { zone: deadline.zone }).offset - DateTime.fromMillis(ms, { zone }).offset;
  const newestMinutes = aheadMinutesOf(runs.at(-1)?.dueMs ?? ledger.nowMs);
  return (chainDueMs) => MINUTE_MS * (newestMinutes - aheadMinutesOf(chainDueMs));
}
