// Traces a 3,000-task run on a local Airflow, beside a bare download of it.
import assert from 'node:assert';
import { readFileSync } from 'node:fs';
import { LiveAirflow } from '../../test/support/live-airflow.js';
import { longpole, race, run } from './timing.js';

const airflow = new LiveAirflow(process.argv[2]!);
airflow.deploy('large.py', readFileSync('bench/dags/large.py', 'utf8'));
if (!(await airflow.get('/dags/large_3000/dagRuns/bench'))) await airflow.trigger('large_3000', 'bench');
await airflow.finished('large_3000', 'bench', 1200);

const trace = longpole(airflow.url, '--dag-id', 'large_3000', '--dag-run-id', 'bench');
const requests = (await run([...trace, '-v'])).stderr.match(/^(GET|POST) /gm)!.length;
const bare = [process.execPath, 'bench/speed/bare-download.js', airflow.url, `${airflow.major}`, 'large_3000', 'bench'];
const [ours, theirs] = await race([trace, bare], 11);
assert.deepEqual([JSON.parse(ours!.stdout).tasks.length, theirs!.stdout], [3000, '3000 3000\n']);
const [seconds, bareSeconds] = [ours!.seconds, theirs!.seconds];
console.log(
  `Airflow ${airflow.version}: ${requests} requests, ${(seconds / bareSeconds).toFixed(2)} times a bare download (${seconds.toFixed(2)} s and ${bareSeconds.toFixed(2)} s)`,
);
