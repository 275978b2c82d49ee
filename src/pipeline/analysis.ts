import { searchInstances } from '../airflow/instances.js';
import { messageOf } from '../model/errors.js';
import type { Profile } from '../model/profile.js';
import type { RunRecord, TaskInstance } from '../model/run.js';
import { failureOf, type Failure } from '../trace/failure.js';
import { nameHolders, unexplainedWaits, waitOf } from '../trace/holders.js';
import { observe, type Observation } from '../trace/observe.js';
import { profileOf } from '../trace/profile.js';
import { slotUse } from '../trace/slots.js';
import { endsAtTask, traceRun, type Trace } from '../trace/trace.js';
import { followLinks } from './external.js';
import type { Job } from './job.js';

export interface Analysis {
  observation: Observation;
  trace: Trace;
  profile: Profile;
  failure?: Failure;
}

export function analyse(record: RunRecord, endTaskId?: string): Analysis {
  const observation = observe(record);
  const slots = slotUse(observation);
  const trace = traceRun(
    observation,
    record.instances.length > 0 ? endsAtTask(observation, endTaskId) : undefined,
    slots,
  );
  return { observation, trace, profile: profileOf(observation, slots, trace.steps), failure: failureOf(record) };
}

/** For earlier runs, which may be older than the end task. */
export function analyseEarlier(record: RunRecord, endTaskId?: string): Analysis {
  return analyse(record, record.instances.some(({ taskId }) => taskId === endTaskId) ? endTaskId : undefined);
}

/** Adds what lies outside the run: who held the slots that it waited for, and the other DAGs on its path. */
export async function inContext({ session, settings }: Job, record: RunRecord, trace: Trace): Promise<Trace> {
  const searches = unexplainedWaits(trace.steps).flatMap((step) => {
    const { startMs, endMs } = waitOf(step);
    const { pool, dagId } = step.instance;
    const during = [{ endedFromMs: startMs }, { state: 'running' }];
    return during.map(async (when) => {
      const search = { ...when, startedByMs: endMs };
      // On Airflow 2, max_active_tasks is shared by all of a DAG's runs.
      const siblings = session.major === 2 ? await searchInstances(session, { ...search, dagId }) : [];
      return [...siblings, ...(await searchInstances(session, { ...search, pool }))];
    });
  });
  const isForeign = ({ dagId, runId }: TaskInstance): boolean =>
    dagId !== record.run.dagId || runId !== record.run.runId;
  const warnings = [...trace.warnings];
  const found = await Promise.all(searches).catch((error: unknown) => {
    warnings.push(`Other runs that may have held this one's slots could not be read: ${messageOf(error)}`);
    return [];
  });
  const neighbours = new Map(
    found
      .flat()
      .filter(isForeign)
      .map((instance) => [instance.url, instance]),
  );
  const named = { ...trace, warnings, steps: nameHolders(trace.steps, record, [...neighbours.values()]) };
  return settings.external ? followLinks(session, named) : named;
}
