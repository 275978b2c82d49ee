import type { ChainSegment } from '../model/comparison.js';
import type { EditsByDag } from '../model/edit.js';
import type { Blame } from '../model/forecast.js';
import type { History, RecordedRun } from '../model/history.js';
import type { Ledger } from '../model/ledger.js';
import type { Profile } from '../model/profile.js';
import type { Rules } from '../model/rules.js';
import { toMillisecond } from '../statistics/summary.js';
import { type Deployment, deploymentOf, type PastRun, recordedDeploymentOf } from './deployment.js';
import { Fitter } from './fitter.js';
import { todaysDues } from './moves.js';
import { knownNightsFor } from './neighbours.js';
import type { Node, Played } from './nodes.js';
import {
  blameOf,
  chainOf,
  lastNodeOf,
  linkedSecondsOf,
  type Overrun,
  overrunIn,
  type Stall,
  stallIn,
} from './outcome.js';
import { playsOf } from './plays.js';
import { replayTogether } from './replay.js';
import { parallelismOf, USUAL_PARALLELISM } from './workers.js';

/** What edits do to one run. */
export interface Effect {
  run: RecordedRun;
  /** The changes in its finish and in when it is due. */
  finishSeconds: number;
  shiftSeconds: number;
  /** The change in its finish, less a move that was meant. */
  costSeconds: number;
  /** The change in when it got the last of what it waits for in other runs. */
  linkedSeconds: number;
  /** Present if it ends later, or takes longer. */
  blame?: Blame;
  overrun?: Overrun;
}

export interface Outcome {
  /** A run that the edits do away with, that never ends, or whose neighbours are not known has none. */
  effects: Map<RecordedRun, Effect>;
  /** The DAGs that were replayed, and those of them that were edited. */
  keys: string[];
  editedKeys: string[];
  /** Present if an edited DAG has no run on a night on which these neighbours are known. */
  unknownKeys?: string[];
  /** Present if runs that used to end now wait for ever. */
  stall?: Stall;
  /** How many more tasks are on workers at the busiest moment than without the edits. */
  addedWorkers: number;
  /** The most tasks on workers at once, if that is more than Airflow is known to allow. */
  untriedPeak?: number;
}

/** A run that an edit adds has no `pastRun`. */
export interface PlayedPastRun {
  played: Played;
  pastRun?: PastRun;
}

export interface Scope {
  /** Replay only the hours around this run. */
  around?: RecordedRun;
  /** The DAG whose ignored tasks take no time. */
  ignoringKey?: string;
}

type RunTimes = Record<'askedSeconds' | 'linkedSeconds' | 'finishSeconds', number>;
type Times = Map<RecordedRun, RunTimes>;

/** A chain of DAGs starts within a day of its end, and a moved run goes at most half a day. */
const BEFORE_MS = 24 * 3_600_000;
const AFTER_MS = 12 * 3_600_000;
const HELD_UP_SECONDS = 1;
/** A price asks for a few outcomes, and each changed DAG asks for the same ones again. */
const MOST_KEPT = 4;

const shared = new WeakMap<Ledger, Map<string, AllDags>>();

/** Every recorded run of an Airflow on one clock, with and without edits. */
export class AllDags {
  /** The DAGs whose recorded links form a ring. Their runs keep their recorded times. */
  readonly tangledIds = new Set<string>();
  private readonly unlinked = new Set<PastRun>();
  private readonly rules = new Map<string, Rules>();
  private readonly dues: Map<PastRun, number>;
  private parallelism?: number;
  private recordedPeak = 0;
  private readonly bases: { scope: Scope; times: Times; peak: number }[] = [];
  private readonly outcomes: { scope: Scope; edits: EditsByDag; outcome: Outcome }[] = [];

  private constructor(
    readonly ledger: Ledger,
    readonly deployment: Deployment,
  ) {
    this.parallelism = parallelismOf(
      ledger,
      this.deployment.pastRuns.map(({ profile }) => profile),
    );
    this.dues = todaysDues(this.deployment);
    this.fit();
  }

  /** DAGs that are priced on the ledger's own histories share their replays. With `keys`, it has only those DAGs. */
  static of(ledger: Ledger, focus: History, keys = ledger.keys): AllDags {
    if (ledger.historyOf(focus.key) !== focus) return new AllDags(ledger, deploymentOf(ledger, focus, keys));
    const byKeys = shared.get(ledger) ?? new Map<string, AllDags>();
    shared.set(ledger, byKeys);
    const name = JSON.stringify(keys);
    if (!byKeys.has(name)) byKeys.set(name, new AllDags(ledger, deploymentOf(ledger, focus, keys)));
    return byKeys.get(name)!;
  }

  /** Only these runs, which no edit reaches. */
  static asRecorded(ledger: Ledger, runs: ReadonlyMap<string, readonly Profile[]>): AllDags {
    return new AllDags(ledger, recordedDeploymentOf(runs, ledger));
  }

  rulesOf(key: string): Rules {
    const rules = this.rules.get(key) ?? this.ledger.rulesOf(key);
    this.rules.set(key, rules);
    return rules;
  }

  outcomeWith(edits: EditsByDag, scope: Scope = {}): Outcome {
    const kept = this.outcomes.find((known) => isSameScope(known.scope, scope) && areSameEdits(known.edits, edits));
    if (kept) return kept.outcome;
    const before = this.baseIn(scope);
    const { sinceMs, unknownKeys } = scope.around
      ? { sinceMs: -Infinity }
      : knownNightsFor(edits, this.deployment, this.ledger);
    const isEdited = (key: string): boolean => (edits.get(key)?.length ?? 0) > 0;
    const effects = new Map<RecordedRun, Effect>();
    const { unfinished, peak } = this.play(edits, scope, ({ run, played, last, isMoved }) => {
      const old = before.times.get(run);
      if (!old || run.recorded.dueMs < sinceMs) return;
      const now = timesOf(played, last);
      const finishSeconds = toMillisecond(now.finishSeconds - old.finishSeconds);
      const shiftSeconds = toMillisecond(now.askedSeconds - old.askedSeconds);
      const costSeconds = isMoved ? toMillisecond(finishSeconds - shiftSeconds) : finishSeconds;
      const linkedSeconds = now.linkedSeconds - old.linkedSeconds;
      const { dagId } = played.play;
      // A run that only follows its own new schedule was held up by no other.
      const isOwnMove = isMoved && isEdited(dagId) && costSeconds < HELD_UP_SECONDS;
      const isCulprit = isOwnMove ? (key: string): boolean => key === dagId : isEdited;
      const blame = Math.max(finishSeconds, costSeconds) > 0 ? blameOf(last, isCulprit) : undefined;
      const code = finishSeconds - shiftSeconds > 0 ? this.deployment.dags.get(dagId)?.head : undefined;
      const overrun = code && overrunIn(played, last, code);
      effects.set(run, { run, finishSeconds, shiftSeconds, costSeconds, linkedSeconds, blame, overrun });
    });
    const triedPeak = Math.max(USUAL_PARALLELISM, this.recordedPeak, before.peak);
    const outcome = {
      effects,
      keys: [...this.deployment.dags.keys()],
      unknownKeys,
      editedKeys: [...edits.keys()].filter(isEdited),
      stall: stallIn([...unfinished].filter(([run]) => before.times.has(run)).map(([, played]) => played)),
      addedWorkers: peak - Math.max(this.recordedPeak, before.peak),
      untriedPeak: this.parallelism === undefined && peak > triedPeak ? peak : undefined,
    };
    this.outcomes.unshift({ scope, edits, outcome });
    this.outcomes.splice(MOST_KEPT);
    return outcome;
  }

  /** What the end of the scope's run waits for with some edits, the last first. */
  pathWith(edits: EditsByDag, scope: Scope): ChainSegment[] {
    let path: ChainSegment[] = [];
    this.play(edits, scope, ({ run, last }) => {
      if (run === scope.around) path = chainOf(last);
    });
    return path;
  }

  /** When a run would be asked for and would end, with today's schedules, graphs and levels in every DAG. */
  todaysTimesOf(run: RecordedRun): { askedMs: number; finishMs: number } | undefined {
    const times = this.baseIn({}).times.get(run);
    const msOf = (seconds: number): number => this.deployment.zeroMs + Math.round(1000 * seconds);
    return times && { askedMs: msOf(times.askedSeconds), finishMs: msOf(times.finishSeconds) };
  }

  /** When a run that was made on an older schedule would be due on today's. */
  todaysDueMsOf(key: string, runId: string): number | undefined {
    const pastRun = this.deployment.dags.get(key)?.byRunId.get(runId);
    return pastRun && this.dues.get(pastRun);
  }

  /** Plays some runs, and keeps all their bookings. Without `edits`, they have the graphs and limits of their own day. */
  playAll(pastRuns: readonly PastRun[], edits?: EditsByDag): PlayedPastRun[] {
    const { deployment, ledger, unlinked, parallelism, dues } = this;
    const { plays, byPastRun } = playsOf(deployment, {
      pastRuns,
      unlinked,
      today: edits && { pools: ledger.pools, edits, dues },
    });
    const pastRunOf = new Map([...byPastRun].map(([pastRun, play]) => [play, pastRun]));
    return replayTogether(plays, { parallelism }).runs.map((played) => ({
      played,
      pastRun: pastRunOf.get(played.play),
    }));
  }

  /** Finds each run's own delays. It goes again if that shows a ring of links, or Airflow's parallelism. */
  private fit(): void {
    const { plays, byPastRun } = playsOf(this.deployment, {
      pastRuns: this.deployment.pastRuns,
      unlinked: this.unlinked,
    });
    const fitter = new Fitter(new Map([...byPastRun].map(([{ profile }, play]) => [play, profile])));
    const { runs } = replayTogether(plays, { parallelism: this.parallelism, fitter, onEnd: () => undefined });
    const stalled = new Set(runs.filter(({ endSeconds }) => endSeconds === Infinity).map(({ play }) => play));
    for (const [pastRun, play] of byPastRun) {
      pastRun.delays = play.delays;
      if (!stalled.has(play)) continue;
      this.unlinked.add(pastRun);
      if (play.awaited || !('atSeconds' in play.asked)) this.tangledIds.add(pastRun.dag.key);
    }
    this.recordedPeak = fitter.workers.peak;
    // Airflow's setting is for each scheduler, so with several the history shows more.
    const isTooLow = this.ledger.parallelism === undefined && this.recordedPeak > (this.parallelism ?? Infinity);
    const shown = isTooLow ? this.recordedPeak : this.parallelism === undefined ? fitter.shownParallelism : undefined;
    this.parallelism = shown ?? this.parallelism;
    if (stalled.size > 0 || shown !== undefined) this.fit();
  }

  private baseIn(scope: Scope): { times: Times; peak: number } {
    const kept = this.bases.find((known) => isSameScope(known.scope, scope));
    if (kept) return kept;
    const times: Times = new Map();
    const { peak } = this.play(new Map(), scope, ({ run, played, last }) => times.set(run, timesOf(played, last)));
    const base = { scope, times, peak };
    this.bases.push(base);
    return base;
  }

  /** `read` is called as each run that counts comes to its end. */
  private play(
    edits: EditsByDag,
    { around, ignoringKey }: Scope,
    read: (ended: { run: RecordedRun; played: Played; last: Node; isMoved: boolean }) => void,
  ): { unfinished: Map<RecordedRun, Played>; peak: number } {
    const { deployment, ledger, unlinked, parallelism, dues } = this;
    const isNear = ({ profile }: PastRun): boolean =>
      !around ||
      (profile.endMs > around.profile.startMs - BEFORE_MS && profile.dueMs < around.profile.endMs + AFTER_MS);
    const pastRuns = deployment.pastRuns.filter(isNear);
    const today = { pools: ledger.pools, edits, dues, ignoringKey };
    const { plays, byPastRun, moved } = playsOf(deployment, { pastRuns, today, unlinked });
    const counted = new Map([...byPastRun].map(([{ run }, play]) => [play, run]));
    const onEnd = (played: Played): void => {
      const run = counted.get(played.play);
      const last = run && lastNodeOf(played, this.rulesOf(played.play.dagId));
      if (last) read({ run, played, last, isMoved: moved.has(played.play) });
    };
    const { runs, peak } = replayTogether(plays, { parallelism, onEnd });
    const unfinished = new Map<RecordedRun, Played>();
    for (const played of runs) {
      const run = counted.get(played.play);
      if (run && played.endSeconds === Infinity) unfinished.set(run, played);
    }
    return { unfinished, peak };
  }
}

function timesOf(played: Played, last: Node): RunTimes {
  const { askedSeconds, putOffSeconds } = played;
  return {
    askedSeconds: askedSeconds - putOffSeconds,
    linkedSeconds: linkedSecondsOf(played) - putOffSeconds,
    finishSeconds: last.endSeconds - putOffSeconds,
  };
}

function isSameScope(a: Scope, b: Scope): boolean {
  return a.around === b.around && a.ignoringKey === b.ignoringKey;
}

function areSameEdits(a: EditsByDag, b: EditsByDag): boolean {
  return [...new Set([...a.keys(), ...b.keys()])].every((key) => {
    const [edits = [], other = []] = [a.get(key), b.get(key)];
    return edits.length === other.length && edits.every((edit, index) => edit === other[index]);
  });
}
