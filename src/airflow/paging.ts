import * as z from 'zod';
import { CAPS, MEBIBYTE } from '../model/caps.js';
import { LongpoleError } from '../model/errors.js';
import type { Build } from './channel.js';
import { TooLargeError, type Request } from './http.js';
import type { Need } from './retries.js';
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
  need?: Need;
}

export interface Rows<Row> {
  rows: Row[];
  missing: number;
}

/** Airflow cuts most pages to this without saying so. */
export const USUAL_PAGE = 100;
/** A page that times out or is too large is asked for again at a quarter of its size, down to this. */
const SMALLEST_PAGE = 25;
/** Several pages are in memory at a time, each as text and as rows. */
const LARGE_PAGE_BYTES = 32 * MEBIBYTE;
/** Rows that four passes never bring are not going to come. */
const PASSES = 4;
/** As many as there may be requests in flight. */
const LANES = 4;

/**
 * Reads a list whose pages may be cut short, or overlap because the server gives them no order.
 * It goes over the list again, with other page edges, until it has as many rows as the server counts.
 */
export async function readAll<Row>(session: Session, listing: Listing<Row>): Promise<Rows<Row>> {
  const reader = new PageReader(session, listing);
  for (let pass = 0; pass < PASSES; pass++) {
    const firstPageRows = await reader.readPage(0, listing.firstRows ?? Infinity);
    const lanes = firstPageRows > 0 ? lanesAfter(firstPageRows, reader.total, pass) : [];
    await Promise.all(lanes.map(({ start, end }) => reader.readRange(start, end)));
    if (reader.found.size >= reader.total) break;
  }
  return { rows: [...reader.found.values()], missing: Math.max(0, reader.total - reader.found.size) };
}

/** Shares out the rows after the first page in whole pages, less one row for each pass so that the edges move. */
function lanesAfter(pageRows: number, total: number, pass: number): { start: number; end: number }[] {
  const pagesInLane = Math.ceil((total - pageRows) / pageRows / LANES);
  const length = Math.max(1, pagesInLane * pageRows - pass);
  const lanes = [];
  for (let start = pageRows; start < total; start += length)
    lanes.push({ start, end: Math.min(start + length, total) });
  return lanes;
}

class PageReader<Row> {
  readonly found = new Map<string, Row>();
  /** How many rows are wanted, by the server's latest count. */
  total = 0;
  private pageSize: number;
  private readonly schema: z.ZodType<Record<string, Row[] | number>>;

  constructor(
    private readonly session: Session,
    private readonly listing: Listing<Row>,
  ) {
    this.pageSize = listing.pageSize ?? USUAL_PAGE;
    this.schema = z.object({ [listing.key]: z.array(listing.row), total_entries: z.number() });
  }

  async readRange(start: number, end: number): Promise<void> {
    let offset = start;
    while (offset < end) {
      const received = await this.readPage(offset, end);
      if (received === 0) return;
      offset += received;
    }
  }

  /** Returns how many rows came. */
  async readPage(offset: number, end: number): Promise<number> {
    const { listing } = this;
    const page = await this.fetchPage(offset, end);
    this.total = Math.min(page.total_entries as number, listing.firstRows ?? Infinity);
    if (this.total > CAPS.instancesInRun) {
      throw new LongpoleError(
        `Airflow lists ${this.total} ${listing.key.replace('_', ' ')}, over Longpole's limit of ${CAPS.instancesInRun}. Split the DAG.`,
      );
    }
    const rows = page[listing.key] as Row[];
    for (const row of rows) this.found.set(listing.idOf(row), row);
    return rows.length;
  }

  private async fetchPage(offset: number, end: number): Promise<Record<string, Row[] | number>> {
    let size = this.pageSize;
    const build: Build = (failure) => {
      if (failure?.trouble === 'slow') this.shrinkBelow(size);
      size = this.pageSize;
      const mostBytes = size > USUAL_PAGE ? LARGE_PAGE_BYTES : undefined;
      return { ...this.listing.request(offset, Math.min(size, end - offset)), mostBytes };
    };
    return this.session.call(this.schema, build, this.listing.need).catch((error: unknown) => {
      if (!(error instanceof TooLargeError) || size <= USUAL_PAGE) throw error;
      this.shrinkBelow(size);
      return this.fetchPage(offset, end);
    });
  }

  private shrinkBelow(size: number): void {
    this.pageSize = Math.min(this.pageSize, Math.max(SMALLEST_PAGE, Math.floor(size / 4)));
  }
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
