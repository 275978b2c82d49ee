import { greatest } from 'd3-array';
import * as z from 'zod';
import { LongpoleError } from '../model/errors.js';
import { Baseline, type Entry } from './baseline.js';
import { decode } from './decode.js';
import { encode } from './encode.js';
import { fromFormat1 } from './migration.js';
import { fileSchema, FORMAT, history1, history2, outlineSchema, type StoredHistory } from './schema.js';

/** Reads the file's outline. Each DAG's runs are checked when they are first used. `name` says where the text came from. */
export function parseBaseline(text: string, name: string): Baseline {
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
  const { format, dags } = checked(fileSchema, json, name, []);
  const entries = new Map<string, Entry[]>();
  for (const [index, dag] of dags.entries()) {
    const outline = checked(outlineSchema, dag, name, ['dags', index]);
    if (entries.has(outline.key)) throw corrupt(name, 'dags: a key is repeated');
    // As text, a DAG's runs take a fifth of the memory.
    entries.set(outline.key, [entryOf(outline, JSON.stringify(dag), { format, name, index })]);
  }
  return new Baseline(entries);
}

function entryOf(
  { runs }: z.infer<typeof outlineSchema>,
  text: string,
  { format, name, index }: { format: number; name: string; index: number },
): Entry {
  const history = (): StoredHistory => {
    const json: unknown = JSON.parse(text);
    const path = ['dags', index];
    return format === 1 ? fromFormat1(checked(history1, json, name, path)) : checked(history2, json, name, path);
  };
  const newest = greatest(runs, (run) => Date.parse(run.end_date));
  return {
    newestMs: Date.parse(newest?.end_date ?? '') || 0,
    poolSlots: new Map(newest?.pools.map((pool) => [pool.name, pool.slots])),
    awaitedIds: new Set(runs.flatMap(({ links = [] }) => links.map((link) => link.dag_id))),
    runs: () => decode(history()),
    stored: { text, inTodaysFormat: () => JSON.stringify(history()) },
  };
}

function checked<T>(schema: z.ZodType<T>, json: unknown, name: string, path: readonly PropertyKey[]): T {
  const { data, error } = schema.safeParse(json);
  if (!error) return data;
  const issue = error.issues[0]!;
  throw corrupt(name, `${[...path, ...issue.path].join('.') || 'top level'}: ${issue.message}`);
}

function corrupt(name: string, why: string): LongpoleError {
  return new LongpoleError(
    `The baseline ${name} is corrupt (${why}) and was left as it is. Restore it, or delete it to start anew.`,
  );
}

/** One DAG's line of the file. */
export function lineOf(baseline: Baseline, key: string, mostRuns?: number): string {
  const [entry, ...others] = baseline.entries.get(key)!;
  if (entry!.stored && others.length === 0 && mostRuns === undefined) return entry!.stored.inTodaysFormat();
  return JSON.stringify(encode(key, baseline.get(key)!.slice(-(mostRuns ?? Infinity))));
}

export function fileOf(lines: readonly string[]): string {
  return `{"format":${FORMAT},"dags":[\n${lines.join(',\n')}\n]}\n`;
}

/** However large it comes out. */
export function serializeBaseline(baseline: Baseline): string {
  const keys = baseline.keys().sort();
  return fileOf(keys.map((key) => lineOf(baseline, key)));
}
