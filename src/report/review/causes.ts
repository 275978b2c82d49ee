import type { ShapeChange } from '../../model/cause.js';
import { START_UP } from '../../model/dbt.js';
import type { MissCause, SubjectInDag } from '../../model/review.js';
import { timeOfCron } from '../../model/schedule.js';
import { causePhrase } from '../causes.js';
import { code, type Phrase, say } from '../phrase.js';

// Why a deadline was missed, for a reader who does not know Airflow.

export function subjectInDagPhrase({ dagId, taskId, step }: SubjectInDag): Phrase {
  if (taskId === null) return code(dagId);
  if (step === null) return say`${code(taskId)} in ${code(dagId)}`;
  return say`${step === START_UP ? say`dbt's start-up` : say`the dbt model ${code(step)}`} in ${code(dagId)}`;
}

/** A clause in the past tense. */
export function missCausePhrase(cause: MissCause): Phrase {
  const { kind, dagId, taskId, pool, shape } = cause;
  const [it, dag] = [subjectInDagPhrase(cause), code(dagId)];
  const room = pool === undefined ? say`the workers` : say`the pool ${code(pool)}`;
  switch (kind) {
    case 'work':
    case 'slower-run':
      return say`${it} ran slowly`;
    case 'ended-late':
      return say`${it} ended late, for a reason that is not kept`;
    case 'shape':
      return shapePhrase(cause, shape!);
    case 'sensor':
    case 'waiting':
      return say`${it} was kept waiting for its data`;
    case 'retry':
      return say`${it} failed at first, and had to be tried again`;
    case 'iterations':
      return say`the loop ${it} went round more often`;
    case 'slot':
    case 'no-slot':
      return taskId === null ? say`${dag} had to wait for ${room}` : say`${it} took up ${room}, so others had to wait`;
    case 'scheduler':
      return say`Airflow was slow to start the tasks of ${dag}`;
    case 'start':
    case 'queued':
      return say`${dag} was not started on time`;
    case 'failed':
      return say`${it} failed`;
    case 'timed-out':
      return say`${it} ran out of time, and was stopped`;
    case 'marked':
      return say`${dag} was stopped by hand`;
    case 'skipped':
      return say`${it} was skipped`;
    case 'no-run':
      return say`${dag} was never started`;
    case 'paused':
      return say`${dag} was switched off`;
    case 'import-error':
      return say`the code of ${dag} did not load`;
    case 'running':
      return say`${it} was still running`;
    case 'rerun':
      return say`${dag} had to be run again`;
    case 'by-hand':
      return say`${dag} had to be started by hand`;
    case 'moved':
      return say`the work for ${dag} was set to start after its deadline`;
    case 'less-time':
      return say`a new schedule or a change of the clocks left ${dag} less time`;
    case 'unclear':
      return say`${dag} ran as it usually does, and that is too slow`;
    case 'not-kept':
      return say`not known, as the details of ${dag} are no longer kept`;
  }
}

function shapePhrase({ dagId, taskId }: MissCause, shape: ShapeChange): Phrase {
  const [from, to] = (shape.others ?? []).map((expression) => timeOfCron({ expression, zone: 'UTC' }));
  if (shape.kind === 'schedule')
    return say`${code(dagId)} ${from && to ? `was moved from ${from} to ${to}` : 'got another schedule'}`;
  return say`${code(dagId)} was changed (${causePhrase({ ...shape, taskId, seconds: 0 })})`;
}

export function capitalised([first, ...rest]: Phrase): Phrase {
  if (first === undefined) return [];
  return [
    typeof first === 'string' && !first.startsWith('dbt') ? first.charAt(0).toUpperCase() + first.slice(1) : first,
    ...rest,
  ];
}
