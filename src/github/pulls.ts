import { type ChangedFile, pullNumberIn } from '../model/git.js';
import { refusal, type GitHub } from './client.js';
import type { Event, Pull } from './event.js';

/** GitHub cuts its lists of changed files off here. */
const MOST_PULL_FILES = 3000;
const MOST_COMPARED_FILES = 300;

/** A merge queue tests at most a hundred pull requests at a time, and seldom more than a few. */
const MOST_QUEUED_COMMITS = 100;

const denied = refusal('read the pull request', 'pull-requests: write');

function toPull(pull: { number: number; labels: { name: string }[]; head: { sha: string } }): Pull {
  return { number: pull.number, labels: pull.labels.map((label) => label.name), headSha: pull.head.sha };
}

/** The open pull requests that stand ahead in a merge queue. The group's commits hold their changes too. */
export async function pullsAhead({ api, repo }: GitHub, event: Event): Promise<Pull[]> {
  if (event.name !== 'merge_group') return [];
  const basehead = `${event.branch}...${event.commits[0]}`;
  const { data } = await api.repos
    .compareCommitsWithBasehead({ ...repo, basehead, per_page: MOST_QUEUED_COMMITS })
    .catch(refusal('list the commits of the merge group', 'contents: read'));

  const pulls = new Map<number, Pull>();
  for (const { sha, commit } of data.commits) {
    const number = pullNumberIn(commit);
    if (number && (number === event.queuedPullNumber || pulls.has(number))) continue;
    const found = number
      ? [(await api.pulls.get({ ...repo, pull_number: number }).catch(denied)).data]
      : (await api.repos.listPullRequestsAssociatedWithCommit({ ...repo, commit_sha: sha }).catch(denied)).data;
    for (const pull of found)
      if (pull.state === 'open' && pull.base.ref === event.branch) pulls.set(pull.number, toPull(pull));
  }
  return [...pulls.values()].filter(({ number }) => number !== event.queuedPullNumber);
}

export async function labelsOf({ api, repo }: GitHub, number: number): Promise<string[]> {
  return toPull((await api.pulls.get({ ...repo, pull_number: number }).catch(denied)).data).labels;
}

/** The pull request as it is now, or the one that a push merged. A re-run's payload has the old labels. */
export async function findPull({ api, repo }: GitHub, event: Event): Promise<Pull | undefined> {
  const number = event.pull?.number ?? event.queuedPullNumber;
  if (number !== undefined) return toPull((await api.pulls.get({ ...repo, pull_number: number }).catch(denied)).data);
  if (event.name !== 'push' || !event.records) return undefined;
  const { data } = await api.repos
    .listPullRequestsAssociatedWithCommit({ ...repo, commit_sha: event.commits[0] })
    .catch(denied);
  const merged = data.find((pull) => pull.merged_at !== null && pull.base.ref === event.branch);
  return merged && toPull(merged);
}

/** Undefined if the event has no changes of its own, or more than GitHub will list. */
export async function changedFiles({ api, repo }: GitHub, { pull, range }: Event): Promise<ChangedFile[] | undefined> {
  if (pull) {
    const files = await api
      .paginate(api.pulls.listFiles, { ...repo, pull_number: pull.number, per_page: 100 })
      .catch(refusal('list the changed files', 'pull-requests: write'));
    return changedFilesIn(files, MOST_PULL_FILES);
  }
  if (range === undefined) return undefined;
  const { data } = await api.repos
    .compareCommitsWithBasehead({ ...repo, basehead: range, per_page: 1 })
    .catch(refusal('list the changed files', 'contents: read'));
  // After a forced push, the comparison leaves out the changes that were taken back.
  return data.behind_by > 0 ? undefined : changedFilesIn(data.files, MOST_COMPARED_FILES);
}

/** Undefined if GitHub may have cut the list off. */
export function changedFilesIn(
  files: { filename: string; previous_filename?: string; status: string }[] | undefined,
  most: number,
): ChangedFile[] | undefined {
  if (!files || files.length >= most) return undefined;
  return files.flatMap((file) =>
    [file.filename, file.previous_filename ?? []].flat().map((path) => ({
      path,
      isAdded: path === file.filename && ['added', 'renamed', 'copied'].includes(file.status),
      isRemoved: file.status === 'removed',
    })),
  );
}
