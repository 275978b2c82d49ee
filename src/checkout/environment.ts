import { join } from 'node:path';
import { unescape } from 'node:querystring';

/** The Action's inputs, the runner's tokens and command files, and Longpole's own login. */
const OURS = /^(INPUT_|STATE_|ACTIONS_|GITHUB_(ENV|OUTPUT|PATH|STATE|STEP_SUMMARY)$|AIRFLOW_(URL|USERNAME|HEADERS)$)/;
/** A deploy may need the runner's OIDC token, and Airflow's address. */
const FOR_LONGPOLE = /^(INPUT_|STATE_|ACTIONS_(RUNTIME|RESULTS|CACHE)_|GITHUB_(ENV|OUTPUT|PATH|STATE|STEP_SUMMARY)$)/;
/** What could lead to a real metadata database, secrets backend or API server. */
const SERVERS = /^AIRFLOW_(CONFIG$|_(DATABASE|SECRETS|CELERY|API|API_AUTH|WORKERS)__|_CORE__(SQL_ALCHEMY|.*API_))/;
const SECRET_NAME = /TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL|(PRIVATE|ACCESS|API)_?KEY/i;
/** A team sets these on purpose, so that its DAGs can be imported. */
const FOR_THE_DAGS = /^AIRFLOW_(VAR|CONN)_/;
/** A shorter secret, such as "admin", may be part of any path. */
const SHORTEST_SOUGHT = 8;

/** The job's variables that a DAG file may be meant to read, and does not get. */
export function withheldNames(secrets: readonly string[]): string[] {
  const holdsSecret = (value: string): boolean =>
    secrets.some((secret) => value === secret || (secret.length >= SHORTEST_SOUGHT && value.includes(secret)));
  const withheld = Object.entries(process.env).filter(
    ([name, value = '']) => holdsSecret(value) || (SECRET_NAME.test(name) && !FOR_THE_DAGS.test(name)),
  );
  return withheld.map(([name]) => name).filter((name) => !OURS.test(name) && !SERVERS.test(name));
}

/** The job's own variables, with its credentials, for a command or a task that is meant to have them. */
export function jobEnvironment(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !FOR_LONGPOLE.test(name)));
}

/** What must be cut out of the output of a task or a command that had the job's credentials. */
export function jobSecrets(variables: Record<string, string> = {}): string[] {
  const secrets: string[] = [];
  for (const [name, value = ''] of Object.entries({ ...process.env, ...variables })) {
    const isConnection = name.startsWith('AIRFLOW_CONN_');
    if (isConnection || (SECRET_NAME.test(name) && value.length >= SHORTEST_SOUGHT)) secrets.push(value);
    const [, inUri, inJson] = (isConnection && /:\/\/[^:@/]*:([^@]+)@|"password":\s*"(.+?)"/.exec(value)) || [];
    if (inUri ?? inJson) secrets.push(inUri ?? inJson ?? '', unescape(inUri ?? ''));
  }
  return secrets;
}

/** The environment in which a pull request's code is loaded. `home` is an empty folder. */
export function parserEnvironment(home: string, secrets: readonly string[]): NodeJS.ProcessEnv {
  const withheld = withheldNames(secrets);
  const kept = Object.entries(process.env).filter(
    ([name]) => !OURS.test(name) && !SERVERS.test(name) && !withheld.includes(name),
  );
  return {
    ...Object.fromEntries(kept),
    AIRFLOW_HOME: home,
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: `sqlite:///${join(home, 'empty.db')}`,
    PYTHONHASHSEED: '0',
    // As in production's images, whatever the job's locale.
    PYTHONUTF8: '1',
  };
}
