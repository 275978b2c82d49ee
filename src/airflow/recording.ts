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
    const reply = recording[key];
    return Promise.resolve({
      status: reply ? 200 : 404,
      statusText: '',
      headers: {},
      data: JSON.stringify(reply ?? {}),
      config,
    });
  };
}
