import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { rootCertificates } from 'node:tls';
import axios, { isAxiosError, type AxiosInstance } from 'axios';
import pLimit from 'p-limit';
import pRetry from 'p-retry';
import { CAPS, MEBIBYTE } from '../model/caps.js';
import { LongpoleError } from '../model/errors.js';
import type { Log } from '../model/log.js';
import type { Quoter } from '../model/quoting.js';
import { duration } from '../model/wording.js';
import { playBack, type Recording } from './recording.js';
import { breaksOwnSchema, isJson, reasonIn, type Reply } from './replies.js';
import { NO_PATIENCE, Retrier, TransientError, type Need, type Patience } from './retries.js';

export interface HttpOptions {
  baseUrl: string;
  /** The job has started this Airflow for itself. */
  isLocal?: boolean;
  headers: Record<string, string>;
  caCertificate?: string;
  timeoutSeconds: number;
  /** Whether the words of Airflow's errors and logs may be shown. */
  quotesText?: boolean;
  patience?: Patience;
  log: Log;
  recording?: Recording;
}

export interface Request {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH';
  path: string;
  query?: Record<string, unknown>;
  body?: unknown;
  headers?: Record<string, string>;
  mostBytes?: number;
}

export class TooLargeError extends LongpoleError {}

/** Workers report through the same server, whose few database connections are soon used up. */
const MOST_IN_FLIGHT = 4;
/** A `Retry-After` up to this long only delays a request. A longer one is an outage. */
const LONGEST_PAUSE_SECONDS = 120;
/** A Date header is in whole seconds, and a server may renew it only once a second. */
const DATE_HEADER_LAG_MS = 2000;
const UNREACHABLE = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH)$/;
const BAD_CERTIFICATE = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY/;

/** Requests to one origin, few at a time, each with a deadline. Redirects are never followed. */
export class Http {
  /** Two requests that Airflow answers whenever it is up. Until they are known, any failure is taken for an outage. */
  probes?: { version: Request; health: Request };
  private readonly axios: AxiosInstance;
  private readonly retrier: Retrier;
  private readonly limit = pLimit(MOST_IN_FLIGHT);
  private everAnswered = false;
  private notBeforeMs = 0;
  /** The least by which the server's clock is ahead of this machine's. */
  private leadMs?: number;

  constructor(
    readonly options: HttpOptions,
    readonly quoter: Quoter,
  ) {
    const ca = options.caCertificate === undefined ? undefined : [...rootCertificates, options.caCertificate];
    this.axios = axios.create({
      headers: { accept: 'application/json', 'user-agent': 'longpole', ...options.headers },
      httpAgent: new HttpAgent({ keepAlive: true }),
      httpsAgent: new HttpsAgent({ keepAlive: true, ca }),
      adapter: options.recording ? playBack(options.recording) : 'http',
      maxRedirects: 0,
      paramsSerializer: { indexes: null },
      responseType: 'text',
      validateStatus: null,
    });
    this.retrier = new Retrier(options.log, options.timeoutSeconds, {
      hasAnswered: () => this.everAnswered,
      isHealthy: () => this.isHealthy(),
    });
  }

  /** By the server's clock. */
  get nowMs(): number {
    const { leadMs = 0 } = this;
    return Date.now() + (leadMs < 0 && leadMs > -DATE_HEADER_LAG_MS ? 0 : leadMs);
  }

  /** `build` runs before every attempt, and is told why the last one failed. */
  send(
    build: (failure?: TransientError) => Request | Promise<Request>,
    need: Need = 'essential',
    patience = this.options.patience ?? NO_PATIENCE,
  ): Promise<Reply> {
    return this.retrier.run(async (failure) => this.attemptOnAirflow(await build(failure)), need, patience);
  }

  private async isHealthy(): Promise<boolean> {
    const request = this.probes?.health;
    if (!request) return false;
    // Airflow 3 drops a connection after a 500, and the first try may go out on that one.
    const ask = pRetry(() => this.attemptOnAirflow(request), { retries: 1, minTimeout: 100 });
    const reply = await ask.catch(() => undefined);
    return reply !== undefined && !/"metadatabase":\s*\{\s*"status":\s*"unhealthy"/.test(reply.text);
  }

  /** A router with no server behind it may answer 404 to everything, which must not read as "no such run". */
  private async attemptOnAirflow(request: Request): Promise<Reply> {
    const reply = await this.attempt(request);
    if (!this.probes || reply.status !== 404 || isJson(reply)) return reply;
    if ((await this.attempt(this.probes.version)).status !== 404) return reply;
    throw new TransientError(`Airflow is no longer at ${this.options.baseUrl}, which now answers 404.`, 'away');
  }

  private attempt({ method, path, query, body, headers, mostBytes = CAPS.replyBytes }: Request): Promise<Reply> {
    const what = `${method} ${path}`;
    return this.limit(async () => {
      await this.keepRetryAfter();
      const signal = AbortSignal.timeout(Math.ceil(this.options.timeoutSeconds * 1000));
      const response = await this.axios
        .request<string>({
          method,
          url: this.options.baseUrl + path,
          params: query,
          data: body,
          headers,
          signal,
          maxContentLength: mostBytes,
        })
        .catch((error: unknown) => Promise.reject(this.explain(error, what, signal, mostBytes)));
      this.everAnswered = true;
      const { status } = response;
      this.options.log.debug(`${what}: ${status}`);
      const header = (name: string): string => [response.headers[name] ?? []].flat().join('\n');
      const reply = { status, text: response.data, header };
      const leadMs = Date.parse(header('date')) - Date.now();
      if (leadMs > (this.leadMs ?? -Infinity)) this.leadMs = leadMs;
      if (status === 408 || status === 429 || (status >= 500 && !breaksOwnSchema(reply))) this.backOff(reply, what);
      return reply;
    });
  }

  private async keepRetryAfter(): Promise<void> {
    while (this.notBeforeMs > Date.now()) {
      const leftMs = this.notBeforeMs - Date.now();
      this.requireShortPause(leftMs / 1000);
      await sleep(leftMs);
    }
  }

  private requireShortPause(seconds: number): void {
    if (seconds <= LONGEST_PAUSE_SECONDS) return;
    const message = `Airflow asked to be left alone for ${duration(seconds)}. Try again then.`;
    throw new TransientError(message, 'away', seconds);
  }

  private backOff(reply: Reply, what: string): never {
    const { status } = reply;
    const after = reply.header('retry-after');
    const seconds = Number(after) || (Date.parse(after) - this.nowMs) / 1000 || 0;
    this.notBeforeMs = Math.max(this.notBeforeMs, Date.now() + seconds * 1000);
    this.requireShortPause(seconds);
    throw new TransientError(
      `Airflow keeps answering ${status} to ${what}${reasonIn(reply, this.quoter)}. Check its web server's log.`,
      status === 500 ? 'fault' : status === 504 ? 'slow' : 'away',
    );
  }

  /** Axios's own errors carry the request's credentials, so none is ever passed on. */
  private explain(error: unknown, what: string, signal: AbortSignal, mostBytes: number): LongpoleError {
    const { baseUrl, timeoutSeconds } = this.options;
    const code = (isAxiosError(error) && error.code) || 'no reply';
    if (signal.aborted) {
      const message = `Airflow did not answer ${what} within ${duration(timeoutSeconds)}. Check its load, or raise request-timeout.`;
      return new TransientError(message, 'slow');
    }
    if (isAxiosError(error) && error.message.includes('maxContentLength')) {
      return new TooLargeError(`The reply to ${what} is over the limit of ${mostBytes / MEBIBYTE} MiB.`);
    }
    if (BAD_CERTIFICATE.test(code)) {
      return new LongpoleError(
        `The certificate of ${baseUrl} is not trusted (${code}). For a private CA, set ca-cert.`,
      );
    }
    const message = `Cannot reach Airflow at ${baseUrl} (${code}). Check airflow-url, and that this machine can reach it.`;
    if (this.everAnswered) return new TransientError(message, 'away');
    if (code === 'EPROTO') return new LongpoleError(message);
    return new TransientError(message, UNREACHABLE.test(code) ? 'refused' : 'away');
  }
}
