import type { Cause, CauseKind } from '../model/cause.js';
import { duration, plural } from '../model/wording.js';
import { NOTHING_SECONDS } from './figures.js';
import { movePhrase } from './gaps.js';
import { insidePredicate, stepName } from './inner.js';
import { code, type Phrase, say, someNames } from './phrase.js';

/** What changed, as a sentence without its full stop. */
export function causePhrase(cause: Cause): Phrase {
  const { step } = cause;
  const task = step ? say`In ${code(cause.taskId ?? '')}, ${stepName(step)}` : code(cause.taskId ?? '');
  const others = someNames(cause.others ?? []);
  const from = duration(cause.from ?? 0);
  const to = duration(cause.to ?? 0);

  switch (cause.kind) {
    case 'slower':
    case 'faster': {
      if (!cause.instances) return say`${task} ${insidePredicate(cause) ?? `went from ${from} to ${to}`}`;
      const [before, after] = cause.instances;
      return say`${task} went from ${from} to ${to}, and from ${before} to ${plural(after, 'instance')}`;
    }
    case 'new':
      if (cause.timedBy === 'other-task')
        return say`${task} now runs here, and takes ${to} in the task that has run it`;
      if (cause.timedBy) return say`${task} is new, and is expected to take ${to}`;
      return say`${task} is new${cause.to === undefined ? '' : ` and takes ${to}`}`;
    case 'new_items': {
      const [before = 0, after = 0] = cause.instances ?? [];
      return say`${task} goes from ${before} to ${plural(after, 'item')}, and a new one is taken to be like the others`;
    }
    case 'removed':
      return say`${task} was removed${(cause.from ?? 0) < NOTHING_SECONDS ? '' : `, and used to take ${from}`}`;
    case 'newly_run':
      return say`${task} used to be skipped, and now takes ${to}`;
    case 'skipped':
      return say`${task} used to take ${from}, and is now skipped`;
    case 'new_dependency':
      return say`${task} now waits for ${others}`;
    case 'dropped_dependency':
      return say`${task} no longer waits for ${others}`;
    case 'trigger_rule':
      return say`${task} has another trigger rule`;
    case 'pool':
      return say`${task} now takes ${plural(cause.to ?? 1, 'slot')} in pool ${others}`;
    case 'pool_size':
      if (cause.to === Infinity) return say`Pool ${others} no longer has a limit`;
      if (cause.from === undefined || cause.from === Infinity)
        return say`Pool ${others} now has ${plural(cause.to ?? 0, 'slot')}`;
      return say`Pool ${others} went from ${cause.from} to ${plural(cause.to ?? 0, 'slot')}`;
    case 'concurrency':
      return say`${code('max_active_tasks')} went from ${cause.from ?? 0} to ${cause.to ?? 0}`;
    case 'task_concurrency':
      if (cause.to === undefined) return say`${task} no longer has a limit on its items`;
      return say`${task} now runs at most ${plural(cause.to, 'item')} at a time`;
    case 'priority':
      return say`The priority weights now start the tasks in another order`;
    case 'launch':
      return say`Every task now takes ${to} from queued to running, up from ${from}, as slow top-level code or a slower image would cause`;
    case 'sensor_wait':
      return say`${task} waited ${to} or more in every run, which it does not in the baseline`;
    case 'retry':
      return say`${task} lost ${to} or more to failed tries in every run, which it does not in the baseline`;
    case 'schedule':
      return movePhrase(cause.others?.[0] ?? 'none', cause.others?.[1] ?? 'none');
    case 'max_active_runs':
      return say`${code('max_active_runs')} went from ${cause.from ?? 0} to ${cause.to ?? 0}`;
    case 'poke_interval':
      if (cause.to === undefined) return say`${task} no longer pokes every ${from}`;
      return say`${task} now pokes every ${to}${cause.from === undefined ? '' : `, not every ${from}`}`;
    case 'sensor_mode':
      return say`${task} now ${cause.to ? 'holds' : 'frees'} its slot while it waits`;
    case 'sensor_target':
      return cause.others?.length ? say`${task} has a new target in ${others}` : say`${task} has another target`;
    case 'retry_delay':
      return say`${task} now waits ${to} before a retry, not ${from}`;
    case 'outlet':
      if (cause.to === 0) return say`${task} no longer updates its asset`;
      return say`${task} now updates ${cause.from === 0 ? 'an' : 'another'} asset`;
    case 'threads':
      return say`${task} now runs dbt with ${plural(cause.to ?? 1, 'thread')}, not ${cause.from ?? 1}`;
    case 'new_test': {
      const holds = cause.others?.length ? say` and holds up ${others}` : '';
      return say`${task} is new${holds}${cause.to === undefined ? '' : `, for about ${to}${cause.timedBy ? '' : ' if it is like the other tests'}`}`;
    }
    case 'dbt_commands':
      return say`${task} now runs ${others}`;
    case 'other_dag':
      return say`This change also edits ${others}`;
    case 'many':
      return say`Many tasks each changed a little`;
    case 'noise':
      return say`All the rest varied as it does from run to run`;
  }
}

const MEASURED_KINDS: readonly CauseKind[] = [
  'slower',
  'faster',
  'newly_run',
  'skipped',
  'many',
  'launch',
  'retry',
  'sensor_wait',
];

/** Whether it took a run to find its size, which in production is then an estimate. */
export function isMeasured({ kind, to, timedBy }: Cause): boolean {
  return MEASURED_KINDS.includes(kind) || (kind === 'new' && to !== undefined && !timedBy);
}

/** One sentence: what changed, and its effect on the run. */
export function causeSentence(cause: Cause): Phrase {
  const effect = `${cause.seconds < 0 ? 'saves the run' : 'costs the run'} ${duration(cause.seconds)}`;
  const path = cause.newlyOnPath ? 'puts it on the critical path and ' : '';
  return say`${causePhrase(cause)}${cause.leadingSteps?.length ? '. The task as a whole' : ', which'} ${path}${effect}.`;
}
