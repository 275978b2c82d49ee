import type { ChangedFile } from '../model/git.js';
import { refusal, type GitHub } from './client.js';
import type { Event, Pull } from './event.js';

/** GitHub cuts its lists of changed files off here. */
const MOST_PULL_FILES = 3000;
const MOST_COMPARED_FILES = 300;

/** The pull request as it is now, or the one that a push merged. A re-run's payload has the old labels. */
export async function findPull({ api, repo }: GitHub, event: Event): Promise<Pull | undefined> {
  const denied = refusal('read the pull request', 'pull-requests: write');
  const toPull = (pull: { number: number; labels: { name: string }[]; head: { sha: string } }): Pull => ({
    number: pull.number,
    labels: pull.labels.map((label) => label.name),
    headSha: pull.head.sha,
  });
  const number = event.pull?.number ?? event.queuedPullNumber;
  if (number !== undefined) return toPull((await api.pulls.get({ ...repo, pull_number: number }).catch(denied)).data);
  if (event.name !== 'push' || !event.records) return undefined;
  const { data } = await api.repos
    .listPullRequestsAssociatedWithCommit({ ...repo, commit_sha: event.commits[0]! })
    .catch(denied);
  const merged = data.find((pull) => pull.merged_at !== null && pull.base.ref === event.branch);
  return merged && toPull(merged);
}

/** Undefined if the event has no changes of its own, or more than GitHub will list. */
export async function changedFiles({ api, repo }: GitHub, { pull, range }: Event): Promise<ChangedFile[] | undefined> {
  const paths = (
    files: { filename: string; previous_filename?: string; status: string }[] | undefined,
    most: number,
  ): ChangedFile[] | undefined =>
    files && files.length < most
      ? files.flatMap((file) =>
          [file.filename, file.previous_filename ?? []].flat().map((path) => ({
            path,
            isAdded: path === file.filename && ['added', 'renamed', 'copied'].includes(file.status),
            isRemoved: file.status === 'removed',
          })),
        )
      : undefined;
  if (pull) {
    const files = await api
      .paginate(api.pulls.listFiles, { ...repo, pull_number: pull.number, per_page: 100 })
      .catch(refusal('list the changed files', 'pull-requests: write'));
    return paths(files, MOST_PULL_FILES);
  }
  if (range === undefined) return undefined;
  const { data } = await api.repos
    .compareCommitsWithBasehead({ ...repo, basehead: range, per_page: 1 })
    .catch(refusal('list the changed files', 'contents: read'));
  // After a forced push, the comparison leaves out the changes that were taken back.
  return data.behind_by > 0 ? undefined : paths(data.files, MOST_COMPARED_FILES);
}
