import { max } from 'd3-array';
import type { Network } from '../model/network.js';
import type { Workload } from '../model/workload.js';
import { isWiredAlike, type Node, type Played, playedOf } from './nodes.js';
import type { Play } from './play.js';
import { type Circumstances, Player } from './player.js';
import type { Schedule } from './schedule.js';

export interface Replayed {
  /** In the order of the plays. */
  runs: Played[];
  /** The most tasks that were on workers at once. */
  peak: number;
}

/** Plays any set of runs on one clock. Among equal priorities, the earlier in the list goes first. */
export function replayTogether(plays: readonly Play[], circumstances?: Circumstances): Replayed {
  const runs = plays.map(playedOf);
  const player = new Player(runs, circumstances);
  player.play();
  return { runs, peak: player.slots.peak };
}

/** Plays a workload on an Airflow that has nothing else to do. */
export function replay(workload: Workload, endTaskId?: string): Schedule {
  return scheduleOf(alone(workload), endTaskId);
}

export function secondsOf(workload: Workload, endTaskId?: string): number {
  return replay(workload, endTaskId).seconds;
}

/**
 * Gives the lengths of many replays. Pricing a large DAG takes dozens of one graph, and building the network is half
 * the cost of each, so it keeps the last network. Workloads never change, so it also keeps each length.
 */
export class Replayer {
  private last?: Played;
  private readonly lengths = new WeakMap<Workload, number>();

  constructor(readonly endTaskId: string | undefined) {}

  secondsOf(workload: Workload): number {
    const known = this.lengths.get(workload);
    if (known !== undefined) return known;
    const { last } = this;
    this.last = alone(
      workload,
      last && isWiredAlike(last.play.workload.tasks, workload.tasks) ? last.network : undefined,
    );
    const { seconds } = scheduleOf(this.last, this.endTaskId);
    this.lengths.set(workload, seconds);
    return seconds;
  }
}

function alone(workload: Workload, network?: Network<Node>): Played {
  const run = playedOf({ dagId: '', workload, originSeconds: 0, asked: { atSeconds: 0 } }, 0);
  run.network = network;
  new Player([run]).play();
  return run;
}

function scheduleOf({ network, play }: Played, endTaskId: string | undefined): Schedule {
  const bookings = network?.nodes ?? [];
  const end = endTaskId === undefined ? undefined : network?.tasks.get(endTaskId)?.exit;
  return {
    bookings,
    end,
    limits: play.workload.limits,
    seconds: end?.endSeconds ?? max(bookings, ({ endSeconds }) => endSeconds) ?? 0,
  };
}
