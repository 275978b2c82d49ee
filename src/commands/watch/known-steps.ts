import { ledgerOf } from '../../ledger/ledger.js';
import type { History } from '../../model/history.js';
import { unknownAttribution } from '../../model/inquiry.js';
import type { Profile } from '../../model/profile.js';
import type { Rules } from '../../model/rules.js';
import type { Memory } from '../../model/memory.js';
import type { StepFinding } from '../../model/watch.js';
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
  const isSeen = ([key, profiles]: [string, readonly Profile[]]): boolean =>
    memory?.dags.has(key) === true && profiles.filter(({ endMs }) => endMs > memory.atMs).length < LASTING_RUNS;
  const attribute: Attribute = ({ window }) =>
    Promise.resolve(unknownAttribution(window, 'Only watch reads the commits.'));

  const unseen = [...runs].filter((entry) => !isSeen(entry)).map(([key]) => key);
  const { dags } = await findSteps(unseen, ledgerOf(Baseline.of(runs), 'production', rulesOf), memory, attribute);
  return [...runs].flatMap(([key, profiles]) => {
    const newestMs = Math.max(...profiles.map(({ dueMs }) => dueMs));
    const steps = dags.get(key)?.steps ?? keptOf(key);
    return steps.filter(({ state, sinceMs }) => state !== 'dismissed' && state !== 'withdrawn' && sinceMs <= newestMs);
  });
}

/** The slower steps that stand in a traced run's DAG, and in those on its path. `traced` is that run, if it has ended well. */
export async function slowLevelsIn(
  dagHistory: History | undefined,
  traced: Profile | undefined,
  others: ReadonlyMap<string, History>,
  histories: Histories,
  rulesOf: (key: string) => Rules,
): Promise<StepFinding[]> {
  const runsOf = ({ runs }: History): Profile[] => runs.map(({ recorded }) => recorded);
  const runs = new Map([...others.values()].map((history) => [history.key, runsOf(history)]));
  if (dagHistory) runs.set(dagHistory.key, traced ? [...runsOf(dagHistory), traced] : runsOf(dagHistory));
  const steps = await knownSteps(runs, rulesOf, await histories.memory());
  return steps.filter(({ kind, state }) => kind === 'slower' && state === 'standing');
}
