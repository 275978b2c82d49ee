import type * as z from 'zod';
import { Quoter } from '../model/quoting.js';
import { Secrets } from '../model/secrets.js';
import { Http, type HttpOptions, type Request } from './http.js';
import { Login, type Credentials, type Headers } from './login.js';
import { isRedirect, isWebPage, readReply, type Reply } from './replies.js';
import type { Need, Patience, TransientError } from './retries.js';
import { detectVersion, type Version } from './version.js';

export type Connection = HttpOptions & Credentials;
export type Build = (failure?: TransientError) => Request;

/** Keycloak answers 500 to a lapsed token, so this many in a row are worth a new login. */
const FAULTS_BEFORE_LOGIN = 2;

/** Sends requests as a logged-in user, and logs in again when that lapses. */
export class Channel {
  private headers: Promise<Headers>;
  private wasAccepted = false;

  private constructor(
    readonly version: Version,
    readonly http: Http,
    private readonly login: Login,
    headers: Headers,
  ) {
    this.headers = Promise.resolve(headers);
  }

  static async open(connection: Connection): Promise<Channel> {
    const secrets = new Secrets();
    const values = Object.values(connection.headers).flatMap((value) => [
      value,
      value.slice(value.lastIndexOf(' ') + 1),
    ]);
    for (const value of [connection.password, connection.token, ...values]) {
      secrets.add(value);
      if (value) connection.log.secret(value);
    }
    const http = new Http(connection, new Quoter(connection.quotesText ?? false, secrets));
    const login = new Login(connection, http, secrets);
    const headers = await login.withToken();
    const version = await detectVersion(http, login, headers);
    const probe = (name: string): Request => ({ method: 'GET', path: `/api/v${version.major - 1}/${name}`, headers });
    http.probes = { version: probe('version'), health: probe(version.major === 2 ? 'health' : 'monitor/health') };
    return new Channel(version, http, login, await login.withPassword(headers, version.major));
  }

  async call<T>(schema: z.ZodType<T>, build: Build, need?: Need, patience?: Patience): Promise<T> {
    let used = this.headers;
    let faults = 0;
    const withLogin = async (failure?: TransientError): Promise<Request> => {
      if (failure?.trouble === 'fault' && ++faults === FAULTS_BEFORE_LOGIN) this.renew(used, patience);
      used = this.headers;
      return { ...build(failure), headers: await used };
    };
    const send = (): Promise<Reply> => this.http.send(withLogin, need, patience);
    let reply = await send();
    if (reply.status === 401 || reply.status === 403 || isRedirect(reply) || isWebPage(reply)) {
      this.renew(used, patience);
      if (JSON.stringify(await this.headers) !== JSON.stringify(await used)) reply = await send();
    }
    // Airflow answers 403 to a bad login too, so until a request has passed, that is the likelier cause.
    if (reply.status === 401 || (reply.status === 403 && !this.wasAccepted))
      throw this.login.refusal(this.version.major, reply.status);
    this.wasAccepted = true;
    const { method, path } = build();
    return readReply(reply, schema, `${method} ${path}`, this.http.quoter);
  }

  /** Logs in again, unless another request has done so since `stale` was handed out. */
  private renew(stale: Promise<Headers>, patience?: Patience): void {
    if (this.headers !== stale) return;
    const { login, version } = this;
    this.headers = login.withToken(patience).then((headers) => login.withPassword(headers, version.major, patience));
    // A login that fails is the failure of the requests that wait for it, not of all later ones.
    this.headers.catch(() => (this.headers = stale));
  }
}
