import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Baseline } from '../../src/store/baseline.js';
import { serializeBaseline } from '../../src/store/format.js';
import { cli, cliJson, folder } from '../support/programs.js';
import { repositoryAt } from '../support/repository.js';
import { historyOf } from '../support/scenes.js';
import { type Files, pythonOf } from './parser-run.js';

const HISTORY = historyOf({ sales: { seconds: 600 }, stock: { seconds: 300 } }, 10, 100, { jitter: 0 });
const BASELINE = serializeBaseline(Baseline.of(new Map([['shop', HISTORY]])));

export const IMPORTS = `import os
from datetime import datetime, timedelta
from pathlib import Path
try:
    from airflow.sdk import DAG, Asset, BaseOperator, Variable, task, task_group
    from airflow.providers.standard.operators.bash import BashOperator
except ImportError:
    from airflow.datasets import Dataset as Asset
    from airflow.decorators import task, task_group
    from airflow.models import DAG, BaseOperator, Variable
    from airflow.operators.bash import BashOperator
`;

interface Shop {
  id?: string;
  top?: string;
  dag?: string;
  sales?: string;
  end?: string;
}

/** A DAG whose two tasks run side by side, so that `sales >> stock` is a regression. */
export const shop = ({
  id = 'shop',
  top = '',
  dag = 'schedule=None',
  sales = 'bash_command="true"',
  end = '',
}: Shop = {}) =>
  `${IMPORTS}${top}
with DAG("${id}", start_date=datetime(2024, 1, 1), ${dag}):
    sales = BashOperator(task_id="sales", ${sales})
    stock = BashOperator(task_id="stock", bash_command="true")
${end.replace(/^/gm, '    ')}
`;

/** A helper that chains the two tasks at the head. */
export const WIRING = 'def wire(sales, stock):\n    «pass|sales >> stock»\n';
export const wiredFrom = (module: string) => shop({ top: `from ${module} import wire`, end: 'wire(sales, stock)' });

const side = (files: Files, which: '$1' | '$2'): Files =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [path, text.replace(/«([^|]*)\|([^»]*)»/g, which)]));

/** A repository in which `«old|new»` marks what the change edits. `beforeBase` may add links and the like. */
export function changeOf(files: Files, beforeBase?: (repo: ReturnType<typeof repositoryAt>) => void) {
  const repo = repositoryAt(folder());
  repo.write(side(files, '$1'));
  beforeBase?.(repo);
  repo.commit();
  repo.git('switch', '-qc', 'change');
  repo.write(side(files, '$2'));
  const python = pythonOf(3);
  const inputs = { python, 'base-ref': 'main', 'baseline-file': join(folder({ base: BASELINE }), 'base') };
  return {
    ...repo,
    inputs,
    read: (path: string) => readFileSync(join(repo.root, path), 'utf8'),
    plan: (more = {}, env = {}) => cliJson('plan', { ...inputs, ...more }, { cwd: repo.root, env }),
    refusal: (more = {}) => cli('plan', { ...inputs, ...more }, { cwd: repo.root }),
    comment: async (more = {}, env = {}) =>
      (await cli('plan', { ...inputs, format: 'markdown', ...more }, { cwd: repo.root, env })).stdout,
    doctor: (more = {}, env = {}) => cliJson('doctor', { python, ...more }, { cwd: repo.root, env }),
  };
}

export const touchedIn = ({ dags }: any): Record<string, string[]> =>
  Object.fromEntries(dags.map((dag: any) => [dag.dag_id, dag.touched_tasks?.map((task: any) => task.task_id).sort()]));
