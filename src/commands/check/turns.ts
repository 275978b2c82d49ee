import { isDeepStrictEqual } from 'node:util';
import { readTasks } from '../../airflow/graph.js';
import { renamesBetween, withNamesOf } from '../../history/renames.js';
import type { Control, LostControl, Side, Turn } from '../../model/control.js';
import { LongpoleError, StatusError } from '../../model/errors.js';
import { isSameCommit } from '../../model/git.js';
import type { Dag, DagRun, Task } from '../../model/run.js';
import type { Trace } from '../../model/trace.js';
import type { Sampler } from '../../runs/sampler.js';
import type { Sampling } from '../../runs/sampling.js';
import type { Code } from '../../staging/code-wait.js';
import type { Stage } from '../../staging/stage.js';
import type { Analysis } from '../../trace/analysis.js';
import { withoutRepeats } from '../../verdict/control.js';

/** The turns that one DAG's two sides take. */
export class Turns {
  control: Control;
  lost?: LostControl;
  /** Airflow no longer has the base's version of its bundle. */
  isRefused = false;
  /** A whole run of the change that failed. */
  failed?: Analysis;
  private readonly traces = new Map<Turn, Trace>();
  /** The run in which each side repeats its tasks. */
  readonly runs: Partial<Record<Side, DagRun>>;
  private mayRepeat = true;
  /** The base's id for each task that the change renames. */
  private readonly oldIds = new Map<string, string>();

  constructor(
    readonly stage: Stage,
    private readonly sampler: Sampler,
    private readonly sampling: Sampling,
    firstTurns: readonly Turn[],
    private readonly hasBaseline: boolean,
    /** The tasks whose logs a turn needs. */
    private readonly dbtTaskIds: readonly string[],
  ) {
    this.control = { by: stage.by, taskIds: [], turns: firstTurns };
    this.runs = { change: sampler.runs.at(-1) };
  }

  get baseTraces(): Trace[] {
    return this.control.turns.flatMap((turn) => (turn.side === 'base' && this.traces.get(turn)) || []);
  }

  /** Some tasks cannot go twice in one run, or have nothing to do the second time. Each turn is then a new run. */
  stopRepeating(): void {
    this.mayRepeat = false;
    this.control = withoutRepeats(this.control);
  }

  async take(side: Side, taskIds: readonly string[], code: Code): Promise<void> {
    const { dagId } = this.sampler.target;
    if ('importError' in code) {
      if (side === 'change')
        throw new LongpoleError(`Airflow could not load ${dagId} again for its next turn. Try again.`);
      this.lost = { kind: 'base-unloaded' };
      return;
    }
    const run = await this.runToRepeat(side, code.dag);
    const taken = await this.ran(side, code.dag, run && { run, taskIds: this.idsIn(side, taskIds) });
    if (!taken) return;
    const { trace, failure } = taken;
    await this.stage.confirm?.(side, trace.run);
    if (failure && run) return this.stopRepeating();
    if (failure && side === 'change') this.failed = taken;
    else if (failure) {
      const first = failure.kind === 'task' ? failure.first : undefined;
      this.lost = { kind: 'base-failed', taskId: first?.taskId, url: first?.url ?? trace.run.url };
    } else {
      const withLogs = await this.sampling.inner.withLastLogs(taken, this.idsIn(side, this.dbtTaskIds));
      const named = side === 'base' ? withNamesOf(this.control.turns[0]?.run ?? withLogs, withLogs) : withLogs;
      for (const [oldId, id] of renamesBetween(withLogs, named)) this.oldIds.set(id, oldId);
      const turn = { side, run: named, isRepeat: run !== undefined };
      this.runs[side] = trace.run;
      this.traces.set(turn, trace);
      this.control = { ...this.control, taskIds, turns: [...this.control.turns, turn] };
    }
  }

  private idsIn(side: Side, taskIds: readonly string[]): readonly string[] {
    return side === 'base' ? taskIds.map((id) => this.oldIds.get(id) ?? id) : taskIds;
  }

  /** The base can use the change's run if it has the same graph, and the run is not tied to a commit. */
  private async runToRepeat(side: Side, { dagId }: Dag): Promise<DagRun | undefined> {
    const { runs, sampler } = this;
    if (!this.mayRepeat || runs[side]) return this.mayRepeat ? runs[side] : undefined;
    if (!this.hasBaseline || runs.change?.bundleVersion !== null) return undefined;
    const lastTasks = sampler.samples.at(-1)?.observation.record.tasks ?? [];
    return isDeepStrictEqual(shapeOf(await readTasks(sampler.reader.session, dagId)), shapeOf(lastTasks))
      ? runs.change
      : undefined;
  }

  /** Undefined if Airflow would not have it. */
  private async ran(side: Side, dag: Dag, again: Parameters<Sampling['turn']>[3]): Promise<Analysis | undefined> {
    const { sampling, sampler, stage } = this;
    const { baseCommit, by } = stage;
    const order =
      side === 'base' && ({ purpose: 'base', commit: baseCommit, parsed: sampler.target.declared?.base } as const);
    const commit = side === 'base' ? baseCommit : sampler.runs[0]?.bundleVersion;
    const bundleVersion = by === 'bundle' ? (commit ?? undefined) : undefined;
    try {
      const taken = await sampling.turn(sampler, dag, { ...order, bundleVersion }, again);
      if (!bundleVersion || isSameCommit(taken.trace.run.bundleVersion ?? '-', bundleVersion)) return taken;
    } catch (error) {
      const isRefusal = error instanceof StatusError && [400, 403, 404].includes(error.status);
      if (!isRefusal || !(again ?? bundleVersion)) throw error;
    }
    // A user who may start a run may not be allowed to clear a task.
    if (again) this.stopRepeating();
    else this.isRefused = true;
    return undefined;
  }
}

function shapeOf(tasks: readonly Task[]): Map<string, Task> {
  return new Map(tasks.map((task) => [task.taskId, { ...task, downstream: task.downstream.toSorted() }]));
}
