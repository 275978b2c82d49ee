import { type Commit, type MainLine, pullNumberIn } from '../model/git.js';
import { isDenied, refusal, type GitHub } from './client.js';
import { changedFilesIn } from './pulls.js';

const PAGE_SIZE = 100;
/** A job may send 1,000 requests an hour. */
const MOST_PAGES = 10;
const MOST_COMMITS_READ = 150;
/** GitHub cuts a commit's list of files off here. */
const MOST_FILES = 300;

/** The checkout's history, with GitHub's in place of what the checkout lacks, as a job may have no checkout at all. */
export function mainLineWith({ api, repo }: GitHub, head: string, branch: string, local: MainLine): MainLine {
  const listed = new Map<string, Commit>();
  let pages = 0;
  let commitsRead = 0;
  const firstParents = (): Commit[] => {
    const line: Commit[] = [];
    for (let commit = listed.get(head); commit; commit = listed.get(commit.parent ?? '')) line.push(commit);
    return line;
  };
  const readPage = async (): Promise<void> => {
    const { data } = await api.repos
      .listCommits({ ...repo, sha: head, per_page: PAGE_SIZE, page: pages + 1 })
      .catch(refusal('list the commits', 'contents: read'));
    pages = data.length < PAGE_SIZE ? MOST_PAGES : pages + 1;
    for (const { sha, parents, commit } of data) {
      const atMs = Date.parse(commit.committer?.date ?? '');
      listed.set(sha, { id: sha, parent: parents[0]?.sha, atMs, message: commit.message });
    }
  };

  return {
    commits: async (isEnough) => {
      // GitHub has all that a checkout could have given.
      const inCheckout = await local.commits(isEnough).catch((): Commit[] => []);
      if (isEnough(inCheckout)) return inCheckout;
      while (pages < MOST_PAGES && !isEnough(firstParents())) await readPage();
      return firstParents().length > inCheckout.length ? firstParents() : inCheckout;
    },
    filesOf: async (commit) => {
      const inCheckout = await local.filesOf(commit);
      if (inCheckout || ++commitsRead > MOST_COMMITS_READ) return inCheckout;
      const { data } = await api.repos
        .getCommit({ ...repo, ref: commit.id })
        .catch(refusal("list a commit's files", 'contents: read'));
      return changedFilesIn(data.files, MOST_FILES);
    },
    // A subject can name an issue, or another repository's pull request, so it serves only where GitHub may not be asked.
    pullNumberOf: async (commit) => {
      try {
        const { data } = await api.repos.listPullRequestsAssociatedWithCommit({ ...repo, commit_sha: commit.id });
        const merged = data.filter(({ merged_at }) => merged_at !== null);
        return (merged.find(({ base }) => base.ref === branch) ?? merged[0])?.number;
      } catch (error) {
        return isDenied(error)
          ? pullNumberIn(commit)
          : refusal("find a commit's pull request", 'pull-requests: write')(error);
      }
    },
  };
}
