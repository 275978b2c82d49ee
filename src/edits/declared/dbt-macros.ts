import type { DbtSide, DbtSource } from '../../model/dbt.js';

/** The files of a change. Only the comments or the layout have changed in the `reformatted` ones. */
export interface Files {
  changed: readonly string[];
  reformatted: readonly string[];
}

export type Macro = DbtSource & { name: string };

/** Some macros, by each name that leads to one of them. */
export type Callers = ReadonlyMap<string, Macro>;

export function hasOtherText(old: DbtSource | undefined, now: DbtSource | undefined, { reformatted }: Files): boolean {
  return old?.text !== now?.text && !reformatted.includes(now?.files[0] ?? '');
}

export function editedMacros(base: DbtSide, head: DbtSide, files: Files): Macro[] {
  const all = [...new Map([...base.macros, ...head.macros])];
  return all.filter(([id]) => hasOtherText(base.macros.get(id), head.macros.get(id), files)).map(([, macro]) => macro);
}

const known = new WeakMap<DbtSource, string[]>();

/** dbt's own list lacks what is called only when a model runs, so the text is searched too. */
export function callsOf(source: DbtSource): string[] {
  const kept = known.get(source);
  if (kept) return kept;
  const code = `${source.text} ${source.config}`;
  const variables = [...code.matchAll(/\bvar\(\s*(?:\\?["'](\w+)\\?["']\s*[,)])?/g)].map(
    ([, name = '*']) => `var:${name}`,
  );
  const calls = [...source.calls, ...variables, ...(code.match(/\b\w+(?=\s*\()/g) ?? [])];
  known.set(source, calls);
  return calls;
}

export function callersOf(macros: readonly Macro[], side: DbtSide): Callers {
  const callers = new Map<string, Macro>();
  const add = (name: string, cause: Macro): void => {
    // dbt reaches `snowflake__pad` by a call of `pad`, and a materialization by its name without the adapter's.
    const names = [name, name.replace(/^\w+?__/, ''), /^materialization_\w+(?=_)/.exec(name)?.[0] ?? name];
    for (const callee of name.startsWith('var:') ? [name, 'var:*'] : names)
      if (!callers.has(callee)) callers.set(callee, cause);
  };
  for (const macro of macros) add(macro.name, macro);
  for (let size = 0; size < callers.size;) {
    size = callers.size;
    for (const macro of side.macros.values()) {
      const cause = calledBy(macro, callers);
      if (cause) add(macro.name, cause);
    }
  }
  return callers;
}

/** One of the macros that some code leads to. `materialized` is a model's. */
export function calledBy(source: DbtSource, callers: Callers, materialized?: string): Macro | undefined {
  if (callers.size === 0) return undefined;
  const name = callsOf(source).find((callee) => callers.has(callee));
  return callers.get(name ?? `materialization_${materialized}`);
}

/** Tells the nodes whose own code, or a macro of the team's or of a package's, matches a pattern. */
export function matcherOf(pattern: RegExp, side: DbtSide): (source: DbtSource, materialized?: string) => boolean {
  let callers: Callers | undefined;
  return (source, materialized) => {
    callers ??= callersOf(
      [...side.macros.values()].filter(({ text, isBuiltIn }) => !isBuiltIn && pattern.test(text)),
      side,
    );
    return pattern.test(source.text + source.config) || calledBy(source, callers, materialized) !== undefined;
  };
}
