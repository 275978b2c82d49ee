/** One line of a task's log, without Airflow's prefix. */
export interface LogLine {
  /** Absent from the later lines of one message. */
  atMs?: number;
  text: string;
}

/** dbt's nodes and its start-up, and a task's own `::group::` sections. */
export const INNER_KINDS = ['model', 'test', 'seed', 'snapshot', 'start-up', 'group'] as const;
export type InnerKind = (typeof INNER_KINDS)[number];

/** A named part of a task's work. Steps may overlap, and several may have one name. */
export interface InnerStep {
  kind: InnerKind;
  name: string;
  /** From the first line of the log, which is about when the task started. */
  startSeconds: number;
  seconds: number;
}

/** A large dbt project has thousands of quick tests, and each of 30 stored runs keeps its own list. */
export const MOST_INNER_STEPS = 300;

/** `from` is null for a new step, and `to` for one that is gone. */
export interface InnerChange extends Pick<InnerStep, 'kind' | 'name'> {
  fromSeconds: number | null;
  toSeconds: number | null;
}

export function growthOf({ fromSeconds, toSeconds }: InnerChange): number {
  return (toSeconds ?? 0) - (fromSeconds ?? 0);
}
