// What happens to a team in a month. A fault that is found later becomes an event here first.
import type { Random } from '../support/random.js';
import { DAY, HOUR, MINUTE, tickAfter, tickUpTo } from './clock.js';
import type { Dag, Run, Scheduler, Trouble } from './scheduler.js';
import type { Team } from './team.js';

export interface Stage {
  scheduler: Scheduler;
  team: Team;
  random: Random;
  /** Whether tasks get other names. It draws nothing, so that the same month can be lived with and without. */
  renames: boolean;
}

const named = ({ team }: Stage, id: string) => team.dags.find((dag) => dag.id === id)!;
const middleOf = (dag: Dag) => dag.tasks[1]!.id;
const anyDag = (stage: Stage) => stage.random.pick(stage.team.dags.filter(({ id }) => id !== 'monthly'));

/** The middle task of a DAG's next run meets a trouble. Some hours later it is mended, and `then` is done to that run. */
function troubled(stage: Stage, trouble: Trouble, then?: (run: Run, taskId: string) => void, dag = anyDag(stage)) {
  const { scheduler, random } = stage;
  const nextMs = tickAfter(dag.clock ?? named(stage, 'ingest').clock!, scheduler.nowMs);
  const hours = random.pick([1.2, 2.2, 2.6, 4, 5.5, 12, 30]);
  scheduler.at(nextMs - MINUTE, () => {
    const taskId = middleOf(dag);
    scheduler.troubles.set(`${dag.id}.${taskId}`, trouble);
    scheduler.at(nextMs + hours * HOUR, () => {
      scheduler.troubles.delete(`${dag.id}.${taskId}`);
      const run = scheduler.runs.get(dag.id)!.find(({ dueMs }) => dueMs >= nextMs);
      const state = run?.instances[1]!.state;
      if (run && state === (trouble === 'hang' ? 'running' : 'failed')) then?.(run, run.instances[1]!.task.id);
    });
  });
}

function retime(stage: Stage, change: Partial<Dag['clock']>) {
  const { clock } = named(stage, 'ingest');
  if (clock!.kind === 'timedelta') return;
  const moved = { ...clock!, ...change };
  for (const id of ['ingest', 'report']) stage.scheduler.deploy(named(stage, id), { clock: moved });
}

export const EVENTS: Record<string, (stage: Stage) => void> = {
  failure: (stage) => troubled(stage, 'fail'),
  retry: (stage) => troubled(stage, 'once'),
  'a failure that is cleared': (stage) => troubled(stage, 'fail', (run, id) => stage.scheduler.clear(run, id)),
  'a task that is marked': (stage) =>
    troubled(stage, 'fail', (run, id) => run.state === 'failed' && stage.scheduler.markTask(run, id)),
  'a run that is marked': (stage) =>
    troubled(stage, 'fail', (run) => run.state === 'failed' && stage.scheduler.markRun(run, 'success')),
  'a rescue by hand': (stage) => {
    const dag = named(stage, stage.random.pick(['ingest', 'hourly', 'called']));
    troubled(stage, 'fail', () => stage.scheduler.start(dag, 'manual'), dag);
  },
  'a hang': (stage) => troubled(stage, 'hang'),
  'a hang that is stopped': (stage) => troubled(stage, 'hang', (run) => stage.scheduler.markRun(run, 'failed')),
  'a skip': (stage) => troubled(stage, 'skip', undefined, named(stage, 'model')),
  'a good run that is cleared': (stage) => {
    const run = stage.scheduler.newest(anyDag(stage));
    if (run?.state === 'success') stage.scheduler.clear(run, 'extract');
  },
  'an extra run': (stage) => void stage.scheduler.start(named(stage, 'ingest'), 'manual'),
  'an outage': ({ scheduler, random }) => {
    scheduler.setDown(true);
    scheduler.at(scheduler.nowMs + random.pick([3, 10, 30, 80]) * HOUR, () => scheduler.setDown(false));
  },
  'a backfill': (stage) => {
    const dag = named(stage, 'ingest');
    const firstMs = stage.scheduler.nowMs - stage.random.whole(100, 300) * DAY;
    for (let day = 0; day < 6; day++) stage.scheduler.start(dag, 'backfill', tickUpTo(dag.clock!, firstMs) - day * DAY);
  },
  'a pause': (stage) => {
    const { scheduler, random } = stage;
    const dag = named(stage, random.pick(['ingest', 'board', 'hourly', 'frequent']));
    scheduler.setPaused(dag, true);
    scheduler.at(scheduler.nowMs + random.pick([5, 30, 70]) * HOUR, () => scheduler.setPaused(dag, false));
  },
  'a rename': (stage) => {
    const dag = anyDag(stage);
    const [from, to] = [middleOf(dag), `${middleOf(dag)}_v2`];
    const isTroubled = stage.scheduler.troubles.has(`${dag.id}.${from}`);
    const nameOf = (id: string) => (id === from && stage.renames && !isTroubled ? to : id);
    const tasks = dag.tasks.map((task) => ({ ...task, id: nameOf(task.id), after: task.after.map(nameOf) }));
    stage.scheduler.deploy(dag, { tasks });
  },
  'a moved schedule': (stage) => retime(stage, { hours: [stage.random.pick([3, 4, 5, 8])] }),
  'dropped weekends': (stage) => retime(stage, { weekdays: [1, 2, 3, 4, 5] }),
  'a harmless merge': (stage) => stage.scheduler.deploy(anyDag(stage), {}),
  'a slow merge': (stage) => {
    const dag = anyDag(stage);
    const tasks = dag.tasks.map((task, index) => ({ ...task, seconds: task.seconds * (index === 1 ? 2.5 : 1) }));
    stage.scheduler.deploy(dag, { tasks });
  },
};
