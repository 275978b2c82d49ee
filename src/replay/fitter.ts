import { ascending, bisectRight } from 'd3-array';
import { NO_WAIT_SECONDS, type Profile, type ProfileTask } from '../model/profile.js';
import type { WorkloadTask } from '../model/workload.js';
import type { Node } from './nodes.js';
import { NO_DELAY, type OwnDelay, type Play, pokeAfter } from './play.js';
import { isOnWorker, type Slots } from './slots.js';
import { FEWEST_WAITS_AT_PEAK, PROMPT_SECONDS, WorkerUse } from './workers.js';

/** What is queued within this much of another task was queued in the same loop. */
const LOOP_SECONDS = 1;
/** A sensor pokes every 60 s by default, so it ends up to that long after what it waited for. */
const USUAL_POKE_SECONDS = 60;

/** Steers a replay of recorded runs onto their dates, and keeps what that took as each run's own delays. */
export class Fitter {
  readonly workers: WorkerUse;
  /** When each pool's slots were given out, in order. */
  private readonly admissions = new Map<string, number[]>();
  /** The middle of each long wait that the replay did not have. */
  private readonly oddWaits: { play: Play; task: WorkloadTask; seconds: number }[] = [];
  private readonly origins: ReadonlyMap<Profile, number>;
  private readonly poolUses = new Map<string, WorkerUse>();

  /** A play's tasks are those of its profile, in the same order. */
  constructor(private readonly recorded: ReadonlyMap<Play, Profile>) {
    for (const [play, profile] of recorded) {
      play.delays = { startSeconds: 0, endSeconds: 0, byTask: new Map() };
      this.note(play, profile);
    }
    for (const times of this.admissions.values()) times.sort(ascending);
    this.origins = new Map([...recorded].map(([{ originSeconds }, profile]) => [profile, originSeconds]));
    this.workers = this.useBy();
  }

  /** The peak, if tasks stood waiting for it with no other limit full. */
  get shownParallelism(): number | undefined {
    const { peak } = this.workers;
    const isAtPeak = ({ seconds }: { seconds: number }): boolean => this.workers.busyAt(seconds) === peak;
    if (peak <= 1 || this.oddWaits.filter(isAtPeak).length < FEWEST_WAITS_AT_PEAK) return undefined;
    // Airflow lets tasks of one priority in in any order, so a wait that the replay lacks may still be for a full pool.
    const unexplained = this.oddWaits.filter(({ play, task, seconds }) => !this.wasFull(play, task, seconds));
    return unexplained.filter(isAtPeak).length >= Math.max(FEWEST_WAITS_AT_PEAK, unexplained.length / 2)
      ? peak
      : undefined;
  }

  /** Whether its pool, its DAG's limit or its own really had no room for a task. */
  private wasFull(play: Play, { id, pool, slots, maxActive }: WorkloadTask, seconds: number): boolean {
    const { poolSlots, maxActiveTasks } = play.workload.limits;
    if (!this.poolUses.has(pool))
      this.poolUses.set(
        pool,
        this.useBy((task) => (task.pool === pool && isOnWorker(task) ? task.slots : 0)),
      );
    const inRun = (placesOf?: (task: ProfileTask) => number): number =>
      new WorkerUse([this.recorded.get(play)!], () => play.originSeconds, placesOf).busyAt(seconds);
    return (
      this.poolUses.get(pool)!.busyAt(seconds) + slots > (poolSlots.get(pool) ?? Infinity) ||
      (maxActiveTasks !== null && maxActiveTasks <= this.workers.peak && inRun() >= maxActiveTasks) ||
      (maxActive !== null && inRun((task) => Number(task.id === id)) >= maxActive)
    );
  }

  private useBy(placesOf?: (task: ProfileTask) => number): WorkerUse {
    return new WorkerUse(this.origins.keys(), (profile) => this.origins.get(profile) ?? 0, placesOf);
  }

  fitStart(play: Play, nowSeconds: number): void {
    if (play.delays) play.delays.startSeconds = Math.max(0, play.originSeconds - nowSeconds);
  }

  fitEnd(play: Play, nowSeconds: number): void {
    const { startMs = 0, endMs = 0 } = this.recorded.get(play) ?? {};
    if (play.delays) play.delays.endSeconds = Math.max(0, play.originSeconds + (endMs - startMs) / 1000 - nowSeconds);
  }

  /** One that was next in line keeps its place, however late it was let in. Otherwise those behind it would pass it. */
  fitTurn(node: Node, nowSeconds: number, slots: Slots): void {
    const { play } = node.run;
    const admitted = this.recorded.get(play)?.tasks[node.position]?.admittedSeconds?.[node.item];
    if (admitted == null) return;
    const lateSeconds = play.originSeconds + admitted - nowSeconds;
    if (lateSeconds <= PROMPT_SECONDS) return;
    this.oddWaits.push({ play, task: node.task, seconds: nowSeconds + lateSeconds / 2 });
    const times = this.admissions.get(node.task.pool) ?? [];
    const wasPassed = bisectRight(times, nowSeconds + lateSeconds - LOOP_SECONDS) > bisectRight(times, nowSeconds);
    if (wasPassed || !slots.hasRivals(node)) delayOf(node).asideSeconds = lateSeconds;
  }

  fitWait(node: Node, lookSeconds: number, linkedSeconds: number | undefined): void {
    const { task, item, run } = node;
    const recordedTask = this.recorded.get(run.play)?.tasks[node.position];
    const ended = recordedTask?.endedSeconds?.[item] ?? recordedTask?.sensorEndSeconds;
    if (ended === undefined) return;
    const endSeconds = run.play.originSeconds + ended;
    const delay = delayOf(node);

    const mostLateSeconds = Math.max(USUAL_POKE_SECONDS, task.pokeSeconds ?? 0) + 2 * NO_WAIT_SECONDS;
    const linked = linkedSeconds ?? -Infinity;
    delay.isLinked = linkedSeconds !== undefined && endSeconds - Math.max(linked, lookSeconds) <= mostLateSeconds;
    const dataSeconds = delay.isLinked ? -Infinity : run.play.originSeconds + (task.notBeforeSeconds ?? -Infinity);
    const cameSeconds = Math.max(linked, dataSeconds);
    if (cameSeconds <= lookSeconds) {
      const hasDates = recordedTask?.endedSeconds !== undefined;
      if (hasDates || delay.isLinked)
        delay.lagSeconds = Math.max(endSeconds - lookSeconds, -run.play.workload.hopSeconds);
      return;
    }
    const pokes = task.pokeSeconds ? Math.round((endSeconds - lookSeconds) / task.pokeSeconds) : 0;
    const periodSeconds = pokes > 0 ? (endSeconds - lookSeconds) / pokes : task.pokeSeconds;
    delay.driftSeconds = (periodSeconds ?? 0) - (task.pokeSeconds ?? 0);
    delay.noticeSeconds = Math.max(endSeconds, cameSeconds) - pokeAfter(cameSeconds, lookSeconds, periodSeconds);
  }

  private note({ originSeconds }: Play, { tasks }: Profile): void {
    for (const task of tasks) {
      const times = this.admissions.get(task.pool) ?? [];
      this.admissions.set(task.pool, times);
      for (const admitted of isOnWorker(task) ? (task.admittedSeconds ?? []) : [])
        if (admitted !== null) times.push(originSeconds + admitted);
    }
  }
}

function delayOf({ run, task, item }: Node): OwnDelay {
  const byTask = run.play.delays?.byTask;
  const delays = byTask?.get(task.id) ?? new Array<OwnDelay | undefined>(task.workSeconds.length);
  byTask?.set(task.id, delays);
  return (delays[item] ??= { ...NO_DELAY });
}
