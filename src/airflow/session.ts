import * as z from 'zod';
import { LongpoleError } from '../model/errors.js';
import type { Quoter } from '../model/quoting.js';
import { Channel, type Build, type Connection } from './channel.js';
import type { Request } from './http.js';
import type { Need, Patience } from './retries.js';
import type { Version } from './version.js';

interface Fact {
  value: Promise<unknown>;
  staleMs: number;
}

/** One Airflow's REST API, for one phase of a job. */
export class Session {
  private constructor(
    private readonly channel: Channel,
    private readonly facts: Map<string, Fact>,
    private readonly patience?: Patience,
  ) {}

  static async open(connection: Connection): Promise<Session> {
    return new Session(await Channel.open(connection), new Map());
  }

  /** The same connection, for a phase that has another time to wait out an outage. */
  waiting(patience: Patience): Session {
    return new Session(this.channel, this.facts, patience);
  }

  get major(): Version['major'] {
    return this.channel.version.major;
  }

  isBefore(major: number, minor: number): boolean {
    const { version } = this.channel;
    return version.major === major ? version.minor < minor : version.major < major;
  }

  get quoter(): Quoter {
    return this.channel.http.quoter;
  }

  get baseUrl(): string {
    return this.channel.http.options.baseUrl;
  }

  /** The local Airflow's pages are gone by the time that anyone reads of them. */
  get hasPages(): boolean {
    return this.channel.http.options.isLocal !== true;
  }

  /** By Airflow's clock, which dates its runs. A runner's may be a minute off. */
  get nowMs(): number {
    return this.channel.http.nowMs;
  }

  /** The full path of a REST resource. Each segment is encoded, so ids stay text. */
  path(...segments: (string | number)[]): string {
    const odd = segments.find((segment) => segment === '.' || segment === '..');
    if (odd) throw new LongpoleError(`"${odd}" cannot be an id in Airflow's API. Check dag-id and dag-run-id.`);
    return `/api/v${this.major - 1}/${segments.map(encodeURIComponent).join('/')}`;
  }

  get<T>(schema: z.ZodType<T>, path: string, query?: Request['query'], need?: Need): Promise<T> {
    return this.call(schema, () => ({ method: 'GET', path, query }), need);
  }

  async write(method: Request['method'], path: string, body?: unknown, query?: Request['query']): Promise<void> {
    await this.call(z.unknown(), () => ({ method, path, body, query }));
  }

  call<T>(schema: z.ZodType<T>, build: Build, need?: Need): Promise<T> {
    return this.channel.call(schema, build, need, this.patience);
  }

  /** After a deploy, what was read before it no longer holds. */
  forget(): void {
    this.facts.clear();
  }

  /** Reads a fact that all of a job's DAGs share only once, or once in `freshMs`. A failure is not kept. */
  shared<T>(name: string, read: () => Promise<T>, freshMs = Infinity): Promise<T> {
    const known = this.facts.get(name);
    if (known && Date.now() < known.staleMs) return known.value as Promise<T>;
    const fact = { value: read(), staleMs: Infinity };
    this.facts.set(name, fact);
    fact.value.then(
      () => (fact.staleMs = Date.now() + freshMs),
      () => this.facts.delete(name),
    );
    return fact.value;
  }
}
