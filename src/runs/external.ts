import { greatest } from 'd3-array';
import { findDag } from '../airflow/dags.js';
import { findChild, findOrigin, findSensed } from '../airflow/links.js';
import { RunReader } from '../airflow/reader.js';
import { withoutDetail } from '../airflow/retries.js';
import { findRun } from '../airflow/runs.js';
import type { Session } from '../airflow/session.js';
import { CAPS } from '../model/caps.js';
import { LongpoleError } from '../model/errors.js';
import { starterOf } from '../model/run-ids.js';
import type { DagRun } from '../model/run.js';
import type { PathStep, Trace } from '../model/trace.js';
import { observe } from '../trace/observe.js';
import { splice, until } from '../trace/splice.js';
import { CLOCK_TOLERANCE_MS } from '../trace/timing.js';
import { traceRun, type IsEnd } from '../trace/trace.js';
import { withHolders } from './neighbours.js';

/** Extends a path into the other DAGs that held it up. */
export async function followLinks(session: Session, trace: Trace): Promise<Trace> {
  const walk = new Walk(session);
  const steps = await walk.extend(trace, true);
  const onPath = new Set(steps.map(({ instance }) => JSON.stringify([instance.dagId, instance.runId])));
  const linked = [...walk.traces]
    .filter(([key, { run }]) => onPath.has(key) && run.url !== trace.run.url)
    .map(([, other]) => other);
  return { ...trace, steps, linked, warnings: [...new Set([...trace.warnings, ...walk.warnings])] };
}

const endMsOf = ({ steps }: Trace): number => steps.at(-1)?.endMs ?? -Infinity;
const heldUp = (other: Trace, step: PathStep): boolean =>
  endMsOf(other) > step.startMs && endMsOf(other) <= step.endMs + CLOCK_TOLERANCE_MS;

/** Shortening a task of another DAG saves no more than ending the wait for it would. */
function savingAtMost(step: PathStep, waiter: PathStep): PathStep {
  return { ...step, savingSeconds: Math.min(step.savingSeconds ?? 0, waiter.savingSeconds ?? 0) };
}

class Walk {
  readonly warnings: string[] = [];
  /** By the ids of their DAGs and runs. */
  readonly traces = new Map<string, Trace>();
  private readonly followed = new Set<string>();

  constructor(private readonly session: Session) {}

  /** Walks back from the end. A path that leaves through a sensor never comes back. */
  async extend({ run, steps }: Trace, toOrigin: boolean): Promise<PathStep[]> {
    let tail: PathStep[] = [];
    for (const step of steps.toReversed()) {
      const { url, taskId } = step.instance;
      const find = (): Promise<Trace | undefined> => (step.kind === 'trigger' ? this.child(step) : this.sensed(step));
      const other =
        step.kind === 'trigger' || step.kind === 'external-sensor' ? await this.follow(url, taskId, find) : undefined;
      if (!other || !heldUp(other, step)) {
        tail.push(step);
        continue;
      }
      const inner = (await this.extend(other, step.kind !== 'trigger')).map((own) => savingAtMost(own, step));
      const joined = splice(inner, [step, ...tail.reverse()]);
      const [first] = inner;
      if (step.kind !== 'trigger' || !first || first.instance.url !== other.steps[0]?.instance.url) return joined;
      tail = splice(until([step], first.readyMs), joined).reverse();
    }
    tail.reverse();
    const origin = toOrigin
      ? await this.follow(run.url, `the start of ${run.dagId}`, () => this.origin(run))
      : undefined;
    return origin ? splice(await this.extend(origin, true), tail) : tail;
  }

  private async follow(link: string, name: string, find: () => Promise<Trace | undefined>): Promise<Trace | undefined> {
    if (this.followed.has(link)) return undefined;
    try {
      if (this.followed.size >= CAPS.linksAcrossDags)
        throw new LongpoleError(`the limit of ${CAPS.linksAcrossDags} links is reached.`);
      this.followed.add(link);
      return await find();
    } catch (error) {
      if (!(error instanceof LongpoleError)) throw error;
      this.warnings.push(`The path was not followed past ${name} into another DAG: ${error.message}`);
      return undefined;
    }
  }

  private async sensed({ instance }: PathStep): Promise<Trace | undefined> {
    const sensed = await findSensed(this.session, instance);
    const first = sensed?.runs[0];
    if (!first) throw new LongpoleError('Airflow no longer says which run it waited for.');
    const { runs, taskIds, groupId, guessed } = sensed;
    if (guessed) this.warnings.push(`The log of ${instance.taskId} names no run, so ${first.runId} is a guess.`);
    const isEnd: IsEnd = ({ taskId }) =>
      taskIds.includes(taskId) || (groupId !== null && taskId.startsWith(`${groupId}.`));
    const traces = await Promise.all(
      runs.map((run) => this.trace(run, taskIds.length > 0 || groupId !== null ? isEnd : undefined)),
    );
    if (traces.every(({ steps }) => steps.length === 0))
      throw new LongpoleError('the tasks that it waited for were not found.');
    return greatest(traces, endMsOf);
  }

  private async child(step: PathStep): Promise<Trace | undefined> {
    const run = await findChild(this.session, step.instance);
    if (!run) throw new LongpoleError('Airflow no longer says which run it started.');
    return (run.endMs ?? Infinity) <= step.endMs + CLOCK_TOLERANCE_MS ? this.trace(run) : undefined;
  }

  private async origin(run: DagRun): Promise<Trace | undefined> {
    const id = await findOrigin(this.session, run);
    if (id === null) return undefined;
    const parent = id && (await findRun(this.session, id.dagId, id.runId));
    if (!parent) throw new LongpoleError('the task that started the run was not found.');
    const trace = await this.trace(parent, ({ taskId, mapIndex }) => taskId === id.taskId && mapIndex === id.mapIndex);
    return { ...trace, steps: until(trace.steps, run.startMs ?? Infinity) };
  }

  private async trace(run: DagRun, isEnd?: IsEnd): Promise<Trace> {
    const dag = await findDag(this.session, run.dagId);
    if (!dag) throw new LongpoleError(`${run.dagId} no longer exists.`);
    const record = await new RunReader(this.session, dag).read(run);
    const observation = observe(record);
    this.warnings.push(...observation.warnings.map((warning) => `In ${run.dagId}: ${warning}`));
    const trace = await withHolders(this.session, record, traceRun(observation, isEnd));
    this.traces.set(JSON.stringify([run.dagId, run.runId]), trace);
    return trace;
  }
}

/** The run at the head of a run's chain. Undefined if something started it that cannot be found. */
export async function findHead(session: Session, start: DagRun): Promise<DagRun | undefined> {
  let run = start;
  for (let depth = 0; depth < CAPS.linksAcrossDags; depth++) {
    const id = await findOrigin(session, run).catch(withoutDetail());
    if (!id) return starterOf(run) === undefined ? run : undefined;
    const origin = await findRun(session, id.dagId, id.runId).catch(withoutDetail());
    if (!origin) return undefined;
    run = origin;
  }
  return undefined;
}
