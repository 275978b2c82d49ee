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
