import { posix } from 'node:path';
import * as z from 'zod';
import type { DbtNode, DbtSide, DbtSource } from '../../model/dbt.js';
import type { Selectable } from './selection.js';
import type { Member } from './selector-methods.js';

const text = z.string().nullish();
const ids = z.array(z.string()).default([]);
const entrySchema = z.object({
  resource_type: z.string(),
  name: z.string(),
  package_name: z.string(),
  original_file_path: z.string(),
  patch_path: text,
  alias: text,
  schema: text,
  database: text,
  version: z.union([z.string(), z.number()]).nullish().catch(null),
  latest_version: z.union([z.string(), z.number()]).nullish().catch(null),
  fqn: ids,
  tags: ids.catch([]),
  access: text,
  source_name: text,
  refs: z.array(z.object({ name: z.string() })).catch([]),
  sources: z.array(z.tuple([z.string(), z.string()])).catch([]),
  raw_code: text,
  macro_sql: text,
  // A unit test's is plain text, and says nothing that its other keys do not.
  checksum: z.object({ checksum: z.string() }).nullish().catch(null),
  config: z.record(z.string(), z.unknown()).catch({}),
  depends_on: z.object({ nodes: ids, macros: ids }).default({ nodes: [], macros: [] }),
  // These bear on the work of some kinds of node.
  test_metadata: z.looseObject({ name: z.string() }).nullish(),
  contract: z.object({ checksum: text }).nullish(),
  identifier: text,
  model: text,
  meta: z.unknown().optional(),
  source_meta: z.unknown().optional(),
  external: z.unknown().optional(),
  columns: z
    .custom<Record<string, Record<string, unknown>>>((value) => typeof value === 'object' && value !== null)
    .catch({}),
  given: z.unknown().optional(),
  expect: z.unknown().optional(),
});
const entries = z.record(z.string(), entrySchema).default({});
const manifestSchema = z.object({
  metadata: z.object({ project_name: text, adapter_type: text }),
  nodes: entries,
  sources: entries,
  unit_tests: entries,
  functions: entries,
  macros: entries,
  exposures: entries,
  metrics: entries,
  semantic_models: entries,
  saved_queries: entries,
  disabled: z.record(z.string(), z.array(z.object({ name: z.string(), source_name: text }))).catch({}),
  selectors: z
    .record(z.string(), z.object({ definition: z.unknown().optional(), default: z.unknown().optional() }))
    .catch({}),
});
type Entry = z.infer<typeof entrySchema>;

export type Manifest = Pick<DbtSide, 'nodes' | 'sources' | 'macros' | 'lostRefs'> & Selectable;

const KINDS: Partial<Record<string, DbtNode['kind']>> = {
  model: 'model',
  seed: 'seed',
  snapshot: 'snapshot',
  test: 'test',
  unit_test: 'unit-test',
  operation: 'hook',
};
/** Only people read these, or they choose nodes, which dbt is asked about. */
const LABELS = [
  'docs',
  'meta',
  'tags',
  'group',
  'access',
  'description',
  'freshness',
  'loaded_at_field',
  'loaded_at_query',
];

/** `folder` is the project's, from the repository's root. */
export function manifestOf(json: unknown, folder: string): Manifest {
  const { metadata, nodes, sources, unit_tests, functions, macros, disabled, selectors, ...unrun } =
    manifestSchema.parse(json);
  const sourceOf = (entry: Entry): DbtSource => {
    const { package_name, raw_code, macro_sql, checksum, config, depends_on } = entry;
    const isOwn = package_name === (metadata.project_name ?? package_name);
    const paths = isOwn ? filesOf(entry) : [];
    const { schema, database, alias, identifier, test_metadata, contract, given, expect } = entry;
    const settings = Object.entries(config).filter(([key, value]) => value !== null && !LABELS.includes(key));
    // Adapters take the place of a source's files from its meta.
    const place = entry.resource_type === 'source' && [
      entry.external,
      ...[entry.meta, entry.source_meta, config.meta].map(withoutOwners),
    ];
    const columns = Object.values(entry.columns).map(({ name, data_type, meta, config: columnConfig }) => [
      name,
      data_type,
      meta,
      columnConfig,
    ]);
    const strategies = [
      `get_incremental_${String(config.incremental_strategy)}_sql`,
      `snapshot_${String(config.strategy)}_strategy`,
    ];
    return {
      labels: sortedJson([config.meta, config.tags, columns]),
      files: paths.map((path) => posix.join(folder, path)),
      text: macro_sql || raw_code || (checksum?.checksum ?? ''),
      config: sortedJson([
        Object.fromEntries(settings),
        place,
        schema,
        database,
        alias,
        identifier,
        test_metadata,
        contract?.checksum,
        given,
        expect,
      ]),
      calls: [...depends_on.macros.map((id) => id.slice(id.lastIndexOf('.') + 1)), ...strategies],
    };
  };
  const all = Object.entries({ ...nodes, ...sources, ...unit_tests, ...functions });
  const names = new Set([...all.map(([, entry]) => entry), ...Object.values(disabled).flat()].map(referenceTo));
  const lostRefs = all.flatMap(([, entry]) => {
    const isLost = entry.resource_type === 'test' && entry.config.enabled === false;
    const wanted = isLost ? [...entry.refs.map(referenceTo), ...entry.sources.map((source) => source.join('.'))] : [];
    const file = posix.join(folder, entry.original_file_path);
    return wanted.filter((name) => !names.has(name)).map((name) => ({ file, name }));
  });
  const enabled = [...all, ...Object.values(unrun).flatMap((byId) => Object.entries(byId))].filter(
    ([, { config }]) => config.enabled !== false,
  );
  return {
    lostRefs,
    members: new Map(enabled.map(([id, entry]) => [id, memberOf(entry)])),
    projectName: metadata.project_name ?? '',
    selectors: new Map(Object.entries(selectors)),
    nodes: new Map(all.map(([id, entry]) => [id, nodeOf(id, entry)])),
    sources: new Map(all.map(([id, entry]) => [id, sourceOf(entry)])),
    macros: new Map(
      Object.entries(macros).map(([id, entry]) => {
        const isBuiltIn = ['dbt', `dbt_${metadata.adapter_type}`].includes(entry.package_name);
        return [id, { ...sourceOf(entry), config: '', name: entry.name, isBuiltIn }];
      }),
    ),
  };
}

function filesOf({ original_file_path, patch_path }: Entry): string[] {
  return [original_file_path, ...(patch_path ? [patch_path.replace(/^.*:\/\//, '')] : [])];
}

function referenceTo({ name, source_name }: Pick<Entry, 'name' | 'source_name'>): string {
  return source_name ? `${source_name}.${name}` : name;
}

/** dbt gives the keys of a model's `config()` in any order. */
function sortedJson(value: unknown): string {
  return JSON.stringify(value, (_, item: unknown) =>
    typeof item === 'object' && item !== null && !Array.isArray(item)
      ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)))
      : item,
  );
}

function withoutOwners(meta: unknown): unknown {
  return Object.fromEntries(Object.entries(meta ?? {}).filter(([key]) => !/owner|contact|team|description/i.test(key)));
}

function memberOf(entry: Entry): Member {
  const { resource_type: type, name, fqn, tags, config, version, latest_version: latest } = entry;
  const order = String(version).localeCompare(String(latest), 'en', { numeric: true });
  return {
    type,
    name,
    packageName: entry.package_name,
    fqn,
    after: entry.depends_on.nodes,
    files: filesOf(entry),
    tags: type === 'unit_test' ? ids.catch([]).parse(config.tags) : tags,
    config,
    isEmpty: type !== 'seed' && entry.raw_code?.trim() === '',
    sourceName: entry.source_name ?? undefined,
    testName: entry.test_metadata?.name,
    access: entry.access ?? undefined,
    version:
      type !== 'model' || version == null ? undefined : order === 0 ? 'latest' : order < 0 ? 'old' : 'prerelease',
  };
}

function nodeOf(id: string, entry: Entry): DbtNode {
  const { resource_type, name, alias, schema, version, config, depends_on, model } = entry;
  const kind = KINDS[resource_type] ?? 'source';
  const node = { id, kind, name, alias: name, after: [...new Set(depends_on.nodes)].sort() };
  if (kind === 'unit-test') return { ...node, alias: `${model}::${name}` };
  if (kind === 'hook') {
    const logged = name.replace(/-(on-run-\w+)-(\d+)$/, '.$1.$2');
    return { ...node, name: logged, alias: logged, after: [] };
  }
  if (kind === 'test' || kind === 'source') return node;
  return {
    ...node,
    name: (version != null && alias) || name,
    alias: alias ?? name,
    schema: schema ?? undefined,
    materialized: typeof config.materialized === 'string' ? config.materialized : undefined,
    isMicrobatch: config.incremental_strategy === 'microbatch' && config.concurrent_batches !== false,
  };
}
