import { greatest, max } from 'd3-array';
import * as z from 'zod';
import type { DagFacts } from '../model/facts.js';
import { LongpoleError } from '../model/errors.js';
import type { Profile } from '../model/profile.js';
import { Baseline, type Entry, type ListedPools, type StoredMemory } from './baseline.js';
import { decode, poolsOf } from './decode.js';
import { encode, storedPoolsOf } from './encode.js';
import { hasGroupNames, withoutGroupNames } from './group-names.js';
import { factsOf } from './inferred.js';
import { memorySchema } from './memory-schema.js';
import { decodeMemory } from './memory.js';
import { fromFormat1, fromFormat2, fromFormat3 } from './migration.js';
import { history1, history2, history3, type HistoryInFormat2, olderOutline } from './older-schemas.js';
import { retained } from './retention.js';
import { dagSchema, fileSchema, firstIssueOf, FORMAT, outlineSchema, type StoredDag } from './schema.js';

/**
 * Reads the file's outline. Each DAG's runs are checked when they are first used. `name` says where the text came from.
 * Unless `quotesLogs`, what it holds of a log's words is neither shown nor written back.
 */
export function parseBaseline(text: string, name: string, quotesLogs = false): Baseline {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw corrupt(name, text.trim() === '' ? 'it is empty' : 'it is not valid JSON');
  }
  const newer = z.object({ format: z.number().gt(FORMAT) }).safeParse(json).data;
  if (newer) {
    throw new LongpoleError(
      `The baseline ${name} is in the newer format ${newer.format}, and was left as it is. Upgrade Longpole.`,
    );
  }
  const { format, dags, pools, watch } = checked(fileSchema, json, name, []);
  const sources = dags.map((dag, index): Source => ({ dag, name, path: ['dags', index], quotesLogs }));
  const entries =
    format === FORMAT ? sources.map(entryOf) : olderEntriesOf(sources, format, Date.parse(watch?.date ?? '') || 0);
  if (new Set(entries.map(([key]) => key)).size < entries.length) throw corrupt(name, 'dags: a key is repeated');
  return new Baseline(
    new Map(entries.map(([key, entry]) => [key, [entry]])),
    watch && memoryIn(JSON.stringify(watch), Date.parse(watch.date), name),
    pools && { ...poolsOf(pools.pools), unlimited: pools.unlimited, atMs: Date.parse(pools.date) },
  );
}

/** One DAG's JSON, and where it stands. */
interface Source {
  dag: unknown;
  name: string;
  path: PropertyKey[];
  quotesLogs: boolean;
}

function memoryIn(text: string, atMs: number, name: string): StoredMemory {
  return { atMs, text, memory: once(() => decodeMemory(checked(memorySchema, JSON.parse(text), name, ['watch']))) };
}

function once<T>(work: () => T): () => T {
  let result: T | undefined;
  return () => (result ??= work());
}

function entryOf({ dag, name, path, quotesLogs }: Source): [string, Entry] {
  const { key, dag_id: dagId, outline } = checked(outlineSchema, dag, name, path);
  let packed = dag;
  const read = (): StoredDag => checked(dagSchema, packed, name, path);
  const mustHide = ({ step_names }: StoredDag): boolean => !quotesLogs && hasGroupNames(step_names);
  const unpack = (stored: StoredDag): DagFacts =>
    mustHide(stored) ? withoutGroupNames(decode(stored)) : decode(stored);
  const facts = once(() => {
    const stored = read();
    packed = undefined;
    return unpack(stored);
  });
  const copy = (): DagFacts => (packed ? unpack(read()) : facts());
  const { newest_ms: newestMs, read_ms: readMs, awaited: awaitedIds, sizes } = outline;
  const text = (): string | undefined => (!packed || mustHide(read()) ? undefined : JSON.stringify(packed));
  return [key, { dagId, newestMs, readMs, pools: poolsOf(outline.pools), awaitedIds, sizes, facts, copy, text }];
}

/** `watchedMs` is when `watch` last wrote the file, or 0. */
function olderEntriesOf(sources: readonly Source[], format: number, watchedMs: number): [string, Entry][] {
  const outlines = sources.map(({ dag, name, path }) => checked(olderOutline, dag, name, path));
  const endMsOf = (run: { end_date: string } | undefined): number => Date.parse(run?.end_date ?? '') || 0;
  const readMs = Math.max(watchedMs, max(outlines, ({ runs }) => max(runs, endMsOf)) ?? 0);
  return outlines.map(({ key, runs }, index) => {
    const { dag, name, path, quotesLogs } = sources[index]!;
    const text = JSON.stringify(dag);
    const facts = once(() => {
      const json: unknown = JSON.parse(text);
      const older = (): HistoryInFormat2 =>
        format === 1 ? fromFormat1(checked(history1, json, name, path)) : checked(history2, json, name, path);
      const history = format === 3 ? checked(history3, json, name, path) : fromFormat2(older());
      const migrated = fromFormat3(history, readMs);
      return !quotesLogs && hasGroupNames(history.step_names) ? withoutGroupNames(migrated) : migrated;
    });
    const newest = greatest(runs, endMsOf);
    const awaitedIds = [...new Set(runs.flatMap(({ links = [] }) => links.map((link) => link.dag_id)))];
    const sizes = runs.map((run) => [endMsOf(run), run.work_seconds] as const);
    return [key, { newestMs: endMsOf(newest), readMs, pools: poolsOf(newest?.pools ?? []), awaitedIds, sizes, facts }];
  });
}

function checked<T>(schema: z.ZodType<T>, json: unknown, name: string, path: readonly PropertyKey[]): T {
  const { data, error } = schema.safeParse(json);
  if (!error) return data;
  throw corrupt(name, firstIssueOf(error, path));
}

function corrupt(name: string, why: string): LongpoleError {
  return new LongpoleError(
    `The baseline ${name} is corrupt (${why}) and was left as it is. Restore it, or delete it to start anew.`,
  );
}

/** Why some runs could not be read back once they were stored, if they could not. */
export function whyUnstorable(runs: readonly Profile[]): string | undefined {
  const { error } = dagSchema.safeParse(encode('', factsOf(runs)));
  return error && 'a baseline cannot hold one of its values';
}

/** One DAG's line of the file. It is checked as a reader will check it, so a file that is written can be read. */
export function lineOf(baseline: Baseline, key: string, share?: number): string {
  const [entry, ...others] = baseline.entries.get(key) ?? [];
  const text = others.length === 0 && share === undefined ? entry?.text?.() : undefined;
  if (text !== undefined) return text;
  const facts = baseline.factsOf(key);
  const stored = encode(key, share === undefined ? facts : retained(facts, share));
  const { error } = dagSchema.safeParse(stored);
  if (error) {
    throw new LongpoleError(
      `The runs of ${key} cannot be stored (${firstIssueOf(error, [])}), so nothing was written.`,
    );
  }
  return JSON.stringify(stored);
}

export function fileOf(
  lines: readonly string[],
  watch: StoredMemory | undefined,
  pools: ListedPools | undefined,
): string {
  const listed =
    pools &&
    JSON.stringify({
      date: new Date(pools.atMs).toISOString(),
      pools: storedPoolsOf(pools),
      unlimited: pools.unlimited.length > 0 ? pools.unlimited : undefined,
    });
  const rest = `${listed ? `,\n"pools":${listed}` : ''}${watch ? `,\n"watch":${watch.text}` : ''}`;
  return `{"format":${FORMAT},"dags":[\n${lines.join(',\n')}\n]${rest}}\n`;
}

/** However large it comes out. */
export function serializeBaseline(baseline: Baseline): string {
  const keys = baseline.keys().sort();
  return fileOf(
    keys.map((key) => lineOf(baseline, key)),
    baseline.watch,
    baseline.listedPools,
  );
}
