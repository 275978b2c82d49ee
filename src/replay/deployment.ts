import { bisector, min } from 'd3-array';
import type { Edit } from '../model/edit.js';
import type { History, RecordedRun } from '../model/history.js';
import type { Ledger } from '../model/ledger.js';
import { lastOf } from '../model/lists.js';
import type { ParsedDag } from '../model/parse.js';
import { cronOf, hasOrigin, type Profile, type Setup } from '../model/profile.js';
import { starterOf } from '../model/run-ids.js';
import type { Timetable } from '../model/schedule.js';
import type { OwnDelays } from './play.js';

/** One recorded run of a ledger. */
export interface PastRun {
  dag: DeployedDag;
  profile: Profile;
  /** Absent for a run that only holds slots. No edit reaches it. */
  run?: RecordedRun;
  delays?: OwnDelays;
}

export interface DeployedDag {
  key: string;
  history?: History;
  /** In the order in which they were due. */
  pastRuns: PastRun[];
  byRunId: Map<string, PastRun>;
  /** Its code before the change, if that was parsed. */
  base?: ParsedDag;
  head?: ParsedDag;
  setup?: Setup;
  timetable?: Timetable;
  /** Tell a replay how often each of its sensors pokes. */
  pokes: Edit[];
}

/** The runs of a whole Airflow. Its clock counts seconds from `zeroMs`, which keeps their sums exact. */
export interface Deployment {
  dags: Map<string, DeployedDag>;
  /** In the order in which they were due. */
  pastRuns: PastRun[];
  zeroMs: number;
}

/** `focus` stands in for the ledger's own history of that DAG. */
export function deploymentOf(ledger: Ledger, focus: History, keys: readonly string[]): Deployment {
  const dags = new Map<string, DeployedDag>();
  for (const key of new Set([focus.key, ...keys])) {
    const history = key === focus.key ? focus : ledger.historyOf(key);
    dags.set(key, dagOf(key, history, ledger));
  }
  return deploymentAmong(dags);
}

/** Some runs, for a replay of them as they went. */
export function recordedDeploymentOf(runs: ReadonlyMap<string, readonly Profile[]>, ledger: Ledger): Deployment {
  return deploymentAmong(new Map([...runs].map(([key, profiles]) => [key, dagOf(key, undefined, ledger, profiles)])));
}

function deploymentAmong(dags: Map<string, DeployedDag>): Deployment {
  const pastRuns = [...dags.values()].flatMap((dag) => dag.pastRuns).sort(byDue);
  return { dags, pastRuns, zeroMs: min(pastRuns, ({ profile }) => profile.dueMs) ?? 0 };
}

function byDue(a: PastRun, b: PastRun): number {
  return a.profile.dueMs - b.profile.dueMs;
}

export function dagOf(
  key: string,
  history: History | undefined,
  ledger: Ledger,
  otherRuns = ledger.otherRunsOf(key),
): DeployedDag {
  const { base, head } = ledger.changes.get(key) ?? {};
  const dag: DeployedDag = { key, history, pastRuns: [], byRunId: new Map(), base, head, pokes: [] };
  for (const run of history?.runs ?? []) dag.pastRuns.push({ dag, profile: run.recorded, run });
  const counted = new Set(dag.pastRuns.map(({ profile }) => profile.runId));
  for (const profile of otherRuns) if (!counted.has(profile.runId)) dag.pastRuns.push({ dag, profile });
  dag.pastRuns.sort(byDue);
  for (const pastRun of dag.pastRuns) dag.byRunId.set(pastRun.profile.runId, pastRun);

  dag.setup = dag.pastRuns.findLast(({ profile }) => profile.setup)?.profile.setup;
  dag.timetable = base?.schedule ? base.schedule.timetable : cronOf(dag.setup);
  dag.pokes = pokesOf(history && lastOf(history.runs).renames, dag);
  return dag;
}

function pokesOf(renames: RecordedRun['renames'] | undefined, { base, pastRuns }: DeployedDag): Edit[] {
  const intervals = new Map<string, number>();
  for (const { taskId, pokeSeconds } of pastRuns.flatMap(({ profile }) => profile.links)) {
    if (taskId !== null && pokeSeconds) intervals.set(taskId, pokeSeconds);
  }
  for (const { id, waiting } of base?.tasks ?? []) if (waiting?.pokeSeconds) intervals.set(id, waiting.pokeSeconds);
  return [...intervals].map(([id, seconds]) => {
    return { kind: 'poke', taskId: renames?.get(id) ?? id, fromSeconds: seconds, toSeconds: seconds };
  });
}

/** A task's id in today's names, given the one that it had in a run or in the base's code. */
export function nameIn({ run }: PastRun, taskId: string): string {
  return run?.renames.get(taskId) ?? taskId;
}

export function isStartedByClock({ profile, run }: PastRun): boolean {
  return run?.isRegular === true && starterOf(profile) === undefined && !hasOrigin(profile);
}

const dues = bisector(({ profile }: PastRun) => profile.dueMs);

/** The index of the first pastRun that was due at a moment or after it. */
export function firstDueFrom(pastRuns: readonly PastRun[], ms: number): number {
  return dues.left(pastRuns, ms);
}
