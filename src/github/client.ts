import { context } from '@actions/github';
import { defaults } from '@actions/github/lib/utils';
import { retry } from '@octokit/plugin-retry';
import { throttling } from '@octokit/plugin-throttling';
import { Octokit } from '@octokit/rest';
import { LongpoleError, messageOf, StatusError } from '../model/errors.js';

export interface GitHub {
  api: Octokit;
  repo: { owner: string; repo: string };
  /** This job's workflow run. */
  runId: number;
  repositoryUrl: string;
  jobUrl: string;
}

const TIMEOUT_MS = 60_000;
const LONGEST_WAIT_SECONDS = 120;

export function connectToGitHub(token: string | undefined): GitHub {
  // This fetch honours the runner's proxy settings.
  const send = defaults.request!.fetch as typeof fetch;
  const timed: typeof fetch = (url, init) => send(url, { ...init, signal: AbortSignal.timeout(TIMEOUT_MS) });
  const waitIfBrief = (seconds: number, _options: unknown, _octokit: unknown, tries: number): boolean =>
    seconds <= LONGEST_WAIT_SECONDS && tries < 2;
  const silent = (): void => undefined;
  const api = new (Octokit.plugin(retry, throttling))({
    auth: token,
    baseUrl: defaults.baseUrl,
    userAgent: 'longpole',
    request: { fetch: timed },
    throttle: { onRateLimit: waitIfBrief, onSecondaryRateLimit: waitIfBrief },
    log: { debug: silent, info: silent, warn: silent, error: silent },
  });
  const { repo, runId, serverUrl } = context;
  const repositoryUrl = `${serverUrl}/${repo.owner}/${repo.repo}`;
  return { api, repo, runId, repositoryUrl, jobUrl: `${repositoryUrl}/actions/runs/${runId}` };
}

export function statusOf(error: unknown): number | undefined {
  return (error as { status?: number }).status;
}

/** The token may not do this, as opposed to a failure that may pass. */
export function isDenied(error: unknown): boolean {
  return [401, 403, 404].includes(statusOf(error) ?? 0) && !/rate limit/i.test(messageOf(error));
}

/** For `.catch`: says what could not be done, and names the permission that it needs. */
export function refusal(doing: string, permission: string): (error: unknown) => never {
  return (error) => {
    if (error instanceof LongpoleError) throw error;
    const status = statusOf(error) ?? 0;
    const why = isDenied(error)
      ? `GitHub answered ${status}. Give the job the permission "${permission}".`
      : `the request to GitHub failed (${status || 'no reply'}: ${messageOf(error).slice(0, 100)}). Run the job again.`;
    throw new StatusError(`Longpole could not ${doing}: ${why}`, status);
  };
}
