import { setTimeout as sleep } from 'node:timers/promises';
import { listDags } from '../airflow/dags.js';
import { listImportErrors, type ImportErrors } from '../airflow/import-errors.js';
import type { Session } from '../airflow/session.js';
import { sameFiles } from '../checkout/sources.js';
import type { Dag } from '../model/run.js';

export interface Listing extends ImportErrors {
  dags: Dag[];
}

/** Each look lists every DAG, and Airflow looks for new files only every few minutes, so they grow further apart. */
const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 15_000;

export async function readListing(session: Session): Promise<Listing> {
  const [dags, errors] = await Promise.all([listDags(session), listImportErrors(session)]);
  return { dags, ...errors };
}

/** The paths of the checkout in which Airflow has found neither a DAG nor an error. */
export function unknownAmong(paths: readonly string[], { dags, errors }: Listing): string[] {
  const files = [...dags, ...errors].map(({ file }) => file);
  return paths.filter((path) => sameFiles(path, files).length === 0);
}

/** Airflow's DAGs and import errors, once it has parsed these files or the time is up. */
export async function waitForFiles(
  session: Session,
  paths: readonly string[],
  seconds: number,
  signal: AbortSignal,
): Promise<Listing> {
  const deadlineMs = Date.now() + seconds * 1000;
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(1.5 * pauseMs, LONGEST_PAUSE_MS)) {
    await sleep(Math.max(0, Math.min(pauseMs, deadlineMs - Date.now())), undefined, { signal });
    const listing = await readListing(session);
    if (unknownAmong(paths, listing).length === 0 || Date.now() >= deadlineMs) return listing;
  }
}
