// Queues the runs behind bench/data/busy.json on the local Airflow 3. save-busy.ts stores them.
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { LiveAirflow } from '../../test/support/live-airflow.js';

const PATH_SECONDS = 75;
const SLACK_SECONDS = { extract: 0, load_orders: 0, enrich_customers: 8, load_products: 20, join: 0, publish: 0 };
const tasks = Object.entries(SLACK_SECONDS);

const slowed = (percent: number, count: number) =>
  Array.from({ length: count }, (_, index) => {
    const [task, slack] = tasks[index % tasks.length]!;
    return { label: `${percent}__${task}`, conf: { [task]: slack + (PATH_SECONDS * percent) / 100 } };
  });
const plan = [...Array(144).fill({ label: '0__none', conf: {} }), ...slowed(20, 48), ...slowed(10, 48)];
const [shuffled] = fc.sample(fc.shuffledSubarray(plan, { minLength: plan.length }), { seed: 1, numRuns: 1 });

const airflow = new LiveAirflow(3);
await airflow.call('POST', '/pools', { name: 'busy', slots: 16 });
airflow.deploy('busy.py', readFileSync('bench/dags/busy.py', 'utf8'));
for (const [index, { label, conf }] of shuffled!.entries()) {
  await airflow.trigger('busy', `${String(index).padStart(3, '0')}__${label}`, { conf });
}
