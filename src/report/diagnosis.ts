import { deadlineName, timeOfDay, zoneOf } from '../model/deadline.js';
import type { Diagnosis, Outlook } from '../model/forecast.js';
import { duration, plural } from '../model/wording.js';
import { NOTHING_SECONDS } from './figures.js';
import { code, type Phrase, say } from './phrase.js';

/** In a range this narrow, minutes alone would show nothing. */
const SECONDS_MATTER_MS = 5 * 60_000;

export function outlookSentence({ runs, finishMs, earliestMs, latestMs, deadline }: Outlook): Phrase {
  const at = (ms: number): string => timeOfDay(ms, deadline?.deadline, latestMs - earliestMs < SECONDS_MATTER_MS);
  const finish = say`It should finish at about ${at(finishMs)} ${zoneOf(deadline?.deadline)} (${at(earliestMs)} to ${at(latestMs)}), going by ${plural(runs, 'earlier run')}.`;
  if (!deadline) return finish;
  if (deadline.hasPassed) return say`It has missed its deadline. ${finish}`;
  return say`${finish} Its chance of meeting the ${deadlineName(deadline.deadline)} deadline is about ${Math.round(runs * deadline.chance)} in ${runs}.`;
}

export function odditySentence({ oddity, runs, outlook }: Diagnosis): Phrase | undefined {
  if (runs === 0) return undefined;
  if (!oddity) return say`No one thing in it ${outlook ? 'has been' : 'was'} unusual.`;
  const extra = duration(oddity.seconds);
  switch (oddity.kind) {
    case 'start':
      return say`What was unusual: it began ${extra} later than it usually does.`;
    case 'slot':
      return say`What was unusual: its tasks waited ${extra} longer than usual for slots.`;
    case 'scheduler':
      return say`What was unusual: its tasks waited ${extra} longer than usual to be started.`;
    case 'work':
      return say`What was unusual: ${code(oddity.taskId)} took ${extra} longer than it usually does.`;
    case 'sensor':
      return say`What was unusual: the sensor ${code(oddity.taskId)} waited ${extra} longer than it usually does.`;
    case 'retry':
      return say`What was unusual: ${code(oddity.taskId)} lost ${extra} to failed tries.`;
  }
}

/** Why the run was late, or when it will end. */
export function diagnosisSentences(diagnosis: Diagnosis): Phrase[] {
  const { runs, usualSeconds, lateStartSeconds, outlook, margin } = diagnosis;
  const late = lateStartSeconds < NOTHING_SECONDS ? 'when' : `${duration(lateStartSeconds)} after`;
  const usual = runs > 0 ? ` It usually takes ${duration(usualSeconds)} (${plural(runs, 'earlier run')}).` : '';
  const sentences = [
    say`The run began ${late} it was due.${usual}`,
    margin &&
      say`It ${margin.seconds < 0 ? 'missed' : 'met'} its ${deadlineName(margin.deadline)} deadline by ${duration(margin.seconds)}.`,
    odditySentence(diagnosis),
    outlook && outlookSentence(outlook),
  ];
  return sentences.filter((sentence) => sentence !== undefined);
}
