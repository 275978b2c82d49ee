import { sort, sum } from 'd3-array';
import { MOST_DAYS } from '../model/history.js';
import { CAPS, MEBIBYTE } from '../model/caps.js';
import { LongpoleError } from '../model/errors.js';
import { plural, someOf } from '../model/wording.js';
import { Baseline } from './baseline.js';
import { fileOf, lineOf } from './format.js';
import { MOST_RUNS } from './retention.js';
import type { Addition } from './store.js';

/** A deep cut leaves room for many more runs before the next. */
const KEPT_SHARE = 0.7;
const FULL = `The baseline reached its limit of ${CAPS.baselineBytes / MEBIBYTE} MiB`;
const OVERTAKEN =
  'The stored history has findings that this job had not loaded, so they were kept, and only its runs were added. If it was to accept a finding, run it again.';

/** The text to store, within the size that can be read back. DAGs that no longer exist go first, and then every DAG's oldest runs. */
export async function textWith(
  stored: Baseline,
  { runs, watch, findLiveKeys }: Addition,
): Promise<{ text: string; warnings: string[] }> {
  const baseline = stored.with(Baseline.of(runs));
  const keys = baseline.keys().sort();
  const lines = new Map(keys.map((key) => [key, lineOf(baseline, key)]));
  const warnings: string[] = [];
  const isOvertaken = watch && stored.watch && stored.watch.text !== watch.loaded?.text;
  const memory = watch && !isOvertaken ? watch.next : stored.watch;
  if (isOvertaken) warnings.push(OVERTAKEN);
  const room = CAPS.baselineBytes - bytesOfLine(fileOf([], memory));
  const excessBytes = (): number => sum(lines.values(), bytesOfLine) - room;

  const live = excessBytes() <= 0 ? undefined : await findLiveKeys?.();
  const unlisted = live ? keys.filter((key) => !live.has(key) && !runs.has(key)) : [];
  const dead: string[] = [];
  // A DAG may be unlisted only because this user may not see it, so no more go than must, and the longest idle first.
  let excess = excessBytes();
  for (const key of sort(unlisted, (own) => baseline.newestMs(own))) {
    if (excess <= 0) break;
    excess -= bytesOfLine(lines.get(key) ?? '');
    lines.delete(key);
    dead.push(key);
  }
  if (dead.length > 0)
    warnings.push(`${FULL}, so it dropped ${plural(dead.length, 'DAG')} that Airflow no longer has: ${someOf(dead)}.`);

  const keep = { runs: MOST_RUNS, days: MOST_DAYS };
  while (excessBytes() > 0) {
    keep.runs = Math.floor(keep.runs * KEPT_SHARE);
    keep.days = Math.floor(keep.days * KEPT_SHARE);
    if (keep.runs === 0) throw new LongpoleError(`${FULL} with one run a DAG. Split the DAGs over several jobs.`);
    for (const key of lines.keys()) lines.set(key, lineOf(baseline, key, keep));
  }
  if (keep.runs < MOST_RUNS) {
    warnings.push(
      `${FULL}, so each DAG keeps only its newest ${plural(keep.runs, 'run')}, and all of its last ${plural(keep.days, 'day')}. Split the DAGs over several jobs, each with its own key or file.`,
    );
  }
  return { text: fileOf([...lines.values()], memory), warnings };
}

function bytesOfLine(line: string): number {
  return new TextEncoder().encode(`${line},\n`).length;
}
