import { isSameCommit, type Lineage } from '../model/git.js';
import type { GitHub } from './client.js';

const PAGE_SIZE = 100;
/** A job may send 1,000 requests an hour, and runs of older commits only add to a baseline's length. */
const MOST_PAGES = 3;

/** Reads commits' histories from GitHub, each page once. */
export class Lineages {
  private readonly pages = new Map<string, Promise<string[]>>();

  constructor(
    private readonly github: GitHub,
    private readonly branch: string,
  ) {}

  /** Where a commit stands, and which of `others`, commits of the base branch, it lacks. Undefined if GitHub will not say. */
  async of(commit: string, others: readonly string[]): Promise<Lineage | undefined> {
    const holdsAll = (commits: string[]): boolean =>
      others.every((other) => commits.some((commit) => isSameCommit(commit, other)));
    try {
      const ancestors = await this.list(commit, holdsAll);
      if (holdsAll(ancestors)) return { ancestors, lacked: [] };
      const isShared = (other: string): boolean => ancestors.includes(other);
      const onBranch = await this.list(this.branch, (commits) => commits.some(isShared));
      return { ancestors, lacked: onBranch.slice(0, Math.max(0, onBranch.findIndex(isShared))) };
    } catch {
      return undefined;
    }
  }

  /** Newest first, until the list is enough. */
  private async list(ref: string, isEnough: (commits: string[]) => boolean): Promise<string[]> {
    const commits: string[] = [];
    for (let page = 1; page <= MOST_PAGES; page++) {
      commits.push(...(await this.page(ref, page)));
      if (commits.length < page * PAGE_SIZE || isEnough(commits)) break;
    }
    return commits;
  }

  private page(ref: string, page: number): Promise<string[]> {
    const { api, repo } = this.github;
    const key = `${page} ${ref}`;
    const known = this.pages.get(key);
    if (known) return known;
    const reply = api.repos.listCommits({ ...repo, sha: ref, per_page: PAGE_SIZE, page });
    const commits = reply.then(({ data }) => data.map(({ sha }) => sha));
    this.pages.set(key, commits);
    return commits;
  }
}
