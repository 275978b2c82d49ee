import type { DagMemory, Memory } from '../model/memory.js';
import { type FindingState, isOpen } from '../model/watch.js';
import type { StoredMemory } from './baseline.js';
import { storedMemoryOf } from './memory.js';

interface Kept {
  id: string;
  state: FindingState;
}

/**
 * What two jobs kept, neither of which knew of the other. The later one's judgement stands, with all that either had accepted.
 * `loaded` is what the later one began with, if that is known: a finding that it never saw is kept too.
 */
export function laterOf(
  first: StoredMemory | undefined,
  second: StoredMemory | undefined,
  loaded?: Pick<Memory, 'dags'>,
): StoredMemory | undefined {
  if (!first || !second || first.text === second.text) return first ?? second;
  const [earlier, later] = second.atMs >= first.atMs ? [first, second] : [second, first];
  const dags = new Map(later.memory().dags);
  for (const [key, theirs] of earlier.memory().dags) {
    const ours = dags.get(key);
    const before = loaded?.dags.get(key);
    const knownIds = loaded && new Set([...(before?.steps ?? []), ...(before?.noted ?? [])].map(({ id }) => id));
    const merged: DagMemory = ours
      ? {
          days: theirs.days.length > ours.days.length ? theirs.days : ours.days,
          misses: ours.misses ?? theirs.misses,
          steps: withAccepted(ours.steps, theirs.steps, knownIds),
          noted: withAccepted(ours.noted, theirs.noted, knownIds),
        }
      : theirs;
    dags.set(key, merged);
  }
  return storedMemoryOf({ atMs: later.atMs, dags });
}

function withAccepted<Finding extends Kept>(
  ours: readonly Finding[],
  theirs: readonly Finding[],
  knownIds: ReadonlySet<string> | undefined,
): Finding[] {
  const acceptedIds = new Set(theirs.filter(({ state }) => state === 'accepted').map(({ id }) => id));
  const isUnseen = (modification: Finding): boolean =>
    isOpen(modification) && knownIds?.has(modification.id) === false && !ours.some(({ id }) => id === modification.id);
  const accepting = (modification: Finding): Finding =>
    modification.state === 'standing' && acceptedIds.has(modification.id)
      ? { ...modification, state: 'accepted' }
      : modification;
  return [...ours.map(accepting), ...theirs.filter(isUnseen)];
}

/** An older history kept a DAG's findings under its key. */
export function memoryUnder(idOf: (key: string) => string, { atMs, dags }: Memory): Memory {
  const renamed = new Map<string, DagMemory>();
  for (const [key, dag] of dags) {
    const dagId = idOf(key);
    if (dagId === key || !dags.has(dagId))
      renamed.set(dagId, { ...dag, steps: dag.steps.map((step) => ({ ...step, dagId })) });
  }
  return { atMs, dags: renamed };
}
