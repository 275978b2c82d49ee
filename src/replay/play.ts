import type { Workload } from '../model/workload.js';

// What a replay is given. All times are seconds on one clock.

/** The end of a run, or of one of its tasks. With `isStart`, it is when that task begins to wait. */
export interface End {
  play: Play;
  taskId: string | null;
  isStart?: boolean;
}

export type Moment = { atSeconds: number } | End | { all: readonly Moment[] } | { any: readonly Moment[] };

/** One run among those that are replayed together. */
export interface Play {
  dagId: string;
  workload: Workload;
  /** What its tasks' `notBeforeSeconds` count from. It stays where it is when the run starts at another time. */
  originSeconds: number;
  /** When its schedule, its assets or its trigger ask for it. */
  asked: Moment;
  /** Present if a person asked for it then, once the run before had ended. They would wait for a longer one too. */
  byHandSeconds?: number;
  /** What each sensor or trigger waits for in other runs. */
  awaited?: Map<string, Moment>;
  maxActiveRuns?: number | null;
  /** All of its DAG's runs share max_active_tasks. */
  sharesMaxActiveTasks?: boolean;
  delays?: OwnDelays;
}

/** What Airflow's rules do not explain of a recorded run. Every replay keeps it. */
export interface OwnDelays {
  /** Before its first task, and after its last. */
  startSeconds: number;
  endSeconds: number;
  byTask: Map<string, (OwnDelay | undefined)[]>;
}

export interface OwnDelay {
  /** When its turn first comes, it stands aside for this long and holds no slot. */
  asideSeconds: number;
  /** It holds its slots for this much more than its hop and its work. */
  lagSeconds: number;
  /** From when a sensor should have seen its data to its end. */
  noticeSeconds: number;
  /** How much longer than its interval each poke takes. */
  driftSeconds: number;
  /** Another run explains its wait, so `notBeforeSeconds` no longer holds. */
  isLinked: boolean;
}

export const NO_DELAY: Readonly<OwnDelay> = {
  asideSeconds: 0,
  lagSeconds: 0,
  noticeSeconds: 0,
  driftSeconds: 0,
  isLinked: false,
};

export function endsIn(moment: Moment): End[] {
  if ('atSeconds' in moment) return [];
  if ('play' in moment) return [moment];
  return ('all' in moment ? moment.all : moment.any).flatMap(endsIn);
}

/** A sensor's first poke at or after a moment. Its first of all is at `firstSeconds`. */
export function pokeAfter(cameSeconds: number, firstSeconds: number, periodSeconds: number | undefined): number {
  if (!periodSeconds) return cameSeconds;
  // Sums of times are not exact, and data that comes with a poke must not wait for the next.
  const pokes = Math.ceil((cameSeconds - firstSeconds) / periodSeconds - 1e-6);
  return firstSeconds + periodSeconds * pokes;
}
