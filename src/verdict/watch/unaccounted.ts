import { identityOf, isOfDeadline, shortId } from '../../model/finding-ids.js';
import type { Memory } from '../../model/memory.js';
import type { Unaccounted } from '../../model/watch-result.js';
import type { Findings } from './findings.js';

/** What became of the DAGs that a job may have expected to judge, by their keys. */
export interface Absences {
  /** Airflow no longer has these. */
  goneKeys: readonly string[];
  unreadKeys: readonly string[];
}

/**
 * A finding is over only on evidence: this job knew of it, and judged its DAG. `listedIds` are the short ids of those
 * that people were last told still stand.
 */
export function unaccountedFor(
  listedIds: Iterable<string>,
  { all, dags: judged, keysWithDeadlines }: Findings,
  memory: Memory | undefined,
  { goneKeys, unreadKeys }: Absences,
): Unaccounted[] {
  const kept = new Map<string, { id: string; key: string; isStanding: boolean }>();
  for (const [key, { steps, noted }] of memory?.dags ?? []) {
    for (const { id, state } of [...steps, ...noted])
      kept.set(shortId(id), { id, key, isStanding: state === 'standing' });
  }
  const found = new Set(all.map(({ id }) => shortId(id)));
  const ofGoneDags = [...kept].filter(([, { key }]) => goneKeys.includes(key)).map(([id]) => id);

  const unaccounted: Unaccounted[] = [];
  for (const id of new Set([...listedIds, ...ofGoneDags])) {
    const record = kept.get(id);
    const identity = identityOf(record?.id ?? id);
    if (!identity || identity.kind === 'faster' || found.has(id) || record?.isStanding === false) continue;
    if (!record) unaccounted.push({ ...identity, why: 'no-record' });
    else if (!judged.has(record.key)) unaccounted.push({ ...identity, dagId: record.key, why: 'unwatched' });
    else if (unreadKeys.includes(record.key)) unaccounted.push({ ...identity, dagId: record.key, why: 'unread' });
    else if (isOfDeadline(identity) && !keysWithDeadlines.has(record.key))
      unaccounted.push({ ...identity, dagId: record.key, why: 'no-deadline' });
  }
  return unaccounted;
}
