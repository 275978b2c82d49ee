import type { Profile } from '../model/profile.js';
import type { Failure } from '../model/result.js';
import type { RunRecord } from '../model/run.js';
import type { Trace } from '../model/trace.js';
import { failureOf } from './failure.js';
import { flawOf } from './flaws.js';
import { observe, type Observation } from './observe.js';
import { profileOf } from './profile.js';
import { slotUse } from './slots.js';
import { endsAtTask, traceRun } from './trace.js';

export interface Analysis {
  observation: Observation;
  trace: Trace;
  profile: Profile;
  failure?: Failure;
  /** Why its dates say nothing of how long the DAG takes, if they do not. */
  flaw?: string;
}

export function analyse(record: RunRecord, endTaskId?: string): Analysis {
  const observation = observe(record);
  const slots = slotUse(observation);
  const isEnd = record.instances.length > 0 ? endsAtTask(observation, endTaskId) : undefined;
  const trace = traceRun(observation, isEnd, slots);
  const profile = { ...profileOf(observation, slots, trace), endTaskId };
  return { observation, trace, profile, failure: failureOf(record), flaw: flawOf(record) };
}

/** For earlier runs, which may be older than the end task. */
export function analyseEarlier(record: RunRecord, endTaskId?: string): Analysis {
  return analyse(record, record.instances.some(({ taskId }) => taskId === endTaskId) ? endTaskId : undefined);
}

/** Why a run must stay out of every baseline, if it must. */
export function whyUnfit({ observation, failure, flaw }: Analysis): string | undefined {
  if (failure) return 'it failed or ran no task';
  if (observation.cleared) return 'it was cleared';
  if (observation.record.hasUnreadTries) return 'Airflow did not give its earlier tries';
  return observation.record.missingRows > 0 ? 'some of its rows are missing' : flaw;
}
