import * as z from 'zod';
import { LongpoleError, StatusError } from '../model/errors.js';
import { HOW_TO_QUOTE, type Quoter } from '../model/quoting.js';

export interface Reply {
  status: number;
  text: string;
  header(name: string): string;
}

const LOGIN_PROXY = 'Check airflow-url. If a login proxy guards Airflow, set headers or token.';
const detailSchema = z.object({
  // A validation error also echoes its input, which may be secret: only `msg` is read.
  detail: z.union([
    z.string(),
    z.array(z.object({ msg: z.string() })).transform((list) => list.map(({ msg }) => msg).join('; ')),
  ]),
});

export function isRedirect({ status }: Reply): boolean {
  return status >= 300 && status < 400;
}

export function isWebPage({ status, text }: Reply): boolean {
  return status === 200 && /^\s*</.test(text);
}

export function isJson(reply: Reply): boolean {
  return jsonOf(reply) !== undefined;
}

function jsonOf({ text }: Reply): unknown {
  try {
    return JSON.parse(text || 'null');
  } catch {
    return undefined;
  }
}

/** Airflow 2 holds its own replies to its schema, and answers 500 for as long as its data does not fit. */
export function breaksOwnSchema({ status, text }: Reply): boolean {
  return status === 500 && /does not conform to specification|Failed validating/.test(text);
}

/** What Airflow says went wrong, to end a sentence with. Empty if it says nothing. */
export function reasonIn(reply: Reply, quoter: Quoter): string {
  const detail = detailSchema.safeParse(jsonOf(reply)).data?.detail ?? '';
  if (detail === '') return '';
  const field = /^On instance.*\['(\w+)'\]:$/m.exec(detail)?.[1];
  const line = quoter.text(detail)?.slice(0, 300).replace(/\n.*/s, '').replace(/\.$/, '');
  if (line === undefined) return field ? `: its ${field} does not fit its own schema` : ` (${HOW_TO_QUOTE})`;
  return field ? `: ${line} (in ${field})` : `: ${line}`;
}

/** The reply's JSON, held to a schema, or an error that says what came instead. `what` is the request. */
export function readReply<T>(reply: Reply, schema: z.ZodType<T>, what: string, quoter: Quoter): T {
  if (isRedirect(reply)) {
    const location = reply.header('location');
    const target = quoter.secrets.redact(
      location
        .replace(/[?#].*/s, '')
        .replace(/\/\/[^/]*@/, '//')
        .slice(0, 200),
    );
    throw new LongpoleError(`${what} was redirected to ${target}, which may be a login page. ${LOGIN_PROXY}`);
  }
  if (isWebPage(reply))
    throw new LongpoleError(`${what} returned a login page or other HTML, not JSON. ${LOGIN_PROXY}`);
  if (reply.status >= 400) {
    const cure = reply.status === 403 ? ' Give the user the permission, or check the token.' : '';
    throw new StatusError(
      `Airflow answered ${reply.status} to ${what}${reasonIn(reply, quoter)}.${cure}`,
      reply.status,
    );
  }
  const json = jsonOf(reply);
  const { data, error } = schema.safeParse(json);
  if (!error) return data;
  const issue = json === undefined ? undefined : error.issues[0];
  const problem = issue ? `${issue.path.join('.')}: ${issue.message}` : 'it is not JSON';
  throw new LongpoleError(
    `The reply to ${what} is not what Airflow sends (${problem}). Check that airflow-url points at Airflow.`,
  );
}

/** For `.catch`: turns the given statuses into undefined. */
export function tolerate(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof StatusError && statuses.includes(error.status)) return undefined;
    throw error;
  };
}
