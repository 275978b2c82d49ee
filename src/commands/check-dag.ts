import { placeOfCause, placeOfNode } from '../checkout/places.js';
import { lineOfTask } from '../checkout/sources.js';
import { touchedTasksOf } from '../edits/declared/graph-diff.js';
import { withWorkLimit } from '../edits/measured/total-work.js';
import type { Base } from '../history/ancestry.js';
import { culpritOf, type Comparison } from '../model/comparison.js';
import { LongpoleError, ObstacleError } from '../model/errors.js';
import { blankResult, type DagResult } from '../model/result.js';
import type { Timeline } from '../model/timeline.js';
import type { Trace } from '../model/trace.js';
import type { Estate } from '../replay/downstream.js';
import { checkTimelines, type Judged } from '../report/timeline/verdict.js';
import { withLog } from '../runs/annotate.js';
import { followLinks } from '../runs/external.js';
import { historyFor, type History } from '../runs/history.js';
import { isDrawn, type Host } from '../runs/host.js';
import { lookInside } from '../runs/inside.js';
import { newerRunWarnings } from '../runs/locate.js';
import { withHolders } from '../runs/neighbours.js';
import type { Sampler } from '../runs/sampler.js';
import type { Sampling } from '../runs/sampling.js';
import type { Settings } from '../settings/schema.js';
import type { Stored } from '../store/store.js';
import { neighbourSeconds } from '../trace/holders.js';
import { compareWithBase, withUnproven } from '../verdict/ancestry-doubts.js';
import { compare } from '../verdict/compare.js';
import { onProduction } from '../verdict/production.js';
import { baseFor } from './base.js';
import { concluded, type ProductionRuns } from './production.js';

type Production = ProductionRuns & { estate: Estate };

/** The steps of checking one DAG. */
export class DagCheck {
  /** Each judged run's trace, with the other runs that held it up. */
  private readonly traces: Trace[] = [];
  private readonly warnings: string[] = [];

  constructor(
    private readonly settings: Settings,
    private readonly host: Host,
    private readonly sampling: Sampling,
    private readonly sampler: Sampler,
  ) {}

  async run(stored: Stored | undefined, production: Production): Promise<DagResult> {
    const { settings, sampler } = this;
    // Reading a DAG's stored runs also checks them, and a run is too dear to waste on a corrupt baseline.
    if (settings.trigger) stored?.baseline.get(sampler.target.baselineKey);
    await this.take(settings.runs ?? 1);
    if (sampler.failed) return this.failedResult();
    const history = await historyFor(sampler, stored);
    const base = await this.baseIn(history);
    let comparison = this.compare(base, production);
    for (let extra = 0; settings.trigger && extra < settings.confirmRuns && isWorthConfirming(comparison); extra++) {
      this.host.log.info(`${sampler.target.dagId}: the run looks slower, so it runs again to confirm that.`);
      if (!(await this.takeAnother())) break;
      if (sampler.failed) return this.failedResult();
      comparison = this.compare(base, production);
    }
    const speakerFirst = [this.traces[comparison.judged]!, ...this.traces.toSpliced(comparison.judged, 1)];
    comparison = await lookInside(this.sampling.inner, comparison, speakerFirst, base.runs);
    const result = await this.judgedResult(comparison, history, base);
    const timelines = await this.timelinesOf(result.trace!, {
      comparison,
      history: base.runs,
      inProduction: production.runs,
    });
    return { ...result, timelines, warnings: [...result.warnings, ...this.warnings, ...production.warnings] };
  }

  private async take(count: number): Promise<void> {
    await this.sampler.take(count, this.settings.trigger);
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
      this.warnings.push(`No second run could confirm this. ${error.message}`);
      return false;
    }
  }

  private async baseIn({ profiles }: History): Promise<Base> {
    const commit = this.sampler.samples[0]!.profile.commit ?? (await this.host.commits())[0];
    return baseFor(commit, profiles, this.host.lineage);
  }

  private compare(base: Base, { key, runs: inProduction, estate }: Production): Comparison {
    const { samples, target } = this.sampler;
    const runs = samples.map(({ profile }) => profile);
    const facts = {
      touched: target.reached,
      neighbourSeconds: samples.map(({ trace }, index) => neighbourSeconds(trace.steps, this.traces[index]!.steps)),
    };
    return compareWithBase(base, runs[0]!.commit !== null, (history) => {
      const staging = compare(runs, history, target.rules, facts);
      return withWorkLimit(onProduction(key, staging, runs[0]!, inProduction, target.rules, estate), target.rules);
    });
  }

  private async resultShowing(index: number): Promise<Omit<DagResult, 'verdict'>> {
    const { proof, warnings } = await this.sampling.proofOf(this.sampler);
    const own = this.traces[index]!;
    const trace = this.settings.external ? await followLinks(this.sampler.reader.session, own) : own;
    return {
      ...blankResult(this.sampler.target),
      runs: this.sampler.runs,
      trace,
      proof,
      warnings: [...warnings, ...trace.warnings],
    };
  }

  private async failedResult(): Promise<DagResult> {
    const failed = this.sampler.failed!;
    const failure = this.settings.quoteLog
      ? await withLog(this.sampler.reader.session, failed.failure!)
      : failed.failure;
    const result = await this.resultShowing(this.sampler.samples.indexOf(failed));
    return { ...result, verdict: 'failed', failure, timelines: await this.timelinesOf(result.trace!) };
  }

  private async timelinesOf(trace: Trace, judged?: Judged): Promise<Timeline[] | undefined> {
    const { inner } = this.sampling;
    if (isDrawn(this.settings)) await inner.readForDrawing(trace);
    else if (!this.host.wantsTimelines) return undefined;
    return checkTimelines(
      trace,
      { steps: await inner.readSoFar(trace), nowMs: this.sampler.reader.session.nowMs },
      this.sampler.target.rules,
      judged,
    );
  }

  private async judgedResult(judged: Comparison, history: History, { runs }: Base): Promise<DagResult> {
    const { sampler, settings } = this;
    const { declared } = sampler.target;
    const result = await this.resultShowing(judged.judged);
    const comparison = withUnproven(judged, this.sampling.unprovenFiles(sampler, result.proof));
    const isLocated = !settings.trigger && !settings.dagRunId;
    const newer = isLocated ? await newerRunWarnings(sampler.reader.list, sampler.runs) : [];
    const warnings = [
      ...newer,
      ...(declared?.warnings ?? []),
      ...result.warnings,
      ...history.warnings,
      ...comparison.warnings,
    ];
    if (history.isMissingFromStore && this.host.purpose === 'review')
      warnings.push(`The stored baseline has no runs of ${sampler.target.baselineKey}.`);
    if (history.holdsJudgedRun && this.host.purpose === 'review') {
      warnings.push('This run is itself in the baseline, so it shows the code of the base branch, not of this change.');
    }
    const baseline = {
      ...history.origin,
      runs: runs.length,
      runsFromAirflow: runs.filter((run) => history.fetched.has(run)).length,
      newestMs: Math.max(...runs.map(({ endMs }) => endMs)),
    };
    const location = comparison.verdict === 'regression' ? await this.locationOf(comparison) : undefined;
    return {
      ...result,
      verdict: comparison.verdict,
      ...concluded(comparison, sampler.target.rules),
      baseline: runs.length > 0 ? baseline : undefined,
      touched: declared && sampler.target.isCompared ? touchedTasksOf(declared, comparison.change) : undefined,
      location,
      warnings,
    };
  }

  private async locationOf(comparison: Comparison): Promise<DagResult['location']> {
    const { declared, changedFiles } = this.sampler.target;
    const node = await placeOfNode(this.host.root, comparison, changedFiles);
    if (node) return node;
    if (declared) return placeOfCause(this.host.root, declared, comparison);
    const [file] = await this.sampling.sources.find(this.sampler.reader.dag.file);
    const taskId = culpritOf(comparison);
    return file && { file: file.path, line: taskId ? lineOfTask(file, taskId) : undefined };
  }
}

/** Another run cannot tell which commits the code had. */
function isWorthConfirming({ verdict, doubt }: Comparison): boolean {
  return verdict === 'regression' || (verdict === 'inconclusive' && doubt?.kind !== 'behind');
}
