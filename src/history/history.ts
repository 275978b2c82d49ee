import type { History, RecordedRun, Records } from '../model/history.js';
import { lastOf, mapEach } from '../model/lists.js';
import type { Profile } from '../model/profile.js';
import type { Rules } from '../model/rules.js';
import { mergedPools } from '../model/run.js';
import { hasRun, type WorkloadTask } from '../model/workload.js';
import { makespanUnder } from '../replay/makespan.js';
import { Replayer, secondsOf } from '../replay/replay.js';
import { withItsWaits } from '../replay/waits.js';
import { regularRuns, runsThatCount } from './counted.js';
import { type DeclaredGraph, isAsRecorded, onGraph, todaysGraph } from './graph.js';
import { withoutIgnored } from './ignored.js';
import { renamesBetween, withCurrentNames } from './renames.js';
import { withSensorModes } from './sensor-modes.js';
import { restatedBy, restatementsOf } from './todays-levels.js';
import { sensedTasksOf, withSensedTasks } from './sensed-tasks.js';

/** What is known of the DAG as it is now, besides its records. */
export interface Today {
  /** The tasks under the names that they have with the change. */
  named?: { tasks: readonly WorkloadTask[] };
  declared?: DeclaredGraph;
  /** Runs of the change, in the same environment. They may show what a sensor waits for, and the size of a new pool. */
  judged?: readonly Profile[];
  /** What sensors were seen to wait for elsewhere. */
  sensedTasks?: ReadonlyMap<string, string>;
}

/** Turns stored or fetched runs into what every command prices on. */
export function prepareHistory(records: Records, rules: Rules, today: Today = {}): History {
  const { key, environment } = records;
  const { declared, judged = [] } = today;
  const renamed = withCurrentNames(records.runs, today.named ?? lastOf(records.runs));
  const named = withSensorModes(renamed, declared?.tasks);
  const originals = new Map(named.map((run, index) => [run, records.runs[index] ?? run]));
  const counted = runsThatCount(named, environment, rules);
  const regular = new Set(regularRuns(counted));

  // Any run shows today's pools, but a backfill may have had old code.
  const pools = mergedPools([judged[0]?.limits, lastOf(named).limits, records.pools]);
  const graph = todaysGraph(runsThatCount(named, 'staging'), pools, declared, rules.expectedSecondsOf);
  const sensedTasks = new Map([...(today.sensedTasks ?? []), ...sensedTasksOf(counted, judged)]);
  const restatements = restatementsOf(counted, makespanUnder({ ...lastOf(counted), ...graph }));
  const replayer = new Replayer(rules.endTaskId);

  const runs = mapEach(counted, (recorded): RecordedRun => {
    const asItWent = withSensedTasks(recorded, sensedTasks);
    const placed = onGraph(recorded, graph);
    const asToday = isAsRecorded(placed, recorded) ? asItWent : withSensedTasks(placed, sensedTasks);
    const onTheClock = { ...asToday, wallSeconds: wallSecondsAs(asToday, asItWent) };
    const timed = withoutIgnored(onTheClock, rules);
    const atTodaysLevel = (run: Profile): Profile =>
      restatedBy({ ...run, limits: graph.limits }, restatements.get(recorded));
    const quiet = atTodaysLevel(timed);
    const workload = withItsWaits(quiet);
    return {
      profile: asToday === asItWent ? timed : withoutIgnored(asItWent, rules),
      recorded: asItWent,
      renames: renamesBetween(originals.get(recorded) ?? recorded, recorded),
      quiet,
      workload,
      withIgnored: timed === onTheClock ? workload : withItsWaits(atTodaysLevel(onTheClock)),
      seconds: secondsToEnd(timed, replayer),
      isRegular: regular.has(recorded),
    };
  });
  const timedIds = new Set<string>();
  for (const { tasks } of counted) for (const task of tasks) if (hasRun(task)) timedIds.add(task.id);
  for (const { id } of graph.tasks) if (rules.expectedSecondsOf?.(id) !== undefined) timedIds.add(id);
  return { key, environment, runs, timedIds, sensedTasks };
}

/** The run's real length, plus what today's graph and limits would have added to it. */
function wallSecondsAs(today: Profile, recorded: Profile): number {
  if (today === recorded) return recorded.wallSeconds;
  const lengthOf = (run: Profile): number => secondsOf(withItsWaits(run), recorded.endTaskId);
  return Math.max(0, recorded.wallSeconds + lengthOf(today) - lengthOf(recorded));
}

/** A run may have been recorded up to another end. Waiting that the replay does not know is then spread evenly. */
function secondsToEnd(run: Profile, replayer: Replayer): number {
  if (run.endTaskId === replayer.endTaskId) return run.wallSeconds;
  const workload = withItsWaits(run);
  const replayed = secondsOf(workload, run.endTaskId);
  return replayed > 0 ? (run.wallSeconds * replayer.secondsOf(workload)) / replayed : run.wallSeconds;
}
