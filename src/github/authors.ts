import { isDenied, type GitHub } from './client.js';

interface Written {
  user: { login: string; type: string } | null;
}

export const JOB_LOGIN = 'github-actions[bot]';

const logins = new WeakMap<GitHub, string | undefined>();

/** Undefined for the job's token and an app's, which are not users and write as a bot. */
export async function ownLogin(github: GitHub): Promise<string | undefined> {
  if (logins.has(github)) return logins.get(github);
  try {
    logins.set(github, (await github.api.users.getAuthenticated()).data.login);
  } catch (error) {
    if (!isDenied(error)) throw error;
    logins.set(github, undefined);
  }
  return logins.get(github);
}

/** The first of some comments or issues that this token wrote. Anyone can paste a marker, so the author must match too. */
export async function ownAmong<Item extends Written>(
  github: GitHub,
  marked: readonly Item[],
): Promise<Item | undefined> {
  const login = marked.length > 0 ? await ownLogin(github) : undefined;
  if (login) return marked.find(({ user }) => user?.login === login);
  const bots = marked.filter(({ user }) => user?.type === 'Bot');
  return bots.find(({ user }) => user?.login === JOB_LOGIN) ?? bots[0];
}
