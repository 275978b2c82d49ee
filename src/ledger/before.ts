import { sum } from 'd3-array';
import { reachedFrom, tiedKeys } from '../model/chains.js';
import type { Ledger } from '../model/ledger.js';
import type { Profile } from '../model/profile.js';
import { DAY_MS } from '../model/time.js';
import { SAMPLED_RUNS } from '../statistics/tuning.js';
import { Baseline } from '../store/baseline.js';
import { instancesIn } from '../store/retention.js';
import { ledgerOf } from './ledger.js';

/** A replay of this many instances takes about a second, so up to here no DAG is left out of it. */
const SMALL_INSTANCES = 30_000;
/** These take about half a minute in all. Steps that come after them are priced on their links alone. */
const MOST_INSTANCES = 600_000;
/** Each weekday is among the runs that a step is priced on. */
const LEAST_DAYS = 7;

/** Gives the history as it was before a run, with the DAGs that its own can bear on. */
export class EarlierLedgers {
  /** The DAGs for which those that only share their pools were left out. */
  readonly narrowedKeys = new Set<string>();
  private spent = 0;
  private last?: { since: Profile; ledger: Ledger };

  constructor(private readonly ledger: Ledger) {}

  before(key: string, since: Profile): Ledger {
    if (this.last?.since === since) return this.last.ledger;
    const { ledger } = this;
    const earlierRuns = this.runsOf(key).filter(({ dueMs }) => dueMs < since.dueMs);
    // The whole night of the step is left out, in the DAGs before this one too.
    const toMs = Math.max(ledger.chainStartOf(key, since).run.dueMs, (earlierRuns.at(-1)?.dueMs ?? 0) + 1);
    const sampled = earlierRuns.filter(({ isUnfit }) => !isUnfit).slice(-SAMPLED_RUNS)[0];
    const fromMs = Math.min(toMs - LEAST_DAYS * DAY_MS, sampled ? ledger.chainStartOf(key, sampled).run.dueMs : toMs);
    const cut = (keys: Iterable<string>): Map<string, Profile[]> =>
      new Map(
        [...keys].map((other) => [other, this.runsOf(other).filter(({ dueMs }) => dueMs >= fromMs && dueMs < toMs)]),
      );
    const sizeOf = (runs: Map<string, Profile[]>): number => sum([...runs.values()].flat(), instancesIn);

    let runs = cut(ledger.keys);
    const poolsOf = (other: string): string[] =>
      this.runsOf(other)
        .at(-1)
        ?.tasks.map(({ pool }) => pool) ?? [];
    let size = sizeOf(runs);
    if (size > SMALL_INSTANCES) {
      runs = cut(tiedKeys([key], ledger, poolsOf));
      size = sizeOf(runs);
    }
    if (this.spent + size > MOST_INSTANCES) {
      runs = cut(reachedFrom([key], (other) => [...ledger.awaitedBy(other), ...ledger.waitersOf(other)]));
      size = sizeOf(runs);
      this.narrowedKeys.add(key);
    }
    this.spent += size;
    const baseline = Baseline.of(new Map([...runs].filter(([, kept]) => kept.length > 0)));
    const { parallelism } = ledger;
    this.last = { since, ledger: ledgerOf(baseline, 'production', (other) => ledger.rulesOf(other), { parallelism }) };
    return this.last.ledger;
  }

  private runsOf(key: string): Profile[] {
    const counted = this.ledger.historyOf(key)?.runs.map(({ recorded }) => recorded) ?? [];
    return [...counted, ...this.ledger.otherRunsOf(key)].sort((a, b) => a.dueMs - b.dueMs);
  }
}
