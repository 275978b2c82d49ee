import { sum } from 'd3-array';
import { DAY_MS } from '../model/time.js';
import type { Slots, StepFinding } from '../model/watch.js';
import { levelOf } from '../statistics/change-points.js';
import { toLog, toSeconds } from '../statistics/noise.js';
import { isInSlots, isNightly, risenSlotsOf, withoutSeasons } from '../statistics/seasons.js';
import { lastingMsOf, sidesOfCut, type Step, stepsIn } from '../statistics/steps.js';
import { EARLY_FACTOR, LASTING_RUNS, SHOWN_SHARE } from '../statistics/tuning.js';
import type { Series, Timing } from './series.js';

/** What the finder needs of a step that has been told. */
export type Told = Pick<StepFinding, 'sinceMs' | 'fromSeconds' | 'toSeconds' | 'slots'>;

export interface LevelChange extends Step<Timing> {
  /** Present if only some weekdays or hours changed. */
  slots?: Slots;
}

/** Five weeks show each weekday five times. Older days serve only to show patterns. */
const SEARCHED_MS = 36 * DAY_MS;

/** One subject's times, with the calendar's patterns and the steps that are known taken out. `watch` and `trends` find every change in it. */
export class ChangeFinder {
  private readonly past: readonly Timing[];
  private readonly rest: readonly Timing[];

  constructor(
    readonly series: Series,
    private readonly told: readonly Told[] = [],
  ) {
    const { timings } = series;
    this.past = withoutPatterns(told.length > 0 ? this.shifted(timings, -1) : timings);
    // A day's median varies less than its runs do, so the two do not mix.
    const fromMs = isNightly(timings) ? (timings.at(-1)?.dueMs ?? 0) - SEARCHED_MS : Infinity;
    this.rest = this.past.filter(({ isDaily, dueMs }) => !isDaily || dueMs > fromMs);
  }

  /** Oldest first, with those that are over. */
  changes(): LevelChange[] {
    const steps: LevelChange[] = stepsIn(this.rest, this.past);
    const ofSlots = this.stepOfSlots();
    // A pattern that has begun may also show as a step each time that it comes round.
    const isApart = ({ after }: Step<Timing>): boolean => after[0]!.dueMs < ofSlots!.after[0]!.dueMs - DAY_MS;
    // What is left around a step that has been told is only the error of its size or its date.
    const toldMs = Math.max(...this.told.map(({ sinceMs }) => sinceMs));
    const isLater = ({ after }: Step<Timing>): boolean =>
      after[0]!.dueMs - toldMs >= lastingMsOf(toldMs - this.rest[0]!.dueMs);
    const all = ofSlots ? [...steps.filter(isApart), ofSlots] : steps;
    return all
      .filter((step) => this.told.length === 0 || isLater(step))
      .map((step) => {
        const offset = this.offsetAt(step.after[0]!.dueMs);
        return { ...step, from: step.from + offset, to: step.to + offset };
      });
  }

  /** A step that has been told, with the runs that there are now. It keeps its date. Undefined once its runs are gone. */
  changeOf(step: Told): LevelChange | undefined {
    const timings = this.shifted(this.rest, 1).filter(({ dueMs }) => dueMs < step.sinceMs || isOf(step, dueMs));
    const start = timings.findIndex(({ dueMs }) => dueMs >= step.sinceMs);
    const nextMs = Math.min(...this.told.map(({ sinceMs }) => (sinceMs > step.sinceMs ? sinceMs : Infinity)));
    const end = timings.findLastIndex(({ dueMs }) => dueMs < nextMs) + 1;
    const { before, after } = sidesOfCut(timings, { since: 0, start: Math.max(0, start), end });
    const [lastUsual, firstChanged] = [before.at(-1), after[0]];
    if (!lastUsual || !firstChanged) return undefined;
    const [from, toldTo, level] = [toLog(step.fromSeconds), toLog(step.toSeconds), levelOf(after)];
    // More runs correct its size. A level far from that is another step.
    const to = Math.abs(level - toldTo) < SHOWN_SHARE * Math.abs(toldTo - from) ? level : toldTo;
    const certainty = after.length < LASTING_RUNS ? 'early' : 'sure';
    return { before, after, lastUsual, firstChanged, from, to, certainty, slots: step.slots };
  }

  /** What the runs that a step is of have taken since, without the patterns. */
  secondsSince(step: Told): { dueMs: number; seconds: number }[] {
    const since = this.rest.filter(({ dueMs }) => isOf(step, dueMs));
    return this.shifted(since, 1).map(({ dueMs, value }) => ({ dueMs, seconds: toSeconds(value) }));
  }

  /** The same test, of the runs before some weekdays or hours rose and of only those since. */
  private stepOfSlots(): LevelChange | undefined {
    const rise = Math.log(EARLY_FACTOR);
    const usual = Math.min(...this.rest.map(({ value }) => value));
    if (this.rest.filter(({ value }) => value - usual >= rise).length < LASTING_RUNS) return undefined;
    const searchedMs = this.rest[0]!.dueMs;
    const timings = this.shifted(
      this.series.timings.filter(({ dueMs }) => dueMs >= searchedMs),
      -1,
    );
    const risen = risenSlotsOf(timings, rise);
    // A whole run's slow hours are mostly waits for other DAGs, which differ from day to day.
    if (!risen || (risen.by === 'hour' && this.series.taskId === null)) return undefined;
    const { sinceMs, ...slots } = risen;
    const like = timings.filter(({ dueMs }) => dueMs < sinceMs || isInSlots(dueMs, slots));
    const step = stepsIn(like, []).find(({ from, to, after }) => to > from && after[0]!.dueMs >= sinceMs);
    const lastUsual = step?.before.findLast(({ dueMs }) => dueMs <= step.lastUsual.dueMs && isInSlots(dueMs, slots));
    if (!step || !lastUsual || step.certainty === 'early') return undefined;
    // One hang can take the same hours of two days.
    if (step.after.at(-1)!.dueMs - step.after[0]!.dueMs < 2 * DAY_MS) return undefined;
    // In its second week or on its second day, a step of all runs has come round twice in only some slots.
    const others = timings.filter(({ dueMs }) => !isInSlots(dueMs, slots));
    const start = others.findIndex(({ dueMs }) => dueMs >= step.after[0]!.dueMs);
    if (start < 1) return undefined;
    const rest = sidesOfCut(others, { since: 0, start, end: others.length });
    if (levelOf(rest.after) - levelOf(rest.before) > SHOWN_SHARE * (step.to - step.from)) return undefined;
    // Its runs were picked for being slow, so the fewest that are a step prove nothing without a merge.
    return { ...step, lastUsual, slots, certainty: step.after.length > LASTING_RUNS ? step.certainty : 'likely' };
  }

  private offsetAt(ms: number): number {
    return sum(this.told, (step) => (isOf(step, ms) ? toLog(step.toSeconds) - toLog(step.fromSeconds) : 0));
  }

  private shifted(timings: readonly Timing[], sign: number): Timing[] {
    return timings.map((timing) => ({ ...timing, value: timing.value + sign * this.offsetAt(timing.dueMs) }));
  }
}

function isOf({ sinceMs, slots }: Told, ms: number): boolean {
  return ms >= sinceMs && (!slots || isInSlots(ms, slots));
}

/** A pattern that all tasks share is in their load as well, and must not be taken out twice. */
function withoutPatterns(timings: readonly Timing[]): readonly Timing[] {
  const even = withoutSeasons(timings);
  if (even.every((timing, index) => timing === timings[index])) return timings;
  const loads = withoutSeasons(timings.map(({ dueMs, isDaily, load }) => ({ dueMs, isDaily, value: load })));
  return even.map((timing, index) => ({ ...timing, load: loads[index]?.value ?? timing.load }));
}

/**
 * Whether a step has been taken back: for three runs and a day, less than half of it was left, and no more than `toleranceSeconds`.
 * A third of a longer spell's runs may stray.
 */
export function hasEnded(
  step: Told,
  since: readonly { dueMs: number; seconds: number }[],
  toleranceSeconds: number,
): boolean {
  const size = step.toSeconds - step.fromSeconds;
  const shows = ({ seconds }: { seconds: number }): boolean =>
    Math.sign(size) * (seconds - step.fromSeconds) > Math.min(Math.abs(size) / 2, toleranceSeconds);
  let [first, showing] = [0, 0];
  for (const [last, run] of since.entries()) {
    const isLongEnough = (from: number): boolean =>
      last - from + 1 >= LASTING_RUNS && run.dueMs - since[from]!.dueMs >= DAY_MS;
    showing += Number(shows(run));
    while (isLongEnough(first + 1)) showing -= Number(shows(since[first++]!));
    if (isLongEnough(first) && showing < (last - first + 1) / 3) return true;
  }
  return false;
}
