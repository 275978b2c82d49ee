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
import type { PathSegment, Trace } from '../model/trace.js';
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
  const segments = await walk.extend(trace, true);
  const onPath = new Set(segments.map(({ instance }) => JSON.stringify([instance.dagId, instance.runId])));
  const linked = [...walk.traces]
    .filter(([key, { run }]) => onPath.has(key) && run.url !== trace.run.url)
    .map(([, other]) => other);
  return {
    path: { ...trace, segments, linked, warnings: [...new Set([...trace.warnings, ...walk.warnings])] },
    profiles: walk.profiles,
  };
}

const endMsOf = ({ segments }: Trace): number => segments.at(-1)?.endMs ?? -Infinity;
const heldUp = (other: Trace, segment: PathSegment): boolean =>
  endMsOf(other) > segment.startMs && endMsOf(other) <= segment.endMs + CLOCK_TOLERANCE_MS;

/** Shortening a task of another DAG saves no more than ending the wait for it would. */
function savingAtMost(segment: PathSegment, waiter: PathSegment): PathSegment {
  return { ...segment, savingSeconds: Math.min(segment.savingSeconds ?? 0, waiter.savingSeconds ?? 0) };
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
  async extend({ run, segments }: Trace, toOrigin: boolean): Promise<PathSegment[]> {
    let tail: PathSegment[] = [];
    for (const segment of segments.toReversed()) {
      const { url, taskId } = segment.instance;
      const find = (): Promise<Trace | undefined> =>
        segment.kind === 'trigger' ? this.child(segment) : this.sensed(segment);
      const other =
        segment.kind === 'trigger' || segment.kind === 'external-sensor'
          ? await this.follow(url, taskId, find)
          : undefined;
      if (!other || !heldUp(other, segment)) {
        tail.push(segment);
        continue;
      }
      const inner = (await this.extend(other, segment.kind !== 'trigger')).map((pathSegment) =>
        savingAtMost(pathSegment, segment),
      );
      const joined = splice(inner, [segment, ...tail.reverse()]);
      const [first] = inner;
      if (segment.kind !== 'trigger' || !first || first.instance.url !== other.segments[0]?.instance.url) return joined;
      tail = splice(until([segment], first.readyMs), joined).reverse();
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

  private async sensed({ instance }: PathSegment): Promise<Trace | undefined> {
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
    if (traces.every(({ segments }) => segments.length === 0))
      throw new LongpoleError('the tasks that it waited for were not found.');
    return greatest(traces, endMsOf);
  }

  private async child(segment: PathSegment): Promise<Trace | undefined> {
    const run = await findChild(this.session, segment.instance);
    if (!run) throw new LongpoleError('Airflow no longer says which run it started.');
    return (run.endMs ?? Infinity) <= segment.endMs + CLOCK_TOLERANCE_MS ? this.trace(run) : undefined;
  }

  private async origin(run: DagRun): Promise<Trace | undefined> {
    const id = await findOrigin(this.session, run);
    if (id === null) return undefined;
    const parent = id && (await findRun(this.session, id.dagId, id.runId));
    if (!parent) throw new LongpoleError('the task that started the run was not found.');
    const trace = await this.trace(parent, ({ taskId, mapIndex }) => taskId === id.taskId && mapIndex === id.mapIndex);
    return { ...trace, segments: until(trace.segments, run.startMs ?? Infinity) };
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
