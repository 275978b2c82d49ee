import { greatest, group } from 'd3-array';
import { DateTime } from 'luxon';
import { type Deadline, deadlineName, timeOfDay, zoneOf } from '../../model/deadline.js';
import { marginOf, type Occurrence } from '../../model/ledger.js';
import {
  type Attribution,
  type GrowthFinding,
  isStep,
  type LateFinding,
  type Merge,
  mergesOf,
  type StepFinding,
  type StoppedFinding,
  type Subject,
  type WatchFinding,
} from '../../model/watch.js';
import { duration, plural } from '../../model/wording.js';
import { LASTING_RUNS } from '../../statistics/tuning.js';
import { causePhrase } from '../causes.js';
import { runCausePhrase } from '../excess.js';
import { NOTHING_SECONDS } from '../figures.js';
import { code, joined, type Phrase, quoted, say } from '../phrase.js';

const MOST_MERGES = 10;
/** `21 August`, in the deadline's zone or else in UTC. */
export function dayName(ms: number, deadline?: Deadline): string {
  return DateTime.fromMillis(ms, { zone: zoneOf(deadline), locale: 'en-GB' }).toFormat('d MMMM');
}

/** With the time of day, if the DAG has several deadlines in one. */
export function dueName(ms: number, { deadline, isFrequent }: Pick<LateFinding, 'deadline' | 'isFrequent'>): string {
  return dayName(ms, deadline) + (isFrequent ? ` at ${timeOfDay(ms, deadline, false)}` : '');
}

export function subjectPhrase({ taskId, step }: Subject): Phrase {
  if (taskId === null) return say`the run as a whole`;
  if (step === 'dbt start-up') return say`dbt's start-up in ${code(taskId)}`;
  return step === null ? code(taskId) : say`the dbt model ${code(step)} in ${code(taskId)}`;
}

function opening([first, ...rest]: Phrase): Phrase {
  return first === undefined
    ? []
    : [typeof first === 'string' ? first.replace(/^[ti]/, (letter) => letter.toUpperCase()) : first, ...rest];
}

/** One for each pull request, and one for each commit that has none. */
export function changesAmong(merges: readonly Merge[]): Merge[] {
  return [...group(merges, ({ pullNumber, commit }) => pullNumber ?? commit).values()].flatMap((own) =>
    own.slice(0, 1),
  );
}

export function mergesPhrase(merges: readonly Merge[]): Phrase {
  const names = changesAmong(merges).map(({ pullNumber, commit }) =>
    pullNumber === undefined ? say`commit ${code(commit.slice(0, 7))}` : [{ pullNumber }],
  );
  const shown = joined(names.slice(0, MOST_MERGES), ', ');
  return names.length > MOST_MERGES ? say`${shown} and ${names.length - MOST_MERGES} more` : shown;
}

/** What follows "since this was merged". */
export function effectPhrase({
  dagId,
  shape,
  price: { changeSeconds, delays, toleranceSeconds },
}: StepFinding): Phrase {
  const other = greatest(delays, ({ seconds }) => seconds);
  if (other && Math.abs(changeSeconds) <= toleranceSeconds && other.seconds > changeSeconds + NOTHING_SECONDS)
    return say`${code(dagId)} makes ${code(other.dagId)} end ${duration(other.seconds)} later`;
  const size = duration(changeSeconds);
  if (shape?.kind === 'schedule') return say`${code(dagId)} ends ${size} ${changeSeconds < 0 ? 'earlier' : 'later'}`;
  return say`${code(dagId)} takes ${size} ${changeSeconds < 0 ? 'less' : 'longer'}`;
}

export function changePhrase({ shape, fromSeconds, toSeconds, ...subject }: StepFinding): Phrase {
  if (shape) return causePhrase({ ...shape, taskId: subject.taskId, seconds: 0 });
  return say`${opening(subjectPhrase(subject))} went from ${duration(fromSeconds)} to ${duration(toSeconds)}`;
}

export function stepSentence(step: StepFinding): Phrase {
  const { shape, sinceMs, runs, state } = step;
  const what = shape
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
  const after = attribution?.merges.length ? say`, after ${mergesPhrase(attribution.merges)}` : '';
  return say`${code(dagId)} has been slower since ${dayName(sinceMs)}${after}. ${changePhrase(level)}.`;
}

/** `pullNumber` is that of the pull request on which this is said. */
export function attributionSentence({ attribution }: StepFinding, pullNumber?: number): Phrase {
  if (!attribution) return [];
  const { merges, nearby, isCoarse, unknown } = attribution;
  const near =
    nearby.length > 0 &&
    say`${mergesPhrase(nearby)} came at the same time, and changed other code that may bear on it.`;
  return joined([
    merges.length > 0 ? blameSentence(merges, pullNumber) : blamelessSentence(attribution),
    (merges.length === 0 || isCoarse) && near,
    isCoarse &&
      say`This goes by the names of the changed files, which is coarser than loading the DAGs with ${code('python')}.`,
    unknown !== undefined && quoted(unknown),
  ]);
}

function blameSentence(merges: readonly Merge[], pullNumber: number | undefined): Phrase {
  const changes = changesAmong(merges);
  const [only] = changes;
  if (!only || changes.length > 1)
    return say`${changes.length} changes touched it and reached production then, and the runs cannot tell them apart: ${mergesPhrase(merges)}.`;
  if (pullNumber !== undefined) return say`This is the only change that touched it and reached production then.`;
  return say`That came after ${mergesPhrase(merges)}, ${code(only.subject)}, which touched it.`;
}

function blamelessSentence({ arrived, nearby, isCoarse, isByBundle, unknown }: Attribution): Phrase {
  const look = say`Look to the data or the warehouse${isByBundle ? '' : say`, or to a deploy that took longer than ${code('deploy-delay')}`}.`;
  if (unknown !== undefined) return say`It is not known whether its code changed.`;
  if (arrived === 0) return say`The code did not change: no commit reached production then. ${look}`;
  const commits = arrived === 1 ? 'the one commit' : `the ${arrived} commits`;
  if (nearby.length > 0)
    return say`Its own ${isCoarse ? 'files' : 'code'} did not change in ${commits} that reached production then.`;
  return say`Its code did not change in ${commits} that reached production then. ${look}`;
}

function latePhrase({ dagId, deadline, runs, sinceMs, isOver, isFrequent }: LateFinding): Phrase {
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

function stoppedPhrase({ dagId, how, sinceMs, runs, among }: StoppedFinding): Phrase {
  const day = dayName(sinceMs);
  if (how === 'hangs') return say`${code(dagId)} has been stuck since ${day}`;
  if (how === 'fails')
    return say`${code(dagId)} has failed on ${runs === among ? '' : `${runs} of `}its last ${among ?? runs} runs`;
  return say`${code(dagId)} has not run since ${runs > 0 ? `it was due on ${day}` : day}`;
}

function stoppedCause({ how, cause, runs, fromSeconds, toSeconds }: StoppedFinding): Phrase {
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

function lateCause(late: LateFinding): Phrase {
  const newest = late.misses.at(-1);
  const merges = mergesOf(late);
  return joined([
    newest &&
      say`${late.runs > 1 ? 'The last of them' : 'It'} ${missPredicate(newest)}: ${runCausePhrase(newest.cause)}.`,
    newest?.cause?.kind === 'moved' && say`If its runs are for the next day's, set ${code('deadline-window')}.`,
    merges.length > 0 && say`It would have been on time without the slowdown that came after ${mergesPhrase(merges)}.`,
    late.isOver && say`The next run was on time.`,
  ]);
}

function growthCause({ dagId, secondsADay, sinceMs, marginSeconds, source, deadline }: GrowthFinding): Phrase {
  const where = source && source.dagId !== dagId ? say`, in ${code(source.dagId)}` : '';
  return joined([
    say`It has ended ${duration(7 * secondsADay)} later each week since ${dayName(sinceMs, deadline)}, and has ${duration(marginSeconds)} left.`,
    source && say`What grew most is ${subjectPhrase(source)}${where}.`,
  ]);
}

/** The answer, without its full stop. */
export function headlineOf(finding: WatchFinding): Phrase {
  if (isStep(finding)) {
    const merges = mergesOf(finding);
    const after = merges.length > 0 ? say`, after ${mergesPhrase(merges)}` : '';
    return say`${effectPhrase(finding)} since ${dayName(finding.sinceMs)}${after}`;
  }
  if (finding.kind === 'late') return latePhrase(finding);
  if (finding.kind === 'stopped') return stoppedPhrase(finding);
  const { dagId, deadline, usedUpMs } = finding;
  return say`${code(dagId)} will start to miss its ${deadlineName(deadline)} deadline around ${dayName(usedUpMs, deadline)}`;
}

export function causeOf(finding: WatchFinding): Phrase {
  if (isStep(finding)) return joined([stepSentence(finding), delaysSentence(finding), attributionSentence(finding)]);
  if (finding.kind === 'stopped') return stoppedCause(finding);
  return finding.kind === 'late' ? lateCause(finding) : growthCause(finding);
}

export function delaysSentence({ price }: StepFinding): Phrase {
  const delays = price.delays.filter(({ seconds }) => seconds >= NOTHING_SECONDS);
  const shown = delays.slice(0, 3).map(({ dagId, seconds }) => say`${code(dagId)} by ${duration(seconds)}`);
  const more = delays.length > shown.length ? `, and ${plural(delays.length - shown.length, 'more DAG')}` : '';
  return shown.length > 0 ? say`That delays ${joined(shown, ', ')}${more}.` : [];
}

export function descriptionOf(finding: WatchFinding): Phrase {
  return say`${headlineOf(finding)}. ${causeOf(finding)}`;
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
