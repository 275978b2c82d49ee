import { resolve } from 'node:path';
import { NO_PATIENCE, type Patience } from '../airflow/retries.js';
import { Session } from '../airflow/session.js';
import { readText } from '../checkout/files.js';
import { CAPS } from '../model/caps.js';
import { LongpoleError } from '../model/errors.js';
import type { DagSettings } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import { LOCAL } from '../settings/values.js';
import type { Host } from './host.js';

export async function connect(
  settings: Settings,
  { log, workspace, recording, signal }: Pick<Host, 'log' | 'workspace' | 'recording'> & { signal?: AbortSignal },
  patience = patienceBeforeRuns(settings, signal),
  isLocal = false,
): Promise<Session> {
  const { airflowUrl, username, password, token, tokenCommand, tokenHeader, mwaa, caCert } = settings;
  if (airflowUrl === undefined)
    throw new LongpoleError("airflow-url is not set. Set it to the address of Airflow's home page.");
  if (airflowUrl === LOCAL)
    throw new LongpoleError(
      "airflow-url: local is for check. This command reads a real Airflow's runs, so give its address.",
    );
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
    quotesText: settings.quoteLog,
    patience,
    log,
    recording,
    isLocal,
    username: password && username,
    password,
    token,
    tokenCommand,
    tokenHeader,
    mwaa,
  });
}

/** A job that starts no run has been given no time to wait, and is cheap to run again. */
function patienceBeforeRuns({ trigger, waitForCode, timeout }: Settings, signal?: AbortSignal): Patience {
  return trigger ? { seconds: waitForCode || timeout, followsDeploy: waitForCode > 0, signal } : NO_PATIENCE;
}

/** For triggering a DAG and reading its runs. */
export function sessionForRuns(
  session: Session,
  { trigger }: Settings,
  target: DagSettings,
  signal: AbortSignal,
): Session {
  return trigger ? session.waiting({ seconds: target.timeoutSeconds, signal }) : session;
}

async function readCertificate(setting: string, workspace: string): Promise<string> {
  const text = setting.includes('-----BEGIN')
    ? setting
    : await readText(resolve(workspace, setting), 'ca-cert file', CAPS.configBytes);
  if (text?.includes('-----BEGIN CERTIFICATE-----')) return text;
  throw new LongpoleError('ca-cert must be a PEM certificate, or the path of a file that holds one.');
}
