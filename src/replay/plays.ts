import { CAPS } from '../model/caps.js';
import type { Edit, EditsByDag } from '../model/edit.js';
import type { PoolLimits } from '../model/run.js';
import { kindOfRun, starterOf } from '../model/run-ids.js';
import type { Workload } from '../model/workload.js';
import { type Deployment, type DeployedDag, isStartedByClock, type PastRun, nameIn } from './deployment.js';
import { applyEdits } from './edits.js';
import { lastEdit, Linker } from './links.js';
import { type Moves, movesOf, ticksFor } from './moves.js';
import { endsIn, type Play } from './play.js';
import { withItsWaits } from './waits.js';

/** Which of a ledger's runs to replay, and how. */
export interface Selection {
  pastRuns: readonly PastRun[];
  /** Absent to have the runs as they went, on the graphs and limits of their own day. */
  today?: {
    pools: PoolLimits;
    edits: EditsByDag;
    /** For the runs that were made on an older schedule: when they would be due on today's. */
    dues: ReadonlyMap<PastRun, number>;
    /** The DAG whose ignored tasks take no time. */
    ignoringKey?: string;
  };
  /** These keep their recorded times, whatever they waited for. */
  unlinked: ReadonlySet<PastRun>;
}

export interface Plays {
  /** In the order in which they are due, with any that a new schedule adds. */
  plays: Play[];
  byPastRun: Map<PastRun, Play>;
  /** Those whose schedule was moved, and those that they start. */
  moved: Set<Play>;
}

const NO_EDITS: EditsByDag = new Map();

/** Makes recorded runs into what a replay is given. */
export function playsOf(deployment: Deployment, selection: Selection): Plays {
  const { pastRuns, today, unlinked } = selection;
  const edits = today?.edits ?? NO_EDITS;
  const todaysDueOf = (pastRun: PastRun): number => today?.dues.get(pastRun) ?? pastRun.profile.dueMs;
  const { dues, extras } = allMoves(deployment, edits, todaysDueOf);
  const dueMsOf = (pastRun: PastRun): number => dues.get(pastRun) ?? todaysDueOf(pastRun);
  const everywhere = [...edits.values()].flat().filter(({ kind }) => kind === 'pool-size');

  const byPastRun = new Map<PastRun, Play>();
  const dated: { play: Play; dueMs: number }[] = [];
  for (const pastRun of pastRuns) {
    if (dues.get(pastRun) === null) continue;
    const dueMs = dueMsOf(pastRun);
    const runEdits = [
      ...followingEdits(pastRun, dueMs),
      ...((pastRun.run && edits.get(pastRun.dag.key)) ?? []),
      ...everywhere,
    ];
    const play = playOf(
      pastRun,
      applyEdits(workloadOf(pastRun, selection), runEdits),
      (dueMs - deployment.zeroMs) / 1000,
      deployment,
      runEdits,
    );
    byPastRun.set(pastRun, play);
    dated.push({ play, dueMs });
  }

  const linker = new Linker({ deployment, edits, plays: byPastRun, dueMsOf });
  const moved = new Set<Play>();
  for (const [pastRun, play] of byPastRun) {
    const schedule = pastRun.run && lastEdit(edits.get(pastRun.dag.key), 'schedule')?.schedule;
    if (schedule) moved.add(play);
    if (unlinked.has(pastRun)) continue;
    const turnsToAssets = schedule?.assets !== undefined && !schedule.timetable && isStartedByClock(pastRun);
    if (turnsToAssets) play.asked = linker.assetsOf(pastRun, schedule.assets ?? '');
    else if (!dues.has(pastRun)) play.asked = linker.originOf(pastRun) ?? play.asked;
    if (endsIn(play.asked).some((end) => moved.has(end.play))) moved.add(play);
    addWaits(play, pastRun, linker, workloadOf(pastRun, selection));
  }
  if (today) takeTurnsByHand(byPastRun, moved);

  let room = CAPS.instancesInReplay;
  for (const { pastRun, dueMs } of extras) {
    const model = byPastRun.get(pastRun);
    room -= model?.workload.tasks.length ?? 0;
    if (!model || room < 0) continue;
    const atSeconds = (dueMs - deployment.zeroMs) / 1000;
    dated.push({ play: { ...model, originSeconds: atSeconds, asked: { atSeconds }, awaited: undefined }, dueMs });
  }
  return { plays: dated.sort((a, b) => a.dueMs - b.dueMs).map(({ play }) => play), byPastRun, moved };
}

/** Runs that a person started one after another stay so, and do not pile up as scheduled ones would. */
function takeTurnsByHand(plays: ReadonlyMap<PastRun, Play>, moved: ReadonlySet<Play>): void {
  const latest = new Map<DeployedDag, { play: Play; endMs: number }>();
  for (const [{ dag, profile }, play] of plays) {
    const isByHand = kindOfRun(profile) === 'manual' && starterOf(profile) === undefined;
    if (!isByHand || !('atSeconds' in play.asked) || moved.has(play)) continue;
    const before = latest.get(dag);
    latest.set(dag, { play, endMs: profile.endMs });
    if (!before || before.endMs > profile.dueMs) continue;
    play.byHandSeconds = play.asked.atSeconds;
    play.asked = { all: [play.asked, { play: before.play, taskId: null }] };
  }
}

function allMoves(deployment: Deployment, edits: EditsByDag, dueMsOf: (pastRun: PastRun) => number): Moves {
  const all: Moves = { dues: new Map(), extras: [] };
  for (const [key, dagEdits] of edits) {
    const dag = deployment.dags.get(key);
    const schedule = lastEdit(dagEdits, 'schedule')?.schedule;
    const ticks = dag && ticksFor(dag, schedule?.timetable);
    if (!ticks) continue;
    const losesAssets = ({ profile, run }: PastRun): boolean =>
      run !== undefined && schedule?.assets === undefined && starterOf(profile) === 'asset';
    const { dues, extras } = movesOf(
      dag.pastRuns.filter((pastRun) => isStartedByClock(pastRun) || losesAssets(pastRun)),
      dueMsOf,
      ticks,
    );
    for (const [pastRun, dueMs] of dues) all.dues.set(pastRun, dueMs);
    all.extras = all.extras.concat(extras);
  }
  return all;
}

function workloadOf({ dag, profile, run }: PastRun, { today }: Selection): Workload {
  if (!today) return applyEdits(withItsWaits(profile), dag.pokes);
  if (run) return applyEdits(dag.key === today.ignoringKey ? run.workload : run.withIgnored, dag.pokes);
  const limits = { ...today.pools, maxActiveTasks: profile.limits.maxActiveTasks };
  return { ...applyEdits(withItsWaits(profile), dag.pokes), limits };
}

/** Data comes when it came, wherever the run is moved. Only a wait for a span of time moves with it. */
function followingEdits(pastRun: PastRun, dueMs: number): Edit[] {
  const shiftSeconds = (dueMs - pastRun.profile.dueMs) / 1000;
  const edits: Edit[] = [];
  for (const { id, waiting } of (shiftSeconds !== 0 && pastRun.dag.base?.tasks) || []) {
    const taskId = nameIn(pastRun, id);
    const ended = waiting?.followsRun && pastRun.profile.tasks.find((task) => task.id === taskId)?.sensorEndSeconds;
    if (ended)
      edits.push({ kind: 'not-before', taskId, seconds: ended + shiftSeconds - (waiting.pokeSeconds ?? 0) / 2 });
  }
  return edits;
}

function playOf(
  { dag, profile, delays: own }: PastRun,
  workload: Workload,
  atSeconds: number,
  deployment: Deployment,
  edits: Edit[],
): Play {
  return {
    dagId: dag.key,
    workload,
    originSeconds: (profile.startMs - deployment.zeroMs) / 1000,
    asked: { atSeconds },
    maxActiveRuns: lastEdit(edits, 'max-active-runs')?.count ?? maxActiveRunsOf(dag, profile),
    sharesMaxActiveTasks: dag.setup?.sharesMaxActiveTasks,
    delays: own,
  };
}

/** Airflow 3 gives a backfill a limit of its own. */
function maxActiveRunsOf({ setup, base }: DeployedDag, { runType }: PastRun['profile']): number | undefined {
  return runType === 'backfill' ? undefined : (setup?.maxActiveRuns ?? base?.maxActiveRuns);
}

/** A trigger's recorded work is its wait for its child, so it keeps only what an edit has added. */
function addWaits(play: Play, pastRun: PastRun, linker: Linker, unedited: Workload): void {
  const sensed = linker.sensedBy(pastRun);
  const children = linker.childrenOf(pastRun);
  if (sensed.size + children.size === 0) return;
  const awaited = new Map([...sensed].map(([taskId, { moment }]) => [taskId, moment]));
  const tasks = play.workload.tasks.map((task) => {
    const { id, workSeconds, maxActive } = task;
    if (sensed.get(id)?.isNew) return { ...task, notBeforeSeconds: undefined };
    const child = children.get(id);
    if (!child || (workSeconds.length > 1 && maxActive !== null)) return task;
    awaited.set(id, child);
    const [seconds, ...others] = workSeconds;
    const waited = unedited.tasks.find((other) => other.id === id)?.workSeconds[0] ?? 0;
    return seconds == null || others.length > 0 ? task : { ...task, workSeconds: [Math.max(0, seconds - waited)] };
  });
  play.awaited = awaited;
  play.workload = { ...play.workload, tasks };
}
