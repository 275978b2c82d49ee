import * as z from 'zod';
import { inItsZone } from '../model/cron-zones.js';
import type { DatedSetup } from '../model/facts.js';
import { cronOf, type Setup } from '../model/profile.js';
import type { Dag } from '../model/run.js';
import { ON_TIME_MS, ticksOf } from '../model/schedule.js';
import { DAY_MS } from '../model/time.js';
import { readDetails } from './dags.js';
import { withoutDetail } from './retries.js';
import type { Session } from './session.js';

/** What is known of a DAG before its set-up is read. */
export interface Known {
  /** Its details are read again only if they may have changed since. */
  last?: DatedSetup;
  hasNewVersion?: boolean;
  /** When its scheduled runs were due, oldest first. */
  duesMs: readonly number[];
  /** A zone that the team uses. */
  zone?: string;
}

/** Airflow 2 has no versions, so only the calendar says when to look at a timeout again. */
const FRESH_MS = 7 * DAY_MS;
/** A month of nightly runs shows any change of the clocks in it, and a few of them are enough for that. */
const TELLING_RUNS = [1, 2, 10, 20, 30];

export async function readSetup(
  session: Session,
  dag: Dag,
  { last, hasNewVersion, duesMs, zone }: Known,
): Promise<DatedSetup> {
  const { nowMs } = session;
  const { nextDueMs, maxActiveRuns, owners } = dag;
  const textOf = (timetable: Setup['timetable']): string => JSON.stringify({ ...timetable, zone: undefined });
  const isKnown =
    last &&
    !hasNewVersion &&
    textOf(last.setup.timetable) === textOf(dag.timetable) &&
    (nextDueMs !== null || dag.timetable === null) &&
    Math.floor(last.endMs / FRESH_MS) === Math.floor(nowMs / FRESH_MS);
  const [details, parallelism] = await Promise.all([
    isKnown ? undefined : readDetails(session, dag.dagId),
    session.shared('parallelism', () => readParallelism(session)),
  ]);

  const hasEnded = nextDueMs === null && (details?.endMs ?? Infinity) < nowMs;
  let timetable = hasEnded ? null : (dag.timetable ?? details?.timetable ?? null);
  if (timetable?.kind === 'cron') {
    const lastZone = cronOf(last?.setup)?.zone;
    // Once a zone has been found, it only has to go on fitting.
    const past = TELLING_RUNS.flatMap((age) => duesMs.at(-age) ?? []);
    const telling = nextDueMs === null ? past : [nextDueMs, ...(lastZone ? [] : past)];
    const likely = [lastZone, details?.zone === 'UTC' ? undefined : details?.zone, 'UTC', zone];
    timetable = inItsZone(
      timetable,
      telling,
      likely.filter((name) => name !== undefined),
    );
  }

  // Airflow 2 gives the server's whole path, which is no business of a baseline.
  const path = dag.file;
  const file = path.startsWith('/') ? (/\/dags\/(.*)/.exec(path)?.[1] ?? path.slice(path.lastIndexOf('/') + 1)) : path;
  const timeoutSeconds = details ? (details.runTimeoutSeconds ?? undefined) : last?.setup.timeoutSeconds;
  const setup = {
    file,
    timetable,
    timeoutSeconds,
    owners,
    maxActiveRuns,
    parallelism,
    sharesMaxActiveTasks: session.major === 2,
  };
  const isTold = nextDueMs === null || !timetable || tellsNext(timetable, duesMs.at(-1), nextDueMs, nowMs);
  const state = { isPaused: dag.isPaused || hasEnded, hasImportError: dag.hasImportErrors };
  return { setup, ...state, startMs: nowMs, endMs: nowMs, nextDueMs: isTold ? undefined : nextDueMs };
}

/** A timetable does not tell of a start date that is yet to come, or of the days that a team's own class leaves out. */
function tellsNext(
  timetable: NonNullable<Setup['timetable']>,
  lastMs: number | undefined,
  nextMs: number,
  nowMs: number,
): boolean {
  const tick = ticksOf(timetable, nowMs, nowMs, lastMs)?.at(-1);
  return tick !== undefined && lastMs !== undefined && nextMs <= tick.dueMs + ON_TIME_MS;
}

/** Airflow shows it only with `expose_config`. A 0 is no limit. */
async function readParallelism(session: Session): Promise<number | null> {
  const option = z.object({ value: z.coerce.number().int().positive() });
  const schema = z.object({ sections: z.array(z.object({ options: z.array(option) })) });
  const path = session.path('config', 'section', 'core', 'option', 'parallelism');
  const reply = await session.get(schema, path, {}, 'once').catch(withoutDetail());
  return reply?.sections[0]?.options[0]?.value ?? null;
}
