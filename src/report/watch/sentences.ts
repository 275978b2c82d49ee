import { greatest, sort } from 'd3-array';
import { DateTime } from 'luxon';
import { START_UP } from '../../model/dbt.js';
import { type Deadline, deadlineName, timeOfDay, zoneOf } from '../../model/deadline.js';
import { marginOf, type Occurrence } from '../../model/ledger.js';
import { suspectsIn } from '../../model/attribution.js';
import type { Subject } from '../../model/subject.js';
import {
  type GrowthFinding,
  isStep,
  isTimeout,
  type LateFinding,
  mergesOf,
  type SharedRise,
  type Slots,
  type StepFinding,
  type StoppedFinding,
  type WatchFinding,
  seemsMended,
} from '../../model/watch.js';
import { duration, plural } from '../../model/wording.js';
import { LASTING_RUNS } from '../../statistics/tuning.js';
import { causePhrase } from '../causes.js';
import { runCausePhrase } from '../excess.js';
import { NOTHING_SECONDS } from '../figures.js';
import { code, joined, type Phrase, say } from '../phrase.js';
import { afterPhrase, attributionSentence, ownersSentence } from './blame.js';

/** `21 August`, in the deadline's zone or else in UTC. */
export function dayName(ms: number, deadline?: Deadline): string {
  // Luxon has the names of `en` built in, and asks the far slower Intl for those of `en-GB`.
  return DateTime.fromMillis(ms, { zone: zoneOf(deadline), locale: 'en' }).toFormat('d MMMM');
}

/** With the time of day, if the DAG has several deadlines in one. */
export function dueName(ms: number, { deadline, isFrequent }: Pick<LateFinding, 'deadline' | 'isFrequent'>): string {
  return dayName(ms, deadline) + (isFrequent ? ` at ${timeOfDay(ms, deadline, false)}` : '');
}

export function subjectPhrase({ taskId, step }: Subject): Phrase {
  if (taskId === null) return say`the run as a whole`;
  if (step === START_UP) return say`dbt's start-up in ${code(taskId)}`;
  return step === null ? code(taskId) : say`the dbt model ${code(step)} in ${code(taskId)}`;
}

export function opening([first, ...rest]: Phrase): Phrase {
  return first === undefined
    ? []
    : [typeof first === 'string' ? first.replace(/^[ti]/, (letter) => letter.toUpperCase()) : first, ...rest];
}

/** What follows "since this was merged". */
export function effectPhrase({
  dagId,
  shape,
  slots,
  price: { changeSeconds, delays, toleranceSeconds },
}: StepFinding): Phrase {
  const other = greatest(delays, ({ seconds }) => seconds);
  if (
    other &&
    other.seconds > 0 &&
    Math.abs(changeSeconds) <= toleranceSeconds &&
    other.seconds > changeSeconds + NOTHING_SECONDS
  )
    return say`${code(dagId)} makes ${code(other.dagId)} end ${duration(other.seconds)} later`;
  const size = duration(changeSeconds);
  if (slots) return say`${code(dagId)} takes ${size} longer${slotsPhrase(slots)}`;
  if (shape?.kind === 'schedule') return say`${code(dagId)} ends ${size} ${changeSeconds < 0 ? 'earlier' : 'later'}`;
  return say`${code(dagId)} takes ${size} ${changeSeconds < 0 ? 'less' : 'longer'}`;
}

export function changePhrase({ shape, fromSeconds, toSeconds, slots, ...subject }: StepFinding): Phrase {
  if (shape) return causePhrase({ ...shape, taskId: subject.taskId, seconds: 0 });
  return say`${opening(subjectPhrase(subject))} went from ${duration(fromSeconds)} to ${duration(toSeconds)}${slotsPhrase(slots)}`;
}

/** In UTC, as every date of a step is. */
function slotsPhrase(slots: Slots | undefined): string {
  if (!slots) return '';
  const times = slots.timesMs.map((ms) => DateTime.fromMillis(ms, { zone: 'UTC', locale: 'en-GB' }));
  if (slots.by === 'weekday')
    return ` on ${sort(times, ({ weekday }) => weekday)
      .map((time) => `${time.toFormat('cccc')}s`)
      .join(', ')}`;
  return ` at ${times
    .map((time) => time.toFormat('HH:mm'))
    .sort()
    .join(', ')} UTC`;
}

export function stepSentence(step: StepFinding): Phrase {
  const { shape, sinceMs, runs, state } = step;
  const what =
    shape || step.slots
      ? say`${changePhrase(step)}, from ${dayName(sinceMs)} on`
      : say`${changePhrase(step)} on ${dayName(sinceMs)}`;
  if (state !== 'standing') return say`${what}.`;
  const { fromSeconds, toSeconds, todaySeconds = toSeconds } = step;
  if (Math.abs(todaySeconds - toSeconds) > Math.abs(toSeconds - fromSeconds) / 2)
    return say`${what}, and now takes ${duration(todaySeconds)}.`;
  if (runs >= LASTING_RUNS)
    return shape ? say`${what}.` : say`${what}, and has stayed there for ${plural(runs, 'run')}.`;
  return say`${what}. That rests on ${runs === 1 ? 'one run' : 'two runs'}, and will be taken back unless the next ones bear it out.`;
}

/** For `trace`. */
export function slowLevelSentence(level: StepFinding): Phrase {
  const { dagId, sinceMs, attribution } = level;
  return say`${code(dagId)} has been slower since ${dayName(sinceMs)}${afterPhrase(suspectsIn(attribution))}. ${changePhrase(level)}.`;
}

export function latePhrase({ dagId, deadline, runs, sinceMs, isOver, isFrequent }: LateFinding): Phrase {
  const day = dueName(sinceMs, { deadline, isFrequent });
  const when =
    runs === 1
      ? `on ${day}`
      : isOver
        ? `on ${runs} runs in a row from ${day}`
        : `on the last ${runs} runs, since ${day}`;
  return say`${code(dagId)} missed its ${deadlineName(deadline)} deadline ${when}`;
}

export function lateSentence(late: LateFinding): Phrase {
  return say`${latePhrase(late)}.`;
}

export function missPredicate(miss: Occurrence): string {
  const margin = marginOf(miss);
  if (margin !== null) return `was ${duration(margin)} late`;
  return miss.status === 'absent' ? 'never began' : miss.status === 'late' ? 'has not finished' : 'did not finish';
}

export function stoppedPhrase({ dagId, how, sinceMs, runs, among }: StoppedFinding): Phrase {
  const day = dayName(sinceMs);
  if (how === 'hangs') return say`${code(dagId)} has been stuck since ${day}`;
  if (how === 'fails')
    return say`${code(dagId)} has failed on ${runs === among ? '' : `${runs} of `}its last ${among ?? runs} runs`;
  return say`${code(dagId)} has not run since ${runs > 0 ? `it was due on ${day}` : day}`;
}

export function stoppedCause({ how, cause, runs, fromSeconds, toSeconds }: StoppedFinding): Phrase {
  const why = say`${opening(runCausePhrase(cause))}.`;
  if (how === 'fails') return why;
  const usual = fromSeconds > 0 ? `, and usually takes ${duration(fromSeconds)}` : '';
  const taken = say`The run has taken ${duration(toSeconds)} so far${usual}.`;
  if (how === 'hangs') return cause.kind === 'running' && !cause.taskId ? taken : say`${why} ${taken}`;
  const missed =
    runs > 0 ? say`It has missed ${plural(runs, 'scheduled run')}` : say`It has never gone so long without a run`;
  if (cause.kind !== 'no-run') return say`${missed}: ${runCausePhrase(cause)}.`;
  return say`${missed}, and is not paused. Check ${runs > 0 ? "Airflow's scheduler" : 'what starts it'}.`;
}

export function missSentence(late: LateFinding): Phrase {
  const newest = late.misses.at(-1);
  return joined([
    newest &&
      say`${late.runs > 1 ? 'The last of them' : 'It'} ${missPredicate(newest)}: ${runCausePhrase(newest.cause)}.`,
    newest?.cause?.kind === 'moved' && say`If its runs are for the next day's, set ${code('deadline-window')}.`,
  ]);
}

function lateCause(late: LateFinding): Phrase {
  const [step] = late.behind;
  return joined([
    missSentence(late),
    step
      ? say`Most of that is the slowdown of ${code(step.dagId)} since ${dayName(step.sinceMs)}${afterPhrase(mergesOf(late))}.`
      : attributionSentence(late),
    late.isOver && say`The next run was on time.`,
  ]);
}

function growthCause({ dagId, secondsADay, sinceMs, marginSeconds, source, limit, toSeconds }: GrowthFinding): Phrase {
  const where = source && source.dagId !== dagId ? say`, in ${code(source.dagId)}` : '';
  const weekly = duration(7 * secondsADay);
  const isKnown = limit.kind === 'execution_timeout' && source?.step === null;
  return joined([
    isTimeout(limit)
      ? say`It has grown by ${weekly} each week since ${dayName(sinceMs)}, and takes ${duration(toSeconds)} now.`
      : say`It has ended ${weekly} later each week since ${dayName(sinceMs, limit)}, and has ${duration(marginSeconds)} left.`,
    source && !isKnown && say`What grew most is ${subjectPhrase(source)}${where}.`,
  ]);
}

function growthPhrase({ dagId, taskId, limit, usedUpMs }: GrowthFinding): Phrase {
  if (!isTimeout(limit))
    return say`${code(dagId)} will start to miss its ${deadlineName(limit)} deadline around ${dayName(usedUpMs, limit)}`;
  const name = code(limit.kind === 'execution_timeout' ? `${dagId}:${taskId}` : dagId);
  return say`${name} will reach its ${code(limit.kind)} of ${duration(limit.seconds)} around ${dayName(usedUpMs)}`;
}

/** The answer, without its full stop. */
export function headlineOf(finding: WatchFinding): Phrase {
  const after = afterPhrase(suspectsIn(finding.attribution));
  if (isStep(finding))
    return say`${effectPhrase(finding)} since ${dayName(finding.sinceMs)}${after}${seemsMended(finding) ? ', but that seems to be over' : ''}`;
  if (finding.kind === 'growing') return growthPhrase(finding);
  return say`${finding.kind === 'late' ? latePhrase(finding) : stoppedPhrase(finding)}${after}`;
}

export function causeOf(finding: WatchFinding): Phrase {
  if (finding.kind === 'growing') return growthCause(finding);
  if (finding.kind === 'late') return joined([lateCause(finding), sharedSentence(finding)]);
  const facts = isStep(finding) ? [stepFacts(finding), sharedSentence(finding)] : [stoppedCause(finding)];
  return joined([...facts, attributionSentence(finding)]);
}

export function stepFacts(step: StepFinding): Phrase {
  const wait = step.wait && say`${opening(runCausePhrase(step.wait))}.`;
  return joined([stepSentence(step), wait, delaysSentence(step)]);
}

/** What the tasks that rose together have in common. */
export function traitPhrase({ by, name = '' }: SharedRise): Phrase {
  if (by === 'all') return say`their tasks`;
  return by === 'operator'
    ? say`their tasks of the operator ${code(name)}`
    : say`their tasks in the ${by} ${code(name)}`;
}

function sharedSentence({ shared }: WatchFinding): Phrase {
  if (!shared) return [];
  return say`${shared.dagIds.length} DAGs slowed at the same time: ${traitPhrase(shared)} took about ${shared.factor.toFixed(1)} times as long.`;
}

function delaysSentence({ price }: StepFinding): Phrase {
  const delays = price.delays.filter(({ seconds }) => seconds >= NOTHING_SECONDS);
  const shown = delays.slice(0, 3).map(({ dagId, seconds }) => say`${code(dagId)} by ${duration(seconds)}`);
  const more = delays.length > shown.length ? `, and ${plural(delays.length - shown.length, 'more DAG')}` : '';
  return shown.length > 0 ? say`That delays ${joined(shown, ', ')}${more}.` : [];
}

export function descriptionOf(finding: WatchFinding): Phrase {
  return joined([say`${headlineOf(finding)}.`, causeOf(finding), ownersSentence([finding])]);
}

export const ICONS = { slower: '🔴', late: '🔴', stopped: '🔴', growing: '🟠', faster: '🟢' } as const;

/** For `trends`. */
export function stepLine(step: StepFinding): Phrase {
  const ending =
    step.state === 'fixed'
      ? ' That is over.'
      : step.state === 'accepted' && step.kind === 'slower'
        ? ' That was accepted.'
        : '';
  return say`${headlineOf(step)}. ${stepSentence(step)}${ending}`;
}
