import { placeOfCause, placeOfNode } from '../../checkout/places.js';
import { lineOfTask } from '../../checkout/sources.js';
import { touchedTasksOf } from '../../edits/declared/touched.js';
import { runsThatCount } from '../../history/counted.js';
import { isDrawn } from '../../job/host.js';
import type { Cause } from '../../model/cause.js';
import { isNonEmpty } from '../../model/lists.js';
import type { DagResult, Proof } from '../../model/result.js';
import type { Drawing } from '../../model/timeline.js';
import type { Trace } from '../../model/trace.js';
import { worstCauseOf } from '../../model/verdict.js';
import type { Warning } from '../../model/warning.js';
import { bothFailed } from '../../report/control.js';
import { checkDrawings } from '../../report/timeline/verdict.js';
import { type BaselineRuns, usedOf } from '../../runs/earlier.js';
import { followLinks } from '../../runs/external.js';
import { newerRunWarnings } from '../../runs/locate.js';
import { Sampler } from '../../runs/sampler.js';
import { withLog } from '../../staging/annotate.js';
import type { Analysis } from '../../trace/analysis.js';
import type { Compared } from '../../verdict/compare-runs.js';
import { remediesFor } from '../../verdict/remedies.js';
import { decided } from '../../verdict/result.js';
import { moveWarnings } from '../../verdict/warnings.js';
import { type CheckContext, hasBaseline, type Judged, type Past } from './context.js';
import { lookInside } from './inside.js';
import { Turns } from './turns.js';

/** All that was run for one DAG. */
export interface Gathered {
  sampler: Sampler;
  /** Each judged run's trace, with the other runs that held it up. */
  traces: readonly Trace[];
  past: Past;
  turns?: Turns;
  proven?: { proof: Proof; warnings: Warning[] };
}

/** Puts a DAG's result together, with what a reader needs beside its verdict. */
export class Results {
  constructor(
    private readonly context: CheckContext,
    private readonly gathered: Gathered,
  ) {}

  /** The runs, the trace of one of them, and what is known of their code. */
  private async showing(alone: Trace): Promise<Pick<DagResult, 'runs' | 'proof' | 'warnings'> & { trace: Trace }> {
    const { runs, reader, passage } = this.gathered.sampler;
    const { proof = 'none', warnings = [] } = this.gathered.proven ?? {};
    const trace = this.context.settings.external ? (await followLinks(reader.session, alone)).path : alone;
    const passed: Warning[] = passage ? [{ kind: 'sensors-passed', ...passage }] : [];
    return { runs, trace, proof, warnings: [...passed, ...warnings, ...trace.warnings] };
  }

  async failed(failed: Analysis): Promise<DagResult> {
    const { target, reader, samples } = this.gathered.sampler;
    const failure = failed.failure && (await withLog(reader.session, failed.failure));
    const shown = await this.showing(this.gathered.traces[samples.indexOf(failed)] ?? failed.trace);
    const isBasesToo = failed === this.gathered.sampler.failed && this.gathered.turns?.lost !== undefined;
    const evidence = { rules: target.rules, failure, breaks: this.context.breaks.get(target.dagId) };
    const result = {
      ...decided(target.dagId, isBasesToo ? { ...evidence, error: bothFailed(target.dagId, failure) } : evidence),
      ...shown,
    };
    return { ...result, drawings: await this.drawingsOf(shown.trace, result) };
  }

  async judged({ evidence, working, speaker }: Judged): Promise<DagResult> {
    const { sampling } = this.context;
    const { sampler, turns } = this.gathered;
    const { earlier, base } = this.gathered.past;
    const { dagId, declared, isCompared } = sampler.target;
    const shown = await this.showing(this.gathered.traces[speaker]!);
    const speakerFirst = [
      ...this.gathered.traces.slice(speaker, speaker + 1),
      ...this.gathered.traces.toSpliced(speaker, 1),
    ];
    const proven = {
      ...evidence,
      breaks: this.context.breaks.get(dagId),
      unprovenFiles: earlier && sampling.unprovenFiles(sampler, shown.proof),
    };
    const before = { history: base.runs, turns: turns?.lost ? [] : (turns?.baseTraces ?? []) };
    const result = decided(dagId, await lookInside(sampling.inner, proven, speakerFirst, before));

    const isRegression = result.verdict === 'regression';
    const isUsed = hasBaseline(this.gathered.past) || !evidence.comparison?.control;
    const counted = isUsed && isNonEmpty(base.runs) ? runsThatCount(base.runs, 'staging') : undefined;
    return {
      ...result,
      ...shown,
      baseline:
        earlier &&
        counted &&
        usedOf(counted, earlier.origin, counted.filter(({ runId }) => earlier.fetched.has(runId)).length),
      changes: isCompared ? declared?.changes : undefined,
      touched: declared && isCompared ? touchedTasksOf(declared, result.comparison?.difference) : undefined,
      remedies: remediesFor(result, working?.basis),
      location: isRegression ? await this.locationOf(worstCauseOf(result)) : undefined,
      drawings: await this.drawingsOf(shown.trace, result, working),
      warnings: [
        ...(await this.runWarnings()),
        ...shown.warnings,
        ...(earlier?.warnings ?? []),
        ...(result.comparison?.warnings ?? []),
        ...moveWarnings(result.comparison?.forecast),
        ...(earlier ? this.baselineWarnings(earlier) : []),
      ],
    };
  }

  private async runWarnings(): Promise<Warning[]> {
    const { trigger, dagRunId } = this.context.settings;
    const { reader, runs, target } = this.gathered.sampler;
    const newer = trigger || dagRunId ? [] : await newerRunWarnings(reader.list, runs);
    return [...newer, ...(target.declared?.warnings ?? [])];
  }

  private baselineWarnings({ isMissingFromStore, holdsJudgedRun }: BaselineRuns): Warning[] {
    if (this.context.host.purpose !== 'review') return [];
    if (isMissingFromStore) return [{ kind: 'not-in-baseline', key: this.gathered.sampler.target.baselineKey }];
    return holdsJudgedRun ? [{ kind: 'judged-in-baseline' }] : [];
  }

  private async drawingsOf(trace: Trace, result: DagResult, working?: Compared): Promise<Drawing[] | undefined> {
    const { settings, host, sampling } = this.context;
    if (isDrawn(settings)) await sampling.inner.readForDrawing(trace);
    else if (!host.wantsTimelines) return undefined;
    const extras = { steps: await sampling.inner.readSoFar(trace), nowMs: this.gathered.sampler.reader.session.nowMs };
    return checkDrawings(trace, extras, result, working);
  }

  private async locationOf(cause: Cause | undefined): Promise<DagResult['location']> {
    const { host, sampling } = this.context;
    const { declared, changedFiles } = this.gathered.sampler.target;
    const node = await placeOfNode(host.root, cause, changedFiles);
    if (node) return node;
    if (declared) return placeOfCause(host.root, declared, cause);
    const [file] = await sampling.sources.find(this.gathered.sampler.reader.dag.file);
    return file && { file: file.path, line: cause?.taskId ? lineOfTask(file, cause.taskId) : undefined };
  }
}
