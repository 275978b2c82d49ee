import { greatest, sum } from 'd3-array';
import type { Candidate } from '../../edits/recorded/candidate.js';
import { shapeOf } from '../../edits/recorded/shape-steps.js';
import type { EarlierLedgers } from '../../ledger/before.js';
import { waitersOf } from '../../model/chains.js';
import { editsOf, type Modification } from '../../model/edit.js';
import { deadlinesOf, type Downstream, type Forecast } from '../../model/forecast.js';
import { type History, profilesOf } from '../../model/history.js';
import type { Ledger } from '../../model/ledger.js';
import { lastOf } from '../../model/lists.js';
import type { Profile } from '../../model/profile.js';
import { toleranceOf } from '../../model/rules.js';
import { DEFAULT_POOL } from '../../model/run.js';
import type { StepPrice } from '../../model/watch.js';
import { price } from '../../replay/price.js';
import { Replayer } from '../../replay/replay.js';
import { withItsWaits } from '../../replay/waits.js';
import { median, robustSpread, toMillisecond } from '../../statistics/summary.js';
import { RECENT_RUNS, SAMPLED_RUNS } from '../../statistics/tuning.js';
import { forecastOf } from '../forecast.js';
import { delaysAnother, isLateOften, missesDeadline, overLimitIn } from '../slowdowns.js';

export type Priced = Candidate & { price: StepPrice };
/** A change of shape has no kind before it has a price. */
export type Unpriced = Omit<Candidate, 'kind'> & Partial<Pick<Candidate, 'kind'>>;

/** Of steps that pass the limits only together, one is named from this share of their cost. */
const NAMED_SHARE = 0.1;
/** Each costs replays of the whole chain, so the rest are priced only together. */
const MOST_PRICED_ALONE = 5;

/** Prices steps that came in the same run: each by itself, and then all together. */
export function pricedSteps(
  steps: readonly Unpriced[],
  history: History,
  ledger: Ledger,
  earlier: EarlierLedgers,
): Priced[] {
  const [first] = steps;
  if (!first) return [];
  const { key } = history;
  const forecastWith = (modifications: readonly Modification[]): Forecast | undefined => {
    if (!mayMatter(modifications, first.since, history, ledger)) return undefined;
    const before = earlier.before(key, first.since);
    const earlierHistory = before.historyOf(key);
    const question = { modifications, bounds: [], rules: ledger.rulesOf(key), ledger: before, speaksForOthers: true };
    return earlierHistory && borneOut(forecastOf(earlierHistory, question).forecast, first.since, ledger);
  };

  const sizeOf = ({ fromSeconds, toSeconds }: Unpriced): number => Math.abs(toSeconds - fromSeconds);
  const sorted = steps.toSorted((a, b) => sizeOf(b) - sizeOf(a));
  // Each of a task's models has been charged with all that the task felt, so those do not add up.
  const addsUp = steps.length > 1 && steps.every(({ step }) => step === null);
  const together = addsUp ? forecastWith(sorted.flatMap(({ modifications }) => modifications)) : undefined;
  return sorted.map((step, index) => {
    const alone = index < MOST_PRICED_ALONE ? forecastWith(step.modifications) : undefined;
    const { kind = isGain(alone) ? 'faster' : 'slower' } = step;
    const alonePrice = priceIn(alone, kind);
    const share = sum(together?.causes ?? [], ({ taskId, seconds }) => (taskId === step.taskId ? seconds : 0));
    const isPart = together && priceIn(together, kind).matters && share / together.changeSeconds >= NAMED_SHARE;
    const joint = { ...alonePrice, changeSeconds: toMillisecond(share), matters: true };
    return {
      ...step,
      ...(!step.kind && shapeIn(step, alone)),
      kind,
      price: !alonePrice.matters && isPart ? joint : alonePrice,
    };
  });
}

/** Without the effects on other DAGs that their real runs since do not show, and with none larger than those show. */
function borneOut(forecast: Forecast, since: Profile, ledger: Ledger): Forecast {
  const downstream: Downstream[] = [];
  for (const other of forecast.downstream) {
    const replayed = other.changeSeconds || other.delaySeconds;
    const runs = ledger.historyOf(other.dagId)?.runs.map(({ recorded }) => recorded) ?? [];
    const finishOf = (run: Profile): number => (run.endMs - ledger.chainStartOf(other.dagId, run).run.dueMs) / 1000;
    const before = runs
      .filter(({ endMs }) => endMs <= since.startMs)
      .slice(-RECENT_RUNS)
      .map(finishOf);
    const after = runs
      .filter(({ endMs }) => endMs > since.startMs)
      .slice(0, RECENT_RUNS)
      .map(finishOf);
    if (replayed === 0 || before.length === 0 || after.length === 0) continue;
    const usual = median(before);
    const error =
      robustSpread(before.map((seconds) => seconds - usual)) * Math.sqrt(1 / before.length + 1 / after.length);
    const shown = Math.sign(replayed) * (median(after) - usual);
    if (shown < Math.max(Math.abs(replayed) / 2, 2 * error)) continue;
    downstream.push({
      ...other,
      changeSeconds: toMillisecond(Math.sign(replayed) * Math.min(shown, Math.abs(replayed))),
    });
  }
  return { ...forecast, downstream };
}

/** A change of shape is slower or faster by its price. */
function isGain(forecast: Forecast | undefined): boolean {
  return (
    forecast !== undefined &&
    forecast.finishSeconds < 0 &&
    !missesDeadline({ forecast }) &&
    !delaysAnother({ forecast })
  );
}

/** It goes by the part of it that costs most. */
function shapeIn(step: Unpriced, forecast: Forecast | undefined): Pick<Candidate, 'taskId' | 'shape'> {
  const named = forecast?.causes.filter((cause) => shapeOf(cause)) ?? [];
  const cause =
    greatest(named, ({ seconds }) => Math.abs(seconds)) ??
    step.modifications.find((modification) => modification.cause)?.cause;
  return { taskId: cause?.taskId ?? null, shape: shapeOf(cause) };
}

function priceIn(forecast: Forecast | undefined, kind: Candidate['kind']): StepPrice {
  if (!forecast) return { changeSeconds: 0, toleranceSeconds: 0, matters: false, delays: [] };
  const { finishSeconds, changeSeconds, toleranceSeconds, downstream } = forecast;
  const meetsMore = deadlinesOf(forecast).some((count) => isLateOften(count.metAfter - count.metBefore, count.runs));
  const isWelcome = changeSeconds < -toleranceSeconds || (meetsMore && changeSeconds < 0);
  const delays = downstream
    .map((other) => ({ dagId: other.dagId, seconds: other.changeSeconds }))
    .filter(({ seconds }) => seconds > 0 === (kind === 'slower'));
  const matters = kind === 'slower' ? overLimitIn({ forecast }) !== undefined : isWelcome;
  return { changeSeconds: finishSeconds, toleranceSeconds, matters, delays };
}

/** Spares the replay of other DAGs, where the edits are well within this one's limits and can reach no deadline. */
function mayMatter(modifications: readonly Modification[], since: Profile, history: History, ledger: Ledger): boolean {
  const { key, runs } = history;
  const edits = editsOf(modifications);
  if (edits.some(({ kind }) => kind !== 'scale' && kind !== 'lengthen')) return true;
  const pools = new Set(lastOf(runs).workload.tasks.map(({ pool }) => pool));
  const sharers = [...pools].flatMap((pool) => (pool === DEFAULT_POOL ? [] : ledger.usersOf(pool)));
  const others = [...sharers, ...waitersOf(key, ledger)].filter((other) => other !== key);
  if ([key, ...others].some((dagId) => ledger.rulesOf(dagId).deadline)) return true;

  const rules = ledger.rulesOf(key);
  const before = profilesOf(history)
    .filter(({ dueMs }) => dueMs < since.dueMs)
    .slice(-SAMPLED_RUNS);
  const toleranceSeconds = toleranceOf(rules, median(before.map(({ wallSeconds }) => wallSeconds)));
  // A task with slack in its own DAG may still hold a slot or a sensor up, by as much as it grew.
  const grown = sum(modifications, ({ cause }) => Math.abs((cause?.to ?? 0) - (cause?.from ?? 0)));
  const alone = price(edits, before.map(withItsWaits), new Replayer(rules.endTaskId));
  const mostSeconds = others.length > 0 ? grown : Math.max(-alone.lowSeconds, alone.highSeconds);
  // The price itself is of other runs, so this leaves room.
  return mostSeconds > toleranceSeconds / 2;
}
