import type { ChainSegment } from '../model/comparison.js';
import type { Blame } from '../model/forecast.js';
import type { ParsedDag } from '../model/parse.js';
import type { Rules } from '../model/rules.js';
import { DEFAULT_POOL } from '../model/run.js';
import type { Node, Played } from './nodes.js';
import { endsIn } from './play.js';

// What is read from a replay of many runs.

/** A busy pool hands its slots on for days, and what lies that far back is no cause. */
const LONGEST_WALK = 2000;

/** The end task, or else the last that is not ignored. Undefined if the run never starts. */
export function lastNodeOf(
  { network }: Played,
  { endTaskId, ignores }: Pick<Rules, 'endTaskId' | 'ignores'>,
): Node | undefined {
  const end = endTaskId === undefined ? undefined : network?.tasks.get(endTaskId)?.exit;
  if (end) return end;
  let last: Node | undefined;
  for (const node of network?.nodes ?? []) {
    if (node.workSeconds !== null && node.endSeconds >= (last?.endSeconds ?? -Infinity) && !ignores?.(node.task.id))
      last = node;
  }
  return last ?? network?.nodes.at(-1);
}

/** When a run was asked for, or when its last wait for another run ended. */
export function linkedSecondsOf({ play, network, askedSeconds }: Played): number {
  const ends = [...(play.awaited?.keys() ?? [])].map(
    (taskId) => network?.tasks.get(taskId)?.exit.endSeconds ?? askedSeconds,
  );
  return Math.max(askedSeconds, ...ends);
}

function* walkBack(last: Node): Generator<Node> {
  let node: Node | undefined = last;
  for (let steps = 0; node && steps < LONGEST_WALK; steps++) {
    yield node;
    node = node.heldBy;
  }
}

/** Follows what a run's end waited for, back to the first edited DAG. A slot on the way makes it a matter of slots. */
export function blameOf(last: Node, isEdited: (dagId: string) => boolean): Blame {
  const ownId = last.run.play.dagId;
  let blame: Blame = { by: 'link' };
  for (const node of walkBack(last)) {
    const { dagId } = node.run.play;
    if (dagId !== ownId && isEdited(dagId)) return { ...blame, culpritId: dagId };
    const giver = node.heldBy === node.admittedBy ? node.admittedBy : undefined;
    if (!giver || blame.by === 'slot' || giver.run.play.dagId === dagId) continue;
    const { pool } = node.task;
    blame = { by: 'slot', pool: node.fullLimit === 'pool' && pool !== DEFAULT_POOL ? pool : undefined };
  }
  return isEdited(ownId) ? { by: 'edit', culpritId: ownId } : blame;
}

/** The last first. */
export function chainOf(last: Node): ChainSegment[] {
  const segments: ChainSegment[] = [];
  for (const {
    run,
    task,
    workSeconds,
    ownSeconds,
    hasWaited,
    readySeconds,
    startSeconds,
    endSeconds,
    heldBy,
    fullLimit,
  } of walkBack(last)) {
    if (workSeconds === null) continue;
    const isLink = run.play.awaited?.has(task.id) === true && (!hasWaited || heldBy?.run !== run);
    const seconds = isLink ? ownSeconds : endSeconds - startSeconds;
    segments.push({
      key: run.play.dagId,
      task,
      seconds,
      slotWaitSeconds: startSeconds - readySeconds,
      fullLimit,
      isLink,
    });
    if (hasWaited && !isLink) break;
  }
  return segments;
}

export interface Stall {
  dagId: string;
  taskId: string;
  otherId: string;
}

/** The first task that begins to wait for another run, and never ends. */
export function stallIn(runs: readonly Played[]): Stall | undefined {
  for (const { play, network, endSeconds } of runs) {
    if (endSeconds < Infinity) continue;
    for (const node of network?.nodes ?? []) {
      const moment = play.awaited?.get(node.task.id);
      const [other] = moment && node.startSeconds < Infinity && node.endSeconds === Infinity ? endsIn(moment) : [];
      if (other) return { dagId: play.dagId, taskId: node.task.id, otherId: other.play.dagId };
    }
  }
  return undefined;
}

/** A timeout that a run would reach. */
export interface Overrun {
  taskId: string | null;
  setting: string;
  seconds: number;
  takenSeconds: number;
}

/** The first of its code's timeouts that a run reaches by waiting for other runs or for slots. */
export function overrunIn({ play, network, startSeconds }: Played, last: Node, code: ParsedDag): Overrun | undefined {
  for (const { id: taskId, waiting, holdsSlot } of play.awaited ? code.tasks : []) {
    const node = play.awaited?.has(taskId) ? network?.tasks.get(taskId)?.exit : undefined;
    if (!node?.hasWaited || node.task.failedTries?.length) continue;
    const takenSeconds = node.endSeconds - node.startSeconds;
    const { sensorTimeoutSeconds = Infinity, executionTimeoutSeconds = Infinity } = waiting ?? {};
    if (takenSeconds > sensorTimeoutSeconds)
      return { taskId, setting: 'timeout', seconds: sensorTimeoutSeconds, takenSeconds };
    if (holdsSlot !== false && takenSeconds > executionTimeoutSeconds)
      return { taskId, setting: 'execution_timeout', seconds: executionTimeoutSeconds, takenSeconds };
  }
  const { timeoutSeconds: seconds = Infinity } = code;
  const takenSeconds = last.endSeconds - startSeconds;
  return takenSeconds > seconds ? { taskId: null, setting: 'dagrun_timeout', seconds, takenSeconds } : undefined;
}
