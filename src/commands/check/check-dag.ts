import { baseOf } from '../../history/ancestry.js';
import { baseFor } from '../../job/base.js';
import { runsOf, type Side, type Turn } from '../../model/control.js';
import { LongpoleError, messageOf, ObstacleError } from '../../model/errors.js';
import { isNonEmpty } from '../../model/lists.js';
import type { Profile } from '../../model/profile.js';
import type { DagResult, Proof } from '../../model/result.js';
import { withAlertOf } from '../../model/rules.js';
import type { Trace } from '../../model/trace.js';
import type { Warning } from '../../model/warning.js';
import { someOf } from '../../model/wording.js';
import { doesWork, hasRun } from '../../model/workload.js';
import { baselineRunsFor } from '../../runs/earlier.js';
import { withHolders } from '../../runs/neighbours.js';
import { Sampler } from '../../runs/sampler.js';
import { LOCAL } from '../../settings/values.js';
import type { Code } from '../../staging/code-wait.js';
import type { Stage, Staged } from '../../staging/stage.js';
import { neighbourSeconds } from '../../trace/holders.js';
import type { Trial } from '../../verdict/compare-runs.js';
import { type Move, nextMove } from '../../verdict/control.js';
import { decide } from '../../verdict/decide.js';
import { evidenceOfRuns, isWorthConfirming } from '../../verdict/evidence.js';
import { deadlineWarnings } from '../../verdict/warnings.js';
import { type CheckContext, hasBaseline, type Judged, type Past } from './context.js';
import { Results } from './dag-result.js';
import { Turns } from './turns.js';

/** Gathers the evidence on one DAG: from runs of the change, and then from turns of both sides. */
export class DagCheck {
  /** Each judged run's trace, with the other runs that held it up. */
  private readonly traces: Trace[] = [];
  private readonly warnings: Warning[] = [];
  private past: Past = { base: baseOf([], undefined), warnings: [] };
  private proven?: { proof: Proof; warnings: Warning[] };
  private turns?: Turns;
  private move?: Move & { kind: 'turn' };
  private judged?: Judged;
  private error?: { cause: unknown };

  constructor(
    private readonly context: CheckContext,
    readonly sampler: Sampler,
  ) {}

  get staged(): Staged {
    const { target, reader, runs } = this.sampler;
    return { target, dag: reader.dag, run: runs[0]! };
  }

  get nextSide(): Side | undefined {
    return this.move?.side;
  }

  /** Whether it may need another run of the change, for a doubt that no turns have settled. */
  get needsAnotherRun(): boolean {
    const { judged, turns, error, sampler } = this;
    const { trigger, confirmRuns } = this.context.settings;
    if (!trigger || confirmRuns === 0 || !judged || error || sampler.failed || turns?.failed) return false;
    const decision = decide(judged.evidence);
    const isTimed = (judged.evidence.comparison?.control?.tasks.length ?? 0) > 0;
    const isOfWaits = decision.reason.kind === 'doubt' && decision.reason.doubt.kind === 'waits';
    return isTimed ? isOfWaits : isWorthConfirming(decision);
  }

  /** The first runs of the change. */
  async begin(): Promise<void> {
    const { settings, host, histories, sampling, startedMs } = this.context;
    const { sampler } = this;
    const { target } = sampler;
    const isLocal = settings.airflowUrl === LOCAL;
    const stored = isLocal ? undefined : await histories.stored('baseline');
    const { production, warnings } = await histories.productionOf(target);
    // Reading a DAG's stored runs also checks them, and a run is too dear to waste on a corrupt baseline.
    if (settings.trigger) stored?.baseline.copyOf(target.baselineKey);

    await this.take(settings.runs ?? 1);
    this.proven = isLocal ? { proof: 'source', warnings: [] } : await sampling.proofOf(sampler);
    this.past = { ...this.past, production, warnings };
    if (sampler.failed || isLocal) return;

    const earlier = await baselineRunsFor(sampler, stored, settings.trigger ? startedMs : undefined);
    const commit = sampler.samples[0]?.profile.commit ?? (await host.commits())[0];
    const found = await baseFor(commit, earlier.profiles, host.lineage);
    this.past = { ...this.past, earlier, base: { ...found, runs: await this.withModels(found.runs) } };
  }

  /** Lets the base take turns by a stage, unless it has done so by another. */
  async offer(stage: Stage): Promise<void> {
    const { sampler, past } = this;
    const { sampling, host } = this.context;
    const isLocal = stage.by === 'local';
    // A run of the main branch that starts the baseline is not being held to anything.
    const startsBaseline = host.purpose === 'base' && past.base.runs.length === 0;
    if (this.error || this.turns || (!isLocal && (sampler.failed || startsBaseline))) return;
    await this.trying(async () => {
      if (!(await stage.serves(this.staged))) return;
      const runs = await this.withModels(sampler.samples.map(({ profile }) => profile));
      const first = runs.map((run): Turn => ({ side: 'change', run, isRepeat: false }));
      this.turns = new Turns(stage, sampler, sampling, first, hasBaseline(this.past), this.dbtTaskIds);
      await this.think(this.turns);
    });
  }

  async takeTurns(side: Side, code: Code): Promise<void> {
    await this.trying(async () => {
      while (this.turns && this.move?.side === side) {
        const { taskIds } = this.move;
        const what = taskIds.length > 0 ? `, for ${someOf(taskIds)}` : '';
        this.context.host.log.info(`${this.sampler.target.dagId}: the ${side} takes a turn${what}.`);
        await this.turns.take(side, taskIds, code);
        await this.think(this.turns);
      }
    });
  }

  /** The result will be this error. */
  fail(cause: unknown): void {
    const earlier = this.error && messageOf(this.error.cause);
    this.error = { cause: earlier === undefined ? cause : new LongpoleError(`${earlier} ${messageOf(cause)}`) };
    this.move = undefined;
  }

  /** Judges what there is so far, if turns have not. */
  async weigh(): Promise<void> {
    if (this.error || this.sampler.failed || this.turns?.failed) return;
    await this.trying(async () => void (this.judged ??= await this.judge()));
  }

  /** The change's code must be in place. */
  async finish(): Promise<DagResult> {
    const { settings, host, sampling } = this.context;
    const { sampler, past } = this;
    const { target } = sampler;
    await this.weigh();
    for (let extra = 0; extra < settings.confirmRuns && this.needsAnotherRun; extra++) {
      host.log.info(`${target.dagId}: the run may be slower, so it runs again to confirm that.`);
      if (!(await this.takeAnother())) break;
      if (past.earlier) this.proven = await sampling.proofOf(sampler);
      if (!sampler.failed) this.judged = await this.judge();
    }
    if (this.error) throw this.error.cause;
    const failed = sampler.failed ?? this.turns?.failed;
    const { traces, turns, proven } = this;
    const results = new Results(this.context, { sampler, traces, past, turns, proven });
    if (failed) return results.failed(failed);

    const result = await results.judged(this.judged ?? (await this.judge()));
    const ofDeadline = deadlineWarnings(target.rules, past.production !== undefined);
    return { ...result, warnings: [...result.warnings, ...this.warnings, ...past.warnings, ...ofDeadline] };
  }

  private get dbtTaskIds(): string[] {
    const { declared, reached } = this.sampler.target;
    return [...(declared?.models?.keys() ?? [])].filter((id) => reached?.has(id));
  }

  private async trying(work: () => Promise<void>): Promise<void> {
    await work().catch((error: unknown) => this.fail(error));
  }

  /** Decides on the next turn. */
  private async think(turns: Turns): Promise<void> {
    const { sampler } = this;
    this.move = this.judged = undefined;
    if (turns.isRefused) {
      this.warnings.push({ kind: 'base-not-in-bundle', commit: turns.stage.baseCommit });
      this.turns = undefined;
    }
    if (turns.isRefused || turns.lost || turns.failed) return;
    if (!hasBaseline(this.past) && runsOf(turns.control, 'base').length === 0) {
      this.move = { kind: 'turn', side: 'base', taskIds: [] };
      return;
    }
    if (sampler.failed) return;

    const judged = await this.judge();
    const controlled = judged.evidence.comparison?.control;
    const touchedIds = (judged.working?.usual.tasks ?? [])
      .filter((task) => hasRun(task) && doesWork(task) && sampler.target.declared?.touched.has(task.id))
      .map(({ id }) => id);
    const move =
      controlled &&
      nextMove(turns.control, controlled, this.context.settings.maxTurns, hasBaseline(this.past) ? [] : touchedIds);
    if (move?.kind === 'whole') {
      turns.stopRepeating();
      return this.think(turns);
    }
    if (move?.kind === 'hollow') turns.lost = move;
    else if (move) this.move = move;
    else this.judged = judged;
  }

  private async take(count: number): Promise<void> {
    await this.sampler.take(count, this.context.settings.trigger);
    for (const { observation, trace, flaw } of this.sampler.samples.slice(this.traces.length)) {
      const { dagId, runId } = trace.run;
      if (flaw !== undefined && !this.sampler.failed) {
        throw new LongpoleError(`Run ${runId} of ${dagId} cannot be judged: ${flaw}. Run the DAG again.`);
      }
      this.traces.push(await withHolders(this.sampler.reader.session, observation.record, trace));
    }
  }

  /** A run that cannot be repeated, as when its sensor has a partner for only one date, is judged alone. */
  private async takeAnother(): Promise<boolean> {
    try {
      await this.take(1);
      return true;
    } catch (error) {
      if (!(error instanceof ObstacleError)) throw error;
      this.warnings.push({ kind: 'not-confirmed', why: error.message });
      return false;
    }
  }

  /** The runs with the logs of the dbt tasks that the change reaches. */
  private withModels(runs: readonly Profile[]): Promise<Profile[]> {
    return this.context.sampling.inner.withLogsOf(this.sampler.target.dagId, runs, this.dbtTaskIds);
  }

  /** With no baseline, the base's whole runs are the baseline. A control that is lost leaves only the baseline. */
  private async judge(): Promise<Judged> {
    const { past, turns } = this;
    const { samples, target, passage } = this.sampler;
    const runs = await this.withModels(samples.map(({ profile }) => profile));
    if (!isNonEmpty(runs)) throw new LongpoleError(`${target.dagId} has no run to judge.`);
    const control = turns?.lost ? undefined : turns?.control;
    const firstOfBase = control && !hasBaseline(this.past) ? runsOf(control, 'base').slice(0, 1) : undefined;
    const { base, change } = turns?.runs ?? {};
    const trial: Trial = {
      runs,
      rules: withAlertOf(target.declared?.head, target.rules),
      production: past.production,
      declared: target.isCompared ? target.declared : undefined,
      touched: target.reached,
      neighbourSeconds: samples.map(({ trace }, index) =>
        neighbourSeconds(trace.segments, this.traces[index]!.segments),
      ),
      control,
      leftOpen: base && change && (await turns?.stage.leftOpen?.(target, base, change)),
      untimedIds: [...(passage?.taskIds ?? []), ...(target.untimedIds ?? [])],
    };
    const judged = evidenceOfRuns(trial, target.baselineKey, firstOfBase ? baseOf(firstOfBase, undefined) : past.base);
    return { ...judged, evidence: { ...judged.evidence, lostControl: turns?.lost } };
  }
}
