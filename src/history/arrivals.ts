import { type Commit, isSameCommit, pullNumberIn } from '../model/git.js';
import type { Between } from '../model/inquiry.js';

export interface Arrivals {
  /** Oldest first. */
  commits: Commit[];
  isByBundle: boolean;
  /** The history that was given reaches back far enough to have them all. */
  isWhole: boolean;
}

/** The commits of a first-parent history, given newest first, that may have reached production in a window. */
export function arrivalsIn(line: readonly Commit[], window: Between, delaySeconds: number): Arrivals {
  const indexOf = (commit: string | null): number =>
    line.findIndex(({ id }) => commit !== null && isSameCommit(id, commit));
  const [from, to] = [indexOf(window.usualCommit), indexOf(window.changedCommit)];
  // A rollback brings the same commits' change, the other way round.
  if (from >= 0 && to >= 0)
    return { commits: line.slice(Math.min(from, to), Math.max(from, to)).reverse(), isByBundle: true, isWhole: true };

  const fromMs = window.usualMs - 1000 * delaySeconds;
  const commits: Commit[] = [];
  let mergedMs = -Infinity;
  // A run that is stuck or has failed may not name its commit, while the one before it does.
  for (const commit of (from >= 0 ? line.slice(0, from) : line).toReversed()) {
    // A commit that was pushed long after it was made keeps its date, but cannot have come before its parent.
    mergedMs = Math.max(mergedMs, commit.atMs);
    const isAfterUsual = from >= 0 || mergedMs > fromMs;
    if (isAfterUsual && mergedMs <= window.changedMs && commit.parent !== undefined) commits.push(commit);
  }
  const oldest = line.at(-1);
  return {
    commits,
    isByBundle: false,
    isWhole: from >= 0 || (oldest !== undefined && (oldest.parent === undefined || oldest.atMs <= fromMs)),
  };
}

/** Without each commit that a later one of them took back, and without that later one. They are given oldest first. */
export function withoutReverted(commits: readonly Commit[]): Commit[] {
  const left = new Set(commits);
  // The newest go first, so that a revert of a revert leaves the first commit standing.
  for (const revert of commits.toReversed()) {
    const undone = commits.findLast((other) => other !== revert && left.has(other) && reverts(revert, other));
    if (!left.has(revert) || !undone) continue;
    left.delete(revert);
    left.delete(undone);
  }
  return [...left];
}

/** As Git and GitHub word it: by the commit's id, by its pull request's number, or by its title in quotes. */
function reverts(revert: Commit, other: Commit): boolean {
  if (revert.atMs < other.atMs) return false;
  const id = /^This reverts commit ([\da-f]{7,})/m.exec(revert.message)?.[1];
  const number = Number(/^Reverts \S*#(\d+)/m.exec(revert.message)?.[1]);
  const title = /^Revert "(.*)"( \(#\d+\))?$/m.exec(revert.message)?.[1];
  const titles = other.message.split('\n').flatMap((line) => [line, line.replace(/ \(#\d+\)$/, '')]);
  return (
    (id !== undefined && isSameCommit(id, other.id)) ||
    number === pullNumberIn(other) ||
    (title !== undefined && titles.includes(title))
  );
}
