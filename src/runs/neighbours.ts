import { searchInstances } from '../airflow/instances.js';
import type { Session } from '../airflow/session.js';
import { messageOf } from '../model/errors.js';
import type { RunRecord, TaskInstance } from '../model/run.js';
import type { PathSegment, Trace } from '../model/trace.js';
import { mayHaveWaitedForSlot, nameHolders, unexplainedWaits, waitOf } from '../trace/holders.js';

/** Adds who held the slots that a run waited for, in other runs too. */
export async function withHolders(session: Session, record: RunRecord, trace: Trace): Promise<Trace> {
  const warnings = [...trace.warnings];
  const searches = unexplainedWaits(trace.segments)
    .filter(mayHaveWaitedForSlot)
    .map((segment) => instancesDuring(session, segment));
  const found = await Promise.all(searches).catch((error: unknown) => {
    warnings.push({ kind: 'holders-unread', why: messageOf(error) });
    return [];
  });
  const neighbours = new Map<string, TaskInstance>();
  for (const instance of found.flat()) {
    if (instance.dagId !== record.run.dagId || instance.runId !== record.run.runId)
      neighbours.set(instance.url, instance);
  }
  return { ...trace, warnings, segments: nameHolders(trace.segments, record, [...neighbours.values()]) };
}

/** All that shared a limit with a step while it waited. */
async function instancesDuring(session: Session, segment: PathSegment): Promise<TaskInstance[]> {
  const { startMs, endMs } = waitOf(segment);
  const { pool, dagId } = segment.instance;
  // On Airflow 2, max_active_tasks is shared by all of a DAG's runs.
  const limits = session.major === 2 ? [{ dagId }, { pool }] : [{ pool }];
  const times = [{ endedFromMs: startMs }, { state: 'running' }];
  const searches = limits.flatMap((limit) =>
    times.map((time) => searchInstances(session, { ...limit, ...time, startedByMs: endMs })),
  );
  return (await Promise.all(searches)).flat();
}
