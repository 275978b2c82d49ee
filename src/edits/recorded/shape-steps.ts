import { SHAPE_STEP_KINDS, type ShapeChange } from '../../model/cause.js';
import type { Modification } from '../../model/edit.js';
import { cronOf, type Profile, type ProfileTask } from '../../model/profile.js';
import { type Cron, isOnTimetable } from '../../model/schedule.js';
import { byId, hasRun, upstreamsOf } from '../../model/workload.js';
import { median, toMillisecond } from '../../statistics/summary.js';
import { FEW_RUNS, LASTING_RUNS, RECENT_RUNS, SETTLED_RUNS } from '../../statistics/tuning.js';
import { findShape } from '../find-shape.js';
import type { Candidate } from './candidate.js';

/** Each change of graph, limits or schedule among runs, given oldest first, that the newest run still has. */
export function shapeStepsOf(runs: readonly Profile[]): Omit<Candidate, 'kind'>[] {
  const newest = runs.at(-1);
  const turns = turnsOf(runs);
  const crons = cronsOf(runs);
  const candidates: Omit<Candidate, 'kind'>[] = [];
  for (const [index, since] of runs.entries()) {
    const lastUsual = runs[index - 1];
    if (!lastUsual || !newest) continue;
    const [reshaped, moved] = [findShape(lastUsual, since), scheduleModifications(crons[index - 1], crons[index])];
    if (reshaped.length + moved.length === 0 && !turns.has(index)) continue;
    const after = runs.slice(index);
    const all = [...reshaped, ...(turns.get(index) ?? []).map((task) => turnOf(task, lastUsual, after)), ...moved];
    const isKept = ({ cause }: Modification): boolean => {
      const shape = shapeOf(cause);
      return shape !== undefined && after.every((run) => holdsIn(run, cause?.taskId ?? null, shape));
    };
    // A new task's place and its work are two modifications, and only the second has a cause.
    const modifications = all.filter((modification) => isKept(modification) || modification.edits[0]?.kind === 'add');
    const kinds = modifications.flatMap(({ cause }) => cause?.kind ?? []);
    if (kinds.length === 0) continue;

    // Which way a branch goes is up to the data.
    const isBranch = kinds.every((kind) => kind === 'newly_run' || kind === 'skipped');
    const lasting = after.length >= SETTLED_RUNS || !isBranch ? 'sure' : 'likely';
    const lengthOf = (profiles: readonly Profile[]): number =>
      toMillisecond(median(profiles.map((run) => run.wallSeconds)));
    candidates.push({
      taskId: null,
      step: null,
      certainty: after.length < LASTING_RUNS ? 'early' : lasting,
      since,
      lastUsual,
      // Airflow may show a run with a graph or a schedule that came after it, and before it was recorded.
      firstChanged: since.commit === null ? (after[1] ?? since) : since,
      usualMs: lastUsual.dueMs,
      runs: after.length,
      fromSeconds: lengthOf(runs.slice(Math.max(0, index - RECENT_RUNS), index)),
      toSeconds: lengthOf(after.slice(0, RECENT_RUNS)),
      modifications,
    });
  }
  return candidates;
}

export function shapeOf(cause: Modification['cause']): ShapeChange | undefined {
  const kind = SHAPE_STEP_KINDS.find((known) => known === cause?.kind);
  return kind && { kind, from: cause?.from, to: cause?.to, others: cause?.others };
}

/** The tasks that always ran and then never did, or the other way round, by the index of the run in which they turned. */
function turnsOf(runs: readonly Profile[]): Map<number, ProfileTask[]> {
  const spans = new Map<string, { task: ProfileTask; first: number; last: number; count: number }>();
  for (const [index, { tasks }] of runs.entries()) {
    for (const task of tasks.filter(hasRun)) {
      const { first = index, count = 0 } = spans.get(task.id) ?? {};
      spans.set(task.id, { task, first, last: index, count: count + 1 });
    }
  }
  const turns = new Map<number, ProfileTask[]>();
  for (const { task, first, last, count } of spans.values()) {
    const isUnbroken = count === last - first + 1;
    const index = last === runs.length - 1 ? first : first === 0 ? last + 1 : 0;
    if (isUnbroken && index >= FEW_RUNS) turns.set(index, [...(turns.get(index) ?? []), task]);
  }
  return turns;
}

function turnOf(
  { id: taskId, workSeconds, iterations }: ProfileTask,
  lastUsual: Profile,
  after: readonly Profile[],
): Modification {
  const taskIn = (run: Profile | undefined): ProfileTask | undefined => run?.tasks.find(({ id }) => id === taskId);
  const isThere = (run: Profile | undefined): boolean => (taskIn(run)?.workSeconds.length ?? 0) > 0;
  const old = taskIn(lastUsual);
  if (old && hasRun(old)) {
    const from = Math.max(...workSeconds.map(Number));
    return {
      edits: [{ kind: 'remove', taskId }],
      cause: { kind: isThere(after[0]) ? 'skipped' : 'removed', taskId, from },
    };
  }
  const usual = workSeconds.map((_, item) => median(after.flatMap((run) => taskIn(run)?.workSeconds[item] ?? [])));
  return {
    edits: [{ kind: 'set-work', taskId, workSeconds: usual, iterations }],
    cause: { kind: isThere(lastUsual) ? 'newly_run' : 'new', taskId, to: toMillisecond(Math.max(...usual)) },
  };
}

/** The cron line that each run was made by. A run is recorded with that of the job's day, which may have come after it. */
function cronsOf(runs: readonly Profile[]): (Cron | undefined)[] {
  const crons: (Cron | undefined)[] = [];
  for (const { setup, dueMs } of runs) {
    const [before, cron] = [crons.at(-1), cronOf(setup)];
    const isLater = before && cron && cron.expression !== before.expression && !isOnTimetable(cron, dueMs);
    crons.push(isLater ? before : cron);
  }
  return crons;
}

function scheduleModifications(from: Cron | undefined, to: Cron | undefined): Modification[] {
  if (!from || !to || from.expression === to.expression) return [];
  return [
    {
      edits: [{ kind: 'schedule', schedule: { timetable: to } }],
      cause: { kind: 'schedule', taskId: null, others: [from.expression, to.expression] },
    },
  ];
}

/** Whether a run has what a change of shape brought. */
export function holdsIn({ tasks, limits, setup }: Profile, taskId: string | null, shape: ShapeChange): boolean {
  const { kind, to, others = [] } = shape;
  const task = byId(tasks).get(taskId ?? '');
  const waits = task !== undefined && upstreamsOf(task).some((id) => others.includes(id));
  switch (kind) {
    case 'new':
    case 'newly_run':
      return task !== undefined && hasRun(task);
    case 'removed':
    case 'skipped':
      return task === undefined || !hasRun(task);
    case 'new_dependency':
      return waits;
    case 'dropped_dependency':
      return !waits;
    case 'trigger_rule':
      return task !== undefined;
    case 'pool':
      return task !== undefined && task.pool === others[0] && task.slots === to;
    case 'pool_size':
      return limits.poolSlots.get(others[0] ?? '') === to;
    case 'concurrency':
      return limits.maxActiveTasks === to;
    case 'schedule':
      return cronOf(setup)?.expression === others[1];
  }
}
