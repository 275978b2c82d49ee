import type { Facts } from '../../src/edits/measured/measure.js';
import { baseOf } from '../../src/history/ancestry.js';
import { ledgerOf, recordsIn } from '../../src/ledger/ledger.js';
import type { Comparison } from '../../src/model/comparison.js';
import type { Lineage } from '../../src/model/git.js';
import type { Production } from '../../src/model/history.js';
import type { DagChange, ParsedDag } from '../../src/model/parse.js';
import { changesBetween } from '../../src/edits/declared/differences.js';
import type { Profile } from '../../src/model/profile.js';
import type { Rules } from '../../src/model/rules.js';
import type { Evidence } from '../../src/model/verdict.js';
import { warningTexts } from '../../src/report/warnings.js';
import { Baseline } from '../../src/store/baseline.js';
import { evidenceOfCode, evidenceOfRuns } from '../../src/verdict/evidence.js';
import { decided } from '../../src/verdict/result.js';
import { changed, LINE, type Parts, runOf, type Setting } from './scenes.js';

export const RULES = { thresholdPercent: 10, minChangeSeconds: 5 };

export type Options = Setting &
  Facts & { runs?: number; rules?: Partial<Rules>; production?: Profile[]; lineage?: Lineage; declared?: DagChange };

/** Production's history of some DAGs, as a command gets it for the one called `dag`. */
export function productionWith(dags: Record<string, Profile[]>, rulesOf: (key: string) => Rules): Production {
  const baseline = Baseline.of(new Map(Object.entries(dags)));
  return { records: recordsIn(baseline, 'dag', 'production'), ledger: ledgerOf(baseline, 'production', rulesOf) };
}

/** A verdict, with the parts of its evidence that tests ask about. */
function summed(evidence: Evidence) {
  const result = decided('dag', evidence);
  const { reason, comparison } = result;
  const { difference: change, forecast, warnings, adjustedSeconds } = comparison ?? ({} as Comparison);
  const lead = change?.causes.find(({ kind }) => kind !== 'noise');
  const doubt = reason.kind === 'doubt' ? reason.doubt : undefined;
  return { ...result, change, forecast, warnings: warningTexts(warnings ?? []), adjustedSeconds, lead, doubt };
}

/** What `check` makes of some runs. */
export function compare(runs: Profile[], history: Profile[], options: Options = {}) {
  const rules = { ...RULES, ...options.rules };
  const production = options.production && productionWith({ dag: options.production }, () => rules);
  const base = options.lineage ? baseOf(history, options.lineage) : { runs: history, later: [], isAhead: false };
  const { evidence, working } = evidenceOfRuns({ ...options, runs: runs as any, rules, production }, 'dag', base);
  return { ...summed(evidence), runs: runs as any[], basis: working?.basis };
}

/** Judges one scene, run `runs` times, or each of a list once. */
export function judged(parts: Parts | Parts[], history: Profile[], options: Options = {}) {
  const scenes = Array.isArray(parts) ? parts : Array<Parts>(options.runs ?? 1).fill(parts);
  return compare(
    scenes.map((scene, seed) => runOf(scene, seed, options).profile),
    history,
    options,
  );
}

/** A scene as its code declares it. Its tasks run though an upstream is skipped. */
export function parsed(parts: Parts, setting: Setting = {}): ParsedDag {
  const { tasks, limits } = runOf(parts, 0, setting).profile;
  const declared = { workSeconds: [0], triggerRule: 'all_done', fingerprint: '', files: [] };
  return {
    dagId: 'dag',
    limits: { ...limits, poolSlots: new Map() },
    tasks: tasks.map((task) => ({ ...task, ...declared })),
  };
}

/** A change of `dag.py` that turns one parse into the other. */
export function changeOf(base: ParsedDag, head: ParsedDag, ...touchedIds: string[]): DagChange {
  const touched = new Map(touchedIds.map((id) => [id, ['dag.py']]));
  const changes = changesBetween(base, head, touched);
  return {
    base,
    head,
    file: 'dag.py',
    touched,
    files: ['dag.py'],
    changes,
    unexplained: [],
    untaken: [],
    inputs: [],
    warnings: [],
  };
}

/** What `plan` makes of a change of shape, on a baseline or on production's history. */
export function planned(base: ParsedDag, head: ParsedDag, history: Profile[] | Production, own: Partial<Rules> = {}) {
  const change = changeOf(base, head);
  const rules = { ...RULES, ...own };
  if (!Array.isArray(history)) return summed(evidenceOfCode(change, history.records, rules, history).evidence);
  return summed(evidenceOfCode(change, { key: 'dag', environment: 'staging', runs: history as any }, rules).evidence);
}

export const lineWith = (seconds: number) => changed({ transform: { seconds } }, LINE);
export const times = <T>(count: number, item: T): T[] => Array(count).fill(item);

/** Runs of the line whose `transform` takes these seconds, oldest first. */
export function lineHistory(
  seconds: number[],
  factsOf: (seconds: number, index: number) => Partial<Profile> = () => ({}),
) {
  return seconds.map((own, index): Profile => ({
    ...runOf(lineWith(own), 100 + index).profile,
    ...factsOf(own, index),
  }));
}

export const commitOf = (index: number) => `${index.toString(16).padStart(7, 'c')}`.padEnd(40, '0');

/** Every task takes so many times as long: all the same, or each by its own factor. */
export function slowedBy(factors: number | number[], parts: Parts): Parts {
  const factorOf = (index: number) => (Array.isArray(factors) ? factors[index]! : factors);
  return Object.fromEntries(
    Object.entries(parts).map(([id, part], index) => [
      id,
      { ...part, seconds: (part.seconds as number) * factorOf(index) },
    ]),
  );
}

export function chainOf(count: number, seconds: number): Parts {
  return Object.fromEntries(
    Array.from({ length: count }, (_, index) => [`t${index}`, { seconds, after: index > 0 ? [`t${index - 1}`] : [] }]),
  );
}
