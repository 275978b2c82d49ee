// Scores the gate. `--tuning` uses the data and the seeds that are set aside for choosing constants.
import { markdownTable } from 'markdown-table';
import { RULES } from './rules.js';
import { score } from './score.js';
import { NOISES } from './simulator.js';
import { realTrials, simulatedTrial, type Trial } from './trials.js';

const isTuning = process.argv.includes('--tuning');
const TRIALS = isTuning ? 2000 : 10_000;
const seeds = Array.from({ length: TRIALS }, (_, index) => index + (isTuning ? 0 : 1_000_000));
const HEAD = ['False alarms', 'In 50 DAGs', '20% caught', '10% caught at 5%', 'False alarms at 5%', 'Right task first'];

function print(title: string, rows: [string, ReturnType<typeof score>][]) {
  const cells = rows.map(([name, shares]) => [
    name,
    ...Object.values(shares).map((share) =>
      Number.isNaN(share) ? '' : `${(100 * share).toFixed(share < 0.02 ? 2 : 1)}%`,
    ),
  ]);
  console.log(`\n${markdownTable([[title, ...HEAD], ...cells], { align: [...'lrrrrrr'], alignDelimiters: false })}`);
}
const byRule = (trials: Trial[]) =>
  Object.entries(RULES).map(([name, rule]): [string, ReturnType<typeof score>] => [name, score(rule, trials)]);

print('Real runs', byRule(seeds.map(realTrials(isTuning ? 'tuning' : 'reporting'))));
const simulated = seeds.map((seed, index) => simulatedTrial(seed, NOISES[index % NOISES.length]!));
print('Simulated runs', byRule(simulated));
print(
  'Longpole, by noise',
  NOISES.flatMap((noise, kind) => {
    const trials = simulated.filter((_, index) => index % NOISES.length === kind);
    return [
      [`${noise}, one run`, score(RULES['Longpole, one run'], trials)],
      [`${noise}, confirmed`, score(RULES['Longpole, with `confirm-runs`'], trials)],
    ];
  }),
);
