import type { DbtReading, DbtSide } from '../../model/dbt.js';
import type { DbtCall, Parse, ParsedFile, ParsedTask } from '../../model/parse.js';
import { cleanPath, isWithin } from '../../model/paths.js';
import { byId } from '../../model/workload.js';
import { type CommandLine, commandLinesOf, listingArgumentsOf } from './command-lines.js';
import { DbtError, type DbtOrder } from './program.js';
import { type DbtCopy, nearest } from './side.js';

export interface DbtWanted extends DbtOrder {
  /** What the config file says of a DAG's tasks. */
  settingsOf: (dagId: string) => { dbtProject?: string; dbtCommands?: Readonly<Record<string, string>> };
  /** For a checkout with no base. With one, the tasks that the change may reach are read. */
  isWanted?: (dagId: string, taskId: string) => boolean;
}

interface Found {
  /** Undefined if it cannot be told. */
  folder?: string;
  lines: CommandLine[];
  otherWords: string[];
}

/** Has dbt give the graph of each task that runs it, on each side. */
export async function readDbtTasks(
  { head, base }: Parse,
  copies: { head: DbtCopy; base: DbtCopy },
  wanted: DbtWanted,
): Promise<Parse['dbt']> {
  const oldDags = new Map(dagsIn(base?.files ?? []).map((dag) => [dag.dagId, byId(dag.tasks)]));
  const changed = [
    ...(base?.changed ?? []).map(({ path }) => path).filter((path) => !base?.harmless.has(path)),
    ...(base?.generated ?? []),
  ];
  const readings = new Map<string, Map<string, DbtReading>>();
  for (const { dagId, tasks } of dagsIn(head)) {
    const settings = wanted.settingsOf(dagId);
    for (const task of tasks) {
      const now = await find(task, settings, copies.head);
      if (!now) continue;
      // The base of a file that the change does not reach was not loaded.
      const old = base && (oldDags.has(dagId) ? oldDags.get(dagId)?.get(task.id) : task);
      const folders =
        now.folder === undefined
          ? await copies.head.foldersWith('dbt_project.yml')
          : [now.folder, ...(await copies.head.outsideFoldersOf(now.folder))];
      const isReached =
        old?.fingerprint !== task.fingerprint ||
        changed.some(
          (path) => path.endsWith('profiles.yml') || folders.some((folder) => isWithin(path, cleanPath(folder))),
        );
      if (base ? !old || !isReached : !wanted.isWanted?.(dagId, task.id)) continue;
      const before = old && (await find(old, settings, copies.base));
      if (old && !before) continue;
      readings.set(
        dagId,
        (readings.get(dagId) ?? new Map<string, DbtReading>()).set(task.id, await read(now, before, copies, wanted)),
      );
    }
  }
  return readings;
}

function dagsIn(files: readonly ParsedFile[]): ParsedFile['dags'] {
  return files.flatMap(({ dags }) => dags);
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
  const { lines = [], otherWords = [] } = call ? commandLinesOf(call) : {};
  const projects = lines.length > 0 ? await copy.foldersWith('dbt_project.yml') : [];
  if (projects.length === 0) return undefined;

  const linked = projects.filter((folder) => task.files.includes(`${folder}/`));
  const [only] = [linked, projects].find(({ length }) => length === 1) ?? [];
  const named = dbtProject === undefined ? only : projects.find((folder) => cleanPath(folder) === dbtProject);
  const folderOf = ({ folder }: CommandLine): string | undefined =>
    (folder === '.' ? undefined : nearest(folder, projects)) ?? named;
  const [folder, ...others] = new Set(lines.map(folderOf));
  return { folder: others.length === 0 ? folder : undefined, lines, otherWords };
}

async function read(
  now: Found,
  before: Found | undefined,
  copies: { head: DbtCopy; base: DbtCopy },
  { program }: DbtOrder,
): Promise<DbtReading> {
  if (now.folder === undefined || (before && before.folder === undefined))
    return { folders: (await copies.head.foldersWith('dbt_project.yml')).map(cleanPath), problem: { kind: 'project' } };
  const folder = cleanPath(now.folder);
  if ([...now.lines, ...(before?.lines ?? [])].some((line) => !listingArgumentsOf(line)))
    return { folders: [folder], problem: { kind: 'selection' } };

  const graphOn = (
    side: 'head' | 'base',
    { folder: own = '.', lines, otherWords }: Found,
  ): Promise<DbtSide | DbtReading> =>
    copies[side].graphOf(own, lines, otherWords).catch((error: unknown) => {
      if (!(error instanceof DbtError)) throw error;
      const { fault, said } = error;
      return {
        folders: [folder],
        problem: fault === 'missing' ? { kind: 'no-dbt', program } : { kind: 'parse', side, fault, said },
      };
    });
  const [head, base] = await Promise.all([graphOn('head', now), before && graphOn('base', before)]);
  if (!('nodes' in head)) return head;
  return base && !('nodes' in base) ? base : { folder, head, base };
}
