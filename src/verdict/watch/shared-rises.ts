import { greatest, max, sum } from 'd3-array';
import type { Ledger } from '../../model/ledger.js';
import { DEFAULT_POOL } from '../../model/run.js';
import { DAY_MS, HOUR_MS } from '../../model/time.js';
import type { Day } from '../../model/memory.js';
import type { SharedRise } from '../../model/watch.js';
import { doesWork } from '../../model/workload.js';
import { toLog } from '../../statistics/noise.js';
import { lowerQuantile, median, quantile, robustSpread } from '../../statistics/summary.js';
import { ALIKE, LASTING_RUNS, SETTLED_RUNS } from '../../statistics/tuning.js';

/** What tasks may have in common, as `pool:warehouse`. */
type Trait = string;
const ALL = 'all:';
const WHOLE_RUN = 'all:run';

/** What some times rose by, as logarithms. Each is zero if that is not clear. */
interface Rise {
  /** All of them together. */
  whole: number;
  /** The one that rose most, beyond the other tasks of its DAG. */
  part: number;
}
/** For each DAG that has tasks of a trait. */
type Rises = Map<Trait, Map<string, Rise>>;

/** A rise is shared by half of the DAGs that could show it, or by more than would by chance: these few, and this share of all. */
export const FEWEST_DAGS = 3;
const CHANCE_DAGS = 4;
const CHANCE_SHARE = 0.05;
/** A DAG that rose by this much more than the others has a cause of its own. */
const OWN_RISE = Math.log(1.2);

/** What many DAGs rose by on the same night. */
export class SharedRises {
  private readonly traits = new Map<string, Map<Trait, string[]>>();
  private readonly spans = new Map<string, Rises>();

  constructor(
    private readonly ledger: Ledger,
    private readonly days: ReadonlyMap<string, readonly Day[]>,
  ) {}

  /** The rise that accounts for a task's own, or with no task for a whole run's, from one run to another. */
  of(dagId: string, taskId: string | null, sinceMs: number, untilMs = Infinity): SharedRise | undefined {
    if (this.days.size < FEWEST_DAGS) return undefined;
    const rises = this.risesIn(sinceMs - DAY_MS / 2, Math.min(untilMs + DAY_MS / 2, sinceMs + SETTLED_RUNS * DAY_MS));
    // A busy cluster does not account for a task that rose beyond the others of its own DAG.
    const { whole = 0, part = 0 } = rises.get(ALL)?.get(dagId) ?? {};
    const measure = taskId !== null && part > whole / 2 ? 'part' : 'whole';
    const found: { trait: Trait; dagIds: string[]; rise: number; share: number }[] = [];
    const traits = this.traitsOf(dagId);
    for (const [trait, taskIds] of traits) {
      const byDag = new Map([...(rises.get(trait) ?? [])].map(([key, rise]) => [key, rise[measure]]));
      const ofDag = byDag.get(dagId) ?? 0;
      if (ofDag === 0 || (taskId !== null && !taskIds.includes(taskId))) continue;
      const risen = [...byDag].filter(([, rise]) => rise >= ofDag / 2);
      const isMany = risen.length >= Math.min(byDag.size / 2, CHANCE_DAGS + CHANCE_SHARE * byDag.size);
      const others = risen.flatMap(([key, rise]) => (key === dagId ? [] : rise));
      const rise = median(others);
      const reach = Math.max(OWN_RISE, ALIKE * robustSpread(others.map((other) => other - rise)));
      if (risen.length >= FEWEST_DAGS && isMany && ofDag <= rise + reach)
        found.push({ trait, dagIds: risen.map(([key]) => key).sort(), rise, share: risen.length / byDag.size });
    }
    // A trait that most tasks have says no more than that all of them rose. One that sets the risen task apart says most.
    const isApart = (trait: Trait): boolean =>
      measure === 'part' && traits.get(trait)!.length < traits.get(ALL)!.length;
    const leadOf = (trait: Trait): number => (trait.startsWith(ALL) ? OWN_RISE / 2 : isApart(trait) ? OWN_RISE : 0);
    const best = greatest(found, ({ trait, rise, share }) => rise * share + leadOf(trait));
    if (!best) return undefined;
    const by = best.trait.slice(0, best.trait.indexOf(':')) as SharedRise['by'];
    const name = by === 'all' ? undefined : best.trait.slice(by.length + 1);
    return { by, name, dagIds: best.dagIds, factor: Number(Math.exp(best.rise).toFixed(2)) };
  }

  /** The names of a DAG's times, by each trait that they have. */
  private traitsOf(dagId: string): Map<Trait, string[]> {
    const known = this.traits.get(dagId);
    if (known) return known;
    const traits = new Map<Trait, string[]>([[WHOLE_RUN, ['']]]);
    const { taskSettings } = this.ledger.factsOf(dagId);
    for (const { id, pool } of this.ledger.historyOf(dagId)?.runs.at(-1)?.profile.tasks.filter(doesWork) ?? []) {
      const { queue, operator } = taskSettings?.get(id) ?? {};
      const named = [
        pool !== DEFAULT_POOL && `pool:${pool}`,
        queue && `queue:${queue}`,
        operator && `operator:${operator}`,
      ];
      for (const trait of [ALL, ...named]) if (trait) traits.set(trait, [...(traits.get(trait) ?? []), id]);
    }
    this.traits.set(dagId, traits);
    return traits;
  }

  private risesIn(fromMs: number, toMs: number): Rises {
    const span = `${Math.round(fromMs / HOUR_MS)} ${Math.round(toMs / HOUR_MS)}`;
    const rises: Rises = this.spans.get(span) ?? new Map<Trait, Map<string, Rise>>();
    if (this.spans.has(span)) return rises;
    this.spans.set(span, rises);
    for (const [dagId, days] of this.days) {
      const before = days.filter(({ dueMs }) => dueMs < fromMs).slice(-SETTLED_RUNS);
      const after = days.filter(({ dueMs }) => dueMs >= fromMs && dueMs < toMs);
      if (before.length < LASTING_RUNS || after.length === 0) continue;
      const riseOf = (names: readonly string[]): number => {
        const totalOf = ({ seconds }: Day): number => toLog(sum(names, (name) => seconds.get(name)));
        const [usual, now] = [before.map(totalOf), after.map(totalOf)];
        const [from, to] = [median(usual), median(now)];
        // A day's median may lag by a day, but one that rose before that or after it has another cause.
        const isThen = Math.min(...usual.slice(-2)) < (from + to) / 2 && Math.max(...now.slice(0, 2)) > (from + to) / 2;
        return isThen && lowerQuantile(now, 1 / 3) > quantile(usual, 0.8) ? to - from : 0;
      };
      const isTimed = (name: string): boolean => before[0]!.seconds.has(name);
      const traits = this.traitsOf(dagId);
      const timed = traits.get(ALL)?.filter(isTimed) ?? [];
      const tasks = new Map(timed.map((name) => [name, riseOf([name])]));
      const load = lowerQuantile([...tasks.values()], 1 / 3);
      for (const [trait, names] of traits) {
        const part = max(names, (name) => (tasks.get(name) ?? 0) - load) ?? 0;
        if (!rises.has(trait)) rises.set(trait, new Map());
        rises.get(trait)!.set(dagId, { whole: riseOf(names.filter(isTimed)), part });
      }
    }
    return rises;
  }
}
