import { idle, type Plan } from '../model/profile.js';
import { sum, toMillisecond } from '../model/statistics.js';
import { dependencyOrder } from '../trace/network.js';
import { replay, type ReplayOptions } from '../trace/replay.js';
import type { Difference, Draft } from './differences.js';
import type { Cause } from './result.js';

/** Each named difference costs a replay, so only the weightiest are measured alone. */
const MOST_MEASURED = 40;
const LEAST_EFFECT_SECONDS = 0.05;

export interface Explanation {
  causes: Cause[];
  /** The part of the change that cannot be chance. */
  certainSeconds: number;
  /** Tasks that are surely slower, and had the slack for it. */
  absorbed: Cause[];
}

/** Goes from the baseline to the run one difference at a time. The causes add up to `changeSeconds`. */
export function explain(
  from: Plan,
  to: Plan,
  list: Difference[],
  changeSeconds: number,
  options: ReplayOptions,
): Explanation {
  const draft: Draft = {
    tasks: new Map([...to.tasks.map(idle), ...from.tasks].map((task) => [task.id, task])),
    limits: { ...from.limits, poolSlots: new Map([...to.limits.poolSlots, ...from.limits.poolSlots]) },
  };
  // A new task gets its upstreams in its turn: earlier, they could close a cycle with the old graph.
  const known = new Set(from.tasks.map((task) => task.id));
  for (const task of to.tasks)
    if (!known.has(task.id)) draft.tasks.set(task.id, { ...idle(task), after: [], afterItem: [] });

  const named = list.filter((difference) => difference.cause);
  const byPromise = named.sort((a, b) => Number(b.certain) - Number(a.certain) || b.weight - a.weight);
  const measured = new Set(byPromise.slice(0, MOST_MEASURED));
  const usualSlack = replay(from, options).slackByTask();
  const slackNow = replay(to, options).slackByTask();
  const result: Explanation = { causes: [], certainSeconds: 0, absorbed: [] };
  let seconds: number | undefined;
  let unmeasuredSeconds = 0;

  const play = (): number => replay(planOf(draft), options).seconds;
  let pendingFrom: number | undefined;
  for (const difference of list) {
    if (!measured.has(difference)) {
      if (difference.certain && difference.cause) pendingFrom ??= seconds ?? play();
      difference.apply(draft);
      seconds = undefined;
      continue;
    }
    const before = seconds ?? play();
    unmeasuredSeconds += before - (pendingFrom ?? before);
    pendingFrom = undefined;
    difference.apply(draft);
    seconds = play();
    const slackSeconds = usualSlack.get(difference.cause!.taskId ?? '');
    const onPath = (slackNow.get(difference.cause!.taskId ?? '') ?? Infinity) < LEAST_EFFECT_SECONDS;
    const newlyOnPath = onPath && (slackSeconds ?? Infinity) >= LEAST_EFFECT_SECONDS;
    const cause = { ...difference.cause!, seconds: toMillisecond(seconds - before), slackSeconds, newlyOnPath };
    if (difference.certain) result.certainSeconds += cause.seconds;
    if (Math.abs(cause.seconds) >= LEAST_EFFECT_SECONDS) result.causes.push(cause);
    else if (difference.certain && cause.kind === 'slower') result.absorbed.push(cause);
  }
  if (pendingFrom !== undefined) unmeasuredSeconds += play() - pendingFrom;
  if (Math.abs(unmeasuredSeconds) >= LEAST_EFFECT_SECONDS) {
    result.certainSeconds += unmeasuredSeconds;
    result.causes.push({ kind: 'many', taskId: null, seconds: toMillisecond(unmeasuredSeconds) });
  }
  const rest = toMillisecond(changeSeconds - sum(result.causes.map((cause) => cause.seconds)));
  if (rest !== 0) result.causes.push({ kind: 'noise', taskId: null, seconds: rest });
  result.causes.sort((a, b) => Math.abs(b.seconds) - Math.abs(a.seconds));
  return result;
}

function planOf({ tasks, limits }: Draft): Plan {
  const list = [...tasks.values()];
  const position = new Map(list.map((task, index) => [task.id, index]));
  const upstreams = list.map((task) => [...task.after, ...task.afterItem].flatMap((id) => position.get(id) ?? []));
  return { tasks: dependencyOrder(upstreams).map((index) => list[index]!), limits };
}
