/** A file that a change touched, by its path from the repository's root. */
export interface ChangedFile {
  path: string;
  isAdded: boolean;
  isRemoved: boolean;
  isUntracked?: boolean;
}

/** Where a commit stands in its repository's history. */
export interface Lineage {
  /** The commit and those that it was built on, each before its parents. The list may be cut short. */
  ancestors: readonly string[];
  /** Commits that are known to exist, and not to be among its ancestors. */
  lacked: readonly string[];
}

export const COMMIT_ID = /^[\da-f]{7,64}$/;

/** Either id may be a shortened one. */
export function isSameCommit(a: string, b: string): boolean {
  return a.startsWith(b) || b.startsWith(a);
}

/** One commit of the branch's first-parent history. */
export interface Commit {
  id: string;
  /** Its first parent. */
  parent?: string;
  atMs: number;
  message: string;
}

/** The history of the branch that production deploys. */
export interface MainLine {
  /** Newest first. It is read until `isEnough` or to its first commit, if that can be done. */
  commits(isEnough: (commits: readonly Commit[]) => boolean): Promise<readonly Commit[]>;
  /** The files that a commit changed, from its first parent. Undefined if that cannot be told. */
  filesOf(commit: Commit): Promise<ChangedFile[] | undefined>;
  pullNumberOf(commit: Commit): Promise<number | undefined>;
}

export function subjectOf({ message }: Pick<Commit, 'message'>): string {
  return message.split('\n', 1)[0]?.trim() ?? '';
}

/** A merge or a squash names its pull request. A rebased commit does not. */
export function pullNumberIn(commit: Pick<Commit, 'message'>): number | undefined {
  const [, merged, squashed] = /^Merge pull request #(\d+)|\(#(\d+)\)$/.exec(subjectOf(commit)) ?? [];
  return Number(merged ?? squashed) || undefined;
}
