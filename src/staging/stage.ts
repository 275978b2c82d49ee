import type { Session } from '../airflow/session.js';
import type { Target } from '../job/select.js';
import type { LeftOpen, Placement, Side } from '../model/control.js';
import { COMMIT_ID } from '../model/git.js';
import type { Dag, DagRun } from '../model/run.js';
import type { Code } from './code-wait.js';

/** A DAG, as Airflow had it for the change's first run. */
export interface Staged {
  target: Target;
  dag: Dag;
  run: DagRun;
}

/** A way to give Airflow the code of either side. */
export interface Stage {
  readonly by: Placement;
  readonly baseCommit: string;
  /** Whether it can give this DAG the base's code. */
  serves(staged: Staged): Promise<boolean>;
  /** Gives each DAG once its runs will get the side's code. */
  place(side: Side, dags: readonly Staged[]): Promise<Code[]>;
  /** For a stage that runs only a part of each DAG: what the two sides' runs leave open. */
  leftOpen?(target: Target, base: DagRun, change: DagRun): Promise<LeftOpen>;
  /** Fails if a run may not have had that code after all. */
  confirm?(side: Side, run: DagRun): Promise<void>;
}

/** From Airflow 3.4 on, a run can ask for any commit that its Git bundle has had, so nothing is deployed. */
export function bundleStage(session: Session, baseCommit: string): Stage {
  return {
    by: 'bundle',
    baseCommit,
    serves: ({ run }) => Promise.resolve(takesBundleVersion(session, run)),
    place: (_, dags) => Promise.resolve(dags.map(({ dag }) => ({ dag }))),
  };
}

export function takesBundleVersion(session: Session, { bundleVersion }: Pick<Dag, 'bundleVersion'>): boolean {
  return !session.isBefore(3, 4) && bundleVersion !== null && COMMIT_ID.test(bundleVersion);
}
