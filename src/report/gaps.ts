import type { Gap } from '../model/comparison.js';
import type { Environment, Origin } from '../model/history.js';
import type { Input } from '../model/reading.js';
import { timeOfCron } from '../model/schedule.js';
import { plural } from '../model/wording.js';
import { inputsPhrase } from './reading.js';
import { code, type Phrase, say, someNames } from './phrase.js';

const MOST_INPUTS = 5;

const SCHEDULE_GAPS = {
  history: "What that does to its finish is not priced, as that takes production's history.",
  timetable: 'The new timetable does not give its dates for the days of the history, so that is not priced.',
  cadence: 'It may run more or less often, and so have other work in each run, which is not priced.',
};

/** What of a change is not priced, and why. */
export function gapSentence(gap: Gap): Phrase {
  switch (gap.kind) {
    case 'tasks':
      return say`${historyName(gap.environment)} has no run of ${someNames(gap.taskIds)}, so that part of this change is not priced.`;
    case 'results':
      return say`${someNames(gap.taskIds)} returned something else than it does in the base. The later tasks did not run, so what that does to them is not known.`;
    case 'pools':
      return say`${historyName(gap.environment)} does not show the size of the pool ${someNames(gap.pools)}, so any wait for its slots is not priced.`;
    case 'skips':
      return say`${historyName(gap.environment)} has runs that skipped ${someNames(gap.taskIds)}. This change may end that, and what it would cost is not priced.`;
    case 'schedule':
      return say`${movePhrase(gap.from, gap.to)}. ${SCHEDULE_GAPS[gap.why ?? 'history']}`;
    case 'models':
      return modelsSentence(gap);
    case 'cadence':
      return say`${code(gap.dagId)} would run more or less often, and so have other work in each run, which is not priced.`;
    case 'neighbours':
      return say`The history has the tasks of ${someNames(gap.dagIds)} on none of this DAG's nights, so any wait behind them is not priced.`;
    case 'unrecorded':
      return say`It is linked to ${someNames(gap.dagIds)}, of which the history has no run, so that link is not priced. Record every DAG, with ${code('external')}.`;
    case 'dates':
      return say`It cannot be told which run ${someNames(gap.sensors)} would wait for, or whether that run would exist.`;
    case 'unwaited':
      return say`${someNames(gap.taskIds)} has never had to wait in this history, so what it would wait now is not priced.`;
    case 'assets':
      return say`No task in this repository updates the asset ${someNames(gap.names)}, so it is not known when it would start the DAG.`;
    case 'cycle':
      return say`The recorded runs of ${someNames(gap.dagIds)} wait for one another in a cycle, so their links are not priced.`;
    case 'parallelism':
      return say`Up to ${gap.peak} tasks would run at once, which the history has never seen. Set ${code('parallelism')} to have any wait for a worker priced.`;
    case 'timeout':
      return say`With this change, the ${code(gap.setting)} of ${code(gap.taskId === null ? gap.dagId : `${gap.dagId}:${gap.taskId}`)} would have stopped ${plural(gap.runs, 'recorded run')}.`;
    case 'skipped-link':
      return say`Another DAG would wait for ${someNames(gap.taskIds)}, which some runs of ${code(gap.dagId)} skip. What happens then is not priced.`;
    case 'new-skips':
      return say`${someNames(gap.taskIds)} would be skipped on runs that ran it. What that leaves undone is not priced.`;
    case 'settings':
      return say`${someNames(gap.names)} changed, and what that does to its timing is not priced.`;
    case 'unexplained':
      return say`A change to ${someNames(gap.files)} shows in no task, so its effect is not known.${lacked(gap.inputs)}`;
    case 'untaken':
      return say`The changed branch at ${someNames(gap.places)} was not taken here, and may be in production.${lacked(gap.inputs)}`;
    case 'deadline':
      return say`Production's history has no run of it, so this change cannot be held to its deadline.`;
  }
}

function modelsSentence({ taskId, why, names }: Gap & { kind: 'models' }): Phrase {
  const task = code(taskId);
  switch (why) {
    case 'block':
      return say`What this change does to the dbt models of ${task} is not priced.`;
    case 'threads':
      return say`The logs of ${task} show other threads than its profile had, so the new number is not priced. Name the target in its command.`;
    case 'batches':
      return say`The batches of ${someNames(names)} may share the threads of ${task}, and what fewer would cost them is not priced.`;
    case 'untimed':
      return say`No log of ${task} has ${someNames(names)}, so that part of this change is not priced.`;
  }
}

function lacked(inputs: readonly Input[]): Phrase {
  return inputs.length > 0 ? say` It was loaded without ${inputsPhrase(inputs, MOST_INPUTS)}.` : [];
}

function historyName(environment: Environment): string {
  return environment === 'production' ? "Production's history" : 'The baseline';
}

/** It says `from 02:00 to 03:00` if both are cron lines that run once a day, or if one is and the other is no schedule. */
export function movePhrase(from: string, to: string): Phrase {
  const [before, after] = [from, to].map((expression) =>
    expression === 'none' ? expression : timeOfCron({ expression, zone: 'UTC' }),
  );
  if (from === to) return say`It has another timetable for ${code(to)}, which may date its runs otherwise`;
  const [old, now] = before && after ? [before, after] : [code(from), code(to)];
  return say`Its schedule moves from ${old} to ${now}`;
}

export function missingProductionSentence(origin: Origin): Phrase {
  if (origin.source === 'artifact') {
    return say`${code(origin.name)} has no artifact of production's history that can be read. Check ${code('production-key')}, and the job that records it.`;
  }
  const file = origin.source === 'file' ? code(origin.name) : '';
  return say`The file ${file} does not exist. Check ${code('production-file')}.`;
}
