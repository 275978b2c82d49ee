import type { AxiosAdapter } from 'axios';

/** Replies of a real Airflow, by the path of the resource beneath `/api/vN`. */
export type Recording = Readonly<Record<string, unknown>>;

/** Answers requests from a recording, in place of the network. */
export function playBack(recording: Recording): AxiosAdapter {
  return (config) => {
    const url = new URL(config.url!);
    let key = url.pathname.replace(/^\/api\/v\d/, '');
    if (key.startsWith('/ui/')) key += `?${new URLSearchParams(config.params as Record<string, string>).toString()}`;
    if (key.endsWith('/taskInstances/list')) {
      const { dag_ids, dag_run_ids } = JSON.parse(config.data as string) as Record<string, string[] | undefined>;
      key = `/dags/${dag_ids?.[0]}/dagRuns/${encodeURIComponent(dag_run_ids?.[0] ?? '')}/taskInstances`;
    }
    const [, list = '', runId = ''] = /^(.*\/dagRuns)\/([^/]+)$/.exec(key) ?? [];
    const runs = (recording[list] as { dag_runs: { dag_run_id: string }[] } | undefined)?.dag_runs;
    const reply = recording[key] ?? runs?.find((run) => run.dag_run_id === decodeURIComponent(runId));
    return Promise.resolve({
      status: reply ? 200 : 404,
      statusText: '',
      headers: {},
      data: JSON.stringify(reply ?? {}),
      config,
    });
  };
}
