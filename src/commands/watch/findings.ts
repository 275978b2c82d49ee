import { sort } from 'd3-array';
import { daysOf, underTodaysNames } from '../../history/days.js';
import { momentsOf } from '../../history/series.js';
import { EarlierLedgers } from '../../ledger/before.js';
import { chainUpTo } from '../../model/chains.js';
import type { Inquiry } from '../../model/inquiry.js';
import type { Ledger } from '../../model/ledger.js';
import type { Warning } from '../../model/warning.js';
import type { Attribution } from '../../model/attribution.js';
import type { DagMemory, Memory } from '../../model/memory.js';
import { isOpen, type StepFinding, type WatchFinding } from '../../model/watch.js';
import { circumstancesOf, isEvidence, isWorthAnInquiry, sharedRiseOfMiss } from '../../verdict/watch/circumstances.js';
import { DagSteps, GRAINS } from '../../verdict/watch/dag-steps.js';
import { inquiryOfStep, inquiryOfTrouble } from '../../verdict/watch/inquiries.js';
import { SharedRises } from '../../verdict/watch/shared-rises.js';

export type Attribute = (inquiry: Inquiry) => Promise<Attribution>;

export interface FoundSteps {
  /** For each DAG, as it is to be kept. */
  dags: Map<string, DagMemory>;
  rises: SharedRises;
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
    const steps = new DagSteps(history, moments, kept.steps, ledger, earlier);
    dags.set(key, { ...kept, days: daysOf(key, moments, kept.days, ledger), steps: [] });
    if (!steps.isEmpty) all.push(steps);
  }

  const rises = new SharedRises(ledger, new Map([...dags].map(([key, { days }]) => [key, days])));
  // The DAGs at the start of a chain go first.
  const inOrder = sort(all, (steps) => chainUpTo(steps.history.key, ledger).length);
  const told = new Map(
    all.flatMap((steps) => steps.all.filter(isOpen)).map((step): [string, StepFinding] => [step.id, step]),
  );
  for (const grain of GRAINS) {
    for (const steps of inOrder) {
      const { key } = steps.history;
      for (const priced of steps.priced(grain, [...told.values()])) {
        const kept = steps.keptAs(priced);
        const step = priced.price.matters
          ? { ...priced, ...circumstancesOf(key, priced, kept, ledger, rises) }
          : priced;
        const inquiry = priced.price.matters ? inquiryOfStep(key, step, ledger) : undefined;
        const finding = steps.add(step, inquiry && (await answerTo(inquiry, kept, attribute)));
        if (isOpen(finding)) told.set(finding.id, finding);
        else told.delete(finding.id);
      }
    }
  }

  for (const steps of all) dags.set(steps.history.key, { ...dags.get(steps.history.key)!, steps: steps.all });
  const narrowed = [...earlier.narrowedKeys];
  return { dags, rises, warnings: narrowed.length > 0 ? [{ kind: 'priced-on-links', dagIds: narrowed }] : [] };
}

/** The commits are read once for a window, unless that failed. */
function answerTo(
  inquiry: Inquiry,
  kept: { attribution?: Attribution } | undefined,
  attribute: Attribute,
): Attribution | Promise<Attribution> {
  const { attribution } = kept ?? {};
  return attribution?.between === inquiry.window.between && attribution.unknown === undefined
    ? attribution
    : attribute(inquiry);
}

/** Gives each miss and each stop that no step explains its shared rise, or else its merge. */
export async function explainTroubles(
  findings: readonly WatchFinding[],
  { dags, rises }: FoundSteps,
  ledger: Ledger,
  attribute: Attribute,
): Promise<WatchFinding[]> {
  const explained: WatchFinding[] = [];
  for (const finding of findings) {
    if (finding.kind !== 'stopped' && (finding.kind !== 'late' || finding.behind.length > 0)) {
      explained.push(finding);
      continue;
    }
    const kept = dags.get(finding.dagId)?.noted.find(({ id }) => id === finding.id)?.attribution;
    const shared = finding.kind === 'late' ? sharedRiseOfMiss(finding, rises) : undefined;
    const isKnown = kept !== undefined && kept.unknown === undefined;
    const inquiry =
      shared || isKnown || !isWorthAnInquiry(finding) ? undefined : inquiryOfTrouble(finding, findings, ledger);
    const found = inquiry && (await attribute(inquiry));
    explained.push({ ...finding, shared, attribution: found && isEvidence(found, finding, ledger) ? found : kept });
  }
  return explained;
}
