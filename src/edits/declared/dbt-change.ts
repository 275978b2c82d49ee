import {
  type DbtReading,
  type DbtSide,
  isSelectedIn,
  isTest,
  type ModelChange,
  nodesInOrder,
} from '../../model/dbt.js';
import type { Change, ParsedTask } from '../../model/parse.js';
import { isWithin } from '../../model/paths.js';
import type { Warning } from '../../model/warning.js';
import { codeChangeOf } from './dbt-code.js';
import type { Files } from './dbt-macros.js';
import { changedCode } from './differences.js';

/** What a change does to one task that runs dbt. */
export interface DbtEffect {
  /** The task on each side, without what its graphs account for. */
  sides?: [old: ParsedTask, now: ParsedTask];
  models?: ModelChange;
  changes: Change[];
  /** Present if only a run can time the change. */
  touchedBy?: string[];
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
  if ('problem' in reading) {
    const { folders, problem } = reading;
    // A task may run the project from an image, which no path in its code leads to.
    const unlinked = folders.filter((folder) => folder !== '' && !task.files.includes(`${folder}/`));
    const inside = files.changed.filter((path) => unlinked.some((folder) => isWithin(path, folder)));
    const touchedBy = inside.length > 0 ? inside : undefined;
    return {
      changes: [],
      touchedBy,
      known: [],
      claimed: touchedBy ?? [],
      warning: { kind: 'dbt-unread', taskId: task.id, problem },
    };
  }
  const { base, head } = reading;
  if (!base) return undefined;

  const paths = new Set([...filesOf(base), ...filesOf(head)]);
  const known = files.changed.filter((path) => paths.has(path));
  const { changed, changedIds, sharedFiles } = codeChangeOf(base, head, files);
  const lacksThreads = base.commands.some(
    ({ threads }, index) => (threads === undefined) !== (head.commands[index]?.threads === undefined),
  );
  const hasOtherThreads = String(otherThreadsOf(old, base)) !== String(otherThreadsOf(task, head));
  const hasOtherWork = lacksThreads || hasOtherThreads || changedCode(old, task).some(({ file }) => !paths.has(file));
  // Such as its packages. A task that names no path to its project shows nothing of them.
  const rest = files.changed.filter(
    (path) => reading.folder !== '' && isWithin(path, reading.folder) && !paths.has(path),
  );
  if (!task.files.includes(`${reading.folder}/`)) sharedFiles.push(...rest);
  const bare = (parsedTask: ParsedTask): ParsedTask => ({
    ...parsedTask,
    workHash: hasOtherWork ? parsedTask.workHash : (parsedTask.dbt?.restHash ?? parsedTask.workHash),
    code: parsedTask.code?.filter(({ file }) => !paths.has(file)),
    files: parsedTask.files.filter((path) => hasOtherWork || path !== `${reading.folder || '.'}/`),
  });
  const sides: DbtEffect['sides'] = [bare(old), bare(task)];

  const touching = [...new Set([...changed.flatMap((node) => node.files), ...sharedFiles])];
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
    ...touching.map((file): Change => ({ taskId: task.id, name: 'code', bearing: 'work', from: file, to: file })),
  ];
  const isAlone = sides[0].workHash === sides[1].workHash && sharedFiles.length === 0 && !lacksThreads;
  return {
    sides,
    models: { base, head, changed, changedIds, isAlone },
    changes,
    touchedBy: changed.length > 0 || sharedFiles.length > 0 || lacksThreads ? touching : undefined,
    warning:
      selectsNothing(head) && !selectsNothing(base) ? { kind: 'dbt-selects-nothing', taskId: task.id } : undefined,
    known,
    claimed: [...touching, ...(shape.length > 0 ? known : [])],
  };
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
