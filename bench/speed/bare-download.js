// The least that any tool must do: log in, then fetch a run's tasks and instances, both at once.
const [url, major, dagId, runId] = process.argv.slice(2);
const headers = { 'content-type': 'application/json', authorization: `Basic ${btoa('admin:admin')}` };
const send = async (path, body) =>
  (await fetch(url + path, { method: body ? 'POST' : 'GET', headers, body: JSON.stringify(body) })).json();

if (major === '3')
  headers.authorization = `Bearer ${(await send('/auth/token', { username: 'admin', password: 'admin' })).access_token}`;
const api = `/api/v${major - 1}/dags`;
const [{ tasks }, { task_instances }] = await Promise.all([
  send(`${api}/${dagId}/tasks`),
  send(`${api}/~/dagRuns/~/taskInstances/list`, { dag_ids: [dagId], dag_run_ids: [runId], page_limit: 10_000 }),
]);
console.log(tasks.length, task_instances.length);
