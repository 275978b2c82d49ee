import { max, sort } from 'd3-array';
import type { Basis } from '../../model/comparison.js';
import { type Edit, editsOf } from '../../model/edit.js';
import type { Suggestion } from '../../model/forecast.js';
import { mapEach } from '../../model/lists.js';
import { areInOneLoop } from '../../model/loops.js';
import {
  byId,
  doesWork,
  hasRun,
  upstreamsOf,
  withDownstreams,
  type Workload,
  type WorkloadTask,
} from '../../model/workload.js';
import { applyEdits } from '../../replay/edits.js';
import { changeIn, price, typicalOf } from '../../replay/price.js';
import { replay, Replayer } from '../../replay/replay.js';
import { pathOf, slackByTask } from '../../replay/schedule.js';
import { toMillisecond } from '../../statistics/summary.js';
import { type Candidate, halvedUpstream, movedNeighbours } from './across.js';
import { modelCandidates, modelsIn } from './model-suggestions.js';

/** Each candidate costs a replay, and the longest tasks hold nearly all that there is to gain. */
const MOST_TRIED = 12;
/** Each of these costs a replay of the other DAGs. */
const MOST_CHECKED = 3;
/** Nobody sets the weights of more tasks than this by hand. */
const MOST_WEIGHTS = 12;
/** A smaller gain is lost in the noise of one run. */
const LEAST_GAIN_SHARE = 0.01;
const LEAST_GAIN_SECONDS = 0.5;

/**
 * The best change of each kind, the greatest gain first. Each is chosen on the typical run, and then priced on them all.
 * A change's author is not told to speed up the work of another DAG.
 */
export function suggestionsFor(basis: Basis, endTaskId: string | undefined, isForAuthor = false): Suggestion[] {
  const { modifications, workloads, chain } = basis;
  const made = editsOf(modifications);
  const history = mapEach(workloads, (workload) => applyEdits(workload, made));
  const replayer = new Replayer(endTaskId);
  const typical = typicalOf(history, replayer);
  const schedule = replay(typical, endTaskId);
  const slack = slackByTask(schedule);
  const path = chain?.path() ?? [];
  const links = new Set(path.filter(({ key, isLink }) => key === chain?.key && isLink).map(({ task }) => task.id));
  const critical = typical.tasks.filter(({ id }) => toMillisecond(slack.get(id) ?? Infinity) === 0 && !links.has(id));
  // Without one of its branches, a join is skipped whenever that branch is taken.
  const skipped = new Set(workloads.flatMap(({ tasks }) => tasks.filter((task) => !hasRun(task)).map(({ id }) => id)));
  const joins = byId(typical.tasks.filter((task) => upstreamsOf(task).some((id) => skipped.has(id))));
  const queued = [
    ...schedule.bookings.filter(({ admittedBy }) => admittedBy),
    ...path.filter(({ slotWaitSeconds }) => slotWaitSeconds > 0),
  ].map(({ task }) => task);
  const models = modelsIn(basis);
  const hasModels = (key: string, taskId: string): boolean =>
    models.some((dbtTask) => dbtTask.key === key && dbtTask.history.taskId === taskId);
  const kinds = [
    largerPools(typical, queued),
    queued.length > 0 ? higherLimits(typical) : [],
    revertedDependencies(made, typical),
    droppedDependencies(
      critical.filter(({ id }) => !joins.has(id)),
      made,
    ),
    halvedTasks(critical.filter(({ id }) => !hasModels('', id))),
    ...modelCandidates(basis),
    queued.length > 0 ? priorities(typical, endTaskId) : [],
    ...(chain
      ? [
          halvedUpstream(
            path.filter(({ key, task }) => !isForAuthor && !hasModels(key, task.id)),
            chain,
          ),
          movedNeighbours(path, chain),
        ]
      : []),
  ];

  const changeOf = ({ key, edits }: Candidate, on: 'typical' | 'all'): number =>
    toMillisecond(
      chain?.changeWith(new Map([[key ?? chain.key, edits]]), on) ??
        price(edits, on === 'all' ? history : [typical], replayer).seconds,
    );
  const isHarmless = ({ key, edits }: Candidate): boolean =>
    key === undefined || edits[0]?.kind !== 'schedule' || !chain?.harmsOthers(new Map([[key, edits]]));
  const leastGain = Math.max(LEAST_GAIN_SECONDS, LEAST_GAIN_SHARE * schedule.seconds);
  const suggestions: Suggestion[] = [];
  for (const candidates of kinds) {
    // Among equal gains the first wins, and the smaller changes come first.
    const isOwn = candidates.every(({ key }) => key === undefined);
    // Of a DAG's own changes, only those that do best with it alone are worth a replay of the others.
    const likeliest = isOwn
      ? sort(candidates, ({ edits }) => toMillisecond(changeIn(typical, edits, replayer))).slice(0, MOST_CHECKED)
      : candidates;
    const best = sort(likeliest, (candidate) => changeOf(candidate, 'typical'))
      .slice(0, MOST_CHECKED)
      .find(isHarmless);
    if (!best) continue;
    const changeSeconds = changeOf(best, 'all');
    if (-changeSeconds >= leastGain) suggestions.push({ words: best.words, flags: best.flags, changeSeconds });
  }
  return suggestions.sort((a, b) => a.changeSeconds - b.changeSeconds);
}

export function largerSizes(size: number): number[] {
  return [...new Set([size + 1, 2 * size])];
}

function largerPools({ limits }: Workload, queued: readonly WorkloadTask[]): Candidate[] {
  const pools = [...limits.poolSlots].filter(([pool]) => queued.some((task) => task.pool === pool));
  return pools.slice(0, MOST_TRIED).flatMap(([pool, size]) =>
    largerSizes(size).map((slots) => ({
      words: ['Give the pool ', { name: pool }, ` ${slots} slots, not ${size}`],
      flags: ['--pool', `${pool}=${slots}`],
      edits: [{ kind: 'pool-size', pool, slots }],
    })),
  );
}

export function higherLimits({ limits: { maxActiveTasks } }: Workload): Candidate[] {
  return (maxActiveTasks === null ? [] : largerSizes(maxActiveTasks)).map((count) => ({
    words: ['Raise ', { name: 'max_active_tasks' }, ` from ${maxActiveTasks} to ${count}`],
    flags: ['--max-active-tasks', `${count}`],
    edits: [{ kind: 'max-active-tasks', count }],
  }));
}

function longest(tasks: readonly WorkloadTask[]): WorkloadTask[] {
  const lengthOf = ({ workSeconds, notBeforeSeconds }: WorkloadTask): number =>
    notBeforeSeconds ?? max(workSeconds, (seconds) => seconds) ?? 0;
  return tasks.toSorted((a, b) => lengthOf(b) - lengthOf(a)).slice(0, MOST_TRIED);
}

type Dependency = Pick<Extract<Edit, { kind: 'add-dependency' }>, 'taskId' | 'upstreamId'>;

function dropping({ taskId, upstreamId }: Dependency, words: Suggestion['words']): Candidate {
  return {
    words,
    flags: ['--drop-dependency', `${upstreamId}:${taskId}`],
    edits: [{ kind: 'drop-dependency', taskId, upstreamId }],
  };
}

/** The dependencies that a change adds between tasks that were there before. */
function addedDependencies(made: readonly Edit[]): Dependency[] {
  const newIds = new Set(made.flatMap((edit) => (edit.kind === 'add' ? edit.task.id : [])));
  return made
    .filter((edit) => edit.kind === 'add-dependency')
    .filter(({ taskId, upstreamId }) => !newIds.has(taskId) && !newIds.has(upstreamId));
}

/** Chaining two tasks often takes away the dependencies that it makes needless, and a revert brings those back. */
function revertedDependencies(made: readonly Edit[], workload: Workload): Candidate[] {
  const dropped = made.filter((edit) => edit.kind === 'drop-dependency');
  return addedDependencies(made)
    .slice(0, 2 * MOST_TRIED)
    .map((dependency) => {
      const candidate = dropping(dependency, [
        'Revert this dependency: ',
        { name: `${dependency.upstreamId} >> ${dependency.taskId}` },
      ]);
      const replaced = dropped.filter(
        ({ taskId, upstreamId }) => taskId === dependency.taskId || upstreamId === dependency.upstreamId,
      );
      for (const { taskId, upstreamId } of replaced.slice(0, MOST_TRIED)) {
        const { tasks } = applyEdits(workload, candidate.edits);
        const isRunning = (id: string): boolean => tasks.some((task) => task.id === id && hasRun(task));
        if (!isRunning(upstreamId) || withDownstreams([taskId], tasks).has(upstreamId)) continue;
        candidate.edits.push({ kind: 'add-dependency', taskId, upstreamId });
        candidate.flags.push('--add-dependency', `${upstreamId}:${taskId}`);
      }
      return candidate;
    });
}

function droppedDependencies(critical: readonly WorkloadTask[], made: readonly Edit[]): Candidate[] {
  const added = addedDependencies(made);
  const candidates: Candidate[] = [];
  for (const upstream of longest(critical)) {
    const { id: upstreamId } = upstream;
    for (const task of critical) {
      const { id: taskId } = task;
      const isAdded = added.some((dependency) => dependency.taskId === taskId && dependency.upstreamId === upstreamId);
      // Airflow wants a loop to end in one task, which its gate waits for.
      const isInLoop = areInOneLoop(upstream, task);
      if (task.mode === 'sensor' || isAdded || isInLoop || !upstreamsOf(task).includes(upstreamId)) continue;
      const words = ['Let ', { name: taskId }, ' start without waiting for ', { name: upstreamId }, ', if it can'];
      candidates.push(dropping({ taskId, upstreamId }, words));
    }
  }
  return candidates.slice(0, 2 * MOST_TRIED);
}

function halvedTasks(critical: readonly WorkloadTask[]): Candidate[] {
  return longest(critical.filter(doesWork)).map(({ id: taskId }) => ({
    words: ['Halve the time of ', { name: taskId }],
    flags: ['--scale', `${taskId}=50%`],
    edits: [{ kind: 'scale', taskId, factor: 0.5 }],
  }));
}

/** Puts the start of the longest chain, or more of it, ahead of every other task. */
function priorities(workload: Workload, endTaskId: string | undefined): Candidate[] {
  const unlimited = {
    ...workload,
    limits: { maxActiveTasks: null, poolSlots: new Map<string, number>(), deferredPools: [] },
  };
  const chain = pathOf(replay(unlimited, endTaskId))
    .map(({ task }) => task)
    .filter(doesWork)
    .slice(0, MOST_WEIGHTS);
  const weight = (max(workload.tasks, ({ priority }) => priority) ?? 0) + 1;
  return chain.map((_, last) => {
    const ids = chain.slice(0, last + 1).map(({ id }) => id);
    const names = ids.flatMap((name, index) => (index > 0 ? [', ', { name }] : [{ name }]));
    return {
      words: ['Start the long chain first, with ', { name: `priority_weight=${weight}` }, ' on ', ...names],
      flags: ids.flatMap((id) => ['--priority', `${id}=${weight}`]),
      edits: ids.map((taskId) => ({ kind: 'configure', taskId, settings: { priority: weight } })),
    };
  });
}
