import {
  type ChangedNode,
  type DbtSide,
  type DbtSource,
  isInlined,
  isSelectedIn,
  nodesInOrder,
} from '../../model/dbt.js';

/** The files of a change. Only the comments or the layout have changed in the `reformatted` ones. */
export interface Files {
  changed: readonly string[];
  reformatted: readonly string[];
}

/** A macro that has changed, or that calls one which has. */
interface Edited {
  name: string;
  files: readonly string[];
}

export interface CodeChange {
  /** Those that the task runs. */
  changed: ChangedNode[];
  changedIds: Set<string>;
  /** The changed files that may bear on every node, or on the task's other dbt commands. */
  sharedFiles: string[];
}

/** The nodes whose work may differ between two sides: by their own SQL or config, a macro, or a view that they read. */
export function codeChangeOf(base: DbtSide, head: DbtSide, files: Files): CodeChange {
  const macros = editedMacros(base, head, files);
  const all = new Map<string, ChangedNode>();
  for (const node of nodesInOrder(head)) {
    const [old, now] = [base.sources.get(node.id), head.sources.get(node.id)];
    if (!now) continue;
    const was = base.nodes.get(node.id)?.materialized;
    const own = now.files.filter((file) => files.changed.includes(file));
    const calls = macros.size > 0 ? [...callsOf(now), `materialization_${node.materialized}`] : [];
    const macro = calls.map((name) => macros.get(name)).find(Boolean);
    const upstream = node.after
      .map((id) => all.get(id))
      .find((other) => other && other.why !== 'new' && isInlined(other.node) && !runsByItself(other, head));
    const found = { node, was: was === node.materialized ? undefined : was };
    // A large seed's checksum is only its path.
    const isOtherSeed = node.kind === 'seed' && own.includes(now.files[0] ?? '');
    if (!old || (isSelectedIn(head, node.id) && !isSelectedIn(base, node.id)))
      all.set(node.id, { node, why: 'new', files: own });
    else if (hasOtherText(old, now, files) || isOtherSeed)
      all.set(node.id, { ...found, why: 'sql', files: own.slice(0, 1) });
    else if (old.config !== now.config && !macro)
      all.set(node.id, { ...found, why: 'config', files: own.length > 0 ? own : projectFilesAmong(head, files) });
    else if (macro) all.set(node.id, { ...found, why: 'macro', through: macro.name, files: macro.files });
    else if (upstream) all.set(node.id, { node, why: 'upstream', through: upstream.node.name, files: upstream.files });
  }

  const sharedFiles = [...head.settings]
    .filter(([file, text]) => base.settings.get(file) !== text)
    .map(([file]) => file);
  for (const word of head.otherWords) sharedFiles.push(...(macros.get(word)?.files ?? []));
  if (head.otherWords.includes('freshness')) {
    const sources = [...head.nodes.values()].filter(({ kind }) => kind === 'source');
    const listing = new Set(sources.flatMap(({ id }) => head.sources.get(id)?.files ?? []));
    sharedFiles.push(...files.changed.filter((file) => listing.has(file)));
  }
  return {
    changed: [...all.values()].filter((own) => runsByItself(own, head)),
    changedIds: new Set(all.keys()),
    sharedFiles,
  };
}

function runsByItself({ node }: ChangedNode, side: DbtSide): boolean {
  return node.materialized !== 'ephemeral' && isSelectedIn(side, node.id);
}

function projectFilesAmong({ settings }: DbtSide, { changed }: Files): string[] {
  return changed.filter((file) => settings.has(file));
}

function hasOtherText(old: DbtSource | undefined, now: DbtSource | undefined, { reformatted }: Files): boolean {
  return old?.text !== now?.text && !reformatted.includes(now?.files[0] ?? '');
}

/** dbt's own list lacks what is called only when a model runs, so the text is searched too. */
function callsOf({ text, config, calls }: DbtSource): string[] {
  const code = `${text} ${config}`;
  const variables = [...code.matchAll(/\bvar\(\s*(?:\\?["'](\w+)\\?["']\s*[,)])?/g)].map(
    ([, name = '*']) => `var:${name}`,
  );
  return [...calls, ...variables, ...(code.match(/\b\w+(?=\s*\()/g) ?? [])];
}

/** By each name that leads to them. */
function editedMacros(base: DbtSide, head: DbtSide, files: Files): Map<string, Edited> {
  const edited = new Map<string, Edited>();
  const add = (name: string, cause: Edited): void => {
    // dbt reaches `snowflake__pad` by a call of `pad`, and a materialization by its first two words.
    const names = [name, name.replace(/^\w+?__/, ''), /^materialization_\w+(?=_)/.exec(name)?.[0] ?? name];
    for (const own of name.startsWith('var:') ? [name, 'var:*'] : names) if (!edited.has(own)) edited.set(own, cause);
  };
  for (const [id, macro] of new Map([...base.macros, ...head.macros])) {
    if (hasOtherText(base.macros.get(id), head.macros.get(id), files)) add(macro.name, macro);
  }
  const callers = edited.size > 0 ? [...head.macros.values()].map((macro) => ({ macro, calls: callsOf(macro) })) : [];
  for (let size = 0; size < edited.size;) {
    size = edited.size;
    for (const { macro, calls } of callers) {
      const cause = calls.map((name) => edited.get(name)).find(Boolean);
      if (cause) add(macro.name, cause);
    }
  }
  return edited;
}
