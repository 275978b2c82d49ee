import { exec } from 'node:child_process';
import { promisify } from 'node:util';
import * as z from 'zod';
import { LongpoleError, TokenCommandError } from '../model/errors.js';
import type { Secrets } from '../model/secrets.js';
import type { Http, Request } from './http.js';
import { readReply } from './replies.js';
import type { Patience } from './retries.js';

export interface Credentials {
  username?: string;
  password?: string;
  token?: string;
  tokenCommand?: string;
  /** The header that carries the token. Any but Authorization is for a proxy in front of Airflow. */
  tokenHeader: string;
  mwaa: boolean;
}

export type Headers = Record<string, string>;

const COMMAND_TIMEOUT_MS = 60_000;
const MWAA_LOGINS = ['/pluginsv2/aws_mwaa/login', '/aws_mwaa/login'];

/** Turns credentials into request headers. */
export class Login {
  constructor(
    readonly credentials: Credentials,
    private readonly http: Http,
    private readonly secrets: Secrets,
  ) {}

  /** The headers that come from the token, which a host may want even before the version is known. */
  async withToken(patience?: Patience): Promise<Headers> {
    if (this.credentials.mwaa) return this.exchangeAtMwaa(patience);
    const token = await this.token();
    return token === undefined ? {} : { [this.credentials.tokenHeader]: `Bearer ${token}` };
  }

  /** Adds the password's header, unless the token already logs in to Airflow. */
  async withPassword(headers: Headers, major: number, patience?: Patience): Promise<Headers> {
    const { username, password } = this.credentials;
    if (username === undefined || headers.authorization || headers.cookie) return headers;
    if (major === 2) {
      return {
        ...headers,
        authorization: `Basic ${this.hide(Buffer.from(`${username}:${password}`).toString('base64'))}`,
      };
    }
    const request: Request = { method: 'POST', path: '/auth/token', body: { username, password }, headers };
    const reply = await this.http.send(() => request, 'essential', patience);
    if ([400, 401, 403].includes(reply.status)) throw this.refusal(3, reply.status);
    if (reply.status === 404 || reply.status === 405) {
      throw new LongpoleError('This Airflow takes no passwords: it has no /auth/token. Set token or token-command.');
    }
    const { access_token } = readReply(
      reply,
      z.object({ access_token: z.string() }),
      'POST /auth/token',
      this.http.quoter,
    );
    return { ...headers, authorization: `Bearer ${this.hide(access_token)}` };
  }

  refusal(major: number, status: number): LongpoleError {
    const { username, token, tokenCommand, tokenHeader } = this.credentials;
    const access = status === 403 ? ' The user may also lack the right to read this DAG.' : '';
    if ((token ?? tokenCommand) !== undefined && (tokenHeader === 'authorization' || username === undefined)) {
      const cure = tokenCommand ? 'Check what token-command prints.' : 'Check token. If it lapses, set token-command.';
      return new LongpoleError(`Airflow refused the token (${status}). ${cure}${access}`);
    }
    if (username === undefined) {
      return new LongpoleError(`Airflow wants a login (${status}). Set username and password, or token.`);
    }
    const backend = major === 2 ? ', and that [api] auth_backends includes basic_auth' : '';
    return new LongpoleError(`Airflow refused the username or password (${status}). Check them${backend}.${access}`);
  }

  private async token(): Promise<string | undefined> {
    const { token, tokenCommand } = this.credentials;
    if (tokenCommand === undefined) return token;
    // Neither the command nor its output is shown: either may hold a secret.
    const { stdout } = await promisify(exec)(tokenCommand, { timeout: COMMAND_TIMEOUT_MS }).catch(
      (error: { code?: unknown }) => {
        const why = typeof error.code === 'number' ? `exited with status ${error.code}` : 'did not finish';
        throw new TokenCommandError(`token-command ${why}. Run it by hand to see why.`);
      },
    );
    const printed = stdout.trim().replace(/^"(.*)"$/, '$1');
    if (!/^[!-~]+$/.test(printed)) throw new LongpoleError('token-command must print one token and nothing else.');
    return this.hide(printed);
  }

  /** MWAA trades a web login token, good for a minute, for a cookie. Its path and name differ by version. */
  private async exchangeAtMwaa(patience?: Patience): Promise<Headers> {
    for (const path of MWAA_LOGINS) {
      const build = async (): Promise<Request> => ({
        method: 'POST',
        path,
        body: new URLSearchParams({ token: (await this.token()) ?? '' }),
      });
      const reply = await this.http.send(build, 'essential', patience);
      const wanted = path.startsWith('/pluginsv2') ? /^_token=([^;\n]+)/m : /^session=([^;\n]+)/m;
      const cookie = reply.status < 400 ? wanted.exec(reply.header('set-cookie'))?.[1] : undefined;
      if (cookie === undefined) continue;
      this.hide(cookie);
      return path.startsWith('/pluginsv2') ? { authorization: `Bearer ${cookie}` } : { cookie: `session=${cookie}` };
    }
    throw new LongpoleError(
      'MWAA refused the web login token. token-command must print the WebToken of `aws mwaa create-web-login-token`.',
    );
  }

  private hide(value: string): string {
    this.secrets.add(value);
    this.http.options.log.secret(value);
    return value;
  }
}
