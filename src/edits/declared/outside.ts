import { group } from 'd3-array';
import type { Break } from '../../model/breaks.js';
import type { Ledger } from '../../model/ledger.js';
import type { Declared, ParsedDag } from '../../model/parse.js';
import type { DagLink } from '../../model/profile.js';
import type { Blamed } from './breaks.js';
import { hasId } from './faults.js';
import type { Side } from './side.js';

// The DAGs of other repositories, which only production's history shows.

/** The links to one DAG in the newest runs of those that wait for it, and that still run. */
export function recordedWaiters(dagId: string, ledger: Ledger): { waiterId: string; link: DagLink }[] {
  return ledger.waitersOf(dagId).flatMap((waiterId) => {
    const { profiles, setups } = ledger.factsOf(waiterId);
    const { links = [] } = profiles.findLast(({ hasFailed }) => !hasFailed) ?? {};
    const toDag = links.filter((link) => link.dagId === dagId && ledger.runOf(dagId, link.runId));
    return setups.at(-1)?.isPaused ? [] : toDag.map((link) => ({ waiterId, link }));
  });
}

export function outsideBreaks(declared: Declared, base: Side, head: Side, ledger: Ledger): Blamed[] {
  const isOutside = (id: string): boolean =>
    !base.dags.has(id) && !head.dags.has(id) && !declared.broken.some(({ dagIds }) => dagIds.includes(id));
  const blamed: Blamed[] = [];
  for (const [dagId, old] of base.dags) {
    if (declared.dags.get(dagId)?.files.length === 0) continue;
    const dag = head.dags.get(dagId);
    const waiters = recordedWaiters(dagId, ledger).filter(({ waiterId }) => isOutside(waiterId));
    const breaks = [...group(waiters, ({ waiterId, link }) => `${waiterId} ${link.taskId}`).values()].flatMap(
      (alike) =>
        waiterBreak(
          alike[0]!.waiterId,
          alike.map(({ link }) => link),
          old,
          dag,
          head,
        ) ?? [],
    );
    const origin = dag
      ? undefined
      : ledger
          .factsOf(dagId)
          .profiles.at(-1)
          ?.links.find(({ kind }) => kind === 'origin');
    if (origin && isOutside(origin.dagId) && old.schedule?.assets === undefined)
      breaks.push({
        kind: 'trigger',
        lacks: 'target',
        dagId: origin.dagId,
        taskId: origin.otherTaskId,
        otherId: dagId,
      });
    blamed.push(...breaks.map((broken) => ({ broken, suspectIds: [dagId] })));
  }
  return blamed;
}

/** `links` are those of one sensor, or of the waiter's start. `dag` is undefined if the change removes it. */
function waiterBreak(
  waiterId: string,
  links: readonly DagLink[],
  old: ParsedDag,
  dag: ParsedDag | undefined,
  { producers }: Side,
): Break | undefined {
  const { kind, taskId } = links[0]!;
  const ids = { dagId: waiterId, taskId, otherId: old.dagId };
  const awaited = old.tasks.filter(({ id }) => links.some(({ otherTaskId }) => otherTaskId === id));
  if (kind === 'origin') {
    const lost = awaited.find(
      ({ waiting: { outlets = [] } = {} }) => outlets.length > 0 && !outlets.some((asset) => producers.has(asset)),
    );
    return lost && { ...ids, kind: 'asset', otherTaskId: lost.id };
  }
  if (kind !== 'sensor') return undefined;
  if (!dag) return { ...ids, kind: 'sensor', lacks: 'dag' };
  // A sensor of a group is recorded as one of all its tasks.
  const isOfGroup = old.groupIds?.some((groupId) => {
    const members = old.tasks.filter(({ id }) => id.startsWith(`${groupId}.`));
    return hasId(dag, groupId) && members.length === awaited.length && members.every((task) => awaited.includes(task));
  });
  const gone = isOfGroup ? undefined : awaited.find(({ id }) => !hasId(dag, id));
  return gone && { ...ids, kind: 'sensor', lacks: 'task', otherTaskId: gone.id };
}
