// Times `plan` on many DAG files of which one changed, beside one bare load of them. It takes Airflow's interpreter.
import assert from 'node:assert';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { repositoryAt } from '../../test/support/repository.js';
import { race, run } from './timing.js';

const python = process.argv[2]!;
const dagFile = (index: number, seconds = 1) => `from airflow import DAG
try:
    from airflow.providers.standard.operators.bash import BashOperator
except ImportError:
    from airflow.operators.bash import BashOperator

with DAG("dag_${index}", schedule=None):
    tasks = [BashOperator(task_id=f"t{n}", bash_command="sleep ${seconds}") for n in range(10)]
    tasks[0] >> tasks[1:]
`;
const BARE_LOAD = `from airflow.models.dagbag import DagBag
print(len(DagBag("dags").dags))`;
/** The largest process among a command and all that it starts. */
const PEAK_MEMORY = `import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1000)`;

for (const count of [50, 500]) {
  const scratch = mkdtempSync(join(tmpdir(), 'longpole-bench-'));
  Object.assign(process.env, {
    AIRFLOW_HOME: join(scratch, 'home'),
    AIRFLOW__CORE__LOAD_EXAMPLES: 'False',
    PYTHONDONTWRITEBYTECODE: '1',
  });
  const repo = repositoryAt(mkdtempSync(join(scratch, 'repo')));
  repo.commit(
    Object.fromEntries(Array.from({ length: count }, (_, index) => [`dags/dag_${index}.py`, dagFile(index)])),
  );
  repo.write({ 'dags/dag_7.py': dagFile(7, 2) });
  const plan = [
    process.execPath,
    resolve('dist/cli/index.js'),
    'plan',
    '--python',
    python,
    '--base-ref',
    'main',
    '-f',
    'json',
  ];
  const [ours, bare] = await race([plan, [python, '-c', BARE_LOAD]], 3, repo.root);
  assert.deepEqual(
    JSON.parse(ours!.stdout).dags.map((dag: any) => dag.dag_id),
    ['dag_7'],
  );
  assert.equal(bare!.stdout.trim().split('\n').at(-1), `${count}`);
  const megabytes = (await run([python, '-c', PEAK_MEMORY, ...plan], repo.root)).stdout.trim();
  const ratio = (ours!.seconds / bare!.seconds).toFixed(2);
  console.log(
    `${count} files: ${ratio} times a bare load (${ours!.seconds.toFixed(1)} s and ${bare!.seconds.toFixed(1)} s), ${megabytes} MB`,
  );
  rmSync(scratch, { recursive: true });
}
