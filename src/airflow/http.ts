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
import { duration } from '../model/wording.js';
import { playBack, type Recording } from './recording.js';

export interface HttpOptions {
  baseUrl: string;
  headers: Record<string, string>;
  caCertificate?: string;
  timeoutSeconds: number;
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

export interface Reply {
  status: number;
  text: string;
  header(name: string): string;
}

/** A failure that may pass: no reply, a 429 or a 5xx. */
export class TransientError extends LongpoleError {
  constructor(
    message: string,
    readonly wasSlow = false,
    readonly status?: number,
  ) {
    super(message);
  }
}

/** Workers report through the same server, whose few database connections are soon used up. */
const MOST_IN_FLIGHT = 4;
const RETRIES = 11;
const LONGEST_RETRY_AFTER_SECONDS = 120;
const UNREACHABLE = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|EPROTO)$/;
const BAD_CERTIFICATE = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY/;

/** Requests to one origin, few at a time, each with a deadline. Redirects are never followed. */
export class Http {
  private readonly axios: AxiosInstance;
  private readonly limit = pLimit(MOST_IN_FLIGHT);
  private everAnswered = false;
  private notBeforeMs = 0;

  constructor(readonly options: HttpOptions) {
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
  }

  /** `build` runs before every attempt, and is told why the last one failed. */
  send(build: (failure?: TransientError) => Request | Promise<Request>, retries = RETRIES): Promise<Reply> {
    let failure: TransientError | undefined;
    return pRetry(async () => this.attempt(await build(failure)), {
      retries,
      minTimeout: 50,
      factor: 1.6,
      randomize: true,
      maxRetryTime: (60 + 4 * this.options.timeoutSeconds) * 1000,
      shouldRetry: ({ error }) => {
        if (!(error instanceof TransientError)) return false;
        failure = error;
        this.options.log.debug(`Trying again: ${error.message}`);
        return true;
      },
    });
  }

  private attempt({ method, path, query, body, headers, mostBytes = CAPS.replyBytes }: Request): Promise<Reply> {
    return this.limit(async () => {
      while (this.notBeforeMs > Date.now()) await sleep(this.notBeforeMs - Date.now());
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
        .catch((error: unknown) => Promise.reject(this.explain(error, `${method} ${path}`, signal, mostBytes)));
      this.everAnswered = true;
      const { status } = response;
      this.options.log.debug(`${method} ${path}: ${status}`);
      const header = (name: string): string => [response.headers[name] ?? []].flat().join('\n');
      if (status !== 408 && status !== 429 && status < 500) return { status, text: response.data, header };

      const after = header('retry-after');
      const seconds = Number(after) || (Date.parse(after) - Date.now()) / 1000 || 0;
      if (seconds > LONGEST_RETRY_AFTER_SECONDS) {
        throw new LongpoleError(
          `Airflow answered ${status} and asked to be left alone for ${duration(seconds)}. Try again then.`,
        );
      }
      this.notBeforeMs = Math.max(this.notBeforeMs, Date.now() + seconds * 1000);
      throw new TransientError(
        `Airflow keeps answering ${status} to ${method} ${path}. Check its web server's log.`,
        status === 504,
        status,
      );
    });
  }

  /** Axios's own errors carry the request's credentials, so none is ever passed on. */
  private explain(error: unknown, what: string, signal: AbortSignal, mostBytes: number): LongpoleError {
    const { baseUrl, timeoutSeconds } = this.options;
    const code = (isAxiosError(error) && error.code) || 'no reply';
    if (signal.aborted) {
      const message = `Airflow did not answer ${what} within ${duration(timeoutSeconds)}. Check its load, or raise request-timeout.`;
      return new TransientError(message, true);
    }
    if (isAxiosError(error) && error.message.includes('maxContentLength')) {
      return new LongpoleError(`The reply to ${what} is over the limit of ${mostBytes / MEBIBYTE} MiB.`);
    }
    if (BAD_CERTIFICATE.test(code)) {
      return new LongpoleError(
        `The certificate of ${baseUrl} is not trusted (${code}). For a private CA, set ca-cert.`,
      );
    }
    const message = `Cannot reach Airflow at ${baseUrl} (${code}). Check airflow-url, and that this machine can reach it.`;
    // A server that has answered before is restarting. One that never has is a wrong address.
    return UNREACHABLE.test(code) && !this.everAnswered ? new LongpoleError(message) : new TransientError(message);
  }
}
