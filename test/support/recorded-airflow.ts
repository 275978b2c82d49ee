import { readdirSync, readFileSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { serve, type Answer, type Received, type Server } from './server.js';

export const MAJORS = [2, 3];
export const PASSWORD = 'correct-horse-7';
export const TOKEN = 'api-token-93f1';

const runPath = (dagId: string, runId: string) => `/dags/${dagId}/dagRuns/${encodeURIComponent(runId)}`;

/**
 * Serves the rows in test/fixtures, with Airflow's filters and paging applied to them.
 * A triggered run is a recorded one under the new id, moved in time to end now.
 */
export class RecordedAirflow {
  readonly replies: Record<string, any> = {};
  /** The tokens that are good. Clear it to make them lapse. */
  readonly tokens = new Set([TOKEN]);
  readonly triggered: any[] = [];
  /** While this is true, triggered runs stay running. */
  holds = false;
  server!: Server;
  private playlist: { run: any; list: any }[] = [];
  private readonly unfinished = new Map<string, () => void>();
  private readonly nightly: { run: any; list: any }[];

  constructor(
    readonly major: number,
    folder = `test/fixtures/${readdirSync('test/fixtures').find((name) => name.startsWith(`airflow-${major}`))}`,
  ) {
    for (const file of readdirSync(folder))
      Object.assign(this.replies, JSON.parse(readFileSync(`${folder}/${file}`, 'utf8')));
    this.nightly = this.runs('nightly_orders')
      .filter((run) => run.dag_run_id !== 'too_early')
      .map((run) => this.recording('nightly_orders', run.dag_run_id))
      .reverse();
    this.plays('usual');
  }

  /** Lives until the test ends. */
  static async start(major = 3, folder?: string) {
    const airflow = await new RecordedAirflow(major, folder).listen();
    onTestFinished(airflow.server.close);
    return airflow;
  }

  /** What its clock shows, if that is not the real time. */
  nowMs?: number;

  async listen() {
    this.server = await serve(async (request) => {
      const answer = await this.answer(request);
      return { ...answer, headers: { date: new Date(this.nowMs ?? Date.now()).toUTCString(), ...answer.headers } };
    });
    return this;
  }

  get url() {
    return this.server.url;
  }

  get login() {
    return { 'airflow-url': this.url, username: 'admin', password: PASSWORD };
  }

  dag(dagId: string) {
    return this.replies[`/dags/${dagId}`];
  }

  /** Newest first. */
  runs(dagId: string): any[] {
    return this.replies[`/dags/${dagId}/dagRuns`].dag_runs;
  }

  recording(dagId: string, runId: string) {
    return {
      run: this.runs(dagId).find((run) => run.dag_run_id === runId),
      list: this.replies[`${runPath(dagId, runId)}/taskInstances`],
    };
  }

  /** What the next triggered runs will be, in a loop. nightly_orders has ten usual runs and two slow ones. */
  plays(...kinds: ('usual' | 'slow' | { run: any; list: any })[]) {
    const pick = { usual: this.nightly.slice(0, -2), slow: this.nightly.slice(-2) };
    this.playlist = kinds.flatMap((kind) =>
      typeof kind === 'string' ? pick[kind].slice(0, kinds.length > 1 ? 1 : undefined) : kind,
    );
    return this;
  }

  /** Forgets the newest runs: two leaves nightly_orders with its usual ones. */
  forget(count: number, dagId = 'nightly_orders') {
    this.runs(dagId).splice(0, count);
    return this;
  }

  /** Another DAG like nightly_orders, in a file of its own. */
  copy(dagId: string) {
    for (const [key, reply] of Object.entries(this.replies).filter(([path]) => path.includes('nightly_orders'))) {
      this.replies[key.replace('nightly_orders', dagId)] = JSON.parse(
        JSON.stringify(reply).replaceAll('nightly_orders', dagId),
      );
    }
  }

  private answer(request: Received): Answer {
    const { method, url, json, headers } = request;
    if (url.pathname === '/auth/token' && this.major === 3) {
      if (json.password !== PASSWORD) return this.refusal('wrongPassword');
      const access_token = `session-token-${this.server.requests.length}`;
      this.tokens.add(access_token);
      return { status: 201, body: { access_token } };
    }
    const [, path] = new RegExp(`^(?:/api/v${this.major - 1}|(?=/ui/))(/.*)`).exec(url.pathname) ?? [];
    if (path === undefined) return this.refusal('otherApi');
    const [scheme, secret = ''] = headers.authorization?.split(' ') ?? [];
    const known =
      scheme === 'Basic' ? this.major === 2 && atob(secret) === `admin:${PASSWORD}` : this.tokens.has(secret);
    if (!known && path !== '/version') return this.refusal(scheme === 'Basic' ? 'wrongPassword' : 'unauthorized');
    if (!this.holds) for (const finish of this.unfinished.values()) finish();

    const [, , dagId = '', , runId] = path.split('/').map(decodeURIComponent);
    if (path.endsWith('/taskInstances/list')) return this.searchInstances(json);
    if (path.startsWith('/parseDagFile/')) return this.parse(dagId);
    if (path === '/dags') return this.page('dags', this.all(/^\/dags\/[^/]+$/), url);
    if (path.startsWith('/pools/')) return this.pool(dagId);
    const isRun = /^\/dags\/[^/]+\/dagRuns\/[^/]+(\/setNote)?$/.test(path);
    const [regionId, regionIndex] = ['region_id', 'region_index'].map((name) => url.searchParams.get(name));
    const region = regionId === null ? '' : `?region_id=${regionId}&region_index=${regionIndex}`;
    const reply = isRun
      ? this.dag(dagId) && this.recording(dagId, runId!).run
      : this.replies[path.startsWith('/ui/') ? path + url.search : path + region];
    if (!reply) return this.refusal('notFound');
    if (method === 'POST') return this.trigger(dagId, json);
    if (method === 'PATCH') {
      if (json.state) this.unfinished.delete(runId!);
      return { body: Object.assign(reply, json) };
    }
    if (path.endsWith('/dagRuns')) return this.page('dag_runs', this.filter(reply.dag_runs, url.searchParams), url);
    if (path.endsWith('/taskInstances'))
      return this.page('task_instances', this.filter(reply.task_instances, url.searchParams), url);
    return { body: reply };
  }

  private pool(name: string): Answer {
    const body = this.replies['/pools'].pools.find((pool: any) => pool.name === name);
    return body ? { body } : this.refusal('notFound');
  }

  private all(pattern: RegExp) {
    return Object.keys(this.replies)
      .filter((key) => pattern.test(key))
      .map((key) => this.replies[key]);
  }

  private refusal(name: string): Answer {
    const { status, type, text } = this.replies[name];
    return { status, headers: { 'content-type': type }, body: text };
  }

  private filter(rows: any[], query: URLSearchParams) {
    const fields: Record<string, string> = {
      state: 'state',
      pool: 'pool',
      dag_ids: 'dag_id',
      dag_run_ids: 'dag_run_id',
      task_ids: 'task_id',
    };
    return [...new Set(query.keys())].reduce((kept, key) => {
      const values = query.getAll(key);
      const [, field, side] = /^(.*)_([gl])te$/.exec(key) ?? [];
      if (field)
        return kept.filter((row) => (Date.parse(row[field]) - Date.parse(values[0]!)) * (side === 'g' ? 1 : -1) >= 0);
      return fields[key] ? kept.filter((row) => values.includes(row[fields[key]!])) : kept;
    }, rows);
  }

  private page(key: string, rows: any[], { searchParams }: URL): Answer {
    const offset = Number(searchParams.get('offset'));
    const limit = Math.min(100, Number(searchParams.get('limit') ?? 100));
    return { body: { [key]: rows.slice(offset, offset + limit), total_entries: rows.length } };
  }

  private searchInstances({ page_offset = 0, page_limit = Infinity, ...filter }: any): Answer {
    if (filter.dag_run_ids && this.replies.listByRun?.status >= 400) return this.refusal('listByRun');
    const lists: any[] =
      filter.dag_run_ids?.flatMap(
        (id: string) => this.replies[`${runPath(filter.dag_ids[0], id)}/taskInstances`] ?? [],
      ) ?? this.all(/\/taskInstances$/);
    const query = new URLSearchParams(
      Object.entries(filter).flatMap(([key, value]) => [value].flat().map((item) => [key, `${item}`])),
    );
    const rows = this.filter(
      lists.flatMap((list) => list.task_instances),
      query,
    );
    return { body: { task_instances: rows.slice(page_offset, page_offset + page_limit), total_entries: rows.length } };
  }

  private parse(fileToken: string): Answer {
    for (const dag of this.all(/^\/dags\/[^/]+$/))
      if (dag.file_token === fileToken) dag.last_parsed_time = new Date().toISOString();
    return { status: 201 };
  }

  private trigger(dagId: string, body: any): Answer {
    const taken = (run: any) =>
      run.dag_run_id === body.dag_run_id || Date.parse(run.logical_date) === Date.parse(body.logical_date);
    if (this.runs(dagId).some(taken)) return this.refusal('conflict');
    const source = this.playlist[this.triggered.length % this.playlist.length]!;
    const shiftMs = Date.now() - Date.parse(source.run.end_date);
    const moved = (_: string, value: any) =>
      /^20\d\d-\d\d-\d\dT/.test(value) ? new Date(Date.parse(value) + shiftMs).toISOString() : value;
    const { run: ended, list } = JSON.parse(JSON.stringify(source), moved);
    const ids = { dag_id: dagId, dag_run_id: body.dag_run_id };
    const rows = list.task_instances.map((row: any) => ({
      ...row,
      ...ids,
      id: row.id && `${row.id} ${ids.dag_run_id}`,
      execution_date: body.logical_date,
    }));
    const setRows = (task_instances: any[]) =>
      (this.replies[`${runPath(dagId, ids.dag_run_id)}/taskInstances`] = { task_instances });

    const run = { ...ended, ...body, ...ids, execution_date: body.logical_date, state: 'running', end_date: null };
    setRows(
      rows.map((row: any) => ({
        ...row,
        end_date: null,
        ...(row.task_id === 'extract' ? { state: 'running' } : { state: null, start_date: null }),
      })),
    );
    this.unfinished.set(ids.dag_run_id, () => {
      Object.assign(run, { state: ended.state, end_date: ended.end_date });
      setRows(rows);
      this.unfinished.delete(ids.dag_run_id);
    });
    this.runs(dagId).unshift(run);
    this.triggered.push(run);
    return { body: { ...this.replies.queued, ...body, ...ids } };
  }
}
