import { placeOfCause, placeOfNode } from '../../checkout/places.js';
import { lineOfTask } from '../../checkout/sources.js';
import { touchedTasksOf } from '../../edits/declared/touched.js';
import type { Base } from '../../history/ancestry.js';
import { runsThatCount } from '../../history/counted.js';
import { baseFor } from '../../job/base.js';
import { type Host, isDrawn } from '../../job/host.js';
import type { Break } from '../../model/breaks.js';
import type { Cause } from '../../model/cause.js';
import { LongpoleError, ObstacleError } from '../../model/errors.js';
import type { Production } from '../../model/history.js';
import { isNonEmpty } from '../../model/lists.js';
import type { Profile } from '../../model/profile.js';
import type { DagResult } from '../../model/result.js';
import { withAlertOf } from '../../model/rules.js';
import type { Drawing } from '../../model/timeline.js';
import type { Trace } from '../../model/trace.js';
import { worstCauseOf } from '../../model/verdict.js';
import type { Warning } from '../../model/warning.js';
import { checkDrawings } from '../../report/timeline/verdict.js';
import { type BaselineRuns, baselineRunsFor, usedOf } from '../../runs/earlier.js';
import { followLinks } from '../../runs/external.js';
import { newerRunWarnings } from '../../runs/locate.js';
import { withHolders } from '../../runs/neighbours.js';
import { Sampler } from '../../runs/sampler.js';
import { Sampling } from '../../runs/sampling.js';
import type { Settings } from '../../settings/schema.js';
import { withLog } from '../../staging/annotate.js';
import type { Analysis } from '../../trace/analysis.js';
import { neighbourSeconds } from '../../trace/holders.js';
import type { Compared, Trial } from '../../verdict/compare-runs.js';
import { decide } from '../../verdict/decide.js';
import { evidenceOfRuns, isWorthConfirming } from '../../verdict/evidence.js';
import { remediesFor } from '../../verdict/remedies.js';
import { decided } from '../../verdict/result.js';
import { deadlineWarnings, moveWarnings } from '../../verdict/warnings.js';
import { Histories } from '../histories.js';
import { lookInside } from './inside.js';

/** What the DAGs of one check share. */
export interface CheckContext {
  settings: Settings;
  host: Host;
  sampling: Sampling;
  histories: Histories;
  /** What the code shows each DAG to stop. */
  breaks: ReadonlyMap<string, readonly Break[]>;
  /** When the check began, by Airflow's clock. */
  startedMs: number;
}

type Judged = ReturnType<typeof evidenceOfRuns>;

/** Gathers the evidence on one DAG from runs of the change. */
export class DagCheck {
  /** Each judged run's trace, with the other runs that held it up. */
  private readonly traces: Trace[] = [];
  private readonly warnings: Warning[] = [];

  constructor(
    private readonly context: CheckContext,
    private readonly sampler: Sampler,
  ) {}

  async run(): Promise<DagResult> {
    const { settings, host, histories, startedMs } = this.context;
    const { sampler } = this;
    const { target } = sampler;
    const stored = await histories.stored('baseline');
    const { production, warnings } = await histories.productionOf(target);
    // Reading a DAG's stored runs also checks them, and a run is too dear to waste on a corrupt baseline.
    if (settings.trigger) stored?.baseline.get(target.baselineKey);

    await this.take(settings.runs ?? 1);
    if (sampler.failed) return this.failedResult(sampler.failed);

    const earlier = await baselineRunsFor(sampler, stored, settings.trigger ? startedMs : undefined);
    const commit = sampler.samples[0]?.profile.commit ?? (await host.commits())[0];
    const found = await baseFor(commit, earlier.profiles, host.lineage);
    const base = { ...found, runs: await this.withModels(found.runs) };
    let judged = await this.judge(base, production);
    for (let extra = 0; settings.trigger && extra < settings.confirmRuns; extra++) {
      if (!isWorthConfirming(decide(judged.evidence))) break;
      host.log.info(`${target.dagId}: the run may be slower, so it runs again to confirm that.`);
      if (!(await this.takeAnother())) break;
      if (sampler.failed) return this.failedResult(sampler.failed);
      judged = await this.judge(base, production);
    }

    const result = await this.judgedResult(judged, earlier, base);
    warnings.push(...deadlineWarnings(target.rules, production !== undefined));
    return { ...result, warnings: [...result.warnings, ...this.warnings, ...warnings] };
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
    const { dagId, declared, reached } = this.sampler.target;
    const taskIds = [...(declared?.models?.keys() ?? [])].filter((id) => reached?.has(id));
    return this.context.sampling.inner.withLogsOf(dagId, runs, taskIds);
  }

  private async judge(base: Base, production: Production | undefined): Promise<Judged> {
    const { samples, target } = this.sampler;
    const runs = await this.withModels(samples.map(({ profile }) => profile));
    if (!isNonEmpty(runs)) throw new LongpoleError(`${target.dagId} has no run to judge.`);
    const trial: Trial = {
      runs,
      rules: withAlertOf(target.declared?.head, target.rules),
      production,
      declared: target.isCompared ? target.declared : undefined,
      touched: target.reached,
      neighbourSeconds: samples.map(({ trace }, index) => neighbourSeconds(trace.steps, this.traces[index]!.steps)),
    };
    return evidenceOfRuns(trial, target.baselineKey, base);
  }

  /** The runs, the trace of one of them, and what is known of their code. */
  private async showing(index: number): Promise<Pick<DagResult, 'runs' | 'proof' | 'warnings'> & { trace: Trace }> {
    const { settings, sampling } = this.context;
    const { proof, warnings } = await sampling.proofOf(this.sampler);
    const own = this.traces[index]!;
    const trace = settings.external ? (await followLinks(this.sampler.reader.session, own)).path : own;
    return { runs: this.sampler.runs, trace, proof, warnings: [...warnings, ...trace.warnings] };
  }

  private async failedResult(failed: Analysis): Promise<DagResult> {
    const { target, reader, samples } = this.sampler;
    const failure = failed.failure && (await withLog(reader.session, failed.failure));
    const shown = await this.showing(samples.indexOf(failed));
    const result = {
      ...decided(target.dagId, { rules: target.rules, failure, breaks: this.context.breaks.get(target.dagId) }),
      ...shown,
    };
    return { ...result, drawings: await this.drawingsOf(shown.trace, result) };
  }

  private async judgedResult(
    { evidence, working, speaker }: Judged,
    earlier: BaselineRuns,
    base: Base,
  ): Promise<DagResult> {
    const { sampling } = this.context;
    const { sampler } = this;
    const { dagId, declared, isCompared } = sampler.target;
    const shown = await this.showing(speaker);
    const speakerFirst = [...this.traces.slice(speaker, speaker + 1), ...this.traces.toSpliced(speaker, 1)];
    const proven = {
      ...evidence,
      breaks: this.context.breaks.get(dagId),
      unprovenFiles: sampling.unprovenFiles(sampler, shown.proof),
    };
    const result = decided(dagId, await lookInside(sampling.inner, proven, speakerFirst, base.runs));

    const isRegression = result.verdict === 'regression';
    const counted = isNonEmpty(base.runs) ? runsThatCount(base.runs, 'staging') : undefined;
    return {
      ...result,
      ...shown,
      baseline:
        counted && usedOf(counted, earlier.origin, counted.filter(({ runId }) => earlier.fetched.has(runId)).length),
      changes: isCompared ? declared?.changes : undefined,
      touched: declared && isCompared ? touchedTasksOf(declared, result.comparison?.difference) : undefined,
      remedies: remediesFor(result, working?.basis),
      location: isRegression ? await this.locationOf(worstCauseOf(result)) : undefined,
      drawings: await this.drawingsOf(shown.trace, result, working),
      warnings: [
        ...(await this.runWarnings()),
        ...shown.warnings,
        ...earlier.warnings,
        ...(result.comparison?.warnings ?? []),
        ...moveWarnings(result.comparison?.forecast),
        ...this.baselineWarnings(earlier),
      ],
    };
  }

  private async runWarnings(): Promise<Warning[]> {
    const { trigger, dagRunId } = this.context.settings;
    const { reader, runs, target } = this.sampler;
    const newer = trigger || dagRunId ? [] : await newerRunWarnings(reader.list, runs);
    return [...newer, ...(target.declared?.warnings ?? [])];
  }

  private baselineWarnings({ isMissingFromStore, holdsJudgedRun }: BaselineRuns): Warning[] {
    if (this.context.host.purpose !== 'review') return [];
    if (isMissingFromStore) return [{ kind: 'not-in-baseline', key: this.sampler.target.baselineKey }];
    return holdsJudgedRun ? [{ kind: 'judged-in-baseline' }] : [];
  }

  private async drawingsOf(trace: Trace, result: DagResult, working?: Compared): Promise<Drawing[] | undefined> {
    const { settings, host, sampling } = this.context;
    if (isDrawn(settings)) await sampling.inner.readForDrawing(trace);
    else if (!host.wantsTimelines) return undefined;
    const extras = { steps: await sampling.inner.readSoFar(trace), nowMs: this.sampler.reader.session.nowMs };
    return checkDrawings(trace, extras, result, working);
  }

  private async locationOf(cause: Cause | undefined): Promise<DagResult['location']> {
    const { host, sampling } = this.context;
    const { declared, changedFiles } = this.sampler.target;
    const node = await placeOfNode(host.root, cause, changedFiles);
    if (node) return node;
    if (declared) return placeOfCause(host.root, declared, cause);
    const [file] = await sampling.sources.find(this.sampler.reader.dag.file);
    return file && { file: file.path, line: cause?.taskId ? lineOfTask(file, cause.taskId) : undefined };
  }
}
