// Makes bench/data/cpu.json on the local Airflow 3: CPU-bound runs, some beside processes that keep the cores busy.
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { LiveAirflow } from '../../test/support/live-airflow.js';
import { seeded } from '../../test/support/random.js';
import { datesOf, saveRecording } from './recordings.js';

const TASKS = ['extract', 'compress', 'checksum', 'rank', 'validate', 'publish'];
const times = <T>(count: number, item: T): T[] => Array(count).fill(item);
const plan = seeded(1).shuffled([
  ...times(16, { load: 0, task: null }),
  ...times(6, { load: 2, task: null }),
  ...times(6, { load: 4, task: null }),
  ...TASKS.flatMap((task, index) => times(2, { load: index % 2 ? 2 : 4, task })),
]);

const airflow = new LiveAirflow(3);
airflow.deploy('cpu.py', readFileSync('bench/dags/cpu.py', 'utf8'));
await airflow.run('cpu', 'warm_up');
const runs = [];
for (const [index, { load, task }] of plan.entries()) {
  const burners = times(load, 'for (const end = Date.now() + 300_000; Date.now() < end; );').map((code) =>
    spawn(process.execPath, ['-e', code], { stdio: 'ignore' }),
  );
  try {
    await airflow.run('cpu', `run_${index}`, { conf: task ? { [task]: 3 } : {} });
  } finally {
    for (const burner of burners) burner.kill();
  }
  runs.push({ load, task, instances: await datesOf(airflow, 'cpu', `run_${index}`) });
  await saveRecording(airflow, 'cpu', 128, runs);
}
