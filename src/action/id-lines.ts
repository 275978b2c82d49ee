import { createHash } from 'node:crypto';
import { shortId } from '../model/finding-ids.js';
import { isCurrent, isStep, mergesOf, type WatchFinding } from '../model/watch.js';
import { LASTING_RUNS } from '../statistics/tuning.js';

// Longpole keeps the ids of what it has told in hidden lines of its own posts, which outlive any artifact.

/** Two such lines leave half of GitHub's 65,536 characters for the text. They hold some 300 ids each. */
const MOST_CHARACTERS = 15_000;

export type LineName = 'findings' | 'accepted';

/** The first of the findings, as many as fit. They are sorted, so that the line is the same from day to day. */
export function idsLine(name: LineName, findings: readonly { id: string }[]): string {
  const ids: string[] = [];
  let length = name.length;
  for (const { id } of findings) {
    if (length > MOST_CHARACTERS) break;
    ids.push(shortId(id));
    length += shortId(id).length + 1;
  }
  return `<!-- ${[name, ...ids.sort()].join(' ')} -->`;
}

export function idsIn(text: string | undefined, name: LineName): string[] {
  const ids = new RegExp(`^<!-- ${name} (.+) -->\\r?$`, 'm').exec(text ?? '')?.[1]?.split(' ') ?? [];
  return ids.map(shortId);
}

/** Stands for all that is worth an edit of a post. Figures and counts of runs move each day, and are not. */
export function stateLine(findings: readonly WatchFinding[], others: readonly { id: string }[]): string {
  const stateOf = (finding: WatchFinding): unknown[] => [
    finding.id,
    finding.state,
    isCurrent(finding),
    isStep(finding) && finding.runs < LASTING_RUNS,
    finding.kind === 'stopped' && finding.how,
    finding.shared !== undefined,
    mergesOf(finding).map(({ commit }) => commit),
  ];
  const states = [...findings.map(stateOf), ...others.map(({ id }) => id)].map((state) => JSON.stringify(state));
  return `<!-- state ${createHash('sha256').update(states.sort().join()).digest('hex').slice(0, 16)} -->`;
}
