import { greatest, sort, sum } from 'd3-array';
import { CAPS, MEBIBYTE } from '../model/caps.js';
import { LongpoleError } from '../model/errors.js';
import type { Warning } from '../model/warning.js';
import { Baseline } from './baseline.js';
import { fileOf, lineOf } from './format.js';
import { laterOf } from './merge-memory.js';
import { MOST_RUNS } from './retention.js';
import type { Addition } from './store.js';

/** A deep cut leaves room for many more runs before the next. */
const KEPT_SHARE = 0.7;

/** The text to store, within the size that can be read back. DAGs that no longer exist go first, and then the largest DAGs' oldest runs. */
export async function textWith(
  stored: Baseline,
  { facts, pools, watch, findLiveKeys }: Addition,
): Promise<{ text: string; warnings: Warning[] }> {
  const baseline = stored.with(Baseline.ofFacts(facts, pools));
  const keys = baseline.keys().sort();
  const lines = new Map(keys.map((key) => [key, sized(lineOf(baseline, key))]));
  const warnings: Warning[] = [];
  const isOvertaken = watch && stored.watch?.text !== watch.loaded?.text;
  const loaded = isOvertaken ? (watch.loaded?.memory() ?? { dags: new Map() }) : undefined;
  if (isOvertaken && !watch.loaded) warnings.push({ kind: 'history-found' });
  const memory = loaded ? laterOf(stored.watch, watch?.next, loaded) : (watch?.next ?? stored.watch);
  const room = CAPS.baselineBytes - sized(fileOf([], memory, baseline.listedPools)).bytes;
  const excessBytes = (): number => sum(lines.values(), ({ bytes }) => bytes) - room;

  const live = excessBytes() <= 0 ? undefined : await findLiveKeys?.();
  const unlisted = live ? keys.filter((key) => !live.has(key) && !facts.has(key)) : [];
  const dropped: string[] = [];
  // A DAG may be unlisted only because this user may not see it, so no more go than must, and the longest idle first.
  for (const key of sort(unlisted, (other) => baseline.newestMs(other))) {
    if (excessBytes() <= 0) break;
    lines.delete(key);
    dropped.push(key);
  }
  if (dropped.length > 0) warnings.push({ kind: 'dags-dropped', keys: dropped });

  const shares = new Map<string, number>();
  while (excessBytes() > 0) {
    const cuttable = [...lines].filter(([key]) => KEPT_SHARE * (shares.get(key) ?? 1) * MOST_RUNS >= 1);
    const [key] = greatest(cuttable, ([, { bytes }]) => bytes) ?? [];
    if (key === undefined) {
      throw new LongpoleError(
        `The baseline reached its limit of ${CAPS.baselineBytes / MEBIBYTE} MiB with one run a DAG. Split the DAGs over several jobs.`,
      );
    }
    shares.set(key, KEPT_SHARE * (shares.get(key) ?? 1));
    lines.set(key, sized(lineOf(baseline, key, shares.get(key))));
  }
  if (shares.size > 0)
    warnings.push({
      kind: 'runs-dropped',
      keys: [...shares.keys()],
      runs: Math.floor(MOST_RUNS * Math.min(...shares.values())),
    });
  const texts = [...lines.values()].map(({ text }) => text);
  return { text: fileOf(texts, memory, baseline.listedPools), warnings };
}

function sized(text: string): { text: string; bytes: number } {
  return { text, bytes: new TextEncoder().encode(`${text},\n`).length };
}
