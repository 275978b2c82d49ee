// Scores the gate. `--tuning` uses the data and the seeds that are set aside for choosing constants.
import { parseArgs } from 'node:util';
import { markdownTable } from 'markdown-table';
import { controlScore, type Scene, windowsOf } from './control.js';
import { loadScenes } from './load.js';
import { outlookScores } from './outlook.js';
import { RIVALS } from './rivals.js';
import { isAlarm, longpole, roughScore, type Rule, score, share, type Told, type Trial } from './score.js';
import { NOISES } from './simulator.js';
import { busyTrials, EVENTS, simulatedTrial } from './trials.js';
import { HISTORIES, readWorkflows, roughThirds, thirds, workflowTrials } from './workflows.js';

const { values, positionals } = parseArgs({
  options: {
    tuning: { type: 'boolean' },
    flowbench: { type: 'string' },
    airflow: { type: 'string' },
    trials: { type: 'string' },
  },
  allowPositionals: true,
});
const split = values.tuning ? 'tuning' : 'reporting';
const count = Number(values.trials ?? 10_000);
const seeds = Array.from({ length: count }, (_, index) => index + (values.tuning ? 0 : 1_000_000));
const HEAD = [
  'False alarms',
  'In 50 DAGs',
  'Inconclusive',
  '20% caught',
  '10% caught at 5%',
  'False alarms at 5%',
  'Right task first',
];

const percent = (value: number) => `${(100 * value).toFixed(value > 0 && value < 0.02 ? 2 : 1)}%`;
const cells = ([once, confirmed]: number[][]) =>
  once!.map((value, index) => (Number.isNaN(value) ? '' : `${percent(value)} / ${percent(confirmed![index]!)}`));
const row = (name: string, rule: Rule, trials: Trial[]) => [name, ...cells(score(rule, trials).map(Object.values))];
const rivals = (trials: Trial[]) => Object.entries(RIVALS).map(([name, rule]) => row(name, rule, trials));
const noiseOf = (seed: number) => NOISES[seed % NOISES.length]!;

function print(head: string[], rows: string[][]) {
  console.log(
    `\n${markdownTable([head, ...rows], { align: head.map((_, index) => (index ? 'r' : 'l')), alignDelimiters: false })}`,
  );
}

/** Remembers a rule's answers, as a table may ask for each twice. */
function remembering(rule: Rule): Rule {
  const known = new Map<number, WeakMap<object, ReturnType<Rule>>>(
    [5, 10].map((threshold) => [threshold, new WeakMap()]),
  );
  return (baseline, change, threshold) => {
    const answers = known.get(threshold)!;
    if (!answers.has(change)) answers.set(change, rule(baseline, change, threshold));
    return answers.get(change)!;
  };
}

const TOLD: Record<string, Told> = {
  'With a commit for each run': { commits: true },
  'With commits, fingerprints and the touched task': {
    commits: true,
    fingerprints: true,
    touchedBy: ({ taskId }) => [taskId!],
  },
  'With the baseline as production too': { production: 'plain' },
  'With that and a tight deadline': { production: 'tight' },
};

const PARTS: Record<string, () => void> = {
  airflow() {
    if (!values.airflow) return console.log('\nThe real Airflow DAGs are left out: give their file with --airflow.');
    const trials = workflowTrials(readWorkflows(values.airflow), roughThirds(split), 'as recorded', 3);
    // Many of these runs take under a minute, so the default of 5 s would hide most false alarms.
    const rules = Object.entries({ 'Runs alone': {}, ...TOLD }).map(
      ([name, told]) => [name, longpole({ ...told, minChangeSeconds: 1 })] as const,
    );
    print(
      [
        `Real Airflow, ${trials.length} trials`,
        'False alarms',
        'Inconclusive',
        '20% caught',
        '20% green',
        '50% caught',
        '50% green',
      ],
      [...rules, ...Object.entries(RIVALS)].map(([name, rule]) => [
        name,
        ...cells(roughScore(rule, trials).map(Object.values)),
      ]),
    );
  },
  control() {
    const head = ['False alarms', 'Inconclusive', '20% caught', '50% caught', '50% green', 'Runs when harmless'];
    const figures = (...scored: Parameters<typeof controlScore>) => {
      const { runs, ...shares } = controlScore(...scored);
      return [...Object.values(shares).map(percent), runs.toFixed(1)];
    };
    const told = { minChangeSeconds: 1, isTold: true, hasBaseline: true };
    const scenes = (own: Scene): [string, Scene][] => [
      ['Not told the touched task', { ...own, isTold: false }],
      ['With the baseline as production too', { ...own, hasProduction: true }],
      ['With no baseline', { ...own, hasBaseline: false }],
    ];
    if (values.airflow) {
      const workflows = readWorkflows(values.airflow);
      const part = windowsOf(workflows, roughThirds(split), 3);
      const all = values.tuning ? part : windowsOf(workflows, (runs) => runs, 3);
      print(
        [`Real Airflow, ${all.length} trials`, ...head],
        [
          ['Told the touched task', ...figures(all, told)],
          [`Of those, the ${part.length} for ${split}`, ...figures(part, told)],
          ...scenes(told).map(([name, scene]) => [name, ...figures(all, scene)]),
        ],
      );
    }
    if (!values.flowbench) return;
    const windows = windowsOf(readWorkflows(values.flowbench), thirds(split), 1);
    const usual = { ...told, minChangeSeconds: 5 };
    print(
      [`Flow-Bench, ${windows.length} trials`, ...head],
      [['Told the touched task', usual] as const, ...scenes(usual)].map(([name, scene]) => [
        name,
        ...figures(windows, scene),
      ]),
    );
  },
  flowbench() {
    if (!values.flowbench) return console.log('\nFlow-Bench is left out: give its file with --flowbench.');
    const workflows = readWorkflows(values.flowbench);
    const rounds = values.tuning ? 2 : 3;
    const trials = workflowTrials(workflows, thirds(split), 'as recorded', rounds);
    print(
      [`Flow-Bench, ${trials.length} trials`, ...HEAD],
      [
        row('History as recorded', longpole(), trials),
        ...HISTORIES.slice(1).map((kind) =>
          row(`With ${kind}`, longpole(), workflowTrials(workflows, thirds(split), kind, rounds)),
        ),
        ...Object.entries(TOLD).map(([name, told]) => row(name, longpole(told), trials)),
        ...rivals(trials),
      ],
    );
    const toldAll = longpole({ touchedBy: ({ runs }) => runs[0].tasks.map(({ id }) => id) });
    const caught = (change: 'allSlower' | 'none') => {
      const answers = trials.map((trial) => toldAll(trial.baseline, trial[change], 10));
      return cells([0, 1].map((stage) => [share(answers, (pair) => isAlarm(pair[stage]!))]));
    };
    console.log(
      `\nTold that all were touched: every task 15% slower, ${caught('allSlower')} caught; ${caught('none')} false alarms`,
    );
  },
  outlook() {
    if (!values.flowbench) return;
    const { runs, within10, held } = outlookScores(readWorkflows(values.flowbench), split);
    console.log(
      `\nThe finish at half-way, on ${runs} runs: ${percent(within10)} within 10%, and ${percent(held)} within the 80% range`,
    );
  },
  busy() {
    const trials = seeds.map(busyTrials(split));
    print(['A busy Airflow', ...HEAD], [row('Longpole', longpole(), trials), ...rivals(trials)]);
  },
  simulated() {
    const trials = seeds.map((seed) => simulatedTrial(seed, noiseOf(seed)));
    const rule = remembering(longpole());
    const byNoise = NOISES.map((noise) =>
      row(
        `Of those, ${noise}`,
        rule,
        trials.filter((_, index) => noiseOf(seeds[index]!) === noise),
      ),
    );
    print(['Simulated', ...HEAD], [row('Longpole', rule, trials), ...byNoise, ...rivals(trials)]);
  },
  events() {
    const few = seeds.slice(0, count / 10);
    const rows = EVENTS.map((event) =>
      row(
        event,
        longpole(),
        few.map((seed) => simulatedTrial(seed, noiseOf(seed), event)),
      ),
    );
    print(['Simulated, with', ...HEAD], rows);
  },
  load() {
    const rows = loadScenes(split, seeds.slice(0, count / 10)).map(({ name, stages }) => [name, ...cells(stages)]);
    print(
      ['CPU-bound tasks', '`regression`', '`improvement`', '`inconclusive`', '`unchanged`', 'Caught and named'],
      rows,
    );
  },
};

console.log('Each figure is after one run / with a confirming run.');
for (const part of positionals.length > 0 ? positionals : Object.keys(PARTS)) PARTS[part]!();
