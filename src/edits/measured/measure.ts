import { toleranceOf, type Doubt, type Rules } from '../../model/comparison.js';
import { editsOf, type Edit, type Finding } from '../../model/edit.js';
import { byId, hasRun, type WorkloadTask } from '../../model/workload.js';
import type { Profile } from '../../model/profile.js';
import { median } from '../../statistics/summary.js';
import { price } from '../../replay/price.js';
import { replay, secondsOf } from '../../replay/replay.js';
import { slackByTask } from '../../replay/schedule.js';
import type { Sides } from './normalise.js';
import { workerLoadsOf, type WorkerLoad } from './worker-load.js';
import { findLaunch, findRepeats } from './find-delays.js';
import { findMany, findShared } from './find-many.js';
import { findShape } from '../find-shape.js';
import { findGone, findNew } from './find-tasks.js';
import { findWork, suspectsOf, type Suspect } from './find-work.js';
import { rolesOf } from './suspects.js';
import { RECENT_RUNS, usualOf, type Usual } from './usual.js';

export interface Judgement {
  usual: Usual;
  usualSeconds: number;
  /** Each task's slack in the usual run. */
  slack: Map<string, number>;
  limitSeconds: number;
  suspects: Suspect[];
  /** One for each judged run. */
  loads: WorkerLoad[];
  /** Gains, then shape, then losses: the order that charges each effect to its source. */
  findings: Finding[];
  /** The part of the findings that a run's own work does not hold. */
  delays: Finding[];
  /** What the findings cost. */
  seconds: number;
  /** Another reading of the runs, in which they are slower by more than the limit. */
  doubt?: Doubt;
}

/** Usual, control, find, price. docs/method.md walks through an example. `touched` is what the change reaches, if known. */
export function judge({ runs, history }: Sides, rules: Rules, touched?: ReadonlySet<string>): Judgement {
  const { endTaskId } = rules;
  const [run] = runs as [Profile];
  const usual = usualOf(history, runs, touched !== undefined && run.tasks.every(({ id }) => touched.has(id)));
  const usualSeconds = median(usual.samples.map((sample) => secondsOf(sample, endTaskId)));
  const limitSeconds = toleranceOf(rules, usualSeconds);
  const slack = slackByTask(replay(usual.workload, endTaskId));

  const roles = rolesOf(usual.workload.tasks, run.tasks, touched);
  const loads = workerLoadsOf(usual, roles.controlTasks, runs);

  const suspects = suspectsOf(usual, roles.suspects, runs.length);
  const work = findWork(suspects, loads);
  const nearThePath = work.cleared.filter(({ task }) => slack.get(task.id)! <= limitSeconds);
  const shared = touched && findShared(work.cleared, workerLoadsOf(usual, roles.suspects, runs), loads);
  const recent = history.slice(-RECENT_RUNS);
  const delays = [...findLaunch(runs, recent, loads), ...findRepeats(runs, recent)];
  const findings = [
    ...findGone(usual, run.tasks),
    ...work.faster,
    ...findShape(usual.workload, { ...run, tasks: withKnownModes(run.tasks, usual) }),
    ...findNew(usual, loads),
    ...work.slower,
    ...(shared ?? findMany(nearThePath, loads)),
    ...delays,
  ];

  const priceWith = (more: readonly Edit[]): number =>
    price([...editsOf(findings), ...more], usual.samples, endTaskId).seconds;
  const seconds = priceWith([]);
  const doubts = [busyDoubt(roles.suspects, loads, priceWith), familiarDoubt(work.familiar, priceWith)];
  const doubt = doubts.find((other) => other !== undefined && other.seconds > limitSeconds);
  return { usual, usualSeconds, slack, limitSeconds, suspects, loads, findings, delays, seconds, doubt };
}

/** A skipped task does not show how it would have run, so it is taken to be as in the base. */
function withKnownModes(tasks: readonly WorkloadTask[], { workload }: Usual): WorkloadTask[] {
  const known = byId(workload.tasks);
  return tasks.map((task) => {
    const old = known.get(task.id);
    return old && !hasRun(task) ? { ...task, mode: old.mode, maxActive: old.maxActive } : task;
  });
}

/** What it would cost if the slowness that all tasks share were the change's doing. */
function busyDoubt(
  suspects: readonly WorkloadTask[],
  loads: readonly WorkerLoad[],
  priceWith: (edits: Edit[]) => number,
): Doubt | undefined {
  const factor = Math.min(...loads.map((load) => (load.isUnusual ? load.factor : 1)));
  if (factor <= 1) return undefined;
  return {
    kind: 'busy',
    factor,
    seconds: priceWith(suspects.map(({ id }) => ({ kind: 'scale', taskId: id, factor }))),
  };
}

function familiarDoubt(familiar: readonly Finding[], priceWith: (edits: Edit[]) => number): Doubt | undefined {
  const cause = familiar[0]?.cause;
  if (!cause) return undefined;
  return {
    kind: 'familiar',
    taskId: cause.taskId!,
    fromSeconds: cause.from!,
    toSeconds: cause.to!,
    seconds: priceWith(editsOf(familiar)),
  };
}
