// The team's repository. Each deploy is a merged pull request, and it knows which of them made a task slower.
import { repositoryAt } from '../support/repository.js';
import type { Random } from '../support/random.js';
import { DAY } from './clock.js';
import type { Dag, Scheduler } from './scheduler.js';

export interface Merged {
  pull: number;
  atMs: number;
  /** Present if it changed how long a DAG's runs take, or when they end. */
  dagId?: string;
  /** Present if it changed the schedule. */
  isMove?: boolean;
  /** Present if it was planted to be found. */
  isPlanted?: boolean;
}

const sqlOf = (dag: Dag, index: number) => `sql/${dag.id}/${['extract', 'load', 'publish', 'notify'][index]}.sql`;

export class Repository {
  readonly merged: Merged[] = [];
  private readonly git: ReturnType<typeof repositoryAt>;

  constructor(
    folder: string,
    private readonly scheduler: Scheduler,
  ) {
    this.git = repositoryAt(folder);
    const files: Record<string, string> = { '.gitignore': '*.json\n', 'dags/common.py': '' };
    for (const dag of scheduler.dags) {
      files[`dags/${dag.id}.py`] = this.sourceOf(dag);
      for (const index of dag.tasks.keys()) files[sqlOf(dag, index)] = 'select 1\n';
    }
    this.git.commit(files, 'Start', scheduler.nowMs - 100 * DAY);
    scheduler.onDeploy = (dag, { clock, tasks }) => {
      const isSlower = tasks?.some(({ seconds }, index) => seconds > dag.tasks[index]!.seconds);
      this.merge(
        `dags/${dag.id}.py`,
        this.sourceOf(dag),
        isSlower || clock ? { dagId: dag.id, isMove: !isSlower } : {},
      );
    };
  }

  /** An edit that changes no time: to the docs, a DAG's file, a task's SQL, or the module that all DAGs import. */
  mergeHarmless(random: Random) {
    const dag = random.pick(this.scheduler.dags);
    const kind = random.pick(['docs', 'docs', 'dag', 'dag', 'dag', 'sql', 'sql', 'sql', 'sql', 'common']);
    if (kind === 'dag') this.merge(`dags/${dag.id}.py`, this.sourceOf(dag));
    else if (kind === 'sql') this.merge(sqlOf(dag, random.whole(0, 2)), 'select 1\n');
    else this.merge(kind === 'docs' ? 'README.md' : 'dags/common.py', '');
  }

  /** The DAG's main task takes half as long again, by its SQL or by the DAG's file. */
  mergeSlow(dag: Dag, random: Random) {
    dag.tasks = dag.tasks.map((task, index) => ({ ...task, seconds: task.seconds * (index === 1 ? 1.5 : 1) }));
    this.scheduler.versions.get(dag.id)!.push(dag.tasks);
    const [path, text] = random.chance(0.5) ? [sqlOf(dag, 1), 'select 2\n'] : [`dags/${dag.id}.py`, this.sourceOf(dag)];
    this.merge(path, text, { dagId: dag.id, isPlanted: true });
  }

  private sourceOf(dag: Dag) {
    return ['import common', ...dag.tasks.map((_, index) => `run("${sqlOf(dag, index)}")`), ''].join('\n');
  }

  private merge(path: string, text: string, truth: Partial<Merged> = {}) {
    const [pull, atMs] = [this.merged.length + 1, this.scheduler.nowMs];
    this.git.commit({ [path]: `${text}# ${pull}\n` }, `Change (#${pull})`, atMs);
    this.merged.push({ pull, atMs, ...truth });
  }
}
