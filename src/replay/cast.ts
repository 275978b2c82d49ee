import { bisector, min } from 'd3-array';
import type { Edit } from '../model/edit.js';
import type { Estate, History, RecordedRun } from '../model/history.js';
import { lastOf } from '../model/lists.js';
import type { ParsedDag } from '../model/parse.js';
import { hasOrigin, type Profile, type Setup } from '../model/profile.js';
import { starterOf } from '../model/run-ids.js';
import type { Timetable } from '../model/schedule.js';
import type { OwnDelays } from './play.js';

/** One recorded run of an estate. */
export interface Member {
  dag: CastDag;
  profile: Profile;
  /** Absent for a run that only holds slots. No edit reaches it. */
  run?: RecordedRun;
  own?: OwnDelays;
}

export interface CastDag {
  key: string;
  history?: History;
  /** In the order in which they were due. */
  members: Member[];
  byRunId: Map<string, Member>;
  /** Its code before the change, if that was parsed. */
  base?: ParsedDag;
  head?: ParsedDag;
  setup?: Setup;
  timetable?: Timetable;
  /** Tell a replay how often each of its sensors pokes. */
  pokes: Edit[];
}

/** The runs of a whole Airflow. Its clock counts seconds from `zeroMs`, which keeps their sums exact. */
export interface Cast {
  dags: Map<string, CastDag>;
  /** In the order in which they were due. */
  members: Member[];
  zeroMs: number;
}

/** `focus` stands in for the estate's own history of that DAG. */
export function castOf(estate: Estate, focus: History): Cast {
  const dags = new Map<string, CastDag>();
  for (const key of new Set([focus.key, ...estate.keys])) {
    const history = key === focus.key ? focus : estate.historyOf(key);
    dags.set(key, dagOf(key, history, estate));
  }
  const members = [...dags.values()].flatMap((dag) => dag.members).sort(byDue);
  return { dags, members, zeroMs: min(members, ({ profile }) => profile.dueMs) ?? 0 };
}

function byDue(a: Member, b: Member): number {
  return a.profile.dueMs - b.profile.dueMs;
}

export function dagOf(key: string, history: History | undefined, estate: Estate): CastDag {
  const { base, head } = estate.changes.get(key) ?? {};
  const dag: CastDag = { key, history, members: [], byRunId: new Map(), base, head, pokes: [] };
  for (const run of history?.runs ?? []) dag.members.push({ dag, profile: run.recorded, run });
  const counted = new Set(dag.members.map(({ profile }) => profile.runId));
  for (const profile of estate.bystandersOf(key)) if (!counted.has(profile.runId)) dag.members.push({ dag, profile });
  dag.members.sort(byDue);
  for (const member of dag.members) dag.byRunId.set(member.profile.runId, member);

  dag.setup = dag.members.findLast(({ profile }) => profile.setup)?.profile.setup;
  const cron = dag.setup?.cron;
  dag.timetable = base?.schedule
    ? base.schedule.timetable
    : cron
      ? { kind: 'cron', ...cron, intervalSeconds: 0 }
      : undefined;
  if (history) dag.pokes = pokesOf(lastOf(history.runs), dag);
  return dag;
}

function pokesOf({ renames }: RecordedRun, { base, members }: CastDag): Edit[] {
  const intervals = new Map<string, number>();
  for (const { taskId, pokeSeconds } of members.flatMap(({ profile }) => profile.links)) {
    if (taskId !== null && pokeSeconds) intervals.set(taskId, pokeSeconds);
  }
  for (const { id, waiting } of base?.tasks ?? []) if (waiting?.pokeSeconds) intervals.set(id, waiting.pokeSeconds);
  return [...intervals].map(([id, seconds]) => {
    return { kind: 'poke', taskId: renames.get(id) ?? id, fromSeconds: seconds, toSeconds: seconds };
  });
}

/** A task's id in today's names, given the one that it had in a run or in the base's code. */
export function nameIn({ run }: Member, taskId: string): string {
  return run?.renames.get(taskId) ?? taskId;
}

export function isStartedByClock({ profile, run }: Member): boolean {
  return run?.isRegular === true && starterOf(profile) === undefined && !hasOrigin(profile);
}

const dues = bisector(({ profile }: Member) => profile.dueMs);

/** The index of the first member that was due at a moment or after it. */
export function firstDueFrom(members: readonly Member[], ms: number): number {
  return dues.left(members, ms);
}
