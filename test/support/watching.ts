import type { Profile } from '../../src/model/profile.js';
import { DAY_MS, HOUR_MS } from '../../src/model/time.js';
import { baselineFile, LAST_MIDNIGHT_MS, nightsOf } from './production.js';
import { cliJson, folder, type Inputs } from './programs.js';
import { repositoryAt } from './repository.js';
import { changed, type Parts } from './scenes.js';

export const NIGHTS = 20;
const SETUP = { file: 'orders.py', timetable: null, maxActiveRuns: 1, parallelism: null, sharesMaxActiveTasks: false };

/** When a night's run was due, of so many that ended with last night's. */
export const dueOf = (night: number, count = NIGHTS) => LAST_MIDNIGHT_MS - (count - 1 - night) * DAY_MS;
/** The afternoon before it. */
export const before = (night: number, count = NIGHTS) => dueOf(night, count) - 8 * HOUR_MS;

/** Nights with a noise of 2%. */
export function nights(partsOf: (night: number) => Parts, count = NIGHTS): Profile[] {
  const runs = nightsOf(partsOf, Array(count).fill(0), { jitter: 0.02 });
  return runs.map((run) => ({ ...run, runType: 'scheduled', setup: SETUP }));
}

/** ORDERS, in which `load` usually takes 300 of 460 seconds. */
export const loading = (secondsOf: (night: number) => number, count = NIGHTS) =>
  nights((night) => changed({ load: { seconds: secondsOf(night) } }), count);

/** A repository whose DAG was added long ago. */
export function project(files: Record<string, string> = {}) {
  const repo = repositoryAt(folder());
  repo.commit({ 'dags/orders.py': 'DAG("orders")\n', ...files }, 'Start', dueOf(-200));
  let edits = 0;
  return {
    ...repo,
    merge: (path: string, message: string, ms: number) => repo.commit({ [path]: `# ${++edits}\n` }, message, ms),
    watch: (dags: Profile[] | Record<string, Profile[]>, inputs: Inputs = {}, cwd = repo.root) =>
      cliJson(
        'watch',
        { 'production-file': baselineFile(Array.isArray(dags) ? { orders: dags } : dags), ...inputs },
        { cwd },
      ),
  };
}

/** Each finding in a line. */
export const brief = ({ findings }: any): string[] =>
  findings.map((own: any) =>
    [
      own.kind,
      own.dag_id,
      own.task_id,
      own.step,
      own.since_run_id,
      ...own.pull_requests.map((pull: number) => `#${pull}`),
    ]
      .filter(Boolean)
      .join(' '),
  );

/** Of every miss. */
export const causesIn = ({ findings }: any) =>
  findings.flatMap(({ misses }: any) => misses.map(({ cause }: any) => cause));
