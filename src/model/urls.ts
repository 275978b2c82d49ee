/** What a run's address on Airflow 2 has before the run's id. */
export const GRID_OF_RUN = 'grid?dag_run_id=';

/** The page of an instance, opened at its log, or with `all` that of a mapped task's items. */
export function taskUrl(runUrl: string, taskId: string, mapIndex: number | 'all' = -1): string {
  const id = encodeURIComponent(taskId);
  if (runUrl.includes(GRID_OF_RUN)) {
    if (mapIndex === 'all') return `${runUrl}&task_id=${id}&tab=mapped_tasks`;
    return `${runUrl}&task_id=${id}${mapIndex < 0 ? '' : `&map_index=${mapIndex}`}&tab=logs`;
  }
  if (mapIndex === 'all') return `${runUrl}/tasks/${id}/mapped`;
  return `${runUrl}/tasks/${id}${mapIndex < 0 ? '' : `/mapped/${mapIndex}`}`;
}
