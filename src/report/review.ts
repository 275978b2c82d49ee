import { deadlineName, timeOfDay, zoneOf } from '../model/deadline.js';
import type { Outlook, Diagnosis } from '../model/forecast.js';
import type { Trends } from '../model/result.js';
import type { DagRun } from '../model/run.js';
import type { PathStep, Trace } from '../model/trace.js';
import { duration, plural } from '../model/wording.js';
import { totalOf } from './advice.js';
import { NOTHING_SECONDS } from './figures.js';
import type { Style } from './text.js';

/** In a range this narrow, minutes alone would show nothing. */
const SECONDS_MATTER_MS = 5 * 60_000;

export function outlookSentence({ runs, finishMs, earliestMs, latestMs, deadline }: Outlook): string {
  const at = (ms: number): string => timeOfDay(ms, deadline?.deadline, latestMs - earliestMs < SECONDS_MATTER_MS);
  const finish = `It should finish at about ${at(finishMs)} ${zoneOf(deadline?.deadline)} (${at(earliestMs)} to ${at(latestMs)}), going by ${plural(runs, 'earlier run')}.`;
  if (!deadline) return finish;
  return `${finish} Its chance of meeting the ${deadlineName(deadline.deadline)} deadline is about ${Math.round(runs * deadline.chance)} in ${runs}.`;
}

export function oddityText({ oddity, runs, outlook }: Diagnosis, style: Style): string | undefined {
  if (runs === 0) return undefined;
  if (!oddity) return `No one thing in it ${outlook ? 'has been' : 'was'} unusual.`;
  const extra = duration(oddity.seconds);
  switch (oddity.kind) {
    case 'start':
      return `What was unusual: it began ${extra} later than it usually does.`;
    case 'slot':
      return `What was unusual: its tasks waited ${extra} longer than usual for slots.`;
    case 'scheduler':
      return `What was unusual: its tasks waited ${extra} longer than usual to be started.`;
    case 'work':
      return `What was unusual: ${style.name(oddity.taskId)} took ${extra} longer than it usually does.`;
    case 'sensor':
      return `What was unusual: the sensor ${style.name(oddity.taskId)} waited ${extra} longer than it usually does.`;
    case 'retry':
      return `What was unusual: ${style.name(oddity.taskId)} lost ${extra} to failed tries.`;
  }
}

/** Why the run was late, or when it will end. */
export function reviewSentences(trace: Trace, review: Diagnosis, style: Style): string[] {
  const { runs, usualSeconds, lateStartSeconds, outlook, margin } = review;
  const isOver = trace.run.endMs !== null;
  const usual = runs > 0 ? ` It usually takes ${duration(usualSeconds)} (${plural(runs, 'earlier run')}).` : '';
  const late = lateStartSeconds < NOTHING_SECONDS ? 'when' : `${duration(lateStartSeconds)} after`;
  const sentences = [
    `The run began ${late} it was due, and ${isOver ? `its path took ${duration(totalOf(trace, 'total'))}` : 'is still going'}.${usual}`,
    margin &&
      `It ${margin.seconds < 0 ? 'missed' : 'met'} its ${deadlineName(margin.deadline)} deadline by ${duration(margin.seconds)}.`,
    oddityText(review, style),
    outlook && outlookSentence(outlook),
  ];
  return sentences.filter((sentence) => sentence !== undefined);
}

export function usualSecondsOf(
  { run }: Trace,
  { instance }: PathStep,
  review: Diagnosis | undefined,
): number | undefined {
  return instance.dagId === run.dagId ? review?.usualByTask.get(instance.taskId) : undefined;
}

export function usualCell(trace: Trace, step: PathStep, review: Diagnosis): string {
  const seconds = usualSecondsOf(trace, step, review);
  return seconds === undefined ? '' : duration(seconds);
}

/** To the minute, in UTC. */
export function dateOf({ startMs, endMs }: DagRun): string {
  return new Date(startMs ?? endMs ?? 0).toISOString().slice(0, 16).replace('T', ' ');
}

export function spanPhrase({ runs }: Trends): string {
  return `from ${dateOf(runs[0]!)} to ${dateOf(runs.at(-1)!)} UTC`;
}

export function moveSentences({ runs, tasks }: Trends, style: Style): string[] {
  const moves = tasks.flatMap(({ taskId, changePoints: own }) => own.map((move) => ({ taskId, ...move })));
  return moves
    .sort((a, b) => a.run - b.run)
    .map(
      ({ taskId, run, fromSeconds, toSeconds }) =>
        `${dateOf(runs[run]!)}: ${style.name(taskId)} went from ${duration(fromSeconds)} to ${duration(toSeconds)}.`,
    );
}
