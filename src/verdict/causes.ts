import { sum } from 'd3-array';
import { changesWork } from '../edits/total-work.js';
import { type Cause, type CauseKind, riseOf } from '../model/cause.js';
import { type Edit, editsOf, type Modification, isTimed } from '../model/edit.js';
import type { Workload } from '../model/workload.js';
import { applyEdits } from '../replay/edits.js';
import { changeIn } from '../replay/price.js';
import { replay, Replayer } from '../replay/replay.js';
import { slackByTask } from '../replay/schedule.js';
import { median, toMillisecond } from '../statistics/summary.js';

/** Each named modification costs a replay, so only the weightiest are priced alone. */
const MOST_NAMED = 40;
/** Reports show tenths of a second. */
const LEAST_EFFECT_SECONDS = 0.05;

export interface Explanation {
  /** Largest first. */
  causes: Cause[];
  /** Tasks that are surely slower, and had the slack for it. */
  absorbed: Cause[];
  /** Changes of shape that cost nothing. */
  costless: Cause[];
}

/** Priorities are left out, since they follow from the dependencies. */
const SHAPE_KINDS: readonly CauseKind[] = [
  'new_dependency',
  'dropped_dependency',
  'trigger_rule',
  'pool',
  'concurrency',
  'task_concurrency',
  'schedule',
  'max_active_runs',
  'poke_interval',
  'sensor_mode',
  'sensor_target',
  'retry_delay',
  'outlet',
  'threads',
  'dbt_commands',
];

/**
 * Prices the modifications one after another, so that their effects add up even when the path moves.
 * `changesWith` gives what edits do to each run of a history. Without it, the usual run stands alone.
 */
export function explain(
  usual: Workload,
  modifications: readonly Modification[],
  replayer: Replayer,
  changesWith = (edits: readonly Edit[]): number[] => [changeIn(usual, edits, replayer)],
): Explanation {
  if (modifications.length === 0) return { causes: [], absorbed: [], costless: [] };
  const effects: Cause[] = [];
  let made: Edit[] = [];
  let before = changesWith(made);
  for (const { edits, cause } of withLesserMerged(modifications)) {
    made = made.concat(edits);
    const after = changesWith(made);
    const seconds = median(after.map((value, index) => value - (before[index] ?? 0)));
    effects.push({ ...(cause ?? { kind: 'many', taskId: null }), seconds });
    before = after;
  }

  const { endTaskId } = replayer;
  const slackBefore = slackByTask(replay(usual, endTaskId));
  const slackAfter = slackByTask(replay(applyEdits(usual, editsOf(modifications)), endTaskId));
  const isOnPath = (slack: Map<string, number>, id: string): boolean =>
    (slack.get(id) ?? Infinity) < LEAST_EFFECT_SECONDS;
  const named = effects.filter(({ kind }) => kind !== 'many');
  const many: Cause = {
    kind: 'many',
    taskId: null,
    seconds: sum(effects, ({ seconds }) => seconds) - sum(named, ({ seconds }) => seconds),
  };
  const all = [...named, many].map((cause): Cause => {
    const id = cause.taskId ?? '';
    const newlyOnPath = !cause.step && isOnPath(slackAfter, id) && !isOnPath(slackBefore, id);
    return {
      ...cause,
      seconds: toMillisecond(cause.seconds),
      slackSeconds: cause.step ? undefined : slackBefore.get(id),
      newlyOnPath,
    };
  });
  const matters = ({ seconds }: Cause): boolean => Math.abs(seconds) >= LEAST_EFFECT_SECONDS;
  return {
    causes: largestFirst(all.filter(matters)),
    absorbed: all.filter((cause) => !matters(cause) && cause.kind === 'slower'),
    costless: all.filter((cause) => !matters(cause) && SHAPE_KINDS.includes(cause.kind)),
  };
}

/** Adds the part of a change that no modification explains, which is the judged run's own luck. */
export function withRemainder(causes: readonly Cause[], changeSeconds: number): Cause[] {
  const seconds = toMillisecond(changeSeconds - sum(causes, (cause) => cause.seconds));
  return largestFirst(seconds === 0 ? causes : [...causes, { kind: 'noise', taskId: null, seconds }]);
}

function largestFirst(causes: readonly Cause[]): Cause[] {
  return causes.toSorted((a, b) => Math.abs(b.seconds) - Math.abs(a.seconds));
}

/** The same edits in the same order, with each row of modifications that are not worth naming made into one. */
function withLesserMerged(modifications: readonly Modification[]): Modification[] {
  const weightiest = modifications.filter(({ cause }) => cause).sort((a, b) => weightOf(b) - weightOf(a));
  const named = new Set(weightiest.slice(0, MOST_NAMED));
  const merged: Modification[] = [];
  let lesser: Edit[] | undefined;
  for (const modification of modifications) {
    if (named.has(modification)) {
      merged.push(modification);
      lesser = undefined;
    } else if (lesser) {
      for (const edit of modification.edits) lesser.push(edit);
    } else {
      lesser = [...modification.edits];
      merged.push({ edits: lesser });
    }
  }
  return merged;
}

/** A change of work can matter by no more than its size. Any other may matter by any amount. */
function weightOf({ cause, edits }: Modification): number {
  const isOfWork = edits.every((edit) => changesWork(edit) && (edit.kind !== 'models' || isTimed(edit)));
  const isOfTest = cause?.step?.kind === 'test';
  return (isOfWork || isOfTest) && cause?.taskId ? Math.abs(riseOf(cause)) : Number.MAX_VALUE;
}
