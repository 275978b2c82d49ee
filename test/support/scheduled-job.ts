import { HOUR_MS } from '../../src/model/time.js';
import { GitHub } from './github.js';
import { MadeUpAirflow } from './made-up-airflow.js';
import { action, type Inputs, type JobOptions } from './programs.js';
import { type Fault, proxy } from './proxy.js';
import { changed } from './scenes.js';
import { before, dueOf } from './watching.js';

const HEAD = 'c'.repeat(40);

/** Ten usual nights of `orders`, and a scheduled job that has no checkout. */
export async function production(dagId = 'orders') {
  const [airflow, github] = await Promise.all([MadeUpAirflow.start(), GitHub.start()]);
  let count = 0;
  const pass = (...loads: number[]) => {
    for (const seconds of loads) {
      const fields = { run_type: 'scheduled', start_date: new Date(dueOf(count)).toISOString() };
      airflow.nowMs = dueOf(count) + 6 * HOUR_MS;
      airflow.addRun(dagId, changed({ load: { seconds } }), count++, fields);
    }
  };
  const commit = (sha: string, ms: number, files: string[], pull?: number) =>
    github.merges.unshift({
      sha,
      parent: github.merges[0]?.sha,
      date: new Date(ms).toISOString(),
      message: 'A change',
      files,
      pull,
    });
  commit('a'.repeat(40), dueOf(-100), []);
  pass(...Array(10).fill(300));
  const inputs = { ...airflow.login, command: 'watch', key: 'production', 'dag-id': dagId };
  return {
    airflow,
    github,
    pass,
    /** It comes before the next night. */
    merge: (pull: number, file = `dags/${dagId}.py`) => commit(`${pull}`.padEnd(40, 'e'), before(count), [file], pull),
    watch: (more: Inputs = {}, options: JobOptions = {}) => {
      const env = { GITHUB_SHA: github.merges[0]?.sha ?? HEAD, ...options.env };
      return action(github, 'schedule', { ...inputs, ...more }, { ...options, env });
    },
    /** Job options that reach GitHub through a fault. */
    faulty: async (fault: Fault) => {
      const { url } = await proxy(github.server.url, fault);
      return { env: { GITHUB_API_URL: url, ACTIONS_RESULTS_URL: url } };
    },
    texts: (pull: number) => github.commentsOn(pull).map(({ body }) => body),
  };
}
