import { z } from 'zod';
import { CAPS } from '../model/caps.js';
import { LongpoleError } from '../model/errors.js';
import type { Request } from './http.js';
import type { Session } from './session.js';

export interface Listing<Row> {
  /** The key of the rows in a reply. */
  key: string;
  row: z.ZodType<Row>;
  idOf(row: Row): string;
  request(offset: number, limit: number): Request;
  pageSize?: number;
  /** Stop here without complaint: the caller wants only the first rows. */
  firstRows?: number;
}

export interface Rows<Row> {
  rows: Row[];
  missing: number;
}

const SMALLEST_PAGE = 25;
const PASSES = 4;
const LANES = 4;

/**
 * Reads a list whose pages may be cut short, or overlap because the server gives them no order.
 * It goes over the list again, with other page edges, until it has as many rows as the server counts.
 */
export async function readAll<Row>(session: Session, listing: Listing<Row>): Promise<Rows<Row>> {
  const schema = z.object({ [listing.key]: z.array(listing.row), total_entries: z.number() });
  const found = new Map<string, Row>();
  let size = listing.pageSize ?? 100;
  let total = 0;

  const readPage = async (offset: number, end: number): Promise<number> => {
    const page = await session.call(schema, (failure) => {
      if (failure?.wasSlow) size = Math.max(Math.min(size, SMALLEST_PAGE), Math.floor(size / 4));
      return listing.request(offset, Math.min(size, end - offset));
    });
    total = Math.min(page.total_entries as number, listing.firstRows ?? Infinity);
    if (total > CAPS.instancesInRun) {
      throw new LongpoleError(
        `Airflow lists ${total} ${listing.key.replace('_', ' ')}, over Longpole's limit of ${CAPS.instancesInRun}. Split the DAG.`,
      );
    }
    const rows = page[listing.key] as Row[];
    for (const row of rows) found.set(listing.idOf(row), row);
    return rows.length;
  };
  const readRange = async (start: number, end: number): Promise<void> => {
    for (let offset = start, received = 1; received > 0 && offset < end; offset += received) {
      received = await readPage(offset, end);
    }
  };

  for (let pass = 0; pass < PASSES && (pass === 0 || found.size < total); pass++) {
    const first = await readPage(0, listing.firstRows ?? Infinity);
    const rest = total - first;
    if (first === 0 || rest <= 0) continue;
    const share = Math.ceil(rest / first / LANES) * first - pass;
    const starts = Array.from(
      { length: Math.ceil(rest / Math.max(1, share)) },
      (_, lane) => first + lane * Math.max(1, share),
    );
    await Promise.all(starts.map((start, lane) => readRange(start, starts[lane + 1] ?? total)));
  }
  return { rows: [...found.values()], missing: Math.max(0, total - found.size) };
}

/** For a plain `GET` list that is of no use unless whole. */
export async function readWhole<Row>(
  session: Session,
  path: string,
  query: Request['query'],
  listing: Omit<Listing<Row>, 'request'>,
): Promise<Row[]> {
  const request = (offset: number, limit: number): Request => ({
    method: 'GET',
    path,
    query: { ...query, offset, limit },
  });
  const { rows, missing } = await readAll(session, { ...listing, request });
  if (missing > 0)
    throw new LongpoleError(`${missing} rows are missing from Airflow's reply to GET ${path}. Try again.`);
  return rows;
}
