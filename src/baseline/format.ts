import { z } from 'zod';
import { CAPS, MEBIBYTE } from '../model/caps.js';
import { LongpoleError } from '../model/errors.js';
import { decode } from './decode.js';
import { encode } from './encode.js';
import { MOST_RUNS, type Baseline } from './history.js';
import { fromFormat1 } from './migration.js';
import { fileSchema, FORMAT } from './schema.js';

/** `name` says where the text came from, for errors. */
export function parseBaseline(text: string, name: string): Baseline {
  const corrupt = (why: string): LongpoleError =>
    new LongpoleError(
      `The baseline ${name} is corrupt (${why}) and was left as it is. Restore it, or delete it to start anew.`,
    );
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw corrupt(text.trim() === '' ? 'it is empty' : 'it is not valid JSON');
  }
  const format = z.object({ format: z.number() }).safeParse(json).data?.format;
  if (format !== undefined && format > FORMAT) {
    throw new LongpoleError(
      `The baseline ${name} is in the newer format ${format}, and was left as it is. Upgrade Longpole.`,
    );
  }
  const { data, error } = fileSchema.safeParse(json);
  if (error) throw corrupt(`${error.issues[0]!.path.join('.') || 'top level'}: ${error.issues[0]!.message}`);
  const histories = data.format === 1 ? data.dags.map(fromFormat1) : data.dags;
  return new Map(histories.map((history) => [history.key, decode(history)]));
}

/** Drops the oldest runs of every DAG, if it must, so that the text can be read back. */
export function serializeBaseline(baseline: Baseline): string {
  const keys = [...baseline.keys()].sort();
  for (let kept = MOST_RUNS; kept > 0; kept = Math.floor(kept * 0.7)) {
    const dags = keys.map((key) => JSON.stringify(encode(key, baseline.get(key)!.slice(-kept))));
    const text = `{"format":${FORMAT},"dags":[\n${dags.join(',\n')}\n]}\n`;
    if (new TextEncoder().encode(text).length <= CAPS.baselineBytes) return text;
  }
  throw new LongpoleError(
    `The baseline is over ${CAPS.baselineBytes / MEBIBYTE} MiB with one run a DAG. Split the DAGs over several jobs.`,
  );
}
