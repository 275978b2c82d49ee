import { greatest, group, maxIndex } from 'd3-array';
import pLimit from 'p-limit';
import { type Logged, readLog } from '../airflow/logs.js';
import { mayPass } from '../airflow/retries.js';
import type { Session } from '../airflow/session.js';
import { messageOf, StatusError } from '../model/errors.js';
import { type InnerStep, isTasksGroup, showsDbt, withNumberedGroups } from '../model/inner.js';
import { largest } from '../model/lists.js';
import type { Log } from '../model/log.js';
import type { Profile } from '../model/profile.js';
import { instanceKey, instanceName, type TaskInstance } from '../model/run.js';
import { splitOf, type Trace } from '../model/trace.js';
import { hasRun } from '../model/workload.js';
import type { Analysis } from '../trace/analysis.js';
import { cosmosMatcher, isNamedForDbt, mayRunDbt } from '../trace/inner/operators.js';
import { innerStepsOf } from '../trace/inner/steps.js';

// docs/limits.md states these caps.
const MOST_LOGS_IN_A_JOB = 300;
const MOST_LOGS_IN_A_DAILY_JOB = 100;
const MOST_DBT_LOGS_IN_A_JOB = 5000;
const MOST_PROBED_TASKS = 20;
const FETCHED_DBT_RUNS = 10;
const DRAWN_STEPS = 300;
const STORED_RUNS = 3;
const STORED_TASKS = 5;
const DRAWN_TASKS = 10;
const FETCHED_USUAL_RUNS = 2;
const STORED_USUAL_RUNS = 5;
/** A shorter task is all start-up. */
const SHORTEST_TASK_SECONDS = 2;
/** After this many, the place where logs are kept is taken to be down or too slow. */
const MOST_FAILURES = 2;
/** A run that took this much more or less than the usual time had other code, or a bad day. */
const USUAL_SHARE = 0.25;
const LONGEST_NAME = 200;

/** What a task's logs have shown. */
interface Shown {
  logs: number;
  hasDbt: boolean;
  hasGroups: boolean;
}

/** Reads the steps inside tasks from their logs, one log at a time. A log that cannot be had gives undefined. */
export class InnerReader {
  private readonly known = new Map<string, Promise<InnerStep[] | undefined>>();
  private readonly oneAtATime = pLimit(1);
  private readonly left = { any: MOST_LOGS_IN_A_JOB, daily: MOST_LOGS_IN_A_DAILY_JOB, dbt: MOST_DBT_LOGS_IN_A_JOB };
  private failures = 0;

  constructor(
    private readonly session: Session,
    private readonly log: Log,
  ) {}

  /**
   * The runs, given oldest first, as a baseline keeps them: each with the steps of its dbt tasks, and the newest with
   * those of their longest tasks. `stored` are the DAG's earlier runs, which tell what each task's log has shown.
   * With `readsOnce`, a log that has shown no steps of its task's own is not read again while the history has that run.
   */
  async withSteps(runs: readonly Analysis[], stored: readonly Profile[] = [], readsOnce = false): Promise<Profile[]> {
    const shown = new Map<string, Shown>();
    const note = (taskId: string, steps: readonly InnerStep[]): void => {
      const { logs = 0, hasDbt = false, hasGroups = false } = shown.get(taskId) ?? {};
      shown.set(taskId, {
        logs: logs + 1,
        hasDbt: hasDbt || showsDbt(steps),
        hasGroups: hasGroups || steps.some(isTasksGroup),
      });
    };
    for (const { tasks } of stored) for (const { id, steps } of tasks) if (steps) note(id, steps);

    const profiles: Profile[] = [];
    for (const [age, { profile, trace }] of runs.toReversed().entries()) {
      const isAnyDbt = [...shown.values()].some(({ hasDbt }) => hasDbt);
      const instances = age < STORED_RUNS || isAnyDbt ? longestOf(trace) : [];
      const isOneNode = cosmosMatcher(instances);
      // A task that is named for dbt may have had nothing to do on one night.
      const isUnseen = (instance: TaskInstance): boolean =>
        (shown.get(instance.taskId)?.logs ?? 0) < (isNamedForDbt(instance) ? STORED_RUNS : 1);
      const unseen = instances.filter((instance) => isUnseen(instance) && mayRunDbt(instance) && !isOneNode(instance));
      const probed = age < STORED_RUNS ? unseen.slice(0, MOST_PROBED_TASKS) : [];
      const found = new Map<string, InnerStep[]>();
      for (const [rank, instance] of instances.entries()) {
        const { taskId } = instance;
        const isForDbt = (shown.get(taskId)?.hasDbt === true && !isOneNode(instance)) || probed.includes(instance);
        const isTelling = !readsOnce || isUnseen(instance) || shown.get(taskId)?.hasGroups === true;
        if (!isForDbt && (age >= STORED_RUNS || rank >= STORED_TASKS || !isTelling)) continue;
        const steps = await this.of(instance, isForDbt ? 'dbt' : readsOnce ? 'daily' : 'any');
        if (steps && (readsOnce || steps.length > 0)) found.set(taskId, steps);
        if (steps) note(taskId, steps);
      }
      profiles.unshift(withFound(profile, found));
    }
    return profiles;
  }

  /** Those of some runs whose dbt logs an earlier job did not get, now with them. */
  async withLackingLogs(dagId: string, runs: readonly Profile[]): Promise<Profile[]> {
    const taskIds = new Set<string>();
    // Under Cosmos a task runs one model, and its tests.
    for (const { tasks } of runs)
      for (const { id, steps } of tasks)
        if (steps && showsDbt(steps.filter(({ kind }) => kind !== 'test'))) taskIds.add(id);
    const fit = taskIds.size > 0 ? runs.filter(({ isUnfit }) => !isUnfit) : [];
    const filled = await this.withLogsOf(dagId, fit, [...taskIds], fit.length);
    return filled.filter((run, index) => run !== fit[index]);
  }

  /** The runs, the newest `count` of them with the steps of some dbt tasks. What is stored is not read again. */
  async withLogsOf(
    dagId: string,
    runs: readonly Profile[],
    taskIds: readonly string[],
    count = FETCHED_DBT_RUNS,
  ): Promise<Profile[]> {
    const profiles = runs.slice(0, -count);
    for (const run of runs.slice(-count)) {
      const found = new Map<string, InnerStep[]>();
      for (const task of run.tasks.filter(({ id, steps }) => !steps && taskIds.includes(id))) {
        const tryNumber = 1 + (task.tries?.length ?? Math.sign(task.retrySeconds));
        const isPlain = hasRun(task) && !task.iterations && task.workSeconds.length === 1;
        const steps =
          isPlain && (await this.of({ dagId, runId: run.runId, taskId: task.id, mapIndex: -1, tryNumber }, 'dbt'));
        if (steps) found.set(task.id, steps);
      }
      profiles.push(withFound(run, found));
    }
    return profiles;
  }

  /** A run with the steps of some tasks' last tries. */
  async withLastLogs({ profile, trace }: Analysis, taskIds: readonly string[]): Promise<Profile> {
    const found = new Map<string, InnerStep[]>();
    for (const taskId of taskIds) {
      const instance = longestInstanceOf(trace, taskId);
      const steps = instance && instance.mapIndex < 0 && !instance.loop && (await this.of(instance, 'dbt'));
      if (steps) found.set(taskId, steps);
    }
    return withFound(profile, found);
  }

  /** For a timeline: the steps of the longest tasks, those on the path first. */
  async readForDrawing(trace: Trace): Promise<void> {
    const onPath = new Set(trace.segments.map(({ instance }) => instance));
    const all = [trace, ...trace.linked].flatMap(longestOf);
    all.sort((a, b) => Number(onPath.has(b)) - Number(onPath.has(a)) || secondsOf(b) - secondsOf(a));
    for (const instance of all.slice(0, DRAWN_TASKS)) await this.of(instance);
  }

  /** Whatever has been read so far of a trace's instances. */
  async readSoFar(trace: Trace): Promise<Map<TaskInstance, InnerStep[]>> {
    const steps = new Map<TaskInstance, InnerStep[]>();
    for (const { instance } of [trace, ...trace.linked].flatMap(({ tasks }) => tasks)) {
      const known = this.known.get(logKeyOf(instance));
      if (!known) continue;
      const longest = largest((await known) ?? [], DRAWN_STEPS, ({ seconds }) => seconds);
      steps.set(instance, longest);
    }
    return steps;
  }

  /** A task's steps in the baseline runs in which it took its usual time: as stored, or else from their logs. */
  async usualOf(
    judged: TaskInstance,
    usualSeconds: number,
    history: readonly Profile[],
  ): Promise<(readonly InnerStep[])[]> {
    const runs = history.toReversed().flatMap(({ runId, tasks }) => {
      const task = tasks.find(({ id }) => id === judged.taskId);
      const item = maxIndex(task?.workSeconds ?? []);
      const seconds = task?.workSeconds[item];
      if (!task || typeof seconds !== 'number') return [];
      const isUsual = Math.abs(seconds - usualSeconds) <= USUAL_SHARE * usualSeconds + SHORTEST_TASK_SECONDS;
      // The usual time of a mapped task is that of all its items.
      return isUsual || task.workSeconds.length > 1 ? [{ runId, task, item }] : [];
    });
    const stored = runs.flatMap(({ task }) => (task.steps?.length ? [task.steps] : []));
    if (stored.length > 0) return stored.slice(0, STORED_USUAL_RUNS);

    // The log of an iteration has an address that a history does not keep.
    if (judged.loop) return [];
    const firstTries = runs.filter(({ task }) => task.retrySeconds === 0).slice(0, FETCHED_USUAL_RUNS);
    return this.ofEach(
      firstTries.map(({ runId, item }) => ({
        ...judged,
        runId,
        tryNumber: 1,
        mapIndex: judged.mapIndex < 0 ? -1 : item,
      })),
    );
  }

  /** Leaves out those that show no steps. */
  async ofEach(instances: readonly Logged[]): Promise<InnerStep[][]> {
    const lists = await Promise.all(instances.map((instance) => this.of(instance)));
    return lists.filter((steps) => steps !== undefined).filter((steps) => steps.length > 0);
  }

  of(instance: Logged, purpose: 'any' | 'daily' | 'dbt' = 'any'): Promise<InnerStep[] | undefined> {
    const key = logKeyOf(instance);
    if (!this.known.has(key) && this.left[purpose] > 0) {
      this.left[purpose]--;
      this.known.set(
        key,
        this.oneAtATime(() => this.read(instance)),
      );
    }
    return this.known.get(key) ?? Promise.resolve(undefined);
  }

  private async read(instance: Logged): Promise<InnerStep[] | undefined> {
    if (this.failures >= MOST_FAILURES) return undefined;
    try {
      const steps = innerStepsOf(await readLog(this.session, instance, 'once'));
      const { quoter } = this.session;
      // A dbt node's name is an id, which no secret's value may change.
      const nameOf = (step: InnerStep): string => (isTasksGroup(step) && quoter.text(step.name)) || step.name;
      const shown = quoter.isOn ? steps : withNumberedGroups(steps);
      return shown.map((step) => ({ ...step, name: nameOf(step).slice(0, LONGEST_NAME) }));
    } catch (error) {
      const isRefused = error instanceof StatusError && error.status === 403;
      if (mayPass(error) || isRefused) this.failures++;
      this.log.info(`${instance.dagId}: the steps inside ${instanceName(instance)} are left out. ${messageOf(error)}`);
      // A log that is too large will be so tomorrow too.
      return mayPass(error) || isRefused ? undefined : [];
    }
  }
}

function logKeyOf(instance: Logged): string {
  return `${instanceKey(instance)} ${instance.tryNumber}`;
}

function withFound(run: Profile, found: ReadonlyMap<string, InnerStep[]>): Profile {
  if (found.size === 0) return run;
  return { ...run, tasks: run.tasks.map((task) => ({ ...task, steps: found.get(task.id) ?? task.steps })) };
}

function secondsOf({ startMs, endMs }: TaskInstance): number {
  return startMs === null || endMs === null ? 0 : (endMs - startMs) / 1000;
}

/** A task's instance that took longest, if it ran. */
export function longestInstanceOf({ tasks }: Trace, taskId: string): TaskInstance | undefined {
  const instances = tasks.map(({ instance }) => instance).filter((instance) => instance.taskId === taskId);
  return greatest(instances, secondsOf);
}

/** One instance of each task that works for long enough, the longest first. */
function longestOf({ tasks }: Trace): TaskInstance[] {
  const working = tasks
    .filter(({ segment }) => splitOf(segment).work >= SHORTEST_TASK_SECONDS)
    .map(({ instance }) => instance);
  const longest = [...group(working, ({ taskId }) => taskId).values()].flatMap(
    (items) => greatest(items, secondsOf) ?? [],
  );
  return longest.sort((a, b) => secondsOf(b) - secondsOf(a));
}
