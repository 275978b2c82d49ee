import { type ChangedNode, type DbtSide, isInlined, isSelectedIn, nodesInOrder } from '../../model/dbt.js';
import {
  calledBy,
  callersOf,
  callsOf,
  editedMacros,
  type Files,
  hasOtherText,
  type Macro,
  matcherOf,
} from './dbt-macros.js';

const READS_LABELS = /\b(model|node|config)(\.|\.get\(\s*\\?['"]|\[\\?['"])(columns|meta|tags)/;
const READS_GRAPH = /\bgraph(\.|\[\\?['"])(nodes|sources)/;

export interface CodeChange {
  /** Those that the task runs. */
  changed: ChangedNode[];
  changedIds: Set<string>;
  /** The changed files that may bear on every node, or on the task's other dbt commands. */
  sharedFiles: string[];
}

/** The nodes whose work may differ between two sides: by their own SQL or config, a macro, or a view that they read. */
export function codeChangeOf(base: DbtSide, head: DbtSide, files: Files): CodeChange {
  const edited = editedMacros(base, head, files);
  const macros = callersOf(edited, head);
  const readsLabels = matcherOf(READS_LABELS, head);
  const readsGraph = matcherOf(READS_GRAPH, head);
  const graphFiles = filesOfGraphChange(base, head, files);
  // Another schema or alias is another table.
  const reachesReaders = ({ node }: ChangedNode): boolean => {
    const old = base.nodes.get(node.id);
    return isInlined(node) || old?.schema !== node.schema || old?.alias !== node.alias;
  };
  const all = new Map<string, ChangedNode>();
  for (const node of nodesInOrder(head)) {
    const [old, now] = [base.sources.get(node.id), head.sources.get(node.id)];
    if (!now) continue;
    const was = base.nodes.get(node.id)?.materialized;
    const changedFiles = now.files.filter((file) => files.changed.includes(file));
    const macro = calledBy(now, macros, node.materialized);
    const isGuess = macro !== undefined && callsOf(now).includes('var:*') && !callsOf(now).includes(macro.name);
    const hasOtherConfig =
      old?.config !== now.config || (old.labels !== now.labels && readsLabels(now, node.materialized));
    const upstream = node.after
      .map((id) => all.get(id))
      .find(
        (other) =>
          other && other.why !== 'new' && other.why !== 'moved' && reachesReaders(other) && !runsByItself(other, head),
      );
    const found = { node, was: was === node.materialized ? undefined : was };
    // A large seed's checksum is only its path.
    const isOtherSeed = node.kind === 'seed' && changedFiles.includes(now.files[0] ?? '');
    if (!old) all.set(node.id, { node, why: 'new', files: changedFiles });
    else if (hasOtherText(old, now, files) || isOtherSeed)
      all.set(node.id, { ...found, why: 'sql', files: changedFiles.slice(0, 1) });
    else if (hasOtherConfig && !macro)
      all.set(node.id, {
        ...found,
        why: 'config',
        files: changedFiles.length > 0 ? changedFiles : projectFilesAmong(head, files),
      });
    else if (macro) all.set(node.id, { ...found, why: 'macro', through: macro.name, files: macro.files, isGuess });
    else if (upstream) all.set(node.id, { node, why: 'upstream', through: upstream.node.name, files: upstream.files });
    // Packages read the graph in their hooks, only to describe it.
    else if (graphFiles && node.kind !== 'hook' && readsGraph(now))
      all.set(node.id, { node, why: 'upstream', files: graphFiles, isGuess: true });
    else if (isSelectedIn(head, node.id) && !isSelectedIn(base, node.id))
      all.set(node.id, { node, why: 'moved', files: changedFiles });
  }

  const sharedFiles = [...head.settings]
    .filter(([file, text]) => (base.settings.get(file) ?? '') !== text)
    .map(([file]) => file);
  sharedFiles.push(...unreachedAmong(edited, base, head).flatMap((macro) => macro.files));
  for (const word of head.otherWords) sharedFiles.push(...(macros.get(word)?.files ?? []));
  if (head.otherWords.includes('freshness')) {
    const sources = [...head.nodes.values()].filter(({ kind }) => kind === 'source');
    const listing = new Set(sources.flatMap(({ id }) => head.sources.get(id)?.files ?? []));
    sharedFiles.push(...files.changed.filter((file) => listing.has(file)));
  }
  return {
    changed: [...all.values()].filter((node) => runsByItself(node, head)),
    changedIds: new Set(all.keys()),
    sharedFiles,
  };
}

/** dbt calls some macros by names that it works out, so an edited one that no node names may be any node's. */
function unreachedAmong(edited: readonly Macro[], base: DbtSide, head: DbtSide): Macro[] {
  const names = new Set([...base.macros.values()].map(({ name }) => name));
  const kept = new Set(head.macros.values());
  return edited.filter((macro) => {
    if (macro.name.startsWith('var:') || !names.has(macro.name) || !kept.has(macro)) return false;
    const callers = callersOf([macro], head);
    return ![...head.sources].some(([id, source]) => calledBy(source, callers, head.nodes.get(id)?.materialized));
  });
}

/** Undefined if what dbt's `graph` holds is the same, apart from the nodes' SQL. */
function filesOfGraphChange(base: DbtSide, head: DbtSide, files: Files): string[] | undefined {
  const differing = [...new Map([...base.sources, ...head.sources])].filter(([id]) => {
    const [old, now] = [base.sources.get(id), head.sources.get(id)];
    return !id.startsWith('test.') && (old?.config !== now?.config || old?.labels !== now?.labels);
  });
  const sourceFiles = new Set(differing.flatMap(([, source]) => source.files));
  return differing.length > 0
    ? files.changed.filter((file) => sourceFiles.has(file) || head.settings.has(file))
    : undefined;
}

function runsByItself({ node }: ChangedNode, side: DbtSide): boolean {
  return node.materialized !== 'ephemeral' && isSelectedIn(side, node.id);
}

function projectFilesAmong({ settings }: DbtSide, { changed }: Files): string[] {
  return changed.filter((file) => settings.has(file));
}
