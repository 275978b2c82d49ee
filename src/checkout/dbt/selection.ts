import { group } from 'd3-array';
import * as z from 'zod';
import type { CommandLine } from './command-lines.js';
import { type Member, matcherOf } from './selector-methods.js';

// dbt's rules for choosing nodes. Following them here saves a start of dbt for each selection.

/** What a selection is worked out on. */
export interface Selectable {
  /** Without those that are disabled. */
  members: ReadonlyMap<string, Member>;
  projectName: string;
  /** As in selectors.yml, by name. */
  selectors: ReadonlyMap<string, { definition?: unknown; default?: unknown }>;
}

/** The nodes that are chosen, and those together with the tests that more of a selection may yet bring in. */
interface Chosen {
  ids: Set<string>;
  withTests: Set<string>;
}

type SetOperation = 'union' | 'intersection' | 'difference';

const CRITERION = /^(@)?(?:(\d*)(\+))?(?:([\w.]+):)?(.*?)(?:(\+)(\d*))?$/s;
const depth = z.coerce.number().nullish();
const criterionSchema = z.object({
  method: z.string(),
  value: z.coerce.string(),
  childrens_parents: z.unknown().optional(),
  parents: z.unknown().optional(),
  parents_depth: depth,
  children: z.unknown().optional(),
  children_depth: depth,
  indirect_selection: z.string().optional(),
  exclude: z.array(z.unknown()).optional(),
});
type Criterion = z.infer<typeof criterionSchema>;
const listsSchema = z.object({
  union: z.array(z.unknown()).optional(),
  intersection: z.array(z.unknown()).optional(),
  exclude: z.array(z.unknown()).optional(),
});

/** It takes an earlier run, or is not dbt's way to write a selection. */
class UnknownSelection extends Error {}

/** The ids that a command selects, of any kind. Undefined if the project alone does not tell. */
export function selectedBy(
  flags: CommandLine['flags'],
  project: Selectable,
  indirect: string,
): Set<string> | undefined {
  const [include, exclude] = [flags.get('select') ?? [], flags.get('exclude') ?? []];
  const [usual] = [...project.selectors].find(([, selector]) => selector.default === true) ?? [];
  const name = flags.get('selector')?.[0] ?? (include.length + exclude.length === 0 ? usual : undefined);
  const selector = new Selector(project, indirect);
  let ids: Set<string>;
  try {
    if (name !== undefined) ({ ids } = selector.defined(project.selectors.get(name)?.definition));
    else {
      const sides = [include.length > 0 ? include : ['fqn:*', 'source:*'], exclude].map((words) => selector.of(words));
      ({ ids } = selector.combined('difference', sides));
    }
  } catch (error) {
    if (error instanceof UnknownSelection) return undefined;
    throw error;
  }

  const typesIn = (flag: string): string[] =>
    [...(flags.get(flag) ?? []), ...(flags.get(`${flag}s`) ?? [])].flatMap((words) => words.split(' '));
  const [kept, dropped] = [typesIn('resource-type'), typesIn('exclude-resource-type')];
  const keepsAll = kept.length === 0 || kept.includes('all') || kept.includes('default');
  for (const id of ids) {
    const { type, isEmpty } = project.members.get(id)!;
    if (isEmpty || dropped.includes(type) || !(keepsAll || kept.includes(type))) ids.delete(id);
  }
  return ids;
}

const knownChildren = new WeakMap<Selectable, Map<string, { id: string }[]>>();

class Selector {
  private readonly children: Map<string, { id: string }[]>;

  /** `indirect` is dbt's `--indirect-selection`. */
  constructor(
    private readonly project: Selectable,
    private readonly indirect: string,
  ) {
    const edges = (): { id: string; parent: string }[] =>
      [...project.members].flatMap(([id, { after }]) => after.map((parent) => ({ id, parent })));
    this.children = knownChildren.get(project) ?? group(edges(), ({ parent }) => parent);
    knownChildren.set(project, this.children);
  }

  /** As on a command line, where a space is a union and a comma an intersection. */
  of(words: readonly string[]): Chosen {
    const intersections = words
      .flatMap((word) => word.split(' '))
      .filter((word) => word !== '')
      .map((word) => {
        const parts = word.split(',').map((part) => this.meeting(criterionIn(part)));
        return this.combined('intersection', parts, this.indirect);
      });
    return this.combined('union', intersections, this.indirect);
  }

  /** As in selectors.yml. */
  defined(definition: unknown): Chosen {
    if (typeof definition === 'string') return this.meeting(criterionIn(definition));
    const { union, intersection } = listsSchema.safeParse(definition).data ?? {};
    const parts = union ?? intersection;
    if (!parts) {
      const { data } = criterionSchema.safeParse(definition);
      if (!data) throw new UnknownSelection();
      return this.without(this.meeting(data), data.exclude);
    }
    const excludedBy = (part: unknown): unknown[] | undefined => listsSchema.safeParse(part).data?.exclude;
    const included = parts.filter((part) => !excludedBy(part)).map((part) => this.defined(part));
    return this.without(this.combined(union ? 'union' : 'intersection', included), parts.map(excludedBy).find(Boolean));
  }

  combined(operation: SetOperation, parts: readonly Chosen[], indirect = 'eager'): Chosen {
    const [ids, withTests] = [parts.map((part) => part.ids), parts.map((part) => part.withTests)];
    const chosen = { ids: applied(operation, ids), withTests: applied(operation, withTests) };
    if (indirect !== 'cautious' && indirect !== 'buildable') return chosen;
    const built = indirect === 'cautious' ? chosen.ids : this.withAncestors(chosen.ids);
    for (const id of chosen.withTests) {
      const { type, after } = this.project.members.get(id)!;
      if (type === 'test' && after.every((parent) => built.has(parent))) chosen.ids.add(id);
    }
    return chosen;
  }

  private without(chosen: Chosen, excluded: readonly unknown[] = []): Chosen {
    const others = excluded.map((part) => this.defined(part));
    return others.length > 0 ? this.combined('difference', [chosen, this.combined('union', others)]) : chosen;
  }

  private meeting(criterion: Criterion): Chosen {
    const { members, projectName } = this.project;
    const matches = matcherOf(criterion.method, criterion.value, projectName);
    if (!matches) throw new UnknownSelection();
    const named = [...members].filter(([, member]) => matches(member)).map(([id]) => id);
    const childrenOf = (id: string): string[] => (this.children.get(id) ?? []).map((child) => child.id);
    const selected = new Set([
      ...named,
      ...(criterion.childrens_parents ? this.withAncestors(within(Infinity, named, childrenOf)) : []),
      ...(criterion.parents ? this.withAncestors(named, criterion.parents_depth ?? Infinity) : []),
      ...(criterion.children ? within(criterion.children_depth ?? Infinity, named, childrenOf) : []),
    ]);

    const indirect = criterion.indirect_selection ?? this.indirect;
    const chosen = { ids: new Set(selected), withTests: new Set(selected) };
    const built = indirect === 'buildable' ? this.withAncestors(selected) : selected;
    const isThere = (id: string): boolean =>
      built.has(id) || (indirect === 'buildable' && members.get(id)?.type === 'source');
    for (const id of indirect === 'empty' ? [] : [...selected].flatMap(childrenOf)) {
      const { type, after } = members.get(id)!;
      if (type !== 'test' && type !== 'unit_test') continue;
      chosen.withTests.add(id);
      if (indirect === 'eager' || after.every(isThere)) chosen.ids.add(id);
    }
    return chosen;
  }

  private withAncestors(ids: Iterable<string>, steps = Infinity): Set<string> {
    const { members } = this.project;
    return within(steps, ids, (id) => members.get(id)!.after.filter((parent) => members.has(parent)));
  }
}

function criterionIn(text: string): Criterion {
  const [, at, above, parents, method, value = '', children, below] = CRITERION.exec(text) ?? [];
  const usualMethod = value.includes('/') ? 'path' : /\.(sql|py|csv)$/i.test(value) ? 'file' : 'fqn';
  return {
    method: method ?? usualMethod,
    value,
    childrens_parents: at,
    parents,
    parents_depth: above ? Number(above) : undefined,
    children,
    children_depth: below ? Number(below) : undefined,
  };
}

/** Some nodes, and those that are so many steps from them. */
function within(steps: number, ids: Iterable<string>, nextOf: (id: string) => readonly string[]): Set<string> {
  const reached = new Set(ids);
  let layer = [...reached];
  for (let step = 0; step < steps && layer.length > 0; step++) {
    layer = [...new Set(layer.flatMap(nextOf))].filter((id) => !reached.has(id));
    for (const id of layer) reached.add(id);
  }
  return reached;
}

function applied(operation: SetOperation, [first = new Set(), ...others]: readonly Set<string>[]): Set<string> {
  if (operation === 'union') return new Set([first, ...others].flatMap((ids) => [...ids]));
  return new Set([...first].filter((id) => others.every((ids) => ids.has(id) === (operation === 'intersection'))));
}
