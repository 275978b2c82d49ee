// Predicts each kind of what-if on the local Airflow, then really makes it.
import { readFileSync } from 'node:fs';
import pLimit from 'p-limit';
import { LiveAirflow } from '../../test/support/live-airflow.js';
import { run } from '../speed/timing.js';
import { printErrors, timeVariant } from './variants.js';

const airflow = new LiveAirflow(Number(process.argv[2]));
const shop = readFileSync('bench/dags/shop.py', 'utf8');
const loads = readFileSync('bench/dags/loads.py', 'utf8');
const RUNS = 2;

async function whatIf(dagId: string, flags: string[]) {
  const command = [process.execPath, 'dist/cli/index.js', 'what-if', '--dag-id', dagId, '-f', 'json', ...airflow.flags];
  return JSON.parse((await run([...command, ...flags])).stdout);
}

async function inPool(source: string, pool: string, slots: number) {
  await airflow.call('POST', '/pools', { name: pool, slots });
  return source.replaceAll('POOL', pool);
}

await Promise.all([
  timeVariant(airflow, shop, 'supposed', 3),
  timeVariant(airflow, await inPool(loads, 'etl', 2), 'loads', 3),
]);
const { suggestions, usual_seconds } = await whatIf('loads', []);
const weights: string[] = suggestions.find(({ flags }: any) => flags[0] === '--priority').flags;
let weighted = await inPool(loads, 'etl_weighted', 2);
for (const [, task, weight] of weights.join(' ').matchAll(/(\w+)=(\d+)/g))
  weighted = weighted.replace(
    new RegExp(`(sleep\\("${task}"[^)]*)`),
    `$1, priority_weight=${weight}, weight_rule="absolute"`,
  );

const CHANGES: [dagId: string, flags: string, source: string][] = [
  ['supposed', '--scale revenue=200%', shop.replace('"revenue", 9', '"revenue", 18')],
  [
    'supposed',
    '--split audit=3',
    shop
      .replace('sleep("audit", 6)', '[sleep(f"audit_{n}", 2) for n in range(3)]')
      .replace(
        'extract >> [revenue, cohorts] >> audit >> publish',
        'for part in audit:\n        extract >> [revenue, cohorts] >> part >> publish',
      ),
  ],
  ['supposed', '--remove audit', shop.replace(/ *audit = .*\n/, '').replace(' >> audit', '')],
  ['supposed', '--add-dependency revenue:cohorts', `${shop}    revenue >> cohorts\n`],
  ['supposed', '--drop-dependency audit:publish', shop.replace(' >> publish', '')],
  ['supposed', '--max-active-tasks 1', shop.replace('max_active_tasks=8', 'max_active_tasks=1')],
  ['loads', '--pool etl=4', await inPool(loads, 'etl_larger', 4)],
  ['loads', weights.join(' '), weighted],
];
const rows = await pLimit(3).map(CHANGES, async ([dagId, flags, source], index): Promise<[string, number, number]> => {
  const predicted = await whatIf(dagId, flags.split(' '));
  return [
    `\`${flags}\``,
    predicted.usual_seconds + predicted.change_seconds,
    await timeVariant(airflow, source, `made_${index}`, RUNS),
  ];
});
printErrors(`\`what-if\` on Airflow ${airflow.major}`, rows);
console.log(
  `Before, the first six took ${(await whatIf('supposed', [])).usual_seconds} s, and the last two ${usual_seconds} s.`,
);
