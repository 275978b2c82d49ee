import { baseOf, type Base } from '../history/ancestry.js';
import type { Profile } from '../model/profile.js';
import type { Host } from './host.js';

/** The runs of what a commit was built on. The host is asked about ancestry only if the runs have commits. */
export async function baseFor(
  commit: string | undefined,
  history: readonly Profile[],
  lineage: Host['lineage'],
): Promise<Base> {
  const others = [...new Set(history.flatMap((run) => run.commit ?? []))];
  return baseOf(history, commit === undefined || others.length === 0 ? undefined : await lineage(commit, others));
}
