// One simulated Airflow for a test, and the commands that read it.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cleanUp } from '../support/clean-up.js';
import { cli, cliJson, folder, type Inputs } from '../support/programs.js';
import { seeded } from '../support/random.js';
import { repositoryAt } from '../support/repository.js';
import { Api } from './api.js';
import { DAY, HOUR, MINUTE } from './clock.js';
import { type Dag, type Run, Scheduler, type Task } from './scheduler.js';

/** A Monday. */
const START_MS = Date.parse('2026-06-01');

/** A time in UTC, on a day that counts from 0. */
export function at(day: number, time = '12:00') {
  const [hours, minutes] = time.split(':').map(Number);
  return START_MS + day * DAY + hours! * HOUR + minutes! * MINUTE;
}

export async function production(dags: Dag[], entries: object = {}, major = 3) {
  const scheduler = new Scheduler(major, dags, START_MS);
  const random = seeded(1);
  scheduler.secondsOf = ({ seconds }) => seconds * Math.exp(0.01 * random.normal());
  const api = new Api(scheduler);
  const server = await api.listen();
  cleanUp(server.close);
  const cwd = folder({ 'longpole.yml': JSON.stringify({ dags: entries }) });
  const stored = { config: 'longpole.yml', 'production-file': 'history.json' };
  const live = { ...server.login, ...stored };
  let repository: ReturnType<typeof repositoryAt> | undefined;
  let pulls = 0;
  return {
    /** Makes a checkout of the DAGs' files, in which each runs `sql/<its id>.sql`, and of some more. */
    checkOut(more: Record<string, string> = {}) {
      const files = dags.flatMap(({ id }) => [
        [`dags/${id}.py`, `run("sql/${id}.sql")\n`],
        [`sql/${id}.sql`, 'select 1\n'],
      ]);
      repository = repositoryAt(cwd);
      repository.commit({ '.gitignore': '*.json\n', ...Object.fromEntries(files), ...more }, 'Start', at(-200));
    },
    /** A pull request adds a line to a file, and has some effect. They are numbered from 1, in the order of time. */
    merge(ms: number, path: string, effect = () => {}) {
      scheduler.at(ms, () => {
        const text = existsSync(join(cwd, path)) ? readFileSync(join(cwd, path), 'utf8') : '';
        repository!.commit({ [path]: `${text}# ${++pulls}\n` }, `Change (#${pulls})`, ms);
        effect();
      });
    },
    /** Multiplies the time of each task that runs. */
    pace(factorOf: (task: Task, run: Run) => number, noise = 0.01) {
      scheduler.secondsOf = (task, run) => task.seconds * factorOf(task, run) * Math.exp(noise * random.normal());
    },
    scheduler,
    api,
    server,
    file: join(cwd, 'history.json'),
    /** The task's next runs meet a trouble, until it is mended. */
    trouble(name: string, trouble: 'fail' | 'hang' | 'skip', fromMs: number, untilMs = Infinity) {
      scheduler.at(fromMs, () => scheduler.troubles.set(name, trouble));
      scheduler.at(untilMs, () => scheduler.troubles.delete(name));
    },
    watch(ms: number, inputs: Inputs = {}) {
      scheduler.advanceTo(ms);
      server.requests.length = 0;
      return cliJson('watch', { ...live, ...inputs }, { cwd });
    },
    text: async (command: string, inputs: Inputs = {}) => (await cli(command, { ...live, ...inputs }, { cwd })).stdout,
    trace: (dagId: string, inputs: Inputs = {}) =>
      cliJson('trace', { ...server.login, config: 'longpole.yml', 'dag-id': dagId, ...inputs }, { cwd }),
    trends: (inputs: Inputs = {}) => cliJson('trends', { ...stored, ...inputs }, { cwd }),
    cwd,
    whatIf: (dagId: string, inputs: Inputs = {}) =>
      cliJson('what-if', { ...stored, 'dag-id': dagId, ...inputs }, { cwd }),
  };
}

/** Those of the first deadline that were not met, each in a line. */
export const missesIn = ({ deadlines }: any): string[] =>
  deadlines[0].occurrences
    .filter(({ status }: any) => status !== 'met')
    .map(({ deadline_date, status, cause }: any) => {
      const day = Math.floor((Date.parse(deadline_date) - START_MS) / DAY);
      return `day ${day} ${status}${cause ? `: ${cause}` : ''}`;
    });

export const findingsIn = ({ findings }: any): string[] =>
  findings.map(({ kind, dag_id, task_id, pull_requests }: any) =>
    [kind, dag_id, task_id, ...pull_requests.map((pull: number) => `#${pull}`)].filter(Boolean).join(' '),
  );
