import { max } from 'd3-array';
import type { Baseline } from '../store/baseline.js';
import type { Rules } from '../model/comparison.js';
import type { Edit } from '../model/edit.js';
import type { Forecast } from '../model/forecast.js';
import type { DagLink } from '../model/profile.js';
import { median } from '../statistics/summary.js';
import { price } from './price.js';
import { countAgainst, nightOf, realSecondsOf, type RecordedRun } from './recorded-run.js';

/** Every DAG's history, and what applies to each. */
export interface Estate {
  baseline: Baseline;
  rulesOf: (dagId: string) => Rules;
}

/** A sensor pokes every 60 s by default, so it ends up to that long after what it waited for. */
const LONGEST_LAG_SECONDS = 60;

/** Carries one DAG's edits through the recorded sensors, triggers and assets, to the deadlines of other DAGs. */
export function downstreamOf(
  dagId: string,
  nights: readonly RecordedRun[],
  edits: readonly Edit[],
  estate: Estate,
): Forecast['downstream'] {
  const ripple = new Ripple(dagId, nights, edits, estate.baseline);
  const counts: Forecast['downstream'] = [];
  for (const other of waitersOf(dagId, estate.baseline)) {
    const { deadline, endTaskId } = estate.rulesOf(other);
    if (!deadline) continue;
    const own = ripple.nightsOf(other);
    const changes = own.map((night) => ripple.delayOf(other, night, endTaskId));
    counts.push({ dagId: other, changeSeconds: median(changes), ...countAgainst(deadline, own, changes, endTaskId) });
  }
  return counts.sort((a, b) => b.newlyLate - a.newlyLate);
}

/** The DAGs that wait for one, directly or through others. */
function waitersOf(dagId: string, baseline: Baseline): string[] {
  const reached = new Set([dagId]);
  // The loop also visits what it adds.
  for (const awaited of reached) {
    for (const other of baseline.waitersOf(awaited)) reached.add(other);
  }
  return [...reached].slice(1);
}

class Ripple {
  private readonly nights = new Map<string, readonly RecordedRun[]>();
  /** A parent and its child link to each other, and neither may count its own delay again. */
  private readonly open = new Set<RecordedRun>();

  constructor(
    private readonly editedId: string,
    nights: readonly RecordedRun[],
    private readonly edits: readonly Edit[],
    private readonly baseline: Baseline,
  ) {
    this.nights.set(editedId, nights);
  }

  nightsOf(dagId: string): readonly RecordedRun[] {
    if (!this.nights.has(dagId)) this.nights.set(dagId, (this.baseline.get(dagId) ?? []).map(nightOf));
    return this.nights.get(dagId)!;
  }

  /** How much later on the clock a task of a run would end, or the whole run. */
  delayOf(dagId: string, night: RecordedRun, taskId: string | undefined): number {
    if (this.open.has(night)) return 0;
    this.open.add(night);
    const { links } = night.run;
    const startDelay = max(links, (link) => (link.kind === 'origin' ? this.linked(link)?.delay : undefined)) ?? 0;
    const edits = [
      ...(dagId === this.editedId ? this.edits : []),
      ...this.childEdits(night),
      ...this.sensorEdits(night, startDelay),
    ];
    this.open.delete(night);
    return startDelay + price(edits, [night.workload], taskId).seconds;
  }

  /** When what a link points to ended, and how much later it would. Undefined if that run was not recorded. */
  private linked({ dagId, runId, otherTaskId }: DagLink): { endMs: number; delay: number } | undefined {
    const night = this.nightsOf(dagId).find(({ run }) => run.runId === runId);
    const taskId = otherTaskId ?? undefined;
    return (
      night && { endMs: night.startMs + 1000 * realSecondsOf(night, taskId), delay: this.delayOf(dagId, night, taskId) }
    );
  }

  private childEdits({ run }: RecordedRun): Edit[] {
    const children = run.links.filter(({ kind }) => kind === 'child');
    return children.map((link) => ({ kind: 'lengthen', taskId: link.taskId!, seconds: this.linked(link)?.delay ?? 0 }));
  }

  /** A sensor ends when its data comes, so a later start of its own run shortens its wait. */
  private sensorEdits({ run, workload, startMs }: RecordedRun, startDelay: number): Edit[] {
    const edits: Edit[] = [];
    for (const { id: taskId, mode, notBeforeSeconds } of workload.tasks) {
      if (mode !== 'sensor') continue;
      const awaited = run.links
        .filter((link) => link.kind === 'sensor' && link.taskId === taskId)
        .flatMap((link) => this.linked(link) ?? []);
      const cameSeconds = max(awaited, ({ endMs }) => (endMs - startMs) / 1000);
      const comesSeconds = max(awaited, ({ endMs, delay }) => (endMs - startMs) / 1000 + delay);
      let seconds = notBeforeSeconds;
      if (cameSeconds !== undefined && comesSeconds !== undefined) {
        const lagSeconds = (notBeforeSeconds ?? cameSeconds) - cameSeconds;
        seconds =
          lagSeconds <= LONGEST_LAG_SECONDS ? comesSeconds + lagSeconds : Math.max(notBeforeSeconds!, comesSeconds);
      }
      if (seconds !== undefined) edits.push({ kind: 'not-before', taskId, seconds: seconds - startDelay });
    }
    return edits;
  }
}
