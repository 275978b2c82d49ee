import { sort } from 'd3-array';
import { daysOf, underTodaysNames } from '../../history/days.js';
import { clusterLoadOf, momentsOf } from '../../history/series.js';
import { EarlierLedgers } from '../../ledger/before.js';
import { chainUpTo } from '../../model/chains.js';
import type { Ledger } from '../../model/ledger.js';
import type { Warning } from '../../model/warning.js';
import { type Attribution, type DagMemory, isOpen, type Memory, type StepFinding } from '../../model/watch.js';
import { DagSteps, GRAINS } from '../../verdict/watch/dag-steps.js';
import type { Priced } from '../../verdict/watch/price.js';

/** `file` is the DAG's, as Airflow names it. */
export type Attribute = (step: Priced, key: string, file: string | undefined) => Promise<Attribution>;

export interface FoundSteps {
  /** For each DAG, as it is to be kept. */
  dags: Map<string, DagMemory>;
  warnings: Warning[];
}

/** Find, price, attribute, decide. Each grain waits for the finer ones of every DAG, which may explain it. */
export async function findSteps(
  keys: readonly string[],
  ledger: Ledger,
  memory: Memory | undefined,
  attribute: Attribute,
): Promise<FoundSteps> {
  const earlier = new EarlierLedgers(ledger);
  const setting = { ledger, earlier, clusterLoad: clusterLoadOf(ledger) };
  // A DAG whose every run has failed has no steps, and may well have misses.
  const dags = new Map(
    keys.map((key): [string, DagMemory] => [key, memory?.dags.get(key) ?? { days: [], steps: [], noted: [] }]),
  );
  const all: DagSteps[] = [];
  for (const key of keys) {
    const history = ledger.historyOf(key);
    if (!history) continue;
    const kept = underTodaysNames(memory?.dags.get(key), history);
    const { ignoresRun } = ledger.rulesOf(key);
    const moments = momentsOf(
      history,
      kept.days.filter((day) => !ignoresRun?.(day)),
    );
    const steps = new DagSteps(history, moments, kept.steps, setting);
    dags.set(key, { days: daysOf(key, moments, kept.days, ledger), steps: [], noted: kept.noted });
    if (!steps.isEmpty) all.push(steps);
  }

  // The DAGs at the head of a chain go first.
  const inOrder = sort(all, (steps) => chainUpTo(steps.history.key, ledger).length);
  const told = new Map(
    all.flatMap((steps) => steps.all.filter(isOpen)).map((step): [string, StepFinding] => [step.id, step]),
  );
  for (const grain of GRAINS) {
    for (const steps of inOrder) {
      const { key, runs } = steps.history;
      const file = runs.findLast(({ recorded }) => recorded.setup?.file)?.recorded.setup?.file;
      for (const step of steps.priced(grain, [...told.values()])) {
        const attribution = step.price.matters
          ? (steps.attributionOf(step) ?? (await attribute(step, key, file)))
          : undefined;
        const finding = steps.add(step, attribution);
        if (isOpen(finding)) told.set(finding.id, finding);
        else told.delete(finding.id);
      }
    }
  }

  for (const steps of all) dags.set(steps.history.key, { ...dags.get(steps.history.key)!, steps: steps.settle() });
  const narrowed = [...earlier.narrowedKeys];
  return {
    dags,
    warnings: narrowed.length > 0 ? [{ kind: 'priced-on-links', dagIds: narrowed }] : [],
  };
}
