import { resolve } from 'node:path';
import type { Recording } from '../airflow/recording.js';
import { Session } from '../airflow/session.js';
import type { Purpose } from '../baseline/eligibility.js';
import { CAPS } from '../model/caps.js';
import type { ChangedFile } from '../model/change.js';
import { LongpoleError } from '../model/errors.js';
import type { Log } from '../model/log.js';
import type { DagRun } from '../model/run.js';
import { Checkout } from './checkout.js';
import { readText } from './files.js';
import type { Settings } from './settings.js';
import { Journal, type Undo } from './undo.js';

/** What a shell hands over. */
export interface Host {
  log: Log;
  /** Aborts when the job is cancelled. */
  signal: AbortSignal;
  workspace: string;
  purpose: Purpose;
  /** Any of these counts as the code under test. */
  commits(): Promise<string[]>;
  /** Undefined if that cannot be told, in which case every DAG counts as changed. */
  changedFiles(): Promise<ChangedFile[] | undefined>;
  /** Told what must be undone in Airflow, before it is done, in case the process is killed. */
  keepUndo?(undo: Undo): void;
  onRunStarted?(run: DagRun): Promise<void>;
  /** Stands in for the network. */
  recording?: Recording;
}

export interface Job {
  settings: Settings;
  host: Host;
  session: Session;
  journal: Journal;
  checkout: Checkout;
}

export async function openJob(settings: Settings, host: Host): Promise<Job> {
  const session = await connect(settings, host);
  const journal = new Journal(session, host.log, (undo) => host.keepUndo?.(undo));
  return { settings, host, session, journal, checkout: new Checkout(host.workspace) };
}

export async function connect(
  settings: Settings,
  { log, workspace, recording }: Pick<Host, 'log' | 'workspace' | 'recording'>,
): Promise<Session> {
  const { airflowUrl, username, password, token, tokenCommand, tokenHeader, mwaa, caCert } = settings;
  if (airflowUrl === undefined)
    throw new LongpoleError("airflow-url is not set. Set it to the address of Airflow's home page.");
  if ((username === undefined) !== (password === undefined) && (token ?? tokenCommand) === undefined) {
    throw new LongpoleError(
      `${username ? 'password' : 'username'} is empty. Set both username and password, or set token.`,
    );
  }
  return Session.open({
    baseUrl: airflowUrl,
    headers: settings.headers ?? {},
    caCertificate: caCert === undefined ? undefined : await readCertificate(caCert, workspace),
    timeoutSeconds: settings.requestTimeout,
    log,
    recording,
    username: password && username,
    password,
    token,
    tokenCommand,
    tokenHeader,
    mwaa,
  });
}

async function readCertificate(setting: string, workspace: string): Promise<string> {
  const text = setting.includes('-----BEGIN')
    ? setting
    : await readText(resolve(workspace, setting), 'ca-cert file', CAPS.configBytes);
  if (text?.includes('-----BEGIN CERTIFICATE-----')) return text;
  throw new LongpoleError('ca-cert must be a PEM certificate, or the path of a file that holds one.');
}
