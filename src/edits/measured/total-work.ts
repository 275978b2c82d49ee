import { sum } from 'd3-array';
import { toleranceOf, type Cause, type Comparison, type Rules, type TotalWork } from '../../model/comparison.js';
import { editsOf, type Edit, type Finding } from '../../model/edit.js';
import { byId, type Workload, type WorkloadTask } from '../../model/workload.js';
import { toMillisecond } from '../../statistics/summary.js';
import { applyEdits } from '../../replay/edits.js';
import { allowingFor, hasLoadLifted, type WorkerLoad } from './worker-load.js';
import { findMany } from './find-many.js';
import type { Suspect } from './find-work.js';
import type { Judgement } from './measure.js';
import { agreedExcess, areBeyond, estimateOf, toLog, toSeconds } from '../../statistics/noise.js';
import { doesWork } from './timings.js';

/** As many as a sentence can name. */
const MOST_NAMED = 3;
/** Without a `work-threshold`, a change of this share of all work is worth a sentence. */
const NOTABLE_PERCENT = 5;

/** What the judged runs changed in the sum of all tasks' work, counting only what lies beyond the noise. */
export function measuredWork(judgement: Judgement, rules: Rules): TotalWork {
  const { usual, findings, delays, suspects, loads, slack, limitSeconds } = judgement;
  const own = findings.filter((finding) => !delays.includes(finding));
  const found = new Set(editsOf(own).flatMap((edit) => (changesWork(edit) ? edit.taskId : [])));
  // The judge pools only the tasks near the path, and sizes a mapped task by how long its items take side by side.
  const offThePath = suspects.filter(
    (suspect) => slack.get(suspect.task.id)! > limitSeconds && !found.has(suspect.task.id) && !isMapped(suspect),
  );
  const mapped = suspects.filter(isMapped).map((suspect) => totalOfItems(suspect, loads));
  return workOf(usual.workload, [...own, ...findMany(offThePath, loads), ...mapped], rules);
}

/** The sum of a workload's work, and what findings do to it. */
export function workOf(workload: Workload, findings: readonly Finding[], rules: Rules): TotalWork {
  const edited = applyEdits(workload, editsOf(findings));
  const [before, after] = [byId(workload.tasks), byId(edited.tasks)];
  const causes = new Map<string, Cause>();
  for (const { cause, edits } of findings) {
    if (!cause?.taskId || !edits.some(changesWork)) continue;
    const seconds = secondsOfWork(after.get(cause.taskId)) - secondsOfWork(before.get(cause.taskId));
    causes.set(cause.taskId, { ...cause, seconds });
  }
  const usualSeconds = toMillisecond(sum(workload.tasks, secondsOfWork));
  const changeSeconds = toMillisecond(sum(edited.tasks, secondsOfWork) - usualSeconds);
  const notablePercent = Math.min(NOTABLE_PERCENT, rules.workThresholdPercent ?? Infinity);
  const along = [...causes.values()].filter(({ seconds }) => seconds * changeSeconds > 0);
  return {
    usualSeconds,
    changeSeconds,
    isNotable: Math.abs(changeSeconds) > toleranceOf({ ...rules, thresholdPercent: notablePercent }, usualSeconds),
    causes: along.sort((a, b) => Math.abs(b.seconds) - Math.abs(a.seconds)).slice(0, MOST_NAMED),
  };
}

/** More work than `work-threshold` allows is a regression, however long the run takes. */
export function withWorkLimit(comparison: Comparison, rules: Rules): Comparison {
  const work = comparison.change?.work;
  const thresholdPercent = rules.workThresholdPercent;
  if (!work || thresholdPercent === undefined || comparison.verdict === 'regression') return comparison;
  if (work.changeSeconds <= toleranceOf({ ...rules, thresholdPercent }, work.usualSeconds)) return comparison;
  return { ...comparison, verdict: 'regression', doubt: undefined, isForWork: true };
}

function changesWork(edit: Edit): edit is Edit & { taskId: string } {
  return edit.kind === 'scale' || edit.kind === 'lengthen' || edit.kind === 'set-work' || edit.kind === 'remove';
}

function secondsOfWork(task: WorkloadTask | undefined): number {
  return task && doesWork(task) ? sum(task.workSeconds) : 0;
}

function isMapped({ task, timings }: Suspect): boolean {
  return task.workSeconds.length > 1 || timings[0]!.task.workSeconds.length > 1;
}

/** Sets a mapped task's work to the sum of its items: the judged runs' if that is beyond its noise, and else the usual. */
function totalOfItems({ task, level, timings, rate }: Suspect, loads: readonly WorkerLoad[]): Finding {
  const totals = level.current.map((timing) => toLog(secondsOfWork(timing.task)));
  const [estimate, ownRate] = allowingFor(loads, estimateOf(totals, level.spread), rate);
  const excessOver = (bound: (a: number, b: number) => number): number[] =>
    timings.map((timing, run) => {
      const factor = loads[run]!.isUnusual ? bound(1, loads[run]!.factor) : 1;
      return toLog(secondsOfWork(timing.task) / factor) - estimate.centre;
    });
  const rises = excessOver(Math.max);
  const falls = excessOver(Math.min).map((excess) => -excess);

  let shift = 0;
  if (areBeyond(rises, estimate, ownRate)) shift = agreedExcess(rises, estimate);
  else if (!hasLoadLifted(loads) && areBeyond(falls, estimate, ownRate)) shift = -agreedExcess(falls, estimate);
  const from = secondsOfWork(task);
  const to = shift === 0 ? from : toSeconds(estimate.centre + shift);
  const counts = [task.workSeconds.length, timings[0]!.task.workSeconds.length] as const;
  const instances = counts[0] === counts[1] ? undefined : counts;
  return {
    edits: [{ kind: 'set-work', taskId: task.id, workSeconds: [to] }],
    cause: { kind: to > from ? 'slower' : 'faster', taskId: task.id, from, to, instances },
  };
}
