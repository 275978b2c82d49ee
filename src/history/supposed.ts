import { max, min } from 'd3-array';
import { MOST_DAYS } from '../model/history.js';
import { type DagChange, type ParsedDag, type ParsedTask, producersIn } from '../model/parse.js';
import type { DagLink, Profile, Setup } from '../model/profile.js';
import type { PoolLimits } from '../model/run.js';
import { assetsIn, ticksOf } from '../model/schedule.js';
import { DAY_MS } from '../model/time.js';
import { declaredLinks } from './declared.js';

// A new DAG is priced as an old one that had nothing to do: on the recorded nights, it gets runs that take no time.

/** What is recorded of the other DAGs. */
export interface Recorded {
  pools: PoolLimits;
  /** When Airflow was last read. */
  readMs: number;
  profilesOf(key: string): readonly Profile[];
  usersOf(pool: string): string[];
}

interface Start {
  dueMs: number;
  runType: string;
  links: DagLink[];
}

export function withSupposedBase(change: DagChange): DagChange {
  const idle = (task: ParsedTask): ParsedTask => ({ ...task, mode: 'marker', waiting: {}, items: undefined });
  return { ...change, isSupposed: true, base: { ...change.head, tasks: change.head.tasks.map(idle) } };
}

/** Empty if only a person starts it, or DAGs that have no runs. `heads` are all DAGs of the checkout. */
export function supposedRunsOf(base: ParsedDag, heads: readonly ParsedDag[], recorded: Recorded): Profile[] {
  const { dagId, tasks, schedule, maxActiveRuns = null, limits } = base;
  const { timetable } = schedule ?? {};
  const setup: Setup = {
    timetable: timetable?.kind === 'dates' ? { kind: 'unread' } : (timetable ?? null),
    maxActiveRuns,
    parallelism: null,
    sharesMaxActiveTasks: false,
  };
  const starts = timetable ? startsByClock(base, heads, recorded) : startsByOthers(base, heads, recorded);
  return starts.map(({ dueMs, runType, links }) => ({
    runId: `${runType}__${dagId}__${dueMs}`,
    runType,
    setup,
    commit: null,
    dueMs,
    startMs: dueMs,
    endMs: dueMs,
    tasks: tasks.map((task) => ({ ...task, fingerprint: undefined, sensorSeconds: 0, retrySeconds: 0 })),
    limits: { ...recorded.pools, maxActiveTasks: limits.maxActiveTasks },
    hopSeconds: 0,
    markerSeconds: 0,
    confHash: null,
    wallSeconds: 0,
    launch: null,
    parseSeconds: null,
    delaySeconds: { sensor: 0, retry: 0, slot: 0, scheduler: 0 },
    crowdedSeconds: 0,
    links,
  }));
}

/** Only on the nights on which its neighbours have runs. */
function startsByClock(
  { dagId, tasks, schedule }: ParsedDag,
  heads: readonly ParsedDag[],
  recorded: Recorded,
): Start[] {
  const linked = declaredLinks(heads).filter((pair) => pair.includes(dagId));
  const pools = new Set(tasks.map(({ pool }) => pool));
  const neighbours = new Set([...linked.flat(), ...[...pools].flatMap((pool) => recorded.usersOf(pool))]);
  const runs = [...neighbours].flatMap((key) => recorded.profilesOf(key));
  const toMs = max(runs, ({ endMs }) => endMs) ?? recorded.readMs;
  const fromMs = Math.max(toMs - MOST_DAYS * DAY_MS, (min(runs, ({ dueMs }) => dueMs) ?? 0) - DAY_MS / 4);
  const ticks = (schedule?.timetable && ticksOf(schedule.timetable, fromMs, toMs, toMs)) ?? [];
  const inSpan = ticks.filter(({ dueMs }) => dueMs >= fromMs && dueMs <= toMs);
  return inSpan.map(({ dueMs }) => ({ dueMs, runType: 'scheduled', links: [] }));
}

/** With each run of the first recorded DAG that gives it an asset, or that triggers it. */
function startsByOthers({ dagId, schedule }: ParsedDag, heads: readonly ParsedDag[], recorded: Recorded): Start[] {
  const producers = producersIn(heads);
  const givers = assetsIn(schedule?.assets).flatMap((asset) => producers.get(asset) ?? []);
  const triggers = heads.flatMap((dag) =>
    dag.tasks
      .filter(({ waiting }) => waiting?.triggers?.dagId === dagId)
      .map(({ id }) => ({ dagId: dag.dagId, taskId: id })),
  );
  const source = [...givers, ...triggers].find((each) => recorded.profilesOf(each.dagId).length > 0);
  if (!source) return [];
  const runType = givers.includes(source) ? 'asset_triggered' : 'operator_triggered';
  return recorded
    .profilesOf(source.dagId)
    .filter(({ isUnfit }) => !isUnfit)
    .map(({ runId, startMs, endMs, tasks }) => {
      const ended = tasks.find(({ id }) => id === source.taskId)?.endedSeconds?.[0];
      const link: DagLink = { kind: 'origin', taskId: null, dagId: source.dagId, runId, otherTaskId: source.taskId };
      return { dueMs: ended == null ? endMs : startMs + Math.round(1000 * ended), runType, links: [link] };
    });
}
