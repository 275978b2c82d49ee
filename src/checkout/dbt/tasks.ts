import { posix } from 'node:path';
import type { DbtPaths, DbtProblem, DbtReading, DbtSide } from '../../model/dbt.js';
import type { DbtCall, Parse, ParsedDag, ParsedFile, ParsedTask } from '../../model/parse.js';
import { changedAmong, cleanPath } from '../../model/paths.js';
import { type CommandLine, commandLinesOf, type DbtCommands } from './command-lines.js';
import { DbtError, type DbtOrder } from './program.js';
import { type DbtCopy, nearest } from './side.js';

export interface DbtWanted extends DbtOrder {
  /** What the config file says of a DAG's tasks. */
  settingsOf: (dagId: string) => { dbtProject?: string; dbtCommands?: Readonly<Record<string, string>> };
  /** What each task of a DAG was at the base, by its present id. */
  tasksBefore: (base: ParsedDag, head: ParsedDag) => ReadonlyMap<string, ParsedTask>;
  /** For a checkout with no base. With one, the tasks that the change may reach are read. */
  isWanted?: (dagId: string, taskId: string) => boolean;
}

interface Found extends DbtCommands {
  /** Undefined if it cannot be told. */
  folder?: string;
}

export type DbtCopies = Record<'head' | 'base', DbtCopy>;

/** Gives the graph of each task that runs dbt, on each side. That takes dbt only if its files or the task's commands have changed. */
export async function readDbtTasks({ head, base }: Parse, copies: DbtCopies, wanted: DbtWanted): Promise<Parse['dbt']> {
  const oldDags = new Map(dagsIn(base?.files ?? []).map((dag) => [dag.dagId, dag]));
  const changed = [
    ...(base?.changed ?? []).map(({ path }) => path).filter((path) => !base?.harmless.has(path)),
    ...(base?.generated ?? []),
  ];
  const readings = new Map<string, Map<string, DbtReading>>();
  for (const dag of dagsIn(head)) {
    const { dagId, tasks } = dag;
    const oldDag = oldDags.get(dagId);
    const oldTasks = oldDag && wanted.tasksBefore(oldDag, dag);
    const settings = wanted.settingsOf(dagId);
    for (const task of tasks) {
      const now = await find(task, settings, copies.head);
      if (!now || !(base ?? wanted.isWanted?.(dagId, task.id))) continue;
      // The base of a file that the change does not reach was not loaded.
      const old = base && (oldTasks ? oldTasks.get(task.id) : task);
      const before = old && (await find(old, settings, copies.base));
      const folders = now.folder === undefined ? await copies.head.foldersWith('dbt_project.yml') : [now.folder];
      const paths = await pathsOf(folders, base ? [copies.head, copies.base] : [copies.head]);
      const hasOtherFiles =
        changedAmong([...paths.projectPaths, ...paths.packages], changed).length > 0 ||
        changed.some((path) => path.endsWith('profiles.yml'));
      const hasOtherCommands = before !== undefined && commandsOf(before) !== commandsOf(now);
      if (base && (!(hasOtherFiles || hasOtherCommands) || (old && !before))) continue;
      // A new task has no graph at the base, but the project that it runs may have parsed there.
      const graphs = now.onlySetsUp
        ? { onlySetsUp: true as const }
        : await read(now, base && (before ?? now), copies, wanted);
      readings.set(dagId, (readings.get(dagId) ?? new Map<string, DbtReading>()).set(task.id, { paths, ...graphs }));
    }
  }
  return readings;
}

/** For each project of the first copy, all that dbt reads of it in any. */
export async function pathsByProject(copies: readonly DbtCopy[]): Promise<Record<string, string[]>> {
  const byFolder: [string, string[]][] = [];
  for (const folder of (await copies[0]?.foldersWith('dbt_project.yml')) ?? []) {
    const { projectPaths, packages } = await pathsOf([folder], copies);
    byFolder.push([folder, [...projectPaths, ...packages]]);
  }
  return Object.fromEntries(byFolder);
}

async function pathsOf(folders: readonly string[], copies: readonly DbtCopy[]): Promise<DbtPaths> {
  const all = await Promise.all(copies.flatMap((copy) => folders.map((folder) => copy.pathsOf(folder))));
  return {
    projectPaths: [...new Set(all.flatMap(({ projectPaths: own }) => own))],
    packages: [...new Set(all.flatMap(({ packages }) => packages))],
  };
}

function dagsIn(files: readonly ParsedFile[]): ParsedFile['dags'] {
  return files.flatMap(({ dags }) => dags);
}

function commandsOf({ folder, lines }: Found): string {
  return JSON.stringify([folder, lines.map(({ verb, flags }) => [verb, [...flags]])]);
}

/** Undefined for a task that runs no dbt project of this repository. */
async function find(
  task: ParsedTask,
  { dbtProject, dbtCommands = {} }: ReturnType<DbtWanted['settingsOf']>,
  copy: DbtCopy,
): Promise<Found | undefined> {
  const given = Object.hasOwn(dbtCommands, task.id) ? dbtCommands[task.id] : undefined;
  const call: DbtCall | undefined =
    given === undefined ? task.dbt : { folder: '', env: {}, ...task.dbt, scripts: [given] };
  const commands = call && commandLinesOf(call);
  const lines = commands?.lines.length ? commands.lines : (commands?.others ?? []);
  const projects = lines.length > 0 ? await copy.foldersWith('dbt_project.yml') : [];
  if (!commands || projects.length === 0) return undefined;

  const linked = projects.filter((folder) => task.files.includes(posix.join(folder, 'dbt_project.yml')));
  const [only] = [linked, projects].find(({ length }) => length === 1) ?? [];
  const named = dbtProject === undefined ? only : projects.find((folder) => cleanPath(folder) === dbtProject);
  const folderOf = ({ folder }: CommandLine): string | undefined =>
    (folder === '.' ? undefined : nearest(folder, projects)) ?? named;
  const [folder, ...others] = new Set(lines.map(folderOf));
  return { ...commands, folder: others.length === 0 ? folder : undefined };
}

async function read(
  now: Found,
  before: Found | undefined,
  copies: DbtCopies,
  { program }: DbtOrder,
): Promise<{ head: DbtSide; base?: DbtSide } | { problem: DbtProblem }> {
  const { folder } = now;
  if (folder === undefined || (before && before.folder === undefined)) return { problem: { kind: 'project' } };
  const graphOn = (copy: DbtCopy, found: Found): Promise<DbtSide | DbtError | undefined> =>
    copy
      .graphOf(found.folder ?? '.', found.lines, found.otherWords, found.lines[0] ?? found.others[0])
      .catch((error: unknown) => {
        if (error instanceof DbtError) return error;
        throw error;
      });
  const [head, base] = await Promise.all([graphOn(copies.head, now), before && graphOn(copies.base, before)]);

  const error = [head, base].find((each) => each instanceof DbtError);
  if (error) {
    const { fault, said, place } = error;
    if (fault === 'missing') return { problem: { kind: 'no-dbt', program } };
    const side = error !== head ? 'base' : before && !(base instanceof DbtError) ? 'change' : 'both';
    const file = place && posix.join(folder, place.file);
    return { problem: { kind: 'parse', folder, side, fault, said, file, name: place?.name } };
  }
  if (!head || (before && !base)) return { problem: { kind: 'selection' } };
  return { head: head as DbtSide, base: base as DbtSide | undefined };
}
