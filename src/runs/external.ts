import { greatest } from 'd3-array';
import { findDag } from '../airflow/dags.js';
import { findChild, findOrigin, findSensed } from '../airflow/links.js';
import { RunReader } from '../airflow/reader.js';
import { findRun } from '../airflow/runs.js';
import type { Session } from '../airflow/session.js';
import { CAPS } from '../model/caps.js';
import { LongpoleError } from '../model/errors.js';
import type { Profile } from '../model/profile.js';
import type { DagRun } from '../model/run.js';
import type { PathStep, Trace } from '../model/trace.js';
import type { Warning } from '../model/warning.js';
import { observe } from '../trace/observe.js';
import { profileOf } from '../trace/profile.js';
import { slotUse } from '../trace/slots.js';
import { splice, until } from '../trace/splice.js';
import { CLOCK_TOLERANCE_MS } from '../trace/timing.js';
import { type IsEnd, traceRun } from '../trace/trace.js';
import { withHolders } from './neighbours.js';

/** Extends a path into the other DAGs that held it up. */
export async function followLinks(
  session: Session,
  trace: Trace,
): Promise<{ path: Trace; profiles: Map<string, Profile> }> {
  const walk = new Walk(session);
  const steps = await walk.extend(trace, true);
  const onPath = new Set(steps.map(({ instance }) => JSON.stringify([instance.dagId, instance.runId])));
  const linked = [...walk.traces]
    .filter(([key, { run }]) => onPath.has(key) && run.url !== trace.run.url)
    .map(([, other]) => other);
  return {
    path: { ...trace, steps, linked, warnings: [...new Set([...trace.warnings, ...walk.warnings])] },
    profiles: walk.profiles,
  };
}

const endMsOf = ({ steps }: Trace): number => steps.at(-1)?.endMs ?? -Infinity;
const heldUp = (other: Trace, step: PathStep): boolean =>
  endMsOf(other) > step.startMs && endMsOf(other) <= step.endMs + CLOCK_TOLERANCE_MS;

/** Shortening a task of another DAG saves no more than ending the wait for it would. */
function savingAtMost(step: PathStep, waiter: PathStep): PathStep {
  return { ...step, savingSeconds: Math.min(step.savingSeconds ?? 0, waiter.savingSeconds ?? 0) };
}

class Walk {
  readonly warnings: Warning[] = [];
  /** By the ids of their DAGs and runs. */
  readonly traces = new Map<string, Trace>();
  /** By the addresses of their runs. */
  readonly profiles = new Map<string, Profile>();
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
      const inner = (await this.extend(other, step.kind !== 'trigger')).map((pathStep) => savingAtMost(pathStep, step));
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
      this.warnings.push({ kind: 'link-not-followed', name, why: error.message });
      return undefined;
    }
  }

  private async sensed({ instance }: PathStep): Promise<Trace | undefined> {
    const sensed = await findSensed(this.session, instance);
    const first = sensed?.runs[0];
    if (!first) throw new LongpoleError('Airflow no longer says which run it waited for.');
    const { runs, taskIds, groupId, guessed } = sensed;
    if (guessed) this.warnings.push({ kind: 'link-guessed', taskId: instance.taskId, runId: first.runId });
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
    this.warnings.push(
      ...observation.warnings.map((warning): Warning => ({ kind: 'in-other-dag', dagId: run.dagId, warning })),
    );
    const slots = slotUse(observation);
    const alone = traceRun(observation, isEnd, slots);
    this.profiles.set(run.url, profileOf(observation, slots, alone));
    const trace = await withHolders(this.session, record, alone);
    this.traces.set(JSON.stringify([run.dagId, run.runId]), trace);
    return trace;
  }
}
