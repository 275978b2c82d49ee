import { group } from 'd3-array';
import * as z from 'zod';
import type { DagRun, InstanceId } from '../model/run.js';
import { isMet } from '../model/schedule.js';
import { readDetails } from './dags.js';
import { date, maybe } from './schemas.js';
import type { Session } from './session.js';

export interface AssetEvent {
  asset: string;
  atMs: number;
  /** Null if no task gave it, as when it came through the API. */
  source: InstanceId | null;
}

/** A DAG's first run is given every event that its assets ever had, and those of other days did not ask for it. */
const OLDEST_MS = 86_400_000;

const text = maybe(z.string()).catch(null);
const eventSchema = z
  .object({
    uri: text,
    dataset_uri: text,
    source_dag_id: text,
    source_run_id: text,
    source_task_id: text,
    source_map_index: maybe(z.number()),
    timestamp: date,
  })
  .transform((row): AssetEvent => {
    const { source_dag_id: dagId, source_run_id: runId, source_task_id: taskId } = row;
    const source = dagId && runId && taskId ? { dagId, runId, taskId, mapIndex: row.source_map_index ?? -1 } : null;
    return { asset: row.uri ?? row.dataset_uri ?? `${dagId} ${taskId}`, atMs: row.timestamp ?? 0, source };
  });

/** The events that met the condition of a run that assets started. The first in the list is the one that completed it. */
export function readStartingEvents(session: Session, run: DagRun): Promise<AssetEvent[]> {
  return session.shared(`events ${run.url}`, async () => {
    const [resource, key] =
      session.major === 2 ? ['upstreamDatasetEvents', 'dataset_events'] : ['upstreamAssetEvents', 'asset_events'];
    const path = session.path('dags', run.dagId, 'dagRuns', run.runId, resource);
    const reply = await session.get(z.object({ [key]: z.array(eventSchema) }), path, {}, 'detail');
    const events = firstOfEach(reply[key] ?? [], run.queuedMs ?? run.startMs ?? 0);

    const condition = events.length > 1 ? (await readDetails(session, run.dagId))?.assets : undefined;
    const hasCome = (last: number) => (asset: string) =>
      events.slice(0, last + 1).some((event) => event.asset === asset);
    const last = condition === undefined ? -1 : events.findIndex((_, index) => isMet(condition, hasCome(index)));
    return events.slice(0, last < 0 ? undefined : last + 1).reverse();
  });
}

/** Oldest first. */
function firstOfEach(events: readonly AssetEvent[], madeMs: number): AssetEvent[] {
  const byTime = events.toSorted((a, b) => a.atMs - b.atMs);
  const firsts = [...group(byTime, ({ asset }) => asset).values()].flatMap(
    (assetEvents) => assetEvents.find(({ atMs }) => atMs > madeMs - OLDEST_MS) ?? assetEvents.slice(-1),
  );
  return firsts.sort((a, b) => a.atMs - b.atMs);
}
