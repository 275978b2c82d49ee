import type { Break, LongerWait } from '../model/breaks.js';
import { whyUnparsed } from '../model/dbt-faults.js';
import type { DbtProblem } from '../model/dbt.js';
import { duration, plural } from '../model/wording.js';
import type { Answer } from './answer.js';
import { code, joined, type Phrase, quoted, say, someNames } from './phrase.js';

/** Follows the name of the DAG that was changed. */
export function breakPredicate(broken: Break, changedId: string): Phrase {
  const { kind, dagId, taskId } = broken;
  if (broken.kind === 'skip' && broken.skipped.dagId === dagId) return say`would always skip a task that it now runs`;
  const isStart = taskId === null && kind !== 'timeout';
  const runs = broken.kind === 'skip' && broken.runs;
  const when = runs && runs.lost < runs.all ? ` on ${runs.lost} of the last ${plural(runs.all, 'run')}` : '';
  if (dagId !== changedId) return say`would stop ${code(dagId)} from ${isStart ? 'starting' : 'finishing'}${when}`;
  return say`could no longer ${isStart ? 'start' : 'finish'}`;
}

export function breakSentence(broken: Break): Phrase {
  const dag = code(broken.dagId);
  const task = broken.taskId === null ? dag : code(`${broken.dagId}:${broken.taskId}`);
  switch (broken.kind) {
    case 'sensor': {
      const other = code(broken.otherId);
      if (broken.lacks === 'dag') return say`The sensor ${task} waits for the DAG ${other}, which would not exist.`;
      if (broken.lacks === 'time')
        return say`The sensor ${task} would wait for a run of ${other} that is due ${duration(broken.waitSeconds)} after its own, and gives up after ${duration(broken.timeoutSeconds)}. Check its ${code('execution_delta')}.`;
      if (broken.lacks !== 'date')
        return say`The sensor ${task} waits for ${code(broken.otherTaskId)}, which ${other} ${broken.lacks === 'task' ? 'would not have' : 'skipped on every recorded run'}.`;
      const date = new Date(broken.logicalMs).toISOString().slice(0, 16).replace('T', ' ');
      return say`The sensor ${task} would wait for the run of ${other} dated ${date} UTC, which that DAG's schedule does not make. Match its ${code('execution_delta')} to the two schedules.`;
    }
    case 'asset':
      if ('otherId' in broken)
        return say`${dag} is started by an asset of ${code(`${broken.otherId}:${broken.otherTaskId}`)}, which would be gone.`;
      return say`${dag} is started by the asset ${someNames(broken.assets)}, which no task that runs would have as an outlet.`;
    case 'trigger':
      if (broken.lacks === 'target')
        return say`${task} triggers the DAG ${code(broken.otherId)}, which would not exist.`;
      return say`${dag} has no schedule, and ${code(broken.otherId)} would no longer trigger it.`;
    case 'file':
      if (broken.isTemplate)
        return say`${task} names the template ${code(broken.file)}, which is neither in the DAG's folder nor on its ${code('template_searchpath')}.`;
      return say`${task} still names ${code(broken.file)}, which this change moves or removes.`;
    case 'branch':
      return say`The branch ${task} can choose ${code(broken.chosenId)}, which the DAG would not have. Airflow then fails the branch.`;
    case 'start':
      return say`The ${code('start_date')} of ${dag} moves with the clock, and is never more than ${duration(broken.lagSeconds)} ago. A run covers ${duration(broken.intervalSeconds)}, so none would ever be due. Use a fixed date.`;
    case 'deadline':
      return say`${dag} has a deadline, and ${broken.isRemoved ? 'would not exist' : 'nothing would start it'}. If that is meant, take the deadline out of the config file, or give it to another DAG.`;
    case 'template':
      return say`${task} has a Jinja syntax error in ${code(broken.name)}, on line ${broken.line}. It would fail before it starts.`;
    case 'dbt':
      return say`dbt could no longer parse its project. ${unparsedSentence(broken.problem)}`;
    case 'pool':
      if (broken.size === null)
        return say`${task} takes the pool ${code(broken.pool)}, which does not exist. Airflow would never start it. Create the pool first.`;
      return say`${task} takes ${plural(broken.slots, 'slot')} of the pool ${code(broken.pool)}, which has ${broken.size}. Airflow would never start it.`;
    case 'limit':
      return say`${task} has ${code(`${broken.setting}=0`)}, so Airflow would never start it.`;
    case 'timeout':
      return say`${task} ${broken.isForecast ? 'would usually take' : 'usually takes'} ${duration(broken.usualSeconds)}, and its ${code(broken.setting)} would stop it after ${duration(broken.seconds)}.`;
    case 'retries':
      return say`${task} usually needs ${broken.usualTries} tries, and would have ${broken.tries}.`;
    case 'skip': {
      const { skipped, runs } = broken;
      const often =
        runs && runs.lost < runs.all ? `on ${runs.lost} of ${runs.all} recorded runs` : 'on every recorded run';
      const why = skipped.upstreamId === null ? '' : say`${code(skipped.upstreamId)} is skipped and `;
      const waiter =
        broken.taskId === null ? say`${dag} would then not be started.` : say`${task} would then wait in vain.`;
      return joined([
        say`${code(`${skipped.dagId}:${skipped.taskId}`)} would be skipped ${runs ? often : 'whatever the branch before it chooses'}, as ${why}its trigger rule is ${code(skipped.rule)}.`,
        skipped.dagId !== broken.dagId && waiter,
      ]);
    }
    case 'deadlock':
      if (broken.pool !== undefined)
        return say`${task} would wait for ever for ${code(broken.otherId)}, which needs the slot of the pool ${code(broken.pool)} that the sensor holds. Use ${code('mode="reschedule"')}, or another pool.`;
      return say`${task} would wait for ever for ${code(broken.otherId)}, which in turn would wait for that DAG or for a slot that the task holds.`;
  }
}

/** Why a project does not parse, in Longpole's own words. */
export function unparsedSentence({ fault, file, name, said }: DbtProblem & { kind: 'parse' }): Phrase {
  if (file !== undefined && name !== undefined)
    return say`${code(file)} refers to ${code(name)}, which the project lacks.`;
  if (file === undefined || fault !== 'code') return quoted(whyUnparsed(fault, said));
  return joined([say`${code(file)} has a mistake.`, said !== undefined && quoted(`dbt said: ${said}`)]);
}

export function longerWaitAnswer({ taskId, otherId, fromSeconds, toSeconds }: LongerWait): Answer {
  const before = fromSeconds > 0 ? `${duration(fromSeconds)} after` : 'no later';
  return {
    predicate: say`would wait at least ${duration(toSeconds)} for ${code(otherId)} on every run`,
    cause: say`The run that its sensor ${code(taskId)} waits for is now due that long after its own, and was due ${before}. Check its ${code('execution_delta')}.`,
  };
}
