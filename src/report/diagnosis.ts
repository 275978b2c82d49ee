import { deadlineName, timeOfDay, zoneOf } from '../model/deadline.js';
import type { Diagnosis, Outlook, Wait } from '../model/forecast.js';
import { isMiss } from '../model/ledger.js';
import type { DagRun } from '../model/run.js';
import { duration, plural } from '../model/wording.js';
import { runCausePhrase } from './excess.js';
import { NOTHING_SECONDS } from './figures.js';
import { code, joined, type Phrase, say, someNames } from './phrase.js';
import { dayName, slowLevelSentence } from './watch/sentences.js';

/** In a range this narrow, minutes alone would show nothing. */
const SECONDS_MATTER_MS = 5 * 60_000;
const MOST_SLOW_LEVELS = 3;

export function outlookSentence({ runs, finishMs, earliestMs, latestMs, deadline }: Outlook): Phrase {
  const at = (ms: number): string => timeOfDay(ms, deadline?.deadline, latestMs - earliestMs < SECONDS_MATTER_MS);
  const finish = say`It should finish at about ${at(finishMs)} ${zoneOf(deadline?.deadline)} (${at(earliestMs)} to ${at(latestMs)}), going by ${plural(runs, 'earlier run')}.`;
  if (!deadline) return finish;
  if (deadline.hasPassed) return say`It has missed its deadline. ${finish}`;
  return say`${finish} Its chance of meeting the ${deadlineName(deadline.deadline)} deadline is about ${Math.round(runs * deadline.chance)} in ${runs}.`;
}

export function unusualSentence({ cause, runs, waits, slowLevels = [] }: Diagnosis): Phrase | undefined {
  if (cause) return say`What was unusual: ${runCausePhrase(cause)}.`;
  return runs === 0 || slowLevels.length > 0
    ? undefined
    : say`No one thing in it ${waits ? 'has been' : 'was'} unusual.`;
}

export function missingPhrase(dagId: string, { deadline, occurrence }: NonNullable<Diagnosis['missing']>): Phrase {
  const which = `${deadlineName(deadline)} deadline on ${dayName(occurrence.deadlineMs, deadline)}`;
  const state = occurrence.runs.length > 0 ? 'has not finished' : 'is missing';
  return say`The run of ${code(dagId)} for its ${which} ${state}: ${runCausePhrase(occurrence.cause)}`;
}

function marginSentence({ margin, held, outlook }: Diagnosis, runId: string): Phrase | undefined {
  if (!margin) {
    if (!held || outlook || held.occurrence.status === 'pending') return undefined;
    const name = deadlineName(held.deadline);
    return isMiss(held.occurrence)
      ? say`It missed its ${name} deadline.`
      : say`It is not known whether it met its ${name} deadline.`;
  }
  const outcome = `${margin.seconds < 0 ? 'missed' : 'met'} its ${deadlineName(margin.deadline)} deadline by ${duration(margin.seconds)}`;
  const deliveredId = held?.occurrence.run?.runId ?? runId;
  return deliveredId === runId ? say`It ${outcome}.` : say`Run ${code(deliveredId)} stood in for it, and ${outcome}.`;
}

const STUCK = {
  failed: 'and that has failed',
  skipped: 'and that was skipped',
  paused: 'and that DAG is paused',
  gone: 'and Airflow has no such DAG',
  unscheduled: 'and no schedule is going to make that run',
} as const;

export function waitSentence({ dagId, taskId, other, stuck }: Wait): Phrase {
  const waiter = taskId === null ? code(dagId) : say`The sensor ${code(`${dagId}:${taskId}`)}`;
  if (!other || stuck === 'overdue') return say`${waiter} may be stuck: it has never waited this long.`;
  const awaited =
    other.taskIds.length > 0 ? someNames(other.taskIds.map((id) => `${other.dagId}:${id}`)) : code(other.dagId);
  if (stuck) return say`${waiter} is stuck: it waits for ${awaited}, ${STUCK[stuck]}.`;
  return say`${waiter} waits for ${awaited}${taskId === null ? ' to start it' : ''}.`;
}

function usualSentence({ runs, usualSeconds, chain }: Diagnosis): Phrase | undefined {
  if (runs === 0) return undefined;
  const time = `${duration(usualSeconds)} (${plural(runs, 'earlier run')})`;
  if (!chain) return say`It usually takes ${time}.`;
  return chain.isKnown
    ? say`The chain from ${code(chain.firstId)} usually takes ${time}.`
    : say`By itself, it usually takes ${time}.`;
}

/** Why the run was late, or when it will end. */
export function diagnosisSentences(diagnosis: Diagnosis, { runId, startMs }: DagRun): Phrase[] {
  const hasStarted = startMs !== null;
  const { lateStartSeconds, outlook, margin, held, waits = [], slowLevels = [] } = diagnosis;
  const late = lateStartSeconds < NOTHING_SECONDS ? 'when' : `${duration(lateStartSeconds)} after`;
  const ofStart = joined([hasStarted && say`The run began ${late} it was due.`, usualSentence(diagnosis)]);
  const ofMargin = marginSentence(diagnosis, runId);
  const isLate = margin ? margin.seconds < 0 : held !== undefined && isMiss(held.occurrence);
  const causes = [
    hasStarted ? unusualSentence(diagnosis) : undefined,
    ...slowLevels.slice(0, MOST_SLOW_LEVELS).map(slowLevelSentence),
  ];
  const sentences = [
    ...(isLate ? [ofMargin, ...causes, ofStart] : [ofStart, ofMargin, ...causes]),
    ...waits.map(waitSentence),
    outlook && outlookSentence(outlook),
  ];
  return sentences.filter((sentence) => sentence !== undefined).filter((sentence) => sentence.length > 0);
}
