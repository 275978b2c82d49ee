import * as z from 'zod';
import { LongpoleError } from '../model/errors.js';
import type { Http } from './http.js';
import type { Headers, Login } from './login.js';
import { isWebPage, readReply, type Reply } from './replies.js';

export interface Version {
  /** Told by which API answers. */
  major: 2 | 3;
  /** Infinity if the server does not say. */
  minor: number;
}

/** Earlier ones have no datasets, and their API does not tell a mapped task's items apart everywhere. */
const OLDEST_MINOR_OF_2 = 4;

export async function detectVersion(http: Http, login: Login, headers: Headers): Promise<Version> {
  const replies: { reply: Reply; path: string }[] = [];
  for (const major of [3, 2] as const) {
    const path = `/api/v${major - 1}/version`;
    const reply = await http.send(() => ({ method: 'GET', path, headers }));
    if (reply.status === 200 && /"version"\s*:/.test(reply.text) && !isWebPage(reply)) return versionIn(reply, major);
    replies.push({ reply, path });
  }
  const telling = replies.find(({ reply }) => reply.status !== 404);
  if (telling?.reply.status === 401 || telling?.reply.status === 403) {
    if (Object.keys(headers).length > 0) throw login.refusal(3, telling.reply.status);
    throw new LongpoleError(
      `A proxy in front of Airflow refused the request (${telling.reply.status}). Set or check headers or token.`,
    );
  }
  if (telling) readReply(telling.reply, z.object({ version: z.string() }), `GET ${telling.path}`, http.quoter);
  throw new LongpoleError(
    `There is no Airflow API at ${http.options.baseUrl}. Set airflow-url to the address of Airflow's home page.`,
  );
}

function versionIn({ text }: Reply, major: Version['major']): Version {
  const [, name, minor = Infinity] = /"version"\s*:\s*"(\d+\.(\d+)(?:\.\d+)?)/.exec(text) ?? [];
  if (major === 2 && Number(minor) < OLDEST_MINOR_OF_2) {
    throw new LongpoleError(`Airflow ${name} is too old. Longpole needs 2.${OLDEST_MINOR_OF_2} or later.`);
  }
  return { major, minor: Number(minor) };
}
