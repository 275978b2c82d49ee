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

/** Refusals that no permission cures, by GitHub's words for them. */
const CAUSES: [words: RegExp, cause: string][] = [
  [/rate limit/i, "GitHub's rate limit is used up. It is renewed within an hour, so run the job again then."],
  [
    /issues (are|has been|have been) disabled/i,
    'issues are turned off in this repository. Turn them on under Settings > General > Features.',
  ],
  [/\blocked\b/i, 'its conversation is locked. Unlock it.'],
  [/archived/i, 'the repository is archived, and so takes no writes.'],
  [
    /interactions .* restricted/i,
    "the repository's interaction limits forbid it. Lift them under Settings > Moderation options.",
  ],
  [/commenting is disabled/i, 'it has as many comments as GitHub allows.'],
  [/IP allow list/i, "this runner is not on the organisation's IP allow list. Add it there, or use another runner."],
  [/\bSAML\b/, 'github-token is not authorised for single sign-on. Authorise it for the organisation.'],
];

/** For `.catch`: says what could not be done, and what cures that. `permission` is the one that the request needs. */
export function refusal(doing: string, permission: string): (error: unknown) => never {
  return (error) => {
    if (error instanceof LongpoleError) throw error;
    const status = statusOf(error) ?? 0;
    throw new StatusError(`Longpole could not ${doing}: ${causeOf(error, status, permission)}`, status);
  };
}

function causeOf(error: unknown, status: number, permission: string): string {
  if (!(error as { response?: unknown }).response || status >= 500)
    return `the request to GitHub failed (${status || 'no reply'}). Run the job again.`;
  const known = CAUSES.find(([words]) => words.test(messageOf(error)));
  if (known) return known[1];
  if (status === 401) return 'GitHub does not know the token (401). Check github-token, which may have expired.';
  if (isDenied(error)) return `GitHub answered ${status}. Give the job the permission "${permission}".`;
  if (status === 410) return 'GitHub says that it has been deleted (410).';
  return `GitHub refused the request (${status}). This is a fault of Longpole's. Upgrade Longpole, or report it.`;
}
