import { riseOf } from '../../model/cause.js';
import type { Cost } from '../../model/comparison.js';
import { type Control, runsOf } from '../../model/control.js';
import { type Edit, editsOf, type Modification } from '../../model/edit.js';
import { newestOf, type NonEmpty } from '../../model/lists.js';
import type { Profile } from '../../model/profile.js';
import { type Rules, toleranceOf } from '../../model/rules.js';
import { byId, hasRun, type WorkloadTask } from '../../model/workload.js';
import { price } from '../../replay/price.js';
import { replay, Replayer } from '../../replay/replay.js';
import { slackByTask } from '../../replay/schedule.js';
import { median } from '../../statistics/summary.js';
import { RECENT_RUNS } from '../../statistics/tuning.js';
import { findShape } from '../find-shape.js';
import { restlessSecondsOf } from './seen-before.js';
import { findLaunch, findRepeats } from './find-delays.js';
import { findMany, findShared } from './find-many.js';
import { findGone, findNew } from './find-tasks.js';
import { findWork, type WorkModifications } from './find-work.js';
import type { Sides } from './normalise.js';
import { rolesOf, type Suspect, suspectsOf } from './suspects.js';
import { findByTurns, type Turned, turnedTasks, withTurns } from './turns.js';
import { type Usual, usualOf, type UsualTask } from './usual.js';
import { type Loads, workerLoadsOf } from './worker-load.js';

/** What is known of the judged runs, besides their timings. */
export interface Facts {
  /** The tasks whose code the change reaches. */
  touched?: ReadonlySet<string>;
  /** `touched` already has all that waits for those. */
  isWholeReach?: boolean;
  /** The tasks that were judged by their dbt models, and so are not judged as a whole. */
  models?: readonly MeasuredModels[];
  /** For each run, its waiting for slots that other runs were found to hold. */
  neighbourSeconds?: readonly number[];
  /** Present if the base can take turns with the change. */
  control?: Control;
}

/** What the logs of the judged runs show of one task's dbt models. */
export interface MeasuredModels {
  taskId: string;
  modifications: Modification[];
  unsure: Modification[];
  /** The modifications if no time of any node were chance. */
  atFaceValue: Modification[];
  /** What all of its nodes were slowed by, and was put down to the warehouse. */
  busy?: { factor: number; edits: Edit[] };
  /** The most that one node could add to the task unseen. */
  hiddenSeconds: number;
}

/** The edits that the judged runs show, and what they cost on a quiet staging. */
export interface Measurement extends Cost {
  sides: Sides;
  usual: Usual;
  usualSeconds: number;
  /** Each task's slack in the usual run. */
  slack: Map<string, number>;
  suspects: Suspect[];
  /** The tasks that turns have timed. Once there are any, no task is a suspect on the baseline's word. */
  turned: Turned[];
  work: WorkModifications;
  loads: Loads;
  models: readonly MeasuredModels[];
  /** Gains, then shape, then losses: the order that charges each effect to its source. */
  modifications: Modification[];
  /** The part of the modifications that a run's own work does not hold. */
  delays: Modification[];
  replayer: Replayer;
}

/** Usual, load, find, price. docs/method.md describes each. */
export function measure(
  sides: Sides,
  rules: Rules,
  { touched, isWholeReach, models = [], control }: Facts,
): Measurement {
  const { runs, history } = sides;
  const [run] = runs;
  const replayer = new Replayer(rules.endTaskId);
  const recorded = usualOf(sides, touched !== undefined && run.tasks.every(({ id }) => touched.has(id)));
  const turned = control ? turnedTasks(recorded, control) : [];
  const usual = turned.length > 0 ? withTurns(recorded, turned) : recorded;
  const usualSeconds = median(usual.samples.map((sample) => replayer.secondsOf(sample)));
  const toleranceSeconds = toleranceOf(rules, usualSeconds);
  const slack = slackByTask(replay(usual.workload, rules.endTaskId));

  const isWhole = ({ task }: UsualTask): boolean => !models.some(({ taskId }) => taskId === task.id);
  const roles = rolesOf(recorded.tasks.filter(isWhole), isWholeReach ? [] : run.tasks, touched);
  const loads = workerLoadsOf(recorded, roles.gauges, runs);

  const suspects = turned.length > 0 ? [] : suspectsOf(usual, roles.suspects, loads);
  const work =
    turned.length > 0
      ? findByTurns(turned.filter((each) => isWhole(each.usual)))
      : findWork(suspects, loads, restlessSecondsOf(roles.peers));
  work.unsure.push(...models.flatMap(({ unsure }) => unsure));
  const nearThePath = work.cleared.filter(({ task }) => (slack.get(task.id) ?? Infinity) <= toleranceSeconds);
  const shared = touched && findShared(work.cleared, workerLoadsOf(usual, roles.suspects, runs), loads);
  // A few seconds in one run are a slow start as often as they are slow code.
  const isSmallAndLone = ({ cause }: Modification): boolean =>
    runs.length === 1 && turned.length === 0 && riseOf(cause ?? {}) <= rules.minChangeSeconds;
  const recent = newestOf(history, RECENT_RUNS);
  const launched: NonEmpty<Profile> = [...recent, ...(control ? runsOf(control, 'base') : [])];
  const delays = [...findLaunch(runs, launched, loads), ...findRepeats(runs, recent)];
  const modifications = [
    ...findGone(usual, run.tasks),
    ...work.faster,
    ...findShape(usual.workload, { ...run, tasks: withKnownModes(run.tasks, usual) }),
    ...findNew(usual, loads),
    ...work.slower.map((modification) =>
      isSmallAndLone(modification) ? { ...modification, isTentative: true } : modification,
    ),
    ...models.flatMap((measured) => measured.modifications),
    ...(shared ?? findMany(nearThePath, loads)),
    ...delays,
  ];

  const changeSeconds = price(editsOf(modifications), usual.samples, replayer).seconds;
  const cost = { changeSeconds, toleranceSeconds };
  return {
    ...cost,
    sides,
    usual,
    usualSeconds,
    slack,
    suspects,
    turned,
    work,
    loads,
    models,
    modifications,
    delays,
    replayer,
  };
}

/** A skipped task does not show how it would have run, so it is taken to be as in the base. */
function withKnownModes(tasks: readonly WorkloadTask[], { workload }: Usual): WorkloadTask[] {
  const known = byId(workload.tasks);
  return tasks.map((task) => {
    const old = known.get(task.id);
    return old && !hasRun(task) ? { ...task, mode: old.mode, maxActive: old.maxActive } : task;
  });
}
