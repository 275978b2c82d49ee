import pLimit from 'p-limit';
import type { Target } from '../../job/select.js';
import type { DagResult } from '../../model/result.js';
import type { Warning } from '../../model/warning.js';
import type { Stage } from '../../staging/stage.js';
import { decided } from '../../verdict/result.js';
import { DagCheck } from './check-dag.js';
import type { CheckContext } from './context.js';
import { takeTurns } from './rounds.js';

/** The ways in which a job can have its base take turns, the cheapest first. */
export interface Staging {
  stages: readonly Stage[];
  /** Leaves Airflow on the change. */
  restore?: () => Promise<void>;
}

/** A DAG whose first runs have ended has its result, or else waits for its turns. */
type Begun = { warnings: Warning[] } & ({ result: DagResult } | { check: DagCheck });

/** Runs and judges each DAG. `onResult` may add to a result while its DAG is still at hand. */
export async function checkDags(
  context: CheckContext,
  targets: Target[],
  { stages, restore }: Staging,
  onResult: (result: DagResult, check: DagCheck) => Promise<DagResult>,
): Promise<DagResult[]> {
  const { sampling, settings, host } = context;
  const ended = (result: DagResult): Begun => ({ result, warnings: [] });
  const failed = ({ dagId, rules }: Target, error: string): DagResult => decided(dagId, { rules, error });
  const finish = async (check: DagCheck): Promise<DagResult> => onResult(await check.finish(), check);
  const begun = await sampling.forEachDag<Begun>(targets, {
    sample: async (sampler) => {
      const check = new DagCheck(context, sampler);
      await check.begin();
      return stages.length > 0 ? { check, warnings: [] } : ended(await finish(check));
    },
    importError: ({ dagId, rules }, error) =>
      ended(decided(dagId, { rules, failure: { kind: 'import-error', error } })),
    error: (target, error) => ended(failed(target, error)),
  });

  const checks = begun.flatMap((each) => ('check' in each ? each.check : []));
  for (const stage of stages) await takeTurns(stage, checks, settings.maxParallel);
  for (const check of checks) await check.weigh();
  const unsure = checks.filter((check) => check.needsAnotherRun);
  try {
    await restore?.();
    if (unsure.length > 0)
      await stages.at(-1)?.place(
        'change',
        unsure.map((check) => check.staged),
      );
  } catch (error) {
    if (host.signal.aborted) host.log.info(sampling.explained(error));
    for (const check of checks) check.fail(error);
  }

  const finishTidily = (check: DagCheck): Promise<DagResult> => {
    const { target } = check.sampler;
    return sampling.tidily(
      target,
      finish(check).catch((error: unknown) => failed(target, sampling.explained(error))),
    );
  };
  const results = await pLimit(settings.maxParallel).map(begun, async (each) => {
    const result = 'result' in each ? each.result : await finishTidily(each.check);
    return { ...result, warnings: [...result.warnings, ...each.warnings] };
  });
  host.signal.throwIfAborted();
  return results;
}
