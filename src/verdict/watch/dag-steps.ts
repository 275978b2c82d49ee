import { extent, group, least, sum } from 'd3-array';
import type { Candidate } from '../../edits/recorded/candidate.js';
import { holdsIn, shapeStepsOf } from '../../edits/recorded/shape-steps.js';
import { furthestToday, lastReturnIn, levelToday, timeStepsOf } from '../../edits/recorded/time-steps.js';
import { type ClusterLoad, type Moment, risenPartOf, type Series, seriesOf } from '../../history/series.js';
import type { EarlierLedgers } from '../../ledger/before.js';
import { waitersOf } from '../../model/chains.js';
import { idOf } from '../../model/finding-ids.js';
import type { History } from '../../model/history.js';
import type { Ledger } from '../../model/ledger.js';
import { lastOf } from '../../model/lists.js';
import { DAY_MS } from '../../model/time.js';
import { type Attribution, delayTo, isOpen, mergesOf, nameOf, type StepFinding } from '../../model/watch.js';
import { toLog } from '../../statistics/noise.js';
import { toMillisecond } from '../../statistics/summary.js';
import { LASTING_RUNS, SAMPLED_RUNS, SETTLED_RUNS } from '../../statistics/tuning.js';
import { isTold } from './decide-step.js';
import { type Priced, pricedSteps, type Unpriced } from './price.js';

/** What all DAGs' steps are judged against. */
export interface Setting {
  ledger: Ledger;
  earlier: EarlierLedgers;
  clusterLoad: ClusterLoad;
}

/** From the finest to the coarsest. A step is told at the finest that explains it. */
export const GRAINS = ['shape', 'model', 'task', 'run'] as const;
export type Grain = (typeof GRAINS)[number];

/** More runs may show that a step came a run or two earlier or later. */
const NEAR_RUNS = 2;
/** With less of it left, a step is not worth a price. */
const LEAST_LEFT_SHARE = 0.1;
/** A gain is listed this long, and a step that has ended is kept as long, for its comment to catch up. */
const KEPT_MS = 14 * DAY_MS;

/** One DAG's steps: those that its runs show today, set beside those that were kept. */
export class DagSteps {
  /** By their ids. */
  private readonly findings: Map<string, StepFinding>;
  /** Only those that have a step, as all of a large Airflow's would fill the memory. */
  private readonly series = new Map<string, Series>();
  private readonly candidates: Candidate[] = [];
  private readonly shapes: Unpriced[];
  private readonly seen = new Set<string>();

  constructor(
    readonly history: History,
    private readonly moments: readonly Moment[],
    kept: readonly StepFinding[],
    private readonly setting: Setting,
  ) {
    const rules = setting.ledger.rulesOf(history.key);
    const keptNames = new Set(kept.map(nameOf));
    const mayHaveStep = (name: string, seconds: readonly number[]): boolean => {
      const [shortest = 0, longest = 0] = extent(seconds);
      return keptNames.has(name) || longest - shortest > rules.minChangeSeconds;
    };
    const stepsOf = (series: Series): Candidate[] => {
      const stands = ({ since, fromSeconds, toSeconds }: Candidate): boolean =>
        ((levelToday(series, since.dueMs) ?? fromSeconds) - fromSeconds) / (toSeconds - fromSeconds) > LEAST_LEFT_SHARE;
      const told = kept.filter((step) => isOpen(step) && !step.shape && nameOf(step) === series.name);
      return series.isSensor ? [] : timeStepsOf(series, told, history, rules).filter(stands);
    };
    for (const whole of seriesOf(moments, setting.clusterLoad, mayHaveStep)) {
      // A slowdown that a merge took back, and that came again a week later, is no pattern.
      const wasMended = kept.some(
        (step) => step.kind === 'faster' && nameOf(step) === whole.name && mergesOf(step).length > 0,
      );
      const part = wasMended ? undefined : risenPartOf(whole);
      // Its runs were picked for being slow, so a few of them prove nothing without a merge.
      const inPart = (part ? stepsOf(part) : [])
        .filter(({ kind, certainty }) => kind === 'slower' && certainty !== 'early')
        .map((step): Candidate => (step.runs < SETTLED_RUNS ? { ...step, certainty: 'likely' } : step));
      const [series, steps] = part && inPart.length > 0 ? [part, inPart] : [whole, stepsOf(whole)];
      // A whole run that is slow once or twice is a wild night, whatever was merged.
      this.candidates.push(...steps.filter(({ certainty, taskId }) => taskId !== null || certainty !== 'early'));
      if (steps.length > 0 || keptNames.has(series.name)) this.series.set(series.name, series);
    }
    this.shapes = shapeStepsOf(moments.flatMap(({ run }) => run?.profile ?? []));
    this.findings = new Map(kept.map((step) => [step.id, step]));
  }

  /** Its runs show no step, and none was kept. */
  get isEmpty(): boolean {
    return this.shapes.length + this.candidates.length + this.findings.size === 0;
  }

  get all(): StepFinding[] {
    return [...this.findings.values()];
  }

  /** The steps of one grain that still stand and that `told` do not explain, with their prices. */
  priced(grain: Grain, told: readonly StepFinding[]): Priced[] {
    const { history, setting } = this;
    const priced: Priced[] = [];
    const unpriced: Unpriced[] = [];
    for (const step of this.candidatesOf(grain, told)) {
      const kept = this.keptAs(step, grain);
      // One that was withdrawn under another threshold may matter again.
      const isSettled = kept && kept.runs >= SETTLED_RUNS && kept.state !== 'withdrawn';
      if (isSettled)
        priced.push({ ...step, kind: kept.kind, taskId: kept.taskId, shape: kept.shape, price: kept.price });
      else unpriced.push(step);
    }
    for (const steps of group(unpriced, ({ since, kind }) => `${kind} ${since.runId}`).values())
      priced.push(...pricedSteps(steps, history, setting.ledger, setting.earlier));
    return priced;
  }

  /** The attribution that was kept for a step, if it still holds. */
  attributionOf(step: Priced): Attribution | undefined {
    const { attribution } = this.keptAs(step, grainOf(step)) ?? {};
    return attribution?.between === betweenOf(step) && attribution.unknown === undefined ? attribution : undefined;
  }

  /** Decides on a step, and returns it as it is kept. It has no attribution if its price does not matter. */
  add(step: Priced, attribution?: Attribution): StepFinding {
    const { key, runs } = this.history;
    const kept = this.keptAs(step, grainOf(step));
    const wasTold = kept !== undefined && kept.state !== 'dismissed';
    const stands = kept !== undefined && isOpen(kept);
    const found: StepFinding = {
      id: kept?.id ?? idOf(step.kind, key, nameOf(step), step.since.dueMs),
      kind: step.kind,
      dagId: key,
      taskId: step.taskId,
      step: step.step,
      shape: step.shape,
      state: wasTold ? 'withdrawn' : 'dismissed',
      sinceRunId: step.since.runId,
      sinceMs: step.since.dueMs,
      lastMs: lastOf(runs).profile.dueMs,
      runs: step.runs,
      fromSeconds: step.fromSeconds,
      toSeconds: step.toSeconds,
      price: step.price,
      attribution: attribution ?? kept?.attribution,
    };
    if (attribution && (stands || isTold(step, attribution, this.history)))
      found.state = stands ? kept.state : 'standing';
    // One that has ended keeps the figures and the date that it ended with.
    const hasEnded = !isOpen(found) || this.leftOf(found) === undefined;
    if (kept && wasTold && !stands && hasEnded) return kept;
    this.findings.set(found.id, !wasTold && hasEnded && isOpen(found) ? { ...found, state: 'dismissed' } : found);
    this.seen.add(found.id);
    return this.findings.get(found.id) ?? found;
  }

  /** Ends the steps that today's runs no longer show, and forgets those that have been over for long. */
  settle(): StepFinding[] {
    const newestMs = lastOf(this.history.runs).profile.dueMs;
    const settled: StepFinding[] = [];
    for (const finding of this.findings.values()) {
      const own = isOpen(finding) ? this.today(finding) : finding;
      // An accepted level is the usual one once no run from before it is left.
      const isUsual = own.state === 'accepted' && own.sinceMs <= this.history.runs[0].profile.dueMs;
      if (isOpen(own) ? !isUsual : newestMs - own.lastMs <= KEPT_MS) settled.push(own);
    }
    return settled;
  }

  private today(finding: StepFinding): StepFinding {
    const { runs } = this.history;
    const lastMs = lastOf(runs).profile.dueMs;
    const added = runs.filter(({ profile }) => profile.dueMs > finding.lastMs).length;
    const wasEarly = finding.runs < LASTING_RUNS;
    const left = this.leftOf(finding);
    const isBuiltOn = this.all.some(
      (step) => this.seen.has(step.id) && nameOf(step) === nameOf(finding) && step.fromSeconds >= middleOf(finding),
    );
    const isUnproven =
      wasEarly &&
      !this.seen.has(finding.id) &&
      !(isBuiltOn && finding.kind === 'slower') &&
      finding.runs + added >= LASTING_RUNS;
    if (!left || isUnproven) return { ...finding, lastMs, state: wasEarly ? 'withdrawn' : 'fixed' };
    const isOldGain =
      finding.kind === 'faster' && finding.runs + added > SAMPLED_RUNS && lastMs - finding.sinceMs > KEPT_MS;
    const state = isOldGain ? 'accepted' : finding.state;
    const series = finding.shape ? undefined : this.series.get(nameOf(finding));
    const todaySeconds = series && levelToday(series, finding.sinceMs);
    return { ...finding, state, lastMs, runs: finding.runs + added, todaySeconds };
  }

  /** The share of a step that the newest runs still show. Undefined if what is left no longer matters. */
  private leftOf(finding: StepFinding): number | undefined {
    const { shape, taskId, fromSeconds, toSeconds, price, sinceMs } = finding;
    if (shape) return holdsIn(lastOf(this.history.runs).profile, taskId, shape) ? 1 : undefined;
    const name = nameOf(finding);
    const series = this.series.get(name);
    const isGone = !this.moments.slice(-SETTLED_RUNS).some(({ seconds }) => seconds.has(name));
    const later = this.all.filter((step) => isOpen(step) && !step.shape && nameOf(step) === name);
    if (isGone || !series) return undefined;
    const newestMs = Math.max(sinceMs, ...later.map((step) => step.sinceMs));
    const isBorneOut = finding.runs >= LASTING_RUNS && finding.state !== 'dismissed' && newestMs === sinceMs;
    const level = isBorneOut
      ? furthestToday(series, sinceMs, Math.sign(toSeconds - fromSeconds))
      : levelToday(series, newestMs);
    const hasReturned = lastReturnIn(series, sinceMs, { from: toLog(fromSeconds), to: toLog(toSeconds) }) > 0;
    if (hasReturned || level === undefined) return undefined;
    const share = toMillisecond((level - fromSeconds) / (toSeconds - fromSeconds));
    return share >= 1 / 2 || share * Math.abs(price.changeSeconds) > price.toleranceSeconds ? share : undefined;
  }

  private candidatesOf(grain: Grain, told: readonly StepFinding[]): Unpriced[] {
    if (grain === 'shape') return this.shapes;
    const isNews = (step: Candidate): boolean =>
      step.kind === 'slower' ||
      !step.isReturn ||
      this.all.some(
        (finding) => finding.kind === 'slower' && finding.state !== 'dismissed' && nameOf(finding) === nameOf(step),
      );
    return this.candidates.filter((step) => grainOf(step) === grain && isNews(step) && !this.isExplained(step, told));
  }

  /** Finer steps that came at the same time, or those of the DAGs before it, make up half of it. */
  private isExplained(step: Candidate, told: readonly StepFinding[]): boolean {
    const { key } = this.history;
    const partOf = (finding: StepFinding): number => {
      if (step.taskId !== null) {
        const isInside =
          finding.dagId === key && finding.taskId === step.taskId && finding.step !== null && step.step === null;
        return isInside ? finding.toSeconds - finding.fromSeconds : 0;
      }
      if (finding.dagId === key && grainOf(finding) === 'run') return 0;
      const isAwaited = waitersOf(finding.dagId, this.setting.ledger).has(key);
      return delayTo(key, finding) || (isAwaited ? finding.price.changeSeconds : 0);
    };
    // A whole run's level takes long to settle, and holds the steps that came meanwhile.
    const isLater = (finding: StepFinding): boolean => step.taskId === null && finding.sinceMs > step.lastUsual.dueMs;
    const near = told.filter(
      (finding) =>
        isOpen(finding) && finding.kind === step.kind && (isLater(finding) || this.isNear(finding.sinceMs, step)),
    );
    return sum(near, partOf) / (step.toSeconds - step.fromSeconds) >= 1 / 2;
  }

  private keptAs(
    step: Pick<Candidate, 'since' | 'taskId' | 'step' | 'fromSeconds'> & { kind?: string },
    grain: Grain,
  ): StepFinding | undefined {
    const startsBeyond = (finding: StepFinding): boolean =>
      finding.kind === 'slower' && step.fromSeconds > middleOf(finding);
    const isSame = (finding: StepFinding): boolean =>
      grain === 'shape'
        ? finding.sinceRunId === step.since.runId
        : finding.kind === step.kind &&
          nameOf(finding) === nameOf(step) &&
          this.isNear(finding.sinceMs, step) &&
          !startsBeyond(finding);
    const alike = this.all.filter((finding) => grainOf(finding) === grain && isSame(finding));
    return least(alike, ({ sinceMs }) => Math.abs(sinceMs - step.since.dueMs));
  }

  private isNear(ms: number, { since }: Pick<Candidate, 'since'>): boolean {
    const [fromMs, toMs] = [Math.min(ms, since.dueMs), Math.max(ms, since.dueMs)];
    return this.moments.filter(({ dueMs }) => dueMs >= fromMs && dueMs < toMs).length <= NEAR_RUNS;
  }
}

function middleOf({ fromSeconds, toSeconds }: StepFinding): number {
  return (fromSeconds + toSeconds) / 2;
}

export function grainOf({ taskId, step, shape }: Pick<Candidate, 'taskId' | 'step' | 'shape'>): Grain {
  if (shape) return 'shape';
  return step !== null ? 'model' : taskId !== null ? 'task' : 'run';
}

export function betweenOf({ lastUsual, firstChanged }: Candidate): string {
  return `${lastUsual.runId} ${firstChanged.runId}`;
}
