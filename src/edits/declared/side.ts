import type { Break } from '../../model/breaks.js';
import { type ParsedDag, type Producers, producersIn } from '../../model/parse.js';

/** What is known of the Airflow that one side would be deployed to. */
export interface Surroundings {
  nowMs: number;
  /** Undefined if it is not known, and null if there is no such pool. */
  sizeOf(pool: string): number | null | undefined;
  /** How long after its run is due a task usually starts. */
  startSecondsOf(dagId: string, taskId: string): number | undefined;
}

/** Every DAG of the checkout, or of its base. */
export interface Side extends Surroundings {
  dags: Map<string, ParsedDag>;
  /** Those that the change keeps from ever starting. */
  stoppedIds: ReadonlySet<string>;
  producers: Producers;
  /** For each DAG, one that triggers it. */
  triggers: Map<string, string>;
}

/** Something that stops a DAG on one side. */
export interface Fault {
  broken: Break;
  /** What tells it from other faults of its kind in the same task. It is new if the base lacks any of these. */
  marks: readonly unknown[];
}

/** A stopped DAG starts no other, and nor does a task that has ended. */
export function sideOf(
  dags: readonly ParsedDag[],
  surroundings: Surroundings,
  stoppedIds: ReadonlySet<string> = new Set(),
): Side {
  const running = dags
    .filter(({ dagId }) => !stoppedIds.has(dagId))
    .map((dag) => ({ ...dag, tasks: dag.tasks.filter(({ hasEnded }) => !hasEnded) }));
  const triggers = new Map<string, string>();
  for (const { dagId, tasks } of running) {
    for (const { waiting } of tasks) if (waiting?.triggers) triggers.set(waiting.triggers.dagId, dagId);
  }
  const byId = new Map(dags.map((dag) => [dag.dagId, dag]));
  return { ...surroundings, dags: byId, stoppedIds, producers: producersIn(running), triggers };
}
