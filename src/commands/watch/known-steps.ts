import { ledgerOf } from '../../ledger/ledger.js';
import type { History } from '../../model/history.js';
import type { Profile } from '../../model/profile.js';
import type { Rules } from '../../model/rules.js';
import { isOpen, type Memory, nameOf, type StepFinding } from '../../model/watch.js';
import { LASTING_RUNS } from '../../statistics/tuning.js';
import { Baseline } from '../../store/baseline.js';
import type { Histories } from '../histories.js';
import { type Attribute, findSteps } from './findings.js';

/**
 * The steps of some DAGs, for the commands that read no Git history. They are those that `watch` kept or, where it has not
 * seen the runs, those that the runs show by themselves.
 */
export async function knownSteps(
  runs: ReadonlyMap<string, readonly Profile[]>,
  rulesOf: (key: string) => Rules,
  memory: Memory | undefined,
): Promise<StepFinding[]> {
  const keptOf = (key: string): readonly StepFinding[] => memory?.dags.get(key)?.steps ?? [];
  const isSeen = ([key, own]: [string, readonly Profile[]]): boolean =>
    memory?.dags.has(key) === true && own.filter(({ endMs }) => endMs > memory.atMs).length < LASTING_RUNS;
  const attribute: Attribute = (step, key) => {
    const kept = keptOf(key).find((own) => isOpen(own) && own.kind === step.kind && nameOf(own) === nameOf(step));
    const none = { between: '', merges: [], nearby: [], arrived: 0, isByBundle: false, isCoarse: false };
    return Promise.resolve(kept?.attribution ?? { ...none, unknown: 'Only watch reads the commits.' });
  };

  const unseen = [...runs].filter((own) => !isSeen(own)).map(([key]) => key);
  const { dags } = await findSteps(unseen, ledgerOf(Baseline.of(runs), 'production', rulesOf), memory, attribute);
  return [...runs].flatMap(([key, own]) => {
    const newestMs = Math.max(...own.map(({ dueMs }) => dueMs));
    const steps = dags.get(key)?.steps ?? keptOf(key);
    return steps.filter(({ state, sinceMs }) => state !== 'dismissed' && state !== 'withdrawn' && sinceMs <= newestMs);
  });
}

/** The slower steps that stand in a traced run's DAG, and in those on its path. `traced` is that run, if it has ended well. */
export async function slowLevelsIn(
  own: History | undefined,
  traced: Profile | undefined,
  others: ReadonlyMap<string, History>,
  histories: Histories,
  rulesOf: (key: string) => Rules,
): Promise<StepFinding[]> {
  const runsOf = ({ runs }: History): Profile[] => runs.map(({ recorded }) => recorded);
  const runs = new Map([...others.values()].map((history) => [history.key, runsOf(history)]));
  if (own) runs.set(own.key, traced ? [...runsOf(own), traced] : runsOf(own));
  const steps = await knownSteps(runs, rulesOf, await histories.memory());
  return steps.filter(({ kind, state }) => kind === 'slower' && state === 'standing');
}
