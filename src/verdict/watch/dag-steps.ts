import { extent, group, least, sum } from 'd3-array';
import type { Candidate } from '../../edits/recorded/candidate.js';
import { shapeStepsOf } from '../../edits/recorded/shape-steps.js';
import { candidateOf, timeStepsOf } from '../../edits/recorded/time-steps.js';
import { ChangeFinder } from '../../history/changes.js';
import { type Moment, type Series, seriesOf } from '../../history/series.js';
import type { EarlierLedgers } from '../../ledger/before.js';
import { waitersOf } from '../../model/chains.js';
import { idOf } from '../../model/finding-ids.js';
import type { History } from '../../model/history.js';
import type { Ledger } from '../../model/ledger.js';
import { lastOf } from '../../model/lists.js';
import { DAY_MS } from '../../model/time.js';
import { type Attribution, type Merge, suspectsIn } from '../../model/attribution.js';
import { nameOf } from '../../model/subject.js';
import { delayTo, isOpen, type StepFinding } from '../../model/watch.js';
import { LASTING_RUNS, SETTLED_RUNS } from '../../statistics/tuning.js';
import { isTold } from './decide-step.js';
import { type Priced, pricedSteps, type Unpriced } from './price.js';
import { asOfToday, isStillKept } from './step-states.js';

/** From the finest to the coarsest. A step is told at the finest that explains it. */
export const GRAINS = ['shape', 'model', 'task', 'run'] as const;
export type Grain = (typeof GRAINS)[number];

/** More runs may show that a step which has not been told came a run or two earlier or later. */
const NEAR_RUNS = 2;

/** One DAG's steps: those that were told, and those that its runs show beside them. */
export class DagSteps {
  /** By their ids. */
  private readonly findings = new Map<string, StepFinding>();
  private readonly candidates: Candidate[] = [];
  private readonly shapes: Unpriced[];

  constructor(
    readonly history: History,
    moments: readonly Moment[],
    kept: readonly StepFinding[],
    private readonly ledger: Ledger,
    private readonly earlier: EarlierLedgers,
  ) {
    const rules = ledger.rulesOf(history.key);
    const open = group(
      kept.filter((step) => isOpen(step) && !step.shape),
      nameOf,
    );
    const mayHaveStep = (name: string, seconds: readonly number[]): boolean => {
      const [shortest = 0, longest = 0] = extent(seconds);
      return open.has(name) || longest - shortest > rules.minChangeSeconds;
    };
    for (const series of seriesOf(moments, mayHaveStep)) {
      if (!series.isSensor) this.search(series, open.get(series.name) ?? []);
    }
    for (const step of kept.filter(({ id }) => !this.findings.has(id)))
      this.findings.set(step.id, isOpen(step) ? asOfToday(step, undefined, history, rules) : step);
    this.shapes = shapeStepsOf(moments.flatMap(({ run }) => run?.profile ?? []));
  }

  /** What has been told is taken out of a series first, so it is never found again. */
  private search(series: Series, open: readonly StepFinding[]): void {
    const { history, candidates } = this;
    const rules = this.ledger.rulesOf(history.key);
    const first = new ChangeFinder(series, open);
    const today = open.map((step) => asOfToday(step, first, history, rules));
    for (const step of today) this.findings.set(step.id, step);
    const standing = today.filter(isOpen);
    const finder = standing.length === open.length ? first : new ChangeFinder(series, standing);
    for (const step of open.filter((each) => isOpen(this.findings.get(each.id)!) && !isSettled(each))) {
      const change = finder.changeOf(step);
      const candidate = change && candidateOf(change, finder, history, rules);
      if (candidate) candidates.push({ ...candidate, ...this.windowOf(step), id: step.id });
    }
    // A whole run that is slow once or twice is a wild night, whatever was merged.
    const found = timeStepsOf(finder, history, rules);
    candidates.push(...found.filter(({ certainty, taskId }) => taskId !== null || certainty !== 'early'));
  }

  /** The runs between which a step was found to have come. */
  private windowOf({ attribution }: StepFinding): Partial<Pick<Candidate, 'lastUsual' | 'firstChanged'>> {
    const [lastUsual, firstChanged] = (attribution?.between.split(' ') ?? []).map(
      (runId) => this.history.runs.find(({ recorded }) => recorded.runId === runId)?.recorded,
    );
    return lastUsual && firstChanged ? { lastUsual, firstChanged } : {};
  }

  /** Its runs show no step, and none was kept. */
  get isEmpty(): boolean {
    return this.shapes.length + this.candidates.length + this.findings.size === 0;
  }

  /** Without those that have been over for long. */
  get all(): StepFinding[] {
    return [...this.findings.values()].filter((step) => isStillKept(step, this.history));
  }

  /** The steps of one grain that `told` do not explain, with their prices. */
  priced(grain: Grain, told: readonly StepFinding[]): Priced[] {
    const priced: Priced[] = [];
    const unpriced: Unpriced[] = [];
    for (const step of this.candidatesOf(grain, told)) {
      const kept = this.keptAs(step);
      // One that was withdrawn under another threshold may matter again.
      if (kept && isSettled(kept) && kept.state !== 'withdrawn')
        priced.push({ ...step, kind: kept.kind, taskId: kept.taskId, shape: kept.shape, price: kept.price });
      else unpriced.push(step);
    }
    for (const steps of group(unpriced, ({ since, kind }) => `${kind} ${since.runId}`).values())
      priced.push(...pricedSteps(steps, this.history, this.ledger, this.earlier));
    return priced;
  }

  /** Decides on a step, and returns it as it is kept. It has no attribution if its price does not matter. */
  add(step: Priced & Pick<StepFinding, 'shared' | 'wait'>, attribution?: Attribution): StepFinding {
    const { key, runs } = this.history;
    const kept = this.keptAs(step);
    const wasTold = kept !== undefined && kept.state !== 'dismissed';
    const stands = kept !== undefined && isOpen(kept);
    const isNews = !stands && attribution !== undefined && isTold(step, attribution, this.history);
    // One that has ended keeps the figures and the date that it ended with.
    if (wasTold && !stands && !isNews) return kept;
    const found: StepFinding = {
      ...kept,
      id: kept?.id ?? idOf(step.kind, key, nameOf(step), step.since.dueMs),
      kind: step.kind,
      dagId: key,
      taskId: step.taskId,
      step: step.step,
      shape: step.shape,
      slots: step.slots,
      wait: step.wait,
      shared: step.shared,
      state: isNews ? 'standing' : !stands ? 'dismissed' : attribution ? kept.state : 'withdrawn',
      sinceRunId: step.since.runId,
      sinceMs: step.since.dueMs,
      lastMs: lastOf(runs).profile.dueMs,
      runs: step.runs,
      fromSeconds: step.fromSeconds,
      toSeconds: step.toSeconds,
      todaySeconds: step.todaySeconds ?? kept?.todaySeconds,
      price: step.price,
      attribution: attribution && wasTold ? revised(kept.attribution, attribution) : (attribution ?? kept?.attribution),
    };
    this.findings.set(found.id, found);
    return found;
  }

  private candidatesOf(grain: Grain, told: readonly StepFinding[]): Unpriced[] {
    if (grain === 'shape') return this.shapes;
    const isNews = (step: Candidate): boolean =>
      step.kind === 'slower' ||
      !step.isReturn ||
      this.all.some(
        (finding) => finding.kind === 'slower' && finding.state !== 'dismissed' && nameOf(finding) === nameOf(step),
      );
    return this.candidates.filter(
      (step) => grainOf(step) === grain && (step.id !== undefined || (isNews(step) && !this.isExplained(step, told))),
    );
  }

  /** Finer steps that its old level does not have, or those of the DAGs before it, leave less than half of it today. */
  private isExplained(step: Candidate, told: readonly StepFinding[]): boolean {
    const { key } = this.history;
    const partOf = (finding: StepFinding): number => {
      if (step.taskId !== null) {
        const isInside =
          finding.dagId === key && finding.taskId === step.taskId && finding.step !== null && step.step === null;
        return isInside ? finding.toSeconds - finding.fromSeconds : 0;
      }
      if (finding.dagId === key && grainOf(finding) === 'run') return 0;
      const isAwaited = waitersOf(finding.dagId, this.ledger).has(key);
      return delayTo(key, finding) || (isAwaited ? finding.price.changeSeconds : 0);
    };
    const since = told.filter(({ kind, sinceMs }) => kind === step.kind && sinceMs >= step.usualMs);
    const { fromSeconds, toSeconds, todaySeconds = toSeconds } = step;
    // A task's step that is still to be told keeps the whole run slow, if it came later or is of all of its dbt models.
    const isWaiting = (other: Candidate): boolean =>
      grainOf(other) === 'task' &&
      other.kind === step.kind &&
      (other.models !== undefined || other.since.dueMs > step.since.dueMs) &&
      !since.some(({ dagId, taskId }) => dagId === key && taskId === other.taskId);
    const waiting = step.taskId === null ? this.candidates.filter(isWaiting) : [];
    const explained = sum(since, partOf) + sum(waiting, (other) => other.toSeconds - other.fromSeconds);
    const shareAt = (seconds: number): number => (seconds - fromSeconds - explained) / (toSeconds - fromSeconds);
    return explained !== 0 && Math.min(shareAt(toSeconds), shareAt(todaySeconds)) <= 1 / 2;
  }

  /** What is kept of a step, whether or not it was told. */
  keptAs(step: Unpriced): StepFinding | undefined {
    if (step.id !== undefined) return this.findings.get(step.id);
    const sinceMs = step.since.dueMs;
    const runsBetween = (ms: number): number =>
      this.history.runs.filter(
        ({ profile: { dueMs } }) => dueMs >= Math.min(ms, sinceMs) && dueMs < Math.max(ms, sinceMs),
      ).length;
    const isSame = (finding: StepFinding): boolean =>
      step.shape || step.kind === undefined
        ? finding.shape !== undefined && finding.sinceRunId === step.since.runId
        : !finding.shape &&
          !isOpen(finding) &&
          finding.kind === step.kind &&
          nameOf(finding) === nameOf(step) &&
          runsBetween(finding.sinceMs) <= NEAR_RUNS;
    return least([...this.findings.values()].filter(isSame), (finding) => Math.abs(finding.sinceMs - sinceMs));
  }
}

/** More runs would barely move its figures, and its commits have been read. */
function isSettled({ runs, sinceMs, lastMs, attribution }: StepFinding): boolean {
  return runs >= SETTLED_RUNS && lastMs - sinceMs >= LASTING_RUNS * DAY_MS && attribution?.unknown === undefined;
}

/** Whoever was named before and is not now has to hear of it. A job that could not read the commits changes nothing. */
function revised(old: Attribution | undefined, now: Attribution): Attribution {
  if (old && now.unknown !== undefined) return old;
  const isNamed = ({ commit }: Merge): boolean => suspectsIn(now).some((merge) => merge.commit === commit);
  const released = [...(old?.released ?? []), ...suspectsIn(old)].filter((merge) => !isNamed(merge));
  return released.length > 0 ? { ...now, released } : now;
}

export function grainOf({ taskId, step, shape }: Pick<Candidate, 'taskId' | 'step' | 'shape'>): Grain {
  if (shape) return 'shape';
  return step !== null ? 'model' : taskId !== null ? 'task' : 'run';
}
