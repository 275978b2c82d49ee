import { max } from 'd3-array';
import type { Edit } from '../model/edit.js';
import type { DeadlineCount } from '../model/forecast.js';
import type { Estate, History, RecordedRun } from '../model/history.js';
import type { DagLink } from '../model/profile.js';
import { countAgainst, type Delay } from './deadlines.js';
import { changeIn } from './price.js';
import { Replayer, secondsOf } from './replay.js';

/** A sensor pokes every 60 s by default, so it ends up to that long after what it waited for. */
const LONGEST_LAG_SECONDS = 60;

/** Carries one DAG's edits through the recorded sensors, triggers and assets, to the deadlines of other DAGs. */
export function downstreamOf(
  edited: History,
  edits: readonly Edit[],
  firmEdits: readonly Edit[],
  estate: Estate,
): DeadlineCount[] {
  const ripple = new Ripple(edited, edits, estate);
  const firmRipple = firmEdits.length < edits.length ? new Ripple(edited, firmEdits, estate) : undefined;
  const counts: DeadlineCount[] = [];
  for (const key of waitersOf(edited.key, estate)) {
    const { deadline, endTaskId } = estate.rulesOf(key);
    const history = deadline && estate.historyOf(key);
    if (!history) continue;
    const delays = history.runs.map((run): Delay => {
      const seconds = ripple.delayOf(key, run, endTaskId);
      return { run, seconds, firmSeconds: firmRipple?.delayOf(key, run, endTaskId) ?? seconds };
    });
    counts.push(countAgainst(key, deadline, delays));
  }
  return counts.sort((a, b) => b.newlyLate - a.newlyLate);
}

/** The DAGs that wait for one, directly or through others. */
function waitersOf(key: string, estate: Estate): string[] {
  const reached = new Set([key]);
  // The loop also visits what it adds.
  for (const awaited of reached) {
    for (const other of estate.waitersOf(awaited)) reached.add(other);
  }
  return [...reached].slice(1);
}

class Ripple {
  /** A parent and its child link to each other, and neither may count its own delay again. */
  private readonly open = new Set<RecordedRun>();

  constructor(
    private readonly edited: History,
    private readonly edits: readonly Edit[],
    private readonly estate: Estate,
  ) {}

  /** How much later on the clock a task of a run would end, or the whole run. */
  delayOf(key: string, run: RecordedRun, taskId: string | undefined): number {
    if (this.open.has(run)) return 0;
    this.open.add(run);
    const origins = run.profile.links.filter(({ kind }) => kind === 'origin');
    const startDelay = max(origins, (link) => this.linked(link)?.delay) ?? 0;
    const edits = [
      ...(key === this.edited.key ? this.edits : []),
      ...this.childEdits(run),
      ...this.sensorEdits(run, startDelay),
    ];
    this.open.delete(run);
    return startDelay + changeIn(run.whole, edits, new Replayer(taskId));
  }

  /** When what a link points to ended, and how much later it would. Undefined if that run was not recorded. */
  private linked({ dagId, runId, otherTaskId }: DagLink): { endMs: number; delay: number } | undefined {
    const history = dagId === this.edited.key ? this.edited : this.estate.historyOf(dagId);
    const run = history?.runs.find(({ profile }) => profile.runId === runId);
    if (!run) return undefined;
    const taskId = otherTaskId ?? undefined;
    const { endTaskId } = this.estate.rulesOf(dagId);
    // Waiting that the replay does not know is spread evenly over the run.
    const share = taskId === endTaskId ? 1 : secondsOf(run.whole, taskId) / (secondsOf(run.whole, endTaskId) || 1);
    return { endMs: run.profile.startMs + 1000 * share * run.finishSeconds, delay: this.delayOf(dagId, run, taskId) };
  }

  private childEdits({ profile }: RecordedRun): Edit[] {
    const edits: Edit[] = [];
    for (const link of profile.links) {
      if (link.kind !== 'child' || link.taskId === null) continue;
      edits.push({ kind: 'lengthen', taskId: link.taskId, seconds: this.linked(link)?.delay ?? 0 });
    }
    return edits;
  }

  /** A sensor ends when its data comes, so a later start of its own run shortens its wait. */
  private sensorEdits({ profile, whole }: RecordedRun, startDelay: number): Edit[] {
    const edits: Edit[] = [];
    for (const { id: taskId, mode, notBeforeSeconds } of whole.tasks) {
      if (mode !== 'sensor') continue;
      const awaited = profile.links
        .filter((link) => link.kind === 'sensor' && link.taskId === taskId)
        .flatMap((link) => this.linked(link) ?? []);
      const cameSeconds = max(awaited, ({ endMs }) => (endMs - profile.startMs) / 1000);
      const comesSeconds = max(awaited, ({ endMs, delay }) => (endMs - profile.startMs) / 1000 + delay);
      let seconds = notBeforeSeconds;
      if (cameSeconds !== undefined && comesSeconds !== undefined) {
        const endedSeconds = notBeforeSeconds ?? cameSeconds;
        const lagSeconds = endedSeconds - cameSeconds;
        seconds = lagSeconds <= LONGEST_LAG_SECONDS ? comesSeconds + lagSeconds : Math.max(endedSeconds, comesSeconds);
      }
      if (seconds !== undefined) edits.push({ kind: 'not-before', taskId, seconds: seconds - startDelay });
    }
    return edits;
  }
}
