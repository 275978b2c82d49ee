import { CAPS, MEBIBYTE } from '../model/caps.js';
import { whyUnparsed } from '../model/dbt-faults.js';
import type { DbtProblem, Misfit } from '../model/dbt.js';
import { suggest } from '../model/suggest.js';
import type { Warning } from '../model/warning.js';
import { duration, plural, someOf } from '../model/wording.js';
import { breakSentence } from './breaks.js';
import { gapSentence, missingProductionSentence } from './gaps.js';
import { written } from './phrase.js';

const MOST_FILES = 10;
const FULL = `The baseline reached its limit of ${CAPS.baselineBytes / MEBIBYTE} MiB`;

const MISFITS: Record<Misfit, string> = {
  'no-logs': "the history has no log of it that shows dbt's models. Record its runs, with dbt's logs at level info.",
  names:
    "its logs show other models than dbt lists for it. Check dbt-project and dbt-commands in the config file, and the task's target.",
  order: "a replay of its graph does not come near its recorded runs. Record a run of today's code.",
};

type Wording = { [Kind in Warning['kind']]: (warning: Extract<Warning, { kind: Kind }>) => string };

const WORDING: Wording = {
  'pools-unread': ({ pools, why }) =>
    `The size of the pool ${someOf(pools)} could not be read, so it counts as having no limit. ${why}`,
  'rows-missing': ({ count }) =>
    `Rows are missing: Airflow never sent ${plural(count, 'task instance')} of this run, so the path may be wrong.`,
  'graph-unread': ({ version }) =>
    `The graph of DAG version ${version} could not be read, so the newest and the run's dates stand in for it.`,
  'tries-unknown': ({ taskIds }) =>
    `Some earlier tries of ${someOf(taskIds)} are not known, so their time counts as ready time.`,
  cleared: () => 'This run was cleared, so only its last pass is traced, and it stays out of baselines.',
  'dates-backwards': ({ taskIds }) => `The dates of ${someOf(taskIds)} run backwards. Workers' clocks may differ.`,
  'end-task-not-run': () => 'The end task did not run, so the path ends at the task that decided that.',
  unfinished: () => 'The run has not finished, so the path covers only the tasks that have.',
  subdag: ({ taskId }) => `${taskId} is a SubDAG, and is timed as one task.`,
  'tasks-removed': ({ taskIds }) =>
    `${someOf(taskIds)} ran but left the DAG since, so the dependencies there are guessed from dates.`,
  'newer-dependencies': ({ pairs }) =>
    `Tasks began before an upstream ended (${someOf(pairs)}). Those dependencies are ignored as newer than the run.`,
  'link-not-followed': ({ name, why }) => `The path was not followed past ${name} into another DAG: ${why}`,
  'link-guessed': ({ taskId, runId }) => `The log of ${taskId} names no run, so ${runId} is a guess.`,
  'in-other-dag': ({ dagId, warning }) => `In ${dagId}: ${warningText(warning)}`,
  'link-not-recorded': ({ dagId, why }) => `A link from ${dagId} to another DAG was not recorded: ${why}`,
  'holders-unread': ({ why }) => `Other runs that may have held this one's slots could not be read: ${why}`,
  'only-own-runs': ({ dagId }) =>
    `${dagId} has only runs that Longpole started, for a pull request or a trace, so this shows those.`,
  'newer-run': ({ going, runId }) =>
    `The newest run, ${going.runId}, is still ${going.state}, so this verdict is about the older run ${runId}.`,
  backfill: () => 'This run is a backfill, so no deadline applies. Name another with dag-run-id.',
  'wait-untimed': ({ dagId }) => `${dagId} has no earlier runs to go by, so the wait for it cannot be timed.`,
  'runs-left-out': ({ runIds, reason }) =>
    `Left out ${someOf(runIds, 2)}${runIds.length > 1 ? ', each' : ','} as ${reason}.`,
  'other-code': ({ dagId, has }) => `The run of ${dagId} had other code than the commit under test: ${has}.`,
  'not-confirmed': ({ why }) => `No second run could confirm this. ${why}`,
  'sensors-passed': ({ taskIds, dagIds, logicalMs }) =>
    `Longpole dated the run ${new Date(logicalMs).toISOString().replace('.000', '')}, for the data of ${someOf(dagIds)}, and let the sensor ${someOf(taskIds)} pass.`,
  'passed-alone': ({ taskIds }) =>
    `The local Airflow has no other DAG to wait for or to start, so Longpole let the task ${someOf(taskIds)} pass.`,
  'base-not-in-bundle': ({ commit }) =>
    `Airflow does not know the base, ${commit.slice(0, 7)}, as a version of this DAG, so its Git bundle gave no control run.`,
  'no-base': () => 'This event has no base to deploy, so there was no control run.',
  'note-kept': () => 'The run has a note that a person wrote, so Longpole left it as it is.',
  'note-unwritten': ({ why }) => `The run's note was not written: ${why}`,
  'not-undone': ({ chore, why }) => `${chore}, as Longpole could not: ${why}`,
  'history-found': () =>
    'A history turned up that this job had not loaded. Nothing of it is lost: the two were merged.',
  'dags-dropped': ({ keys }) =>
    `${FULL}, so it dropped ${plural(keys.length, 'DAG')} that Airflow no longer has: ${someOf(keys)}.`,
  'runs-dropped': ({ keys, runs }) =>
    `${FULL}, so ${someOf(keys)} lost older runs, down to the newest ${runs}. Split the DAGs over several jobs, each with its own key or file.`,
  'artifact-lacking': ({ branch, hasVanished, instead }) =>
    hasVanished
      ? `The newest baseline artifact of ${branch} has expired or vanished, so ${instead}.`
      : `${branch} has no baseline artifact yet, so ${instead}.`,
  'artifact-unread': ({ why, instead }) => `${why} Until then, ${instead}.`,
  'file-lacking': ({ name }) => `The baseline file ${name} does not exist yet.`,
  'nothing-kept': () => 'Nothing was kept, so every finding will be new again. Set production-file.',
  'not-stored': ({ why }) => `This run was not added to the baseline. ${why}`,
  'not-in-baseline': ({ key }) => `The stored baseline has no runs of ${key}.`,
  'judged-in-baseline': () =>
    'This run is itself in the baseline, so it shows the code of the base branch, not of this change.',
  'not-in-production': ({ dagId }) =>
    `Production's history has no runs of ${dagId}, so nothing is forecast for production.`,
  'no-production': ({ origin }) => written(missingProductionSentence(origin)),
  'earlier-unread': ({ why }) => `Earlier runs could not be read, so no usual times are shown: ${why}`,
  'earlier-left-out': ({ dagId, why }) => `Some earlier runs of ${dagId} could not be read, and are left out. ${why}`,
  'short-history': ({ key, runs }) => `Production's history is short: it has only ${plural(runs, 'run')} of ${key}.`,
  'stale-history': ({ key, days }) =>
    `Production's history is stale: its newest run of ${key} ended ${plural(days, 'day')} ago. Check the job that records it.`,
  'too-large-to-replay': ({ days }) =>
    `The history has over ${CAPS.instancesInReplay.toLocaleString('en-US')} task instances, so other DAGs were replayed for only its last ${plural(days, 'day')}.`,
  'other-deadline': ({ pattern, from, to }) =>
    `This change ${to === undefined ? `removes the ${from} deadline of ${pattern}` : `moves the deadline of ${pattern} from ${from} to ${to}`}, and is judged accordingly.`,
  'older-format': ({ key }) =>
    `The history of ${key} is in an older format. It lacks failed runs and the times at which tasks got their slots, so waits behind other DAGs are inferred. Runs that are recorded from now on have both.`,
  'unknown-tasks': ({ taskIds }) => `Its newest run has ${someOf(taskIds)}, which the base's code does not.`,
  'other-conf': ({ runs }) =>
    `This run's conf differs from that of ${plural(runs, 'baseline run')}, so the two may not do the same work.`,
  'few-runs': ({ runs, seconds }) =>
    `With only ${plural(runs, 'baseline run')}, a change of less than ${duration(seconds)} may go unseen.`,
  noisy: ({ seconds }) => `The baseline is noisy, so a change of less than ${duration(seconds)} may go unseen.`,
  drift: ({ seconds, runs }) =>
    `Drift: the base branch has crept ${duration(seconds)} slower over its last ${plural(runs, 'run')}, in small steps.`,
  'already-merged': ({ taskIds }) =>
    `The newest baseline run was slow in ${someOf(taskIds)} too, so that is taken as already merged.`,
  'no-end-task': ({ endTaskId }) =>
    `The baseline has no task ${endTaskId}, so its whole run stands in for the time to that task.`,
  'not-in-history': ({ dagId }) => `The history has no run of ${dagId}.`,
  'dag-gone': ({ dagId }) => `Airflow no longer has ${dagId}. If it was renamed, its history starts anew.`,
  'end-task-lacking': ({ dagId, endTaskId, taskIds }) =>
    `${dagId} has no task "${endTaskId}", so its whole run is held to the deadline. Check end-task-id.${suggest(endTaskId, taskIds)}`,
  retired: ({ dagId }) =>
    `${dagId} or the first DAG of its chain has been paused for two weeks, so it is no longer held to its deadline.`,
  'priced-on-links': ({ dagIds }) =>
    `There were so many steps that those of ${someOf(dagIds)} were priced without the DAGs that only share their pools.`,
  'nothing-to-accept': ({ name, names }) => `accept names ${name}, which has no finding.${suggest(name, names)}`,
  'zone-assumed': ({ abbreviation, zone }) =>
    `The deadline's zone, ${abbreviation}, was taken to be ${zone}. Write the zone's full name to be sure.`,
  error: ({ message }) => message,
  'too-many-pulls': ({ told, count }) => `Only ${told} of ${count} pull requests were told.`,
  'dag-not-loaded': ({ dagId, commit }) =>
    `${dagId} did not load at commit ${commit.slice(0, 7)}. Run longpole doctor.`,
  'too-many-loads': ({ loads }) =>
    `The DAGs were loaded at only ${loads} commits, so the others were judged by their files.`,
  'commit-not-loaded': ({ commit, why }) =>
    `The DAGs were not loaded at commit ${commit.slice(0, 7)}, so it was judged by its files. ${why}`,
  'only-in-airflow': ({ dagIds }) => `Airflow also has ${someOf(dagIds)}, which no file here gave.`,
  'stray-entry': ({ pattern, dagIds }) =>
    `The config file's entry "${pattern}" matches no DAG, so it does nothing.${suggest(pattern, dagIds)}`,
  unclaimed: ({ files, wasParsed }) =>
    wasParsed
      ? `No DAG was seen to use the changed ${someOf(files, MOST_FILES)}. If one does, name it under paths in the config file.`
      : `Longpole cannot tell which DAGs use the changed ${someOf(files, MOST_FILES)}, so none was chosen for that. Set python, or paths in the config file.`,
  'dags-removed': ({ dagIds }) => `This change removes ${someOf(dagIds)}.`,
  'base-unread': ({ why }) => `The base was not read, so it is not known which tasks changed: ${why}`,
  'all-suspect': ({ why }) => `Every task is a suspect. ${why}`,
  'import-errors-unread': ({ why }) => `A new file that fails to import may have been missed. ${why}`,
  'changes-unknown': () => 'The changed files are not known for this event, so every DAG was checked.',
  'slow-parse': ({ file, seconds, usualSeconds }) =>
    `${file} takes ${duration(seconds)} to parse, up from ${duration(usualSeconds)}. Airflow parses it over and over, so look for slow top-level code.`,
  'dbt-selects-nothing': ({ taskId }) => `A dbt command of ${taskId} would select nothing.`,
  'dbt-unread': ({ taskId, problem }) =>
    `${taskId} counts as one block, without its dbt models: ${dbtProblemText(problem)}`,
  'dbt-misfit': ({ taskId, misfit }) => `${taskId} counts as one block, without its dbt models: ${MISFITS[misfit]}`,
  'dbt-lost-ref': ({ file, name }) =>
    `A test in ${file} depends on a node named ${name}, which was not found. dbt only warns of that, and does not run the test.`,
  'catch-up': (warning) =>
    `It ${catchUpWords(warning)}. If that is not meant, set catchup=False, or keep the DAG's old id.`,
  'more-threads': () => 'More threads can slow each model on a busy warehouse, which is not priced.',
  'dbt-needs-checkout': ({ names }) =>
    `For suggestions on the dbt models of ${names}, run this in the checkout and set python.`,
  'dbt-dag-unread': ({ dagId }) =>
    `No file that was read has the DAG ${dagId}, so its dbt models are not known. Run longpole doctor.`,
  'dbt-unseen': ({ taskId }) =>
    `${taskId} is not seen to run a dbt project of this repository. Give its command under dbt-commands in the config file.`,
  break: ({ broken }) => written(breakSentence(broken)),
  gap: ({ gap }) => written(gapSentence(gap)),
  'deadline-unchecked': () =>
    "The deadline was not checked, as that takes production's history. Set production-key or production-file.",
  'sensor-moved': ({ dagId }) =>
    `A sensor joins ${dagId} to another DAG. This takes it to wait for the same run as now, so its execution_delta must change too.`,
  'alert-unread': () =>
    'Its Deadline Alert is no fixed time after the run is due, so it was not checked. Set deadline in the config file.',
  'shares-pool': ({ pool, slots, dagIds }) =>
    `It will share the pool ${pool} (${plural(slots, 'slot')}) with ${someOf(dagIds)}, and may delay them.`,
  'new-dag-awaited': ({ dagIds }) =>
    `${someOf(dagIds)} will wait for it, and the effect on that finish is not priced. If it was renamed, its history is under its old id.`,
  'moved-earlier': ({ seconds }) =>
    `Its runs are taken to move ${duration(seconds)} earlier, as that is the nearer way round the clock. If they are meant to come later, check its deadlines yourself.`,
};

export function warningText(warning: Warning): string {
  return (WORDING[warning.kind] as (given: Warning) => string)(warning);
}

/** Each is said once, however many runs or DAGs gave it. */
export function warningTexts(warnings: Iterable<Warning>): string[] {
  return [...new Set([...warnings].map(warningText))];
}

export function catchUpWords({ runs, isMore, sinceMs }: Extract<Warning, { kind: 'catch-up' }>): string {
  const since = new Date(sinceMs).toISOString().slice(0, 10);
  return `would start ${isMore ? 'over ' : ''}${runs} runs once it is unpaused, to catch up from ${since}`;
}

function dbtProblemText(problem: DbtProblem): string {
  switch (problem.kind) {
    case 'no-dbt':
      return `${problem.program} cannot be started. Install dbt with your adapter, and set dbt to that program.`;
    case 'project':
      return `it cannot be told which project it runs. Set dbt-project in the config file to a folder with a dbt_project.yml.`;
    case 'selection':
      return `what it selects is known only when it runs. Give its usual command under dbt-commands in the config file.`;
    case 'parse': {
      const where = problem.side === 'base' ? ' at the base' : '';
      return `dbt could not parse the project${where}. ${whyUnparsed(problem.fault, problem.said)}`;
    }
  }
}
