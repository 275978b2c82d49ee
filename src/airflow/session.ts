import { z } from 'zod';
import { LongpoleError } from '../model/errors.js';
import { Secrets } from '../model/secrets.js';
import { Http, type HttpOptions, type Reply, type Request, type TransientError } from './http.js';
import { Login, type Credentials, type Headers } from './login.js';
import { isRedirect, isWebPage, readReply } from './replies.js';

export type Major = 2 | 3;
export type Connection = HttpOptions & Credentials;
type Build = (failure?: TransientError) => Request;

/** Keycloak answers 500 to a lapsed token, so this many failures in a row are worth a new login. */
const FAILURES_BEFORE_LOGIN = 4;

/** A logged-in connection to one Airflow. */
export class Session {
  private headers: Promise<Headers>;
  private wasAccepted = false;

  private constructor(
    readonly major: Major,
    readonly secrets: Secrets,
    private readonly http: Http,
    private readonly login: Login,
    headers: Headers,
  ) {
    this.headers = Promise.resolve(headers);
  }

  static async open(connection: Connection): Promise<Session> {
    const secrets = new Secrets();
    const values = Object.values(connection.headers).flatMap((value) => [value, value.split(' ').at(-1)!]);
    for (const value of [connection.password, connection.token, ...values]) {
      secrets.add(value);
      if (value) connection.log.secret(value);
    }
    const http = new Http(connection);
    const login = new Login(connection, http, secrets);
    const headers = await login.withToken();
    const major = await detectVersion(http, login, headers, secrets);
    return new Session(major, secrets, http, login, await login.withPassword(headers, major));
  }

  get baseUrl(): string {
    return this.http.options.baseUrl;
  }

  /** The full path of a REST resource. Each segment is encoded, so ids stay text. */
  path(...segments: (string | number)[]): string {
    const odd = segments.find((segment) => segment === '.' || segment === '..');
    if (odd) throw new LongpoleError(`"${odd}" cannot be an id in Airflow's API. Check dag-id and dag-run-id.`);
    return `/api/v${this.major - 1}/${segments.map(encodeURIComponent).join('/')}`;
  }

  get<T>(schema: z.ZodType<T>, path: string, query?: Request['query']): Promise<T> {
    return this.call(schema, () => ({ method: 'GET', path, query }));
  }

  async write(method: Request['method'], path: string, body?: unknown, query?: Request['query']): Promise<void> {
    await this.call(z.unknown(), () => ({ method, path, body, query }));
  }

  async call<T>(schema: z.ZodType<T>, build: Build, retries?: number): Promise<T> {
    let used = this.headers;
    let failures = 0;
    const send = (): Promise<Reply> =>
      this.http.send(async (failure) => {
        if (failure && ++failures === FAILURES_BEFORE_LOGIN && failure.status === 500) this.renew(used);
        used = this.headers;
        return { ...build(failure), headers: await used };
      }, retries);
    let reply = await send();
    if (reply.status === 401 || reply.status === 403 || isRedirect(reply) || isWebPage(reply)) {
      this.renew(used);
      if (JSON.stringify(await this.headers) !== JSON.stringify(await used)) reply = await send();
    }
    // Airflow answers 403 to a bad login too, so until a request has passed, that is the likelier cause.
    if (reply.status === 401 || (reply.status === 403 && !this.wasAccepted))
      throw this.login.refusal(this.major, reply.status);
    this.wasAccepted = true;
    const { method, path } = build();
    return readReply(reply, schema, `${method} ${path}`, this.secrets);
  }

  /** Logs in again, unless another request has done so since `stale` was handed out. */
  private renew(stale: Promise<Headers>): void {
    if (this.headers !== stale) return;
    this.headers = this.login.withToken().then((headers) => this.login.withPassword(headers, this.major));
    // A login that fails is the failure of the requests that wait for it, not of all later ones.
    this.headers.catch(() => (this.headers = stale));
  }
}

async function detectVersion(http: Http, login: Login, headers: Headers, secrets: Secrets): Promise<Major> {
  const replies: { reply: Reply; path: string }[] = [];
  for (const major of [3, 2] as const) {
    const path = `/api/v${major - 1}/version`;
    const reply = await http.send(() => ({ method: 'GET', path, headers }));
    if (reply.status === 200 && /"version"\s*:/.test(reply.text) && !isWebPage(reply)) return major;
    replies.push({ reply, path });
  }
  const telling = replies.find(({ reply }) => reply.status !== 404);
  if (telling?.reply.status === 401 || telling?.reply.status === 403) {
    if (Object.keys(headers).length > 0) throw login.refusal(3, telling.reply.status);
    throw new LongpoleError(
      `A proxy in front of Airflow refused the request (${telling.reply.status}). Set or check headers or token.`,
    );
  }
  if (telling) readReply(telling.reply, z.object({ version: z.string() }), `GET ${telling.path}`, secrets);
  throw new LongpoleError(
    `There is no Airflow API at ${http.options.baseUrl}. Set airflow-url to the address of Airflow's home page.`,
  );
}
