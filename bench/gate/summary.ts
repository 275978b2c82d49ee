// A few figures from each part of the gate's tuning data, as JSON. rules.ts runs it with one rule taken out at a time.
import { loadScenes } from './load.js';
import { isAlarm, longpole, roughScore, score, share, type Trial } from './score.js';
import { NOISES } from './simulator.js';
import { EVENTS, simulatedTrial } from './trials.js';
import { HISTORIES, readWorkflows, roughThirds, thirds, workflowTrials } from './workflows.js';

const [airflow, flowbench] = process.argv.slice(2) as [string, string];
const seeds = (count: number) => Array.from({ length: count }, (_, index) => index);
const figures: Record<string, number> = {};
const told = { commits: true, fingerprints: true, touchedBy: ({ taskId }: Trial['none']) => [taskId!] };

const rough = workflowTrials(readWorkflows(airflow), roughThirds('tuning'), 'as recorded', 1);
for (const [name, facts] of Object.entries({ alone: {}, told })) {
  const { falseAlarms, inconclusive, caught50, green50 } = roughScore(
    longpole({ ...facts, minChangeSeconds: 1 }),
    rough,
  )[1]!;
  for (const [key, value] of Object.entries({ falseAlarms, inconclusive, caught50, green50 }))
    figures[`Airflow ${name} ${key}`] = value;
}

function note(name: string, trials: Trial[], rule = longpole()) {
  const [once, confirmed] = score(rule, trials);
  const { falseAlarmsAt5, inconclusive, caught20, caught10 } = confirmed!;
  for (const [key, value] of Object.entries({ falseAlarmsAt5, inconclusive, caught20, caught10 }))
    figures[`${name} ${key}`] = value;
  figures[`${name} falseAlarms in one run`] = once!.falseAlarms;
}
// The largest workflows cost most and differ least.
const workflows = readWorkflows(flowbench).filter(({ tasks }) => tasks.length < 100);
note(
  'Flow-Bench',
  HISTORIES.flatMap((kind) => workflowTrials(workflows, thirds('tuning'), kind, 1)),
);
const recorded = workflowTrials(workflows, thirds('tuning'), 'as recorded', 1);
const toldAll = longpole({ touchedBy: ({ runs }) => runs[0].tasks.map(({ id }) => id) });
figures['All slower caught'] = share(recorded, (trial) => isAlarm(toldAll(trial.baseline, trial.allSlower, 10)[1]));
const simulated = seeds(360).map((seed) =>
  simulatedTrial(
    seed,
    NOISES[seed % NOISES.length]!,
    seed % 2 === Math.floor(seed / 4) % 2 ? undefined : EVENTS[seed % EVENTS.length],
  ),
);
note('Simulated', simulated);
const few = simulated.slice(0, 120);
note(
  'One or two runs',
  few.map((trial, index) => ({ ...trial, baseline: trial.baseline.slice(-1 - (index % 2)) })),
);
note(
  'One commit',
  seeds(120).map((seed) => simulatedTrial(seed, NOISES[seed % NOISES.length]!)),
  longpole({ oneCommit: true }),
);
note('Tight deadline', few, longpole({ production: 'tight' }));

for (const { name, stages } of loadScenes('tuning', seeds(60))) {
  const [regression, improvement, , unchanged] = stages[1] as [number, number, number, number];
  if (name.startsWith('Unchanged'))
    Object.assign(figures, { [`${name} wrong`]: regression + improvement, [`${name} unchanged`]: unchanged });
  else Object.assign(figures, { [`${name} caught`]: regression, [`${name} green`]: unchanged });
}
console.log(JSON.stringify(figures));
