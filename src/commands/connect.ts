import { resolve } from 'node:path';
import { Session } from '../airflow/session.js';
import { readText } from '../checkout/files.js';
import { CAPS } from '../model/caps.js';
import { LongpoleError } from '../model/errors.js';
import type { Settings } from '../settings/schema.js';
import type { Host } from './host.js';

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
