import { leadingSteps, type Cause, type CauseKind, type Difference } from '../model/comparison.js';
import type { Forecast } from '../model/forecast.js';
import type { DagResult } from '../model/result.js';
import { duration, plural, someOf } from '../model/wording.js';
import { NOTHING_SECONDS, signed } from './figures.js';
import { costSentence } from './forecast.js';
import { insidePredicate } from './inner.js';
import type { Style } from './text.js';

const MOST_ROWS = 8;
const SLOT_KINDS: readonly CauseKind[] = ['pool_size', 'concurrency'];
const TAGGED_KINDS: readonly CauseKind[] = ['new', 'removed', 'skipped'];
const WORK_KINDS: readonly CauseKind[] = ['slower', 'faster', 'newly_run', ...TAGGED_KINDS];

/** The subject of a cause, and what happened to it. */
function partsOf(cause: Cause, style: Style): [subject: string, predicate: string] {
  const task = style.name(cause.taskId ?? '');
  const others = someOf((cause.others ?? []).map((id) => style.name(id)));
  const [from, to] = [duration(cause.from ?? 0), duration(cause.to ?? 0)];
  switch (cause.kind) {
    case 'slower':
    case 'faster': {
      const counts = cause.instances
        ? `, and from ${cause.instances[0]} to ${plural(cause.instances[1], 'instance')}`
        : '';
      const inside = cause.instances ? undefined : insidePredicate(cause, style);
      return [task, inside ?? `went from ${from} to ${to}${counts}`];
    }
    case 'new':
      return [task, cause.to === undefined ? 'is new' : `is new and takes ${to}`];
    case 'removed':
      return [task, cause.from === undefined ? 'was removed' : `was removed, and used to take ${from}`];
    case 'newly_run':
      return [task, `used to be skipped, and now takes ${to}`];
    case 'skipped':
      return [task, `used to take ${from}, and is now skipped`];
    case 'new_dependency':
      return [task, `now waits for ${others}`];
    case 'dropped_dependency':
      return [task, `no longer waits for ${others}`];
    case 'trigger_rule':
      return [task, 'has another trigger rule'];
    case 'pool':
      return [task, `now takes ${plural(cause.to ?? 1, 'slot')} in pool ${others}`];
    case 'pool_size':
      return [`Pool ${others}`, `went from ${cause.from} to ${plural(cause.to ?? 0, 'slot')}`];
    case 'concurrency':
      return [style.name('max_active_tasks'), `went from ${cause.from} to ${cause.to}`];
    case 'task_concurrency':
      return [
        task,
        cause.to === undefined
          ? 'no longer has a limit on its items'
          : `now runs at most ${plural(cause.to, 'item')} at a time`,
      ];
    case 'priority':
      return ['The priority weights', 'now start the tasks in another order'];
    case 'launch':
      return [
        'Every task',
        `now takes ${to} from queued to running, up from ${from}, as slow top-level code or a slower image would cause`,
      ];
    case 'sensor_wait':
      return [task, `waited ${to} or more in every run, which it does not in the baseline`];
    case 'retry':
      return [task, `lost ${to} or more to failed tries in every run, which it does not in the baseline`];
    case 'many':
      return ['Many tasks', 'each changed a little'];
    case 'noise':
      return ['All the rest', 'varied as it does from run to run'];
  }
}

export function causePhrase(cause: Cause, style: Style): string {
  return partsOf(cause, style).join(' ');
}

/** Whether it took a run to find, or could be read from the graph. */
export function isMeasured({ kind }: Cause): boolean {
  return [...WORK_KINDS, 'many', 'launch', 'retry', 'sensor_wait'].includes(kind) && kind !== 'removed';
}

/** One sentence: what changed, and its effect on the run. */
export function causeSentence(cause: Cause, style: Style): string {
  const effect = `${cause.seconds < 0 ? 'saves the run' : 'costs the run'} ${duration(cause.seconds)}`;
  const path = cause.newlyOnPath ? 'puts it on the critical path and ' : '';
  const hasSteps = leadingSteps(cause).length > 0;
  return `${causePhrase(cause, style)}${hasSteps ? '. The task as a whole' : ', which'} ${path}${effect}.`;
}

/** The largest cause in the direction of the whole change. */
function leadCause({ comparison }: DagResult): Cause | undefined {
  const { seconds = 0, causes = [] } = comparison?.change ?? {};
  return causes.find((cause) => cause.kind !== 'noise' && cause.seconds * seconds > 0);
}

export function leadSentence(result: DagResult, style: Style): string {
  const cause = leadCause(result);
  const forecast = result.comparison?.forecast;
  if (forecast) return forecastLead(forecast, result.comparison!.change!, style);
  if (!cause || cause.kind === 'many') return 'No one task stands out: many each changed a little.';
  const sentence = `${causePhrase(cause, style)}.`;
  if (cause.kind !== 'slower' || !cause.newlyOnPath || cause.slackSeconds === undefined) return sentence;

  const path = result.trace!.steps.map((step) => step.instance.taskId);
  const before = result.comparison!.change!.observed!.baselinePath;
  const next = path.includes(cause.taskId!) ? path[path.lastIndexOf(cause.taskId!) + 1] : undefined;
  const replaced = next === undefined ? undefined : before[before.indexOf(next) - 1];
  const holdsUp = next === undefined ? 'the end of the run' : style.name(next);
  const instead = replaced === undefined ? '' : ` in place of ${style.name(replaced)}`;
  const subject = leadingSteps(cause).length > 0 ? 'The task' : 'It';
  return `${sentence} ${subject} had ${duration(cause.slackSeconds)} to spare, and now holds up ${holdsUp}${instead}.`;
}

function forecastLead(forecast: Forecast, staging: Difference, style: Style): string {
  const costly = forecast.causes.find(({ seconds }) => seconds * forecast.changeSeconds > 0);
  const cause = costly ?? forecast.causes[0] ?? staging.causes.find(({ kind }) => kind !== 'noise');
  return cause
    ? `${causePhrase(cause, style)}. ${costSentence(forecast)}`
    : 'Nothing was found that would cost it time.';
}

export function absorbedSentences({ comparison }: DagResult, style: Style): string[] {
  const absorbed = comparison?.forecast ? [] : (comparison?.change?.absorbed ?? []);
  return absorbed.slice(0, 3).map((cause) => `${causePhrase(cause, style)}, but the run does not wait for it.`);
}

/** Task, baseline, this run and effect. The effects add up to the whole change. */
export function causeRows(causes: readonly Cause[], style: Style): string[][] {
  const least = Math.abs(causes[0]?.seconds ?? 0) / 20;
  const named = causes
    .filter((cause) => cause.kind !== 'noise' && Math.abs(cause.seconds) >= least)
    .slice(0, MOST_ROWS);
  const rest = causes.reduce((total, cause) => total + (named.includes(cause) ? 0 : cause.seconds), 0);
  const rows = named.map((cause) => {
    const [subject, predicate] = partsOf(cause, style);
    const isSlots = SLOT_KINDS.includes(cause.kind);
    if (!isSlots && !WORK_KINDS.includes(cause.kind)) return [`${subject} ${predicate}`, '', '', signed(cause.seconds)];
    const figure = (value?: number): string => (value === undefined ? '–' : isSlots ? String(value) : duration(value));
    const tag = TAGGED_KINDS.includes(cause.kind) ? cause.kind : cause.newlyOnPath && 'newly on the path';
    return [tag ? `${subject} (${tag})` : subject, figure(cause.from), figure(cause.to), signed(cause.seconds)];
  });
  return Math.abs(rest) < NOTHING_SECONDS ? rows : [...rows, ['All the rest', '', '', signed(rest)]];
}
