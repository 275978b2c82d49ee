import * as z from 'zod';
import { messageOf } from '../model/errors.js';
import type { Dag } from '../model/run.js';
import { USUAL_PAGE } from './paging.js';
import { isBadAnswer } from './retries.js';
import type { Session } from './session.js';

export interface ImportError {
  file: string;
  atMs: number;
  /** As it may be shown. */
  error: string;
  /** As Airflow sent it. Never show it. */
  stackTrace: string;
}

export interface ImportErrors {
  errors: ImportError[];
  /** Why they could not be read. */
  unread?: string;
}

/** Shorter than any pause between two looks, and long enough for all of a job's DAGs to share one look. */
export const LISTING_FRESH_MS = 500;

/** More DAGs than any Airflow has. */
const MOST_ROWS = 50_000;

const pageSchema = z.object({
  import_errors: z.array(z.object({ filename: z.string(), stack_trace: z.string(), timestamp: z.string() })),
  total_entries: z.number(),
});

export function isErrorOf(dag: Dag, { file }: ImportError): boolean {
  return `/${file}`.endsWith(`/${dag.file}`);
}

export function listImportErrors(session: Session): Promise<ImportErrors> {
  return session.shared('import errors', () => readImportErrors(session), LISTING_FRESH_MS);
}

/** Airflow 3.1 and 3.2 count and page by DAG, and send one row for each file, so a page's length says nothing. */
async function readImportErrors(session: Session): Promise<ImportErrors> {
  const found = new Map<string, ImportError>();
  try {
    for (let offset = 0, total = 1; offset < Math.min(total, MOST_ROWS); offset += USUAL_PAGE) {
      const page = await session.get(pageSchema, session.path('importErrors'), { offset, limit: USUAL_PAGE }, 'detail');
      total = page.total_entries;
      for (const row of page.import_errors) {
        const { filename: file, stack_trace: stackTrace } = row;
        const error = session.quoter.stackTrace(stackTrace).trimEnd();
        found.set(JSON.stringify(row), { file, atMs: Date.parse(row.timestamp), error, stackTrace });
      }
    }
    return { errors: [...found.values()] };
  } catch (error) {
    if (!isBadAnswer(error)) throw error;
    return { errors: [...found.values()], unread: messageOf(error) };
  }
}
