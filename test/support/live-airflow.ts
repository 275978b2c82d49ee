import { execFile, execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { until } from './until.js';

/** Drives a server started by examples/airflow/airflow.sh, without any of Longpole's own code. */
export class LiveAirflow {
  readonly url: string;
  readonly home: string;
  readonly api: string;
  private token?: string;
  readonly major: number;

  /** `version` names a lock file in examples/airflow. */
  constructor(readonly version: number | string) {
    const major = Number(`${version}`[0]);
    this.major = major;
    this.url = `http://127.0.0.1:1808${major}`;
    this.api = `${this.url}/api/v${major - 1}`;
    this.home = execFileSync('examples/airflow/airflow.sh', ['home', `${major}`], { encoding: 'utf8' }).trim();
  }

  get python() {
    return join(this.home, `../venv${this.version}/bin/python`);
  }

  /** For a command line. */
  get flags() {
    return ['--airflow-url', this.url, '-u', 'admin', '-p', 'admin'];
  }

  async authorization() {
    if (this.major === 2) return `Basic ${btoa('admin:admin')}`;
    this.token ??= await fetch(`${this.url}/auth/token`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ username: 'admin', password: 'admin' }),
    }).then(async (reply) => ((await reply.json()) as any).access_token);
    return `Bearer ${this.token}`;
  }

  async call(method: string, path: string, body?: unknown): Promise<any> {
    const reply = await fetch(this.api + path, {
      method,
      headers: {
        authorization: await this.authorization(),
        accept: 'application/json',
        ...(body !== undefined && { 'content-type': 'application/json' }),
        connection: 'close',
      },
      body: body === undefined ? undefined : JSON.stringify(body),
    });
    const text = await reply.text();
    if (reply.status === 404 && method === 'GET') return undefined;
    if (!reply.ok) throw new Error(`${method} ${path}: ${reply.status} ${text}`);
    return text && JSON.parse(text);
  }

  get(path: string) {
    return this.call('GET', path);
  }

  /** Airflow 2 stores a new DAG's graph before the DAG itself, and refuses a trigger in between. */
  async parsed(dagId: string) {
    await until(`the graph of ${dagId}`, () => this.get(`/dags/${dagId}/tasks`));
    await until(`${dagId} to be stored`, () => this.get(`/dags/${dagId}`));
  }

  async trigger(dagId: string, runId: string, fields = {}) {
    await this.parsed(dagId);
    const date = this.major === 3 ? { logical_date: null } : {};
    await this.call('POST', `/dags/${dagId}/dagRuns`, { dag_run_id: runId, ...date, ...fields });
  }

  finished(dagId: string, runId: string, seconds?: number) {
    const done = async () => /success|failed/.test((await this.get(`/dags/${dagId}/dagRuns/${runId}`)).state);
    return until(`${dagId} ${runId} to finish`, done, seconds);
  }

  async run(dagId: string, runId: string, fields = {}) {
    await this.trigger(dagId, runId, fields);
    await this.finished(dagId, runId);
  }

  /** For what the API cannot do. */
  cli(...args: string[]) {
    const database = `postgresql+psycopg2://airflow@127.0.0.1:1543${this.major}/postgres`;
    const env = { PATH: process.env.PATH, AIRFLOW_HOME: this.home, AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: database };
    const fab = { AIRFLOW__CORE__AUTH_MANAGER: 'airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager' };
    const options = { env: `${this.version}`.endsWith('fab') ? { ...env, ...fab } : env };
    return promisify(execFile)(this.python, ['-m', 'airflow', ...args], options);
  }

  async isAtLeast(version: string) {
    return (await this.get('/version')).version.localeCompare(version, 'en', { numeric: true }) >= 0;
  }

  async reparse(dagId: string) {
    const { file_token } = await this.get(`/dags/${dagId}`);
    await this.call('PUT', `/parseDagFile/${file_token}`).catch(() => 'a parse is already queued');
  }

  /** Waits until new runs get this source. The stored graph may lag one parse behind it. */
  async settled(dagId: string, source: string) {
    const dag = () => this.get(`/dags/${dagId}`);
    await until('the new source', async () => {
      await this.reparse(dagId);
      return (await this.get(`/dagSources/${this.major === 2 ? (await dag()).file_token : dagId}`)).content === source;
    });
    const sinceMs = Date.now() + 6000;
    await sleep(6000);
    await this.reparse(dagId);
    await until('a later parse', async () => Date.parse((await dag()).last_parsed_time) > sinceMs);
  }

  deploy(file: string, source: string) {
    writeFileSync(join(this.home, 'dags', file), source);
  }

  /** Deploys a file of examples/dags with one edit, and returns its text. */
  edit(file: string, from = '', to = '') {
    const source = readFileSync(join('examples/dags', file), 'utf8').replace(from, to);
    this.deploy(file, source);
    return source;
  }
}
