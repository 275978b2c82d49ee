import { greatest } from 'd3-array';
import * as z from 'zod';
import { LongpoleError } from '../model/errors.js';
import type { Profile } from '../model/profile.js';
import type { Memory } from '../model/watch.js';
import { Baseline, type Entry, type StoredMemory } from './baseline.js';
import { decode, poolsOf } from './decode.js';
import { encode } from './encode.js';
import { withoutGroupNames } from './group-names.js';
import { decodeMemory, encodeMemory, memorySchema } from './memory.js';
import { fromFormat1, fromFormat2 } from './migration.js';
import { type Keep, retained } from './retention.js';
import { fileSchema, FORMAT, history1, history2, history3, outlineSchema, type StoredHistory } from './schema.js';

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
  const { format, dags, watch } = checked(fileSchema, json, name, []);
  const entries = new Map<string, Entry[]>();
  for (const [index, dag] of dags.entries()) {
    const outline = checked(outlineSchema, dag, name, ['dags', index]);
    if (entries.has(outline.key)) throw corrupt(name, 'dags: a key is repeated');
    // As text, a DAG's runs take a fifth of the memory.
    entries.set(outline.key, [entryOf(outline, JSON.stringify(dag), { format, name, index, quotesLogs })]);
  }
  return new Baseline(entries, watch && memoryIn(JSON.stringify(watch), Date.parse(watch.date), name));
}

function memoryIn(text: string, atMs: number, name: string): StoredMemory {
  return { atMs, text, memory: () => decodeMemory(checked(memorySchema, JSON.parse(text), name, ['watch'])) };
}

/** It is checked as a reader will check it. */
export function storedMemoryOf(memory: Memory): StoredMemory {
  const stored = encodeMemory(memory);
  const { error } = memorySchema.safeParse(stored);
  if (error) throw new LongpoleError(`The findings cannot be stored (${firstIssueOf(error, [])}).`);
  return { atMs: memory.atMs, text: JSON.stringify(stored), memory: () => memory };
}

function entryOf(
  { runs }: z.infer<typeof outlineSchema>,
  text: string,
  { format, name, index, quotesLogs }: { format: number; name: string; index: number; quotesLogs: boolean },
): Entry {
  const migrated = (): StoredHistory => {
    const json: unknown = JSON.parse(text);
    const path = ['dags', index];
    if (format === FORMAT) return checked(history3, json, name, path);
    return fromFormat2(
      format === 1 ? fromFormat1(checked(history1, json, name, path)) : checked(history2, json, name, path),
    );
  };
  const history = (): StoredHistory => (quotesLogs ? migrated() : withoutGroupNames(migrated()));
  const newest = greatest(runs, (run) => Date.parse(run.end_date));
  return {
    newestMs: Date.parse(newest?.end_date ?? '') || 0,
    pools: poolsOf(newest?.pools ?? []),
    awaitedIds: new Set(runs.flatMap(({ links = [] }) => links.map((link) => link.dag_id))),
    sizes: runs.map((run) => ({ endMs: Date.parse(run.end_date) || 0, instances: run.work_seconds })),
    runs: () => decode(history()),
    stored: { text, inTodaysFormat: () => JSON.stringify(history()) },
  };
}

function checked<T>(schema: z.ZodType<T>, json: unknown, name: string, path: readonly PropertyKey[]): T {
  const { data, error } = schema.safeParse(json);
  if (!error) return data;
  throw corrupt(name, firstIssueOf(error, path));
}

function firstIssueOf({ issues: [issue] }: z.ZodError, path: readonly PropertyKey[]): string {
  return `${[...path, ...(issue?.path ?? [])].join('.') || 'top level'}: ${issue?.message}`;
}

function corrupt(name: string, why: string): LongpoleError {
  return new LongpoleError(
    `The baseline ${name} is corrupt (${why}) and was left as it is. Restore it, or delete it to start anew.`,
  );
}

/** Why a run could not be read back once it was stored, if it could not. */
export function whyUnstorable(run: Profile): string | undefined {
  if ([run.dueMs, run.startMs, run.endMs].some((ms) => Number.isNaN(new Date(ms).getTime()))) {
    return 'one of its dates is out of range';
  }
  const { error } = history3.safeParse(encode('', [run]));
  return error && `a baseline cannot hold one of its values (${firstIssueOf(error, []).replace('runs.0.', '')})`;
}

/** One DAG's line of the file. It is checked as a reader will check it, so a file that is written can be read. */
export function lineOf(baseline: Baseline, key: string, keep?: Keep): string {
  const [entry, ...others] = baseline.entries.get(key) ?? [];
  if (entry?.stored && others.length === 0 && keep === undefined) return entry.stored.inTodaysFormat();
  const history = encode(key, retained(baseline.all(key), keep));
  const { error } = history3.safeParse(history);
  if (error) {
    throw new LongpoleError(
      `The runs of ${key} cannot be stored (${firstIssueOf(error, [])}), so nothing was written.`,
    );
  }
  return JSON.stringify(history);
}

export function fileOf(lines: readonly string[], watch: StoredMemory | undefined): string {
  return `{"format":${FORMAT},"dags":[\n${lines.join(',\n')}\n]${watch ? `,\n"watch":${watch.text}` : ''}}\n`;
}

/** However large it comes out. */
export function serializeBaseline(baseline: Baseline): string {
  const keys = baseline.keys().sort();
  return fileOf(
    keys.map((key) => lineOf(baseline, key)),
    baseline.watch,
  );
}
