import { group, least } from 'd3-array';
import { DAY_MS } from '../../model/time.js';
import { isStep, mergesOf, type WatchFinding } from '../../model/watch.js';
import { stoppedAlike } from './inquiries.js';

/** Runs of one night begin no further apart. */
const NIGHT_MS = 1.5 * DAY_MS;

/** Gives the findings of one cause one id. `keptIdOf` gives the one that a finding had before, which a cause keeps. */
export function withCauseIds(
  findings: readonly WatchFinding[],
  keptIdOf: (id: string) => string | undefined,
): WatchFinding[] {
  const parents = new Map(findings.map(({ id }) => [id, id]));
  const rootOf = (id: string): string => (parents.get(id) === id ? id : rootOf(parents.get(id)!));
  const join = (a: string, b: string): unknown => parents.has(b) && parents.set(rootOf(a), rootOf(b));

  const marked = findings.flatMap((finding) => marksOf(finding, findings).map((mark) => ({ finding, mark })));
  for (const alike of group(marked, ({ mark }) => mark).values()) {
    const inOrder = alike.map(({ finding }) => finding).sort((a, b) => a.sinceMs - b.sinceMs);
    let first = inOrder[0]!;
    for (const finding of inOrder) {
      const untilMs = isStep(first) || first.shared ? first.sinceMs + NIGHT_MS : first.lastMs + DAY_MS / 2;
      if (finding.sinceMs <= untilMs || finding.kind === 'growing') join(finding.id, first.id);
      else first = finding;
    }
  }
  for (const finding of findings)
    for (const step of finding.kind === 'late' ? finding.behind.slice(0, 1) : []) join(finding.id, step.id);

  const causeIds = new Map<string, string>();
  const taken = new Set<string>();
  for (const [root, together] of group(findings, ({ id }) => rootOf(id))) {
    const oldest = (some: readonly WatchFinding[]): WatchFinding | undefined => least(some, ({ sinceMs }) => sinceMs);
    // A cause that falls in two leaves its id to one of them.
    const heir = oldest(together.filter(({ id }) => !taken.has(keptIdOf(id) ?? '') && keptIdOf(id) !== undefined));
    const causeId = heir ? keptIdOf(heir.id)! : (together.find(({ id }) => !taken.has(id))?.id ?? `${root}~`);
    taken.add(causeId);
    causeIds.set(root, causeId);
  }
  return findings.map((finding) => ({ ...finding, causeId: causeIds.get(rootOf(finding.id)) }));
}

/** Findings that have a mark in common, and came together, have one cause. */
function marksOf(finding: WatchFinding, all: readonly WatchFinding[]): string[] {
  const { kind, dagId } = finding;
  if (finding.kind === 'growing') return [`growth ${finding.source?.dagId ?? dagId} ${finding.source?.taskId}`];
  if (finding.kind === 'late' && finding.behind.length > 0) return [];
  const way = kind === 'faster' ? 'gain' : 'loss';
  const suspects = mergesOf(finding)
    .map(({ pullNumber, commit }) => pullNumber ?? commit)
    .sort()
    .join();
  const marks = [
    finding.shared && 'shared',
    stoppedAlike(finding, all).join(' with '),
    suspects && `${way} after ${suspects}`,
  ];
  // What a DAG saves by skipping the task that starts the next one is part of that stop, and no gain.
  if (finding.kind === 'faster') marks.push(`skip in ${dagId}`);
  if (isStep(finding)) marks.push(!finding.shared && !suspects ? `${way} in ${dagId}` : undefined);
  else {
    const cause = finding.kind === 'stopped' ? finding.cause : finding.misses.at(-1)?.cause;
    if (cause?.kind === 'skipped') marks.push(`skip in ${cause.otherId ?? dagId}`);
    const isStop = cause !== undefined && !('seconds' in cause);
    // Airflow makes no runs of any DAG while its scheduler is down.
    if (isStop)
      marks.push(cause.kind === 'no-run' ? 'no runs' : `stop of ${cause.otherId ?? dagId}`, `stop of ${dagId}`);
    else if (cause) marks.push(`${cause.kind} in ${cause.otherId ?? dagId}`);
  }
  return marks.flatMap((mark) => mark || []);
}
