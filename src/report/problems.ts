import { isFaultOfCode, whyUnparsed } from '../model/dbt-faults.js';
import type { DbtProblem } from '../model/dbt.js';
import { folderOf } from '../model/paths.js';
import type { Problem } from '../model/reading.js';
import { unparsedSentence } from './breaks.js';
import { code, joined, type Phrase, quoted, say, someNames } from './phrase.js';

/** Enough for all the packages or variables that a new job lacks. */
const MOST_NAMES = 30;

export interface Advice {
  cause: Phrase;
  cure: Phrase;
}

/** A cause of unread files, and what to do about it. */
export function adviceOn(problem: Problem): Advice {
  const { kind, names, error, foundAt, files, place } = problem;
  const [first = ''] = names;
  const all = someNames(names, MOST_NAMES);
  switch (kind) {
    case 'module':
      return { cause: say`There is no module ${code(first)}.`, cure: moduleCure(problem) };
    case 'library':
      return {
        cause: say`The installed module ${code(first)} cannot be imported: ${quoted(error)}`,
        cure: say`Install production's versions of that library and of those that it needs, on production's Python.`,
      };
    case 'environment':
      return {
        cause: say`The environment variable ${code(first)} is not set.`,
        cure: say`Set ${all} in the job. Any value of the right form will do.`,
      };
    case 'stand-in':
      return { cause: say`It failed without the real ${someNames(names)}: ${quoted(error)}`, cure: inputsCure(names) };
    case 'file':
      return { cause: say`There is no file ${code(first)}.`, cure: fileCure(problem) };
    case 'network':
      return {
        cause: joined([quoted(error), names.length > 0 && say`It asked for ${all}, which Longpole withholds.`]),
        cure: say`Move that call into the task or the function that uses it. Airflow now makes it on every parse.`,
      };
    case 'database':
      return {
        cause: say`It needs Airflow's database when it is imported.`,
        cure: say`Move that query into a task, or read the value with ${code('Variable.get')}.`,
      };
    case 'hang':
      return { cause: quoted(error), cure: say`Move that work into a task, or raise ${code('parse-timeout')}.` };
    case 'exit':
      return { cause: quoted(error), cure: say`Run that code only under ${code('if __name__ == "__main__":')}.` };
    case 'syntax':
    case 'error':
      return { cause: quoted(error), cure: errorCure(problem) };
    case 'description':
      return { cause: quoted(error), cure: say`This is a fault of Longpole's. Upgrade Longpole, or report it.` };
    case 'prepare':
      return { cause: quoted(error), cure: say`Make ${code('prepare')} work on both sides.` };
    case 'manifest':
      return { cause: say`${error}`, cure: say`Make ${code('dbt parse')} pass in ${folderPhrase(first)}.` };
    case 'no-dags':
      return {
        cause: say`That folder holds no DAG.`,
        cure: foundAt
          ? say`The DAGs seem to be in ${foundAt === '.' ? 'folders all over the repository' : code(foundAt)}. Use ${code(`dags-folder: ${foundAt}`)}`
          : say`Set ${code('dags-folder')} to where the DAGs are, or ${code('prepare')} to the command that makes them.`,
      };
    case 'submodule':
      return {
        cause: say`That submodule is not checked out, so its folder is empty.`,
        cure: say`Run ${code('git submodule update --init')}, or give ${code('actions/checkout')} ${code('submodules: true')}.`,
      };
    case 'dbt':
      return dbtAdvice(problem.dbt);
    case 'shared':
      return {
        cause: say`Both sides would get the same ${someNames(names)}, which Git ignores or a path leads to in the checkout.`,
        cure: say`Set ${code('prepare')} to the command that makes it, so that each side makes its own.`,
      };
    case 'duplicate':
      return {
        cause: say`The dag_id ${code(first)} is in ${someNames(files)}, and Airflow keeps only one.`,
        cure: say`Give each file a dag_id of its own, or remove one.`,
      };
    case 'other-dag':
      return {
        cause: say`The history of ${code(error)} runs ${someNames(names)}, which its parse lacks.`,
        cure: say`Give the job production's Variables with ${code('variables-file')}, and its environment. If those tasks were just removed, record a newer run.`,
      };
    case 'airflow':
      return { cause: quoted(error), cure: say`Correct that, or leave out ${code('airflow-url')}: a plan needs none.` };
    case 'history':
      return {
        cause: quoted(error),
        cure: say`Check ${code(place)}, or write the file with ${code('longpole record')}.`,
      };
  }
}

function dbtAdvice(problem: DbtProblem | undefined): Advice {
  if (problem?.kind !== 'parse')
    return {
      cause: say`dbt cannot be started.`,
      cure: say`Install dbt with your adapter, and set ${code('dbt')} to that program.`,
    };
  const { fault, said, folder } = problem;
  if (fault === 'packages')
    return {
      cause: say`The packages of that dbt project are not installed.`,
      cure: say`Run ${code('dbt deps')} in ${folderPhrase(folder)} before Longpole.`,
    };
  if (isFaultOfCode(fault))
    return {
      cause: say`dbt cannot parse the project. ${unparsedSentence(problem)}`,
      cure: say`Make ${code('dbt parse')} pass in ${folderPhrase(folder)}.`,
    };
  return {
    cause: quoted(`dbt cannot parse the project${said === undefined ? '.' : `: ${said}`}`),
    cure: quoted(whyUnparsed(fault, undefined)),
  };
}

function moduleCure({ names, foundAt, submodules }: Problem): Phrase {
  const [first = ''] = names;
  if (foundAt !== null && first.includes('.'))
    return say`It is not in the repository's ${code(foundAt)}. Correct the import, or commit the file.`;
  if (foundAt !== null)
    return say`The repository has it in ${code(foundAt)}. Add that folder to ${code('PYTHONPATH')}.`;
  const isPartOfAnother = first.includes('.') && !/^(airflow\.providers|google|azure)\./.test(first);
  return joined([
    say`Install what gives ${someNames(names, MOST_NAMES)} for the interpreter in ${code('python')}, as production's image does.`,
    isPartOfAnother &&
      say`The job may have another version of ${code(first.slice(0, first.indexOf('.')))} than production.`,
    submodules && say`If it is in the submodule ${someNames(submodules)}, check that out: it is empty.`,
  ]);
}

function inputsCure(names: readonly string[]): Phrase {
  const has = (kind: string): boolean => names.some((name) => name.startsWith(kind));
  return joined([
    has('Variable') &&
      say`Give the Variables in ${code('variables-file')}, as ${code('airflow variables export')} writes it.`,
    has('Connection') && say`Set ${code('AIRFLOW_CONN_<ID>')} for each Connection. It needs no real password.`,
    has('environment') && say`Longpole withholds variables whose names look secret, so read them inside a task.`,
  ]);
}

function fileCure({ names: [path = '', mount], foundAt }: Problem): Phrase {
  const isManifest = path.endsWith('/target/manifest.json') || path === 'target/manifest.json';
  const steps: string[] = [];
  if (mount && foundAt)
    steps.push(
      `mkdir -p ${word(folderOf(mount))}`,
      `ln -sfn "$PWD"${foundAt === '.' ? '' : `/${word(foundAt)}`} ${word(mount)}`,
    );
  if (isManifest) steps.push(`cd ${word(folderOf(folderOf(path)))}`, 'dbt deps', 'dbt parse');
  if (steps.length === 0) return say`Commit it, or set ${code('prepare')} to the command that makes it.`;
  return joined([
    steps.join().includes('***') &&
      say`Part of the path is hidden, as it came from a Variable or the environment. Write it in for each ${code('***')}.`,
    say`Set ${code('prepare')} to ${joined(steps.map(code), ' && ')}`,
  ]);
}

/** As one word of a shell command. */
function word(path: string): string {
  return /^[\w./][\w./-]*$/.test(path) ? path : `'${path.replaceAll("'", String.raw`'\''`)}'`;
}

function errorCure({ error, place, names: [library] }: Problem): Phrase {
  if (/\.ya?ml$/.test(place)) return say`Correct that file.`;
  if (library !== undefined)
    return say`It was raised inside ${code(library)}. Install production's version of that, or correct the call.`;
  if (/Timetable.*not ?registered/i.test(error))
    return say`List the timetable in the ${code('timetables')} of a plugin, and import it by the same name there.`;
  if (/^(ImportError|TypeError( \(|: .*(keyword|argument)))/.test(error))
    return say`Correct that line, or install the versions that production has.`;
  return say`Correct that line. If production loads it, give the job the settings and the versions that production has.`;
}

function folderPhrase(folder: string): Phrase {
  return folder === '.' ? say`the repository's root` : say`${code(folder)}`;
}
