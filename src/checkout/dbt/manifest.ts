import { posix } from 'node:path';
import * as z from 'zod';
import type { DbtNode, DbtSide, DbtSource } from '../../model/dbt.js';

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
  version: z.unknown().optional(),
  raw_code: text,
  macro_sql: text,
  // A unit test's is plain text, and says nothing that its other keys do not.
  checksum: z.object({ checksum: z.string() }).nullish().catch(null),
  config: z.record(z.string(), z.unknown()).catch({}),
  depends_on: z.object({ nodes: ids, macros: ids }).default({ nodes: [], macros: [] }),
  // These bear on the work of some kinds of node.
  test_metadata: z.unknown().optional(),
  contract: z.object({ checksum: text }).nullish(),
  identifier: text,
  model: text,
  given: z.unknown().optional(),
  expect: z.unknown().optional(),
});
const entries = z.record(z.string(), entrySchema).default({});
const manifestSchema = z.object({
  metadata: z.object({ project_name: text }),
  nodes: entries,
  sources: entries,
  unit_tests: entries,
  functions: entries,
  macros: entries,
});
type Entry = z.infer<typeof entrySchema>;

export interface Manifest extends Pick<DbtSide, 'nodes' | 'sources'> {
  macros: Map<string, DbtSource & { name: string }>;
}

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
  const { metadata, nodes, sources, unit_tests, functions, macros } = manifestSchema.parse(json);
  const ownMacros = Object.values(macros).filter(({ package_name }) => package_name === metadata.project_name);
  const readByMacros = labelsReadIn(ownMacros.map(({ macro_sql }) => macro_sql).join());
  const sourceOf = (entry: Entry): DbtSource => {
    const { package_name, original_file_path, patch_path, raw_code, macro_sql, checksum, config, depends_on } = entry;
    const isOwn = package_name === (metadata.project_name ?? package_name);
    const paths = isOwn ? [original_file_path, ...(patch_path ? [patch_path.replace(/^.*:\/\//, '')] : [])] : [];
    const { schema, database, alias, identifier, test_metadata, contract, given, expect } = entry;
    const read = [...readByMacros, ...labelsReadIn(raw_code ?? '')];
    const settings = Object.entries(config).filter(
      ([key, value]) => value !== null && (!LABELS.includes(key) || read.includes(key)),
    );
    return {
      files: paths.map((path) => posix.join(folder, path)),
      text: macro_sql || raw_code || (checksum?.checksum ?? ''),
      config: JSON.stringify([
        settings.sort(),
        schema,
        database,
        alias,
        identifier,
        test_metadata,
        contract?.checksum,
        given,
        expect,
      ]),
      calls: depends_on.macros.map((id) => id.slice(id.lastIndexOf('.') + 1)),
    };
  };
  const all = Object.entries({ ...nodes, ...sources, ...unit_tests, ...functions });
  return {
    nodes: new Map(all.map(([id, entry]) => [id, nodeOf(id, entry)])),
    sources: new Map(all.map(([id, entry]) => [id, sourceOf(entry)])),
    macros: new Map(
      Object.entries(macros).map(([id, entry]) => [id, { ...sourceOf(entry), config: '', name: entry.name }]),
    ),
  };
}

/** A macro may choose a warehouse or a limit by a model's `meta` or its tags. */
function labelsReadIn(code: string): string[] {
  return [...code.matchAll(/(?:\.|get\(\s*['"]|\[['"])(meta|tags)/g)].map(([, label = '']) => label);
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
