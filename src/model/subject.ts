/** A dbt model in its task, a task, or with neither a DAG's whole run. */
export interface Subject {
  taskId: string | null;
  step: string | null;
}

/** The name of the subject that is a DAG's whole run. */
export const WHOLE_RUN = '';

/** As `what-if` spells it. No task's id has a slash. */
export function nameOf({ taskId, step }: Subject): string {
  return step === null ? (taskId ?? WHOLE_RUN) : `${taskId}/${step}`;
}

export function subjectNamed(name: string): Subject {
  const [, taskId, step = null] = /^([^/]*)(?:\/(.*))?$/s.exec(name) ?? [];
  return { taskId: taskId || null, step };
}
