import {
  type DbtReading,
  type DbtSide,
  isSelectedIn,
  isTest,
  type ModelChange,
  nodesInOrder,
} from '../../model/dbt.js';
import type { Change, Parse, ParsedTask } from '../../model/parse.js';
import { changedAmong } from '../../model/paths.js';
import type { Warning } from '../../model/warning.js';
import { codeChangeOf } from './dbt-code.js';
import type { Files } from './dbt-macros.js';

/** What a change does to one task that runs dbt. */
export interface DbtEffect {
  /** The task on each side, without what its graphs account for. */
  sides?: [old: ParsedTask, now: ParsedTask];
  models?: ModelChange;
  changes: Change[];
  /** Present if only a run can time the change. */
  touchedBy?: string[];
  /** A node that it runs has changed. */
  isSure?: boolean;
  /** The changed files that the graphs account for, and those of them that bear on this task. */
  known: string[];
  claimed: string[];
  warning?: Warning;
}

export function dbtEffectOn(
  old: ParsedTask,
  task: ParsedTask,
  reading: DbtReading,
  files: Files,
): DbtEffect | undefined {
  const { projectPaths, packages } = reading.paths;
  const inProject = changedAmong([...projectPaths, ...packages], files.changed);
  if ('problem' in reading) {
    // A task may run the project from an image, which no path in its code leads to.
    const unlinked = inProject.filter((path) => changedAmong(task.files, [path]).length === 0);
    const touchedBy = unlinked.length > 0 ? unlinked : undefined;
    const { problem } = reading;
    const isBreak = problem.kind === 'parse' && problem.side === 'change' && problem.fault === 'reference';
    const warning: Warning | undefined = isBreak ? undefined : { kind: 'dbt-unread', taskId: task.id, problem };
    return { changes: [], touchedBy, known: [], claimed: unlinked, warning };
  }
  const inPackages = changedAmong(packages, files.changed);
  if ('onlySetsUp' in reading) {
    const touchedBy = inPackages.length > 0 ? inPackages : undefined;
    const sides = withoutProject(old, task, inProject, false);
    return { sides, changes: [], touchedBy, known: [], claimed: inPackages };
  }
  const { base, head } = reading;
  if (!base) return undefined;

  const paths = new Set([...filesOf(base), ...filesOf(head), ...inProject]);
  const known = files.changed.filter((path) => paths.has(path) && !inPackages.includes(path));
  const { changed, changedIds, sharedFiles } = codeChangeOf(base, head, files);
  sharedFiles.push(...inPackages);
  const lacksThreads = base.commands.some(
    ({ threads }, index) => (threads === undefined) !== (head.commands[index]?.threads === undefined),
  );
  const hasOtherThreads = String(otherThreadsOf(old, base)) !== String(otherThreadsOf(task, head));
  const sides = withoutProject(old, task, [...paths], lacksThreads || hasOtherThreads);

  const touching = [...new Set([...changed.flatMap((node) => node.files), ...sharedFiles])];
  const sure = [...new Set(changed.flatMap((node) => (node.isGuess ? [] : node.files)))];
  const shape = shapeChanges(task.id, base, head);
  const changes = [
    ...shape,
    ...changed.flatMap(({ node, was }): Change[] =>
      was
        ? [
            {
              taskId: task.id,
              step: node.name,
              name: 'materialized',
              bearing: 'work',
              from: was,
              to: node.materialized ?? null,
            },
          ]
        : [],
    ),
    ...sure.map((file): Change => ({ taskId: task.id, name: 'code', bearing: 'work', from: file, to: file })),
  ];
  const isAlone = sides[0].workHash === sides[1].workHash && sharedFiles.length === 0 && !lacksThreads;
  return {
    sides,
    models: { base, head, changed, changedIds, isAlone },
    changes,
    touchedBy: changed.length > 0 || sharedFiles.length > 0 || lacksThreads ? touching : undefined,
    isSure: changed.some(({ isGuess }) => !isGuess),
    warning:
      selectsNothing(head) && !selectsNothing(base) ? { kind: 'dbt-selects-nothing', taskId: task.id } : undefined,
    known,
    claimed: [...touching, ...(shape.length > 0 ? known : [])],
  };
}

/** A task on each side, without some files of its project and, unless `keepsThreads`, without its threads. */
function withoutProject(
  old: ParsedTask,
  task: ParsedTask,
  paths: readonly string[],
  keepsThreads: boolean,
): [ParsedTask, ParsedTask] {
  const inProject = new Set(paths);
  const bare = ({ workHash, sureHash, code, dbt, files, ...rest }: ParsedTask): ParsedTask => ({
    ...rest,
    dbt,
    workHash: `${dbt?.restHash ?? workHash}${keepsThreads ? String(dbt?.threads) : ''}`,
    sureHash: keepsThreads ? sureHash : (dbt?.sureHash ?? sureHash),
    code: code?.filter(({ file }) => !inProject.has(file)),
    files: files.filter((path) => changedAmong([path], paths).length === 0),
  });
  return [bare(old), bare(task)];
}

/** The tests that a change leaves without something that they refer to. With no base, all that are. */
export function lostRefWarnings(dbt: Parse['dbt']): Warning[] {
  const warnings = new Map<string, Warning>();
  for (const reading of [...(dbt?.values() ?? [])].flatMap((tasks) => [...tasks.values()])) {
    for (const { file, name } of 'head' in reading ? reading.head.lostRefs : []) {
      const isOld = 'base' in reading && reading.base?.lostRefs.some((old) => old.file === file && old.name === name);
      if (!isOld) warnings.set(`${file} ${name}`, { kind: 'dbt-lost-ref', file, name });
    }
  }
  return [...warnings.values()];
}

/** The `--threads` in a task's arguments that are not those of its graph's commands. */
function otherThreadsOf({ dbt }: ParsedTask, { commands }: DbtSide): number[] {
  const counts = [...(dbt?.threads ?? [])];
  for (const { threads = 0, hasOwnThreads } of commands) {
    if (hasOwnThreads && counts.includes(threads)) counts.splice(counts.indexOf(threads), 1);
  }
  return counts;
}

function selectsNothing({ commands, nodes }: DbtSide): boolean {
  return commands.some(({ selected }) => [...selected].every((id) => nodes.get(id)?.kind === 'hook'));
}

function filesOf({ sources, macros, settings }: DbtSide): string[] {
  return [...[...sources.values(), ...macros.values()].flatMap(({ files }) => files), ...settings.keys()];
}

/** What a replay prices. */
function shapeChanges(taskId: string, base: DbtSide, head: DbtSide): Change[] {
  const changes: Change[] = [];
  const add = (name: string, from: string | null, to: string | null, step?: string): void => {
    if (from !== to) changes.push({ taskId, step, name, bearing: 'shape', isOfDbtGraph: true, from, to });
  };
  const threadsOf = ({ commands }: DbtSide): string | null => {
    const counts = commands.map(({ threads }) => threads ?? '');
    return (new Set(counts).size > 1 ? counts : counts.slice(0, 1)).join(', ') || null;
  };
  const verbsOf = ({ commands }: DbtSide): string => commands.map(({ verb }) => `dbt ${verb}`).join(', ');
  add('commands', verbsOf(base), verbsOf(head));
  add('threads', threadsOf(base), threadsOf(head));

  const feeding = feedingIds(head);
  for (const [id, node] of new Map([...base.nodes, ...head.nodes])) {
    const [was, is] = [isSelectedIn(base, id), isSelectedIn(head, id)];
    add(isTest(node) ? 'test' : node.kind, was ? node.name : null, is ? node.name : null, node.name);
    const [old, now] = [base.nodes.get(id), head.nodes.get(id)];
    if (!old || !now || !feeding.has(id) || String(old.after) === String(now.after)) continue;
    const refsIn = ({ nodes }: DbtSide, ids: readonly string[]): string | null =>
      ids.map((nodeId) => nodes.get(nodeId)?.name ?? nodeId).join(', ') || null;
    add('depends_on', refsIn(base, old.after), refsIn(head, now.after), node.name);
  }
  return changes;
}

/** The nodes that a task runs, and those that lie between two of them. */
export function feedingIds({ nodes, commands }: Pick<DbtSide, 'nodes' | 'commands'>): Set<string> {
  const selected = commands.flatMap((command) => [...command.selected]);
  const ancestors = new Set(selected);
  // The loop also visits what it adds.
  for (const id of ancestors) for (const parent of nodes.get(id)?.after ?? []) ancestors.add(parent);
  const between = new Set(selected);
  for (const { id, after } of nodesInOrder({ nodes })) {
    if (ancestors.has(id) && after.some((parent) => between.has(parent))) between.add(id);
  }
  return between;
}
