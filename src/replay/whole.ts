import type { ChainStep } from '../model/comparison.js';
import type { EditsByDag } from '../model/edit.js';
import type { Blame } from '../model/forecast.js';
import type { Estate, History, RecordedRun } from '../model/history.js';
import type { Rules } from '../model/rules.js';
import { toMillisecond } from '../statistics/summary.js';
import { type Cast, castOf, type Member } from './cast.js';
import { Fitter } from './fitter.js';
import { lineUp, type LineUp } from './line-up.js';
import { todaysDues } from './moves.js';
import type { Played } from './nodes.js';
import { blameOf, chainOf, lastNodeOf, type Stall, stallIn } from './outcome.js';
import { replayTogether } from './replay.js';

/** What edits do to one run. */
export interface Effect {
  run: RecordedRun;
  /** The changes in its finish and in when it is due. */
  finishSeconds: number;
  shiftSeconds: number;
  /** The change in its finish, less a move that was meant. */
  costSeconds: number;
  /** Present if it ends later. */
  blame?: Blame;
}

export interface Outcome {
  /** A run that the edits do away with, or that never ends, has none. */
  effects: Map<RecordedRun, Effect>;
  /** Present if runs that used to end now wait for ever. */
  stall?: Stall;
  /** The most tasks on workers at once, if that is more than Airflow is known to allow. */
  untriedPeak?: number;
}

export interface Scope {
  /** Replay only the hours around this run. */
  around?: RecordedRun;
  /** The DAG whose ignored tasks take no time. */
  ignoringKey?: string;
}

type Times = Map<RecordedRun, { askedSeconds: number; finishSeconds: number }>;

/** Airflow's own default, for each scheduler. */
const USUAL_PARALLELISM = 32;
/** A chain of DAGs starts within a day of its end, and a moved run goes at most half a day. */
const BEFORE_MS = 24 * 3_600_000;
const AFTER_MS = 12 * 3_600_000;
/** A price asks for a few outcomes, and each changed DAG asks for the same ones again. */
const MOST_KEPT = 4;

const shared = new WeakMap<Estate, WholeAirflow>();

/** Every recorded run of an Airflow on one clock, with and without edits. */
export class WholeAirflow {
  readonly cast: Cast;
  /** The DAGs whose recorded links form a ring. Their runs keep their recorded times. */
  readonly tangledIds = new Set<string>();
  private readonly unlinked = new Set<Member>();
  private readonly rules = new Map<string, Rules>();
  private readonly dues: Map<Member, number>;
  private parallelism?: number;
  private recordedPeak = 0;
  private readonly bases: { scope: Scope; times: Times; peak: number }[] = [];
  private readonly outcomes: { scope: Scope; edits: EditsByDag; outcome: Outcome }[] = [];
  private onOldSchedules?: Times;

  private constructor(
    readonly estate: Estate,
    focus: History,
  ) {
    this.cast = castOf(estate, focus);
    const newest = this.cast.members.findLast(({ profile }) => profile.setup)?.profile.setup;
    this.parallelism = estate.parallelism ?? newest?.parallelism ?? undefined;
    this.dues = todaysDues(this.cast);
    this.fit();
  }

  /** DAGs that are priced on the estate's own histories share their replays. */
  static of(estate: Estate, focus: History): WholeAirflow {
    if (estate.historyOf(focus.key) !== focus) return new WholeAirflow(estate, focus);
    const whole = shared.get(estate) ?? new WholeAirflow(estate, focus);
    shared.set(estate, whole);
    return whole;
  }

  rulesOf(key: string): Rules {
    const rules = this.rules.get(key) ?? this.estate.rulesOf(key);
    this.rules.set(key, rules);
    return rules;
  }

  outcomeWith(edits: EditsByDag, scope: Scope = {}): Outcome {
    const kept = this.outcomes.find((own) => isSameScope(own.scope, scope) && areSameEdits(own.edits, edits));
    if (kept) return kept.outcome;
    const before = this.baseIn(scope);
    const { line, played, peak } = this.play(edits, scope, this.dues);
    const isEdited = (key: string): boolean => (edits.get(key)?.length ?? 0) > 0;

    const effects = new Map<RecordedRun, Effect>();
    for (const [{ run, dag }, own] of played) {
      const old = run && before.times.get(run);
      const last = old && lastNodeOf(own, this.rulesOf(dag.key));
      if (!last || last.endSeconds === Infinity) continue;
      const finishSeconds = toMillisecond(last.endSeconds - old.finishSeconds);
      const shiftSeconds = toMillisecond(own.askedSeconds - old.askedSeconds);
      const costSeconds = line.moved.has(own.play) ? toMillisecond(finishSeconds - shiftSeconds) : finishSeconds;
      const blame = finishSeconds > 0 ? blameOf(last, isEdited) : undefined;
      effects.set(run, { run, finishSeconds, shiftSeconds, costSeconds, blame });
    }
    const triedPeak = Math.max(USUAL_PARALLELISM, this.recordedPeak, before.peak);
    const stalled = [...played].filter(([{ run }]) => run && before.times.has(run)).map(([, own]) => own);
    const outcome = {
      effects,
      stall: stallIn(stalled),
      untriedPeak: this.parallelism === undefined && peak > triedPeak ? peak : undefined,
    };
    this.outcomes.unshift({ scope, edits, outcome });
    this.outcomes.splice(MOST_KEPT);
    return outcome;
  }

  /** What one run's end waits for with some edits, the last first. */
  pathOf(run: RecordedRun, edits: EditsByDag): ChainStep[] {
    for (const [member, own] of this.play(edits, { around: run }, this.dues).played) {
      const last = member.run === run ? lastNodeOf(own, this.rulesOf(member.dag.key)) : undefined;
      if (last) return chainOf(last);
    }
    return [];
  }

  /** How much later a run would be due and would end, had every DAG had today's schedule. */
  lagOnTodaysSchedules(run: RecordedRun): Pick<Effect, 'finishSeconds' | 'shiftSeconds'> {
    if (this.dues.size === 0) return { finishSeconds: 0, shiftSeconds: 0 };
    this.onOldSchedules ??= this.timesOf(this.play(new Map(), {}, new Map()).played);
    const [then, now] = [this.onOldSchedules.get(run), this.baseIn({}).times.get(run)];
    if (!then || !now) return { finishSeconds: 0, shiftSeconds: 0 };
    return {
      finishSeconds: now.finishSeconds - then.finishSeconds,
      shiftSeconds: now.askedSeconds - then.askedSeconds,
    };
  }

  /** Finds each run's own delays. It goes again if that shows a ring of links, or Airflow's parallelism. */
  private fit(): void {
    const { plays, byMember } = lineUp(this.cast, { members: this.cast.members, unlinked: this.unlinked });
    const fitter = new Fitter(new Map([...byMember].map(([{ profile }, play]) => [play, profile])));
    const { runs } = replayTogether(plays, { parallelism: this.parallelism, fitter });
    const stalled = new Set(runs.filter(({ endSeconds }) => endSeconds === Infinity).map(({ play }) => play));
    for (const [member, play] of byMember) {
      member.own = play.own;
      if (!stalled.has(play)) continue;
      this.unlinked.add(member);
      if (play.awaited || !('atSeconds' in play.asked)) this.tangledIds.add(member.dag.key);
    }
    this.recordedPeak = fitter.peak;
    // Airflow's setting is for each scheduler, so with several the history shows more.
    const isTooLow = this.estate.parallelism === undefined && this.recordedPeak > (this.parallelism ?? Infinity);
    const shown = isTooLow ? this.recordedPeak : this.parallelism === undefined ? fitter.shownParallelism : undefined;
    this.parallelism = shown ?? this.parallelism;
    if (stalled.size > 0 || shown !== undefined) this.fit();
  }

  private baseIn(scope: Scope): { times: Times; peak: number } {
    const kept = this.bases.find((own) => isSameScope(own.scope, scope));
    if (kept) return kept;
    const { played, peak } = this.play(new Map(), scope, this.dues);
    const base = { scope, times: this.timesOf(played), peak };
    this.bases.push(base);
    return base;
  }

  private timesOf(played: ReadonlyMap<Member, Played>): Times {
    const times: Times = new Map();
    for (const [{ run, dag }, own] of played) {
      const finishSeconds = lastNodeOf(own, this.rulesOf(dag.key))?.endSeconds ?? Infinity;
      if (run && finishSeconds < Infinity) times.set(run, { askedSeconds: own.askedSeconds, finishSeconds });
    }
    return times;
  }

  private play(
    edits: EditsByDag,
    { around, ignoringKey }: Scope,
    dues: ReadonlyMap<Member, number>,
  ): { line: LineUp; played: Map<Member, Played>; peak: number } {
    const { cast, estate, unlinked, parallelism } = this;
    const isNear = ({ profile }: Member): boolean =>
      !around ||
      (profile.endMs > around.profile.startMs - BEFORE_MS && profile.dueMs < around.profile.endMs + AFTER_MS);
    const today = { pools: estate.pools, edits, dues, ignoringKey };
    const line = lineUp(cast, { members: cast.members.filter(isNear), today, unlinked });
    const { runs, peak } = replayTogether(line.plays, { parallelism });
    const byPlay = new Map(runs.map((run) => [run.play, run]));
    const played = new Map<Member, Played>();
    for (const [member, play] of line.byMember) played.set(member, byPlay.get(play)!);
    return { line, played, peak };
  }
}

function isSameScope(a: Scope, b: Scope): boolean {
  return a.around === b.around && a.ignoringKey === b.ignoringKey;
}

function areSameEdits(a: EditsByDag, b: EditsByDag): boolean {
  return [...new Set([...a.keys(), ...b.keys()])].every((key) => {
    const [own = [], other = []] = [a.get(key), b.get(key)];
    return own.length === other.length && own.every((edit, index) => edit === other[index]);
  });
}
