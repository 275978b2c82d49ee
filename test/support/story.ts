import { GitHub } from './github.js';
import { action, cliJson, type Inputs, type JobOptions } from './programs.js';
import { proxy, type Fault } from './proxy.js';
import { RecordedAirflow } from './recorded-airflow.js';

export const ARTIFACT = 'longpole-baseline-main';

/** A recorded Airflow whose nightly_orders has ten usual runs, a GitHub, and the Action set to trigger. */
export async function team(major = 3) {
  const airflow = (await RecordedAirflow.start(major)).forget(2);
  const github = await GitHub.start();
  const inputs: Inputs = { ...airflow.login, 'dag-id': 'nightly_orders', trigger: true };
  const on =
    (event: string) =>
    (more: Inputs = {}, options?: JobOptions) =>
      action(github, event, { ...inputs, ...more }, options);
  return {
    airflow,
    github,
    inputs,
    on,
    push: on('push'),
    pullRequest: on('pull_request'),
    check: (more: Inputs = {}, options?: Parameters<typeof cliJson>[2]) =>
      cliJson('check', { ...inputs, ...more }, options),
    /** Inputs that reach Airflow through a fault. */
    faultyAirflow: async (fault: Fault) => ({ 'airflow-url': (await proxy(airflow.url, fault)).url }),
    /** Job options that reach GitHub through a fault. */
    faultyGitHub: async (fault: Fault) => {
      const { url } = await proxy(github.server.url, fault);
      return { env: { GITHUB_API_URL: url, ACTIONS_RESULTS_URL: url } };
    },
  };
}
