import { CAPS } from '../model/caps.js';
import type { Edit, EditsByDag } from '../model/edit.js';
import type { PoolLimits } from '../model/run.js';
import { kindOfRun, starterOf } from '../model/run-ids.js';
import type { Workload } from '../model/workload.js';
import { type Cast, type CastDag, isStartedByClock, type Member, nameIn } from './cast.js';
import { applyEdits } from './edits.js';
import { lastEdit, Linker } from './links.js';
import { type Moves, movesOf, ticksFor } from './moves.js';
import { endsIn, type Play } from './play.js';
import { withItsWaits } from './waits.js';

/** Which of an estate's runs to replay, and how. */
export interface Staging {
  members: readonly Member[];
  /** Absent to have the runs as they went, on the graphs and limits of their own day. */
  today?: {
    pools: PoolLimits;
    edits: EditsByDag;
    /** For the runs that were made on an older schedule: when they would be due on today's. */
    dues: ReadonlyMap<Member, number>;
    /** The DAG whose ignored tasks take no time. */
    ignoringKey?: string;
  };
  /** These keep their recorded times, whatever they waited for. */
  unlinked: ReadonlySet<Member>;
}

export interface LineUp {
  /** In the order in which they are due, with any that a new schedule adds. */
  plays: Play[];
  byMember: Map<Member, Play>;
  /** Those whose schedule was moved, and those that they start. */
  moved: Set<Play>;
}

const NO_EDITS: EditsByDag = new Map();

/** Makes recorded runs into what a replay is given. */
export function lineUp(cast: Cast, staging: Staging): LineUp {
  const { members, today, unlinked } = staging;
  const edits = today?.edits ?? NO_EDITS;
  const todaysDueOf = (member: Member): number => today?.dues.get(member) ?? member.profile.dueMs;
  const { dues, extras } = allMoves(cast, edits, todaysDueOf);
  const dueMsOf = (member: Member): number => dues.get(member) ?? todaysDueOf(member);
  const everywhere = [...edits.values()].flat().filter(({ kind }) => kind === 'pool-size');

  const byMember = new Map<Member, Play>();
  const dated: { play: Play; dueMs: number }[] = [];
  for (const member of members) {
    if (dues.get(member) === null) continue;
    const dueMs = dueMsOf(member);
    const own = [...followingEdits(member, dueMs), ...((member.run && edits.get(member.dag.key)) ?? []), ...everywhere];
    const play = playOf(member, applyEdits(workloadOf(member, staging), own), (dueMs - cast.zeroMs) / 1000, cast, own);
    byMember.set(member, play);
    dated.push({ play, dueMs });
  }

  const linker = new Linker({ cast, edits, plays: byMember, dueMsOf });
  const moved = new Set<Play>();
  for (const [member, play] of byMember) {
    const schedule = member.run && lastEdit(edits.get(member.dag.key), 'schedule')?.schedule;
    if (schedule) moved.add(play);
    if (unlinked.has(member)) continue;
    const turnsToAssets = schedule?.assets !== undefined && !schedule.timetable && isStartedByClock(member);
    if (turnsToAssets) play.asked = linker.assetsOf(member, schedule.assets ?? '');
    else if (!dues.has(member)) play.asked = linker.originOf(member) ?? play.asked;
    if (endsIn(play.asked).some((end) => moved.has(end.play))) moved.add(play);
    addWaits(play, member, linker, workloadOf(member, staging));
  }
  if (today) takeTurnsByHand(byMember, moved);

  let room = CAPS.instancesInReplay;
  for (const { member, dueMs } of extras) {
    const model = byMember.get(member);
    room -= model?.workload.tasks.length ?? 0;
    if (!model || room < 0) continue;
    const atSeconds = (dueMs - cast.zeroMs) / 1000;
    dated.push({ play: { ...model, originSeconds: atSeconds, asked: { atSeconds }, awaited: undefined }, dueMs });
  }
  return { plays: dated.sort((a, b) => a.dueMs - b.dueMs).map(({ play }) => play), byMember, moved };
}

/** Runs that a person started one after another stay so, and do not pile up as scheduled ones would. */
function takeTurnsByHand(plays: ReadonlyMap<Member, Play>, moved: ReadonlySet<Play>): void {
  const latest = new Map<CastDag, { play: Play; endMs: number }>();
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

function allMoves(cast: Cast, edits: EditsByDag, dueMsOf: (member: Member) => number): Moves {
  const all: Moves = { dues: new Map(), extras: [] };
  for (const [key, own] of edits) {
    const dag = cast.dags.get(key);
    const schedule = lastEdit(own, 'schedule')?.schedule;
    const ticks = dag && ticksFor(dag, schedule?.timetable);
    if (!ticks) continue;
    const losesAssets = ({ profile, run }: Member): boolean =>
      run !== undefined && schedule?.assets === undefined && starterOf(profile) === 'asset';
    const { dues, extras } = movesOf(
      dag.members.filter((member) => isStartedByClock(member) || losesAssets(member)),
      dueMsOf,
      ticks,
    );
    for (const [member, dueMs] of dues) all.dues.set(member, dueMs);
    all.extras = all.extras.concat(extras);
  }
  return all;
}

function workloadOf({ dag, profile, run }: Member, { today }: Staging): Workload {
  if (!today) return applyEdits(withItsWaits(profile), dag.pokes);
  if (run) return applyEdits(dag.key === today.ignoringKey ? run.workload : run.whole, dag.pokes);
  const limits = { ...today.pools, maxActiveTasks: profile.limits.maxActiveTasks };
  return { ...applyEdits(withItsWaits(profile), dag.pokes), limits };
}

/** Data comes when it came, wherever the run is moved. Only a wait for a span of time moves with it. */
function followingEdits(member: Member, dueMs: number): Edit[] {
  const shiftSeconds = (dueMs - member.profile.dueMs) / 1000;
  const edits: Edit[] = [];
  for (const { id, waiting } of (shiftSeconds !== 0 && member.dag.base?.tasks) || []) {
    const taskId = nameIn(member, id);
    const ended = waiting?.followsRun && member.profile.tasks.find((task) => task.id === taskId)?.sensorEndSeconds;
    if (ended)
      edits.push({ kind: 'not-before', taskId, seconds: ended + shiftSeconds - (waiting.pokeSeconds ?? 0) / 2 });
  }
  return edits;
}

function playOf({ dag, profile, own }: Member, workload: Workload, atSeconds: number, cast: Cast, edits: Edit[]): Play {
  return {
    dagId: dag.key,
    workload,
    originSeconds: (profile.startMs - cast.zeroMs) / 1000,
    asked: { atSeconds },
    maxActiveRuns: lastEdit(edits, 'max-active-runs')?.count ?? maxActiveRunsOf(dag, profile),
    sharesMaxActiveTasks: dag.setup?.sharesMaxActiveTasks,
    own,
  };
}

/** Airflow 3 gives a backfill a limit of its own. */
function maxActiveRunsOf({ setup, base }: CastDag, { runType }: Member['profile']): number | undefined {
  return runType === 'backfill' ? undefined : (setup?.maxActiveRuns ?? base?.maxActiveRuns);
}

/** A trigger's recorded work is its wait for its child, so it keeps only what an edit has added. */
function addWaits(play: Play, member: Member, linker: Linker, unedited: Workload): void {
  const sensed = linker.sensedBy(member);
  const children = linker.childrenOf(member);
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
