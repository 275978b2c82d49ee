import { greatest, group, sort } from 'd3-array';
import { type Change, changesToTry, type Night } from '../../edits/supposed/for-misses.js';
import { nightLedger } from '../../ledger/night.js';
import { type Ledger, marginOf } from '../../model/ledger.js';
import type { RecordedRun } from '../../model/history.js';
import type { CauseTotal, Fix, Miss } from '../../model/review.js';
import type { Rules } from '../../model/rules.js';
import { HOUR_MS } from '../../model/time.js';
import { type Effect, AllDags } from '../../replay/all-dags.js';
import { lossOf } from '../deadline-count.js';

/** A month of nights. Of more misses, so many are replayed, evenly spread. */
const MOST_NIGHTS = 31;
/** The changes of one kind are first tried on so many nights, and only the best of them on all. */
const TRIAL_NIGHTS = 3;
/** No run is moved further, so this has all that it could get in the way of. */
const MOVED_MS = 12 * HOUR_MS;

interface Surroundings {
  ledger: Ledger;
  rulesOf: (key: string) => Rules;
}

interface Replayed extends Night {
  allDags: AllDags;
  run: RecordedRun;
  /** Whether each change that has been replayed on it would have saved it. */
  tried: Map<Change, boolean>;
}

/** Replays the nights that ran through and were late, as they went, with each change that might have saved them. */
export function fixesFor(
  causes: readonly CauseTotal[],
  surroundings: Surroundings,
): { fixes: Fix[]; replayed: number } {
  const misses = sort(
    causes.flatMap((total) => total.misses),
    ({ occurrence }) => occurrence.deadlineMs,
  ).filter((miss) => ranThrough(miss, surroundings.ledger));
  const nights = spread(misses, MOST_NIGHTS).flatMap((miss) => replayedOf(miss, surroundings) ?? []);

  const fixes: Fix[] = [];
  for (const alike of changesToTry(nights, causes, surroundings.ledger)) {
    const best = bestOf(alike, nights, surroundings);
    const saved = best ? nights.filter((night) => isSaved(night, best, surroundings)).map(({ miss }) => miss) : [];
    if (best && saved.length > 0)
      fixes.push({ words: best.words, flags: best.flags, isDone: best.isDone, subject: best.subject, saved });
  }
  return { fixes: mostSavedFirst(largestOfEachSubject(fixes)), replayed: nights.length };
}

/** The fixes of several deadlines. One that serves more than one of them has all of its misses. */
export function mergedFixes(fixes: readonly Fix[]): Fix[] {
  const alike = group(fixes, ({ subject, flags }) => JSON.stringify([subject, flags]));
  const merged = [...alike.values()].map((same) => ({ ...same[0]!, saved: same.flatMap(({ saved }) => saved) }));
  return mostSavedFirst(largestOfEachSubject(merged));
}

/** Of two changes to one thing, the first stands unless the other saves more. */
function largestOfEachSubject(fixes: readonly Fix[]): Fix[] {
  return [...group(fixes, ({ subject }) => subject).values()].map((some) =>
    greatest(some, ({ saved }) => saved.length)!,
  );
}

/** Of two that save as many, the one that saves other misses than those before it comes first. */
function mostSavedFirst(fixes: readonly Fix[]): Fix[] {
  const left = new Set(fixes);
  const saved = new Set<Miss>();
  const ranked: Fix[] = [];
  while (left.size > 0) {
    const othersOf = (fix: Fix): number => fix.saved.filter((miss) => !saved.has(miss)).length;
    const next = greatest(left, (a, b) => a.saved.length - b.saved.length || othersOf(a) - othersOf(b))!;
    left.delete(next);
    ranked.push(next);
    for (const miss of next.saved) saved.add(miss);
  }
  return ranked;
}

/** No speed would have saved a night that failed, or that a person had to mend. */
function ranThrough({ dagId, occurrence: { run, finishMs, isByHand, cause } }: Miss, ledger: Ledger): boolean {
  const profile = run && finishMs !== undefined && !isByHand ? ledger.profileOf(dagId, run.runId) : undefined;
  const isOfTime = !cause || 'seconds' in cause || cause.kind === 'less-time' || cause.kind === 'moved';
  return profile !== undefined && !profile.isUnfit && isOfTime;
}

function spread<Item>(items: readonly Item[], most: number): Item[] {
  const count = Math.min(most, items.length);
  return Array.from({ length: count }, (_, index) => items[Math.floor(((index + 0.5) * items.length) / count)]!);
}

/** Undefined for a night whose cause lay in a run that is no longer kept, as no change to that could be tried. */
function replayedOf(miss: Miss, surroundings: Surroundings, aroundMs = 0): Replayed | undefined {
  const { dagId, occurrence } = miss;
  const profile = surroundings.ledger.profileOf(dagId, occurrence.run!.runId)!;
  const ledger = nightLedger(dagId, occurrence, profile, surroundings, aroundMs);
  const history = ledger.historyOf(dagId);
  const run = history?.runs.find(({ recorded }) => recorded.runId === profile.runId);
  if (!history || !run || ledger.factsOf(miss.cause.dagId).profiles.length === 0) return undefined;
  const allDags = AllDags.of(ledger, history);
  return {
    miss,
    allDags,
    run,
    workload: run.workload,
    path: allDags.pathWith(new Map(), { around: run }),
    tried: new Map(),
  };
}

/** The first of those that save most of a few nights, and would have made no other deadline late. */
function bestOf(alike: readonly Change[], nights: readonly Replayed[], surroundings: Surroundings): Change | undefined {
  const bearing = nights.filter((night) => alike.some((change) => change.bearsOn(night)));
  const trials = spread(bearing, TRIAL_NIGHTS);
  const isMove = ({ edits }: Change): boolean => [...edits.values()].flat().some(({ kind }) => kind === 'schedule');
  let wider: Replayed[] | undefined;
  for (const change of alike.length === 1 ? alike : mostSavingFirst(alike, trials, surroundings)) {
    if (!isMove(change) || change.isDone) return change;
    wider ??= trials.flatMap(({ miss }) => replayedOf(miss, surroundings, MOVED_MS) ?? []);
    if (!wider.some((night) => harmsOthers(night, effectsOf(night, change), surroundings))) return change;
  }
  return undefined;
}

/** A change that saves every night cannot be beaten, so it is given before the later ones are replayed. */
function* mostSavingFirst(
  changes: readonly Change[],
  nights: readonly Replayed[],
  surroundings: Surroundings,
): Generator<Change> {
  const savedBy = new Map<Change, number>();
  for (const change of changes) {
    const saved = nights.filter((night) => isSaved(night, change, surroundings)).length;
    if (saved === nights.length) yield change;
    else savedBy.set(change, saved);
  }
  yield* sort(savedBy.keys(), (change) => -savedBy.get(change)!);
}

function effectsOf({ allDags, run }: Replayed, { edits }: Change): ReadonlyMap<RecordedRun, Effect> {
  return allDags.outcomeWith(edits, { around: run }).effects;
}

function isSaved(night: Replayed, change: Change, surroundings: Surroundings): boolean {
  if (!night.tried.has(change))
    night.tried.set(change, change.bearsOn(night) && wouldSave(night, change, surroundings));
  return night.tried.get(change)!;
}

function wouldSave(night: Replayed, change: Change, surroundings: Surroundings): boolean {
  const { dagId, occurrence } = night.miss;
  const effects = effectsOf(night, change);
  const effect = effects.get(night.run);
  const isMet = effect !== undefined && marginOf(occurrence)! >= lossOf(effect, surroundings.rulesOf(dagId));
  return isMet && !harmsOthers(night, effects, surroundings);
}

function harmsOthers(
  { allDags }: Replayed,
  effects: ReadonlyMap<RecordedRun, Effect>,
  { ledger, rulesOf }: Surroundings,
): boolean {
  return allDags.deployment.pastRuns.some(({ dag: { key }, profile, run }) => {
    const seconds = lossOf(run && effects.get(run), rulesOf(key));
    const occurrence = seconds > 0 ? ledger.occurrenceOf(key, profile.runId, rulesOf(key)) : undefined;
    return occurrence?.status === 'met' && marginOf(occurrence)! < seconds;
  });
}
