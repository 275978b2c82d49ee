// How often `watch` blames a harmless merge, misses a slow one, and speaks when nothing was merged.
import { parseArgs } from 'node:util';
import { markdownTable } from 'markdown-table';
import type { Memory } from '../../src/model/memory.js';
import { seeded } from '../../test/support/random.js';
import { BASELINE_RUNS, type Split } from '../gate/trials.js';
import { type Part, readWorkflows, roughThirds, slowing, thirds, type Workflow } from '../gate/workflows.js';
import { isOverLimits, nightOf, RULES, type Supposed, watched } from './nights.js';
import { otavaBlames } from './otava.js';

const { values } = parseArgs({
  options: {
    airflow: { type: 'string' },
    flowbench: { type: 'string' },
    otava: { type: 'string' },
    tuning: { type: 'boolean' },
  },
});
const split: Split = values.tuning ? 'tuning' : 'reporting';
const RUNS_AFTER = 3;
/** Each window of runs is tried with this many tasks. */
const ROUNDS = 4;
const PERCENTS = [0, 20, 50];

/** Each ten runs in a row are the history, and a merge comes before the next three. */
function mergesOf(workflows: Workflow[], part: Part, percent: number): Supposed[] {
  const merges: Supposed[] = [];
  for (const workflow of workflows) {
    const all = part(workflow.runs);
    for (let start = 0; start + BASELINE_RUNS + RUNS_AFTER <= all.length; start++) {
      const window = all.slice(start, start + BASELINE_RUNS + RUNS_AFTER);
      const usual = window.slice(0, BASELINE_RUNS);
      const before = usual.map((seconds, night) => nightOf(workflow, seconds, night));
      for (let round = 0; round < ROUNDS; round++) {
        const target = seeded(merges.length).whole(0, workflow.tasks.length - 1);
        const slow = percent > 0 ? slowing(workflow, usual, target, percent) : (seconds: number[]) => seconds;
        const after = window
          .slice(BASELINE_RUNS)
          .map((own, index) => nightOf(workflow, slow(own), BASELINE_RUNS + index));
        const seconds = slow(usual[0]!)[target]! - usual[0]![target]!;
        merges.push({ runs: [...before, ...after], taskId: workflow.tasks[target]!.id, night: BASELINE_RUNS, seconds });
      }
    }
  }
  return merges;
}

async function longpoleBlames(merges: Supposed[], runsAfter: number) {
  const blames: boolean[] = [];
  for (const { runs, taskId, night } of merges) {
    const { slower } = await watched(runs.slice(0, night + runsAfter), new Map([[night, taskId]]));
    blames.push(slower.some(({ attribution }) => attribution!.merges.length > 0));
  }
  return blames;
}

/** `watch` runs after each night of the part, and remembers. Harmless merges come so many nights apart. */
async function findingsAWeek(workflows: Workflow[], part: Part, mergeGap: number) {
  const counts = { nights: 0, findings: 0 };
  for (const workflow of workflows) {
    const runs = part(workflow.runs).map((seconds, night) => nightOf(workflow, seconds, night));
    const merged = [...runs.keys()].filter((night) => night % mergeGap === mergeGap - 1);
    const touched = new Map(merged.map((night) => [night, seeded(night).pick(workflow.tasks).id]));
    let memory: Memory | undefined;
    for (let night = BASELINE_RUNS; night < runs.length; night++) {
      const result = await watched(runs.slice(0, night + 1), touched, memory);
      memory = result.memory;
      counts.findings += result.news.filter(([{ kind }]) => kind === 'slower').length;
      counts.nights++;
    }
  }
  return `${((700 * counts.findings) / counts.nights).toFixed(1)} (${counts.findings} in ${counts.nights} nights)`;
}

const share = (blames: boolean[]) => `${((100 * blames.filter(Boolean).length) / blames.length).toFixed(1)}%`;
const rows = [];
const noise = [];
for (const [name, path, part, minChangeSeconds] of [
  // These DAGs take under a minute, and the gate's benchmark judges them with the same limit.
  ['Airflow, `min-change: 1s`', values.airflow, roughThirds(split), 1],
  ['Airflow', values.airflow, roughThirds(split), 5],
  ['Flow-Bench', values.flowbench, thirds(split), 5],
] as const) {
  if (!path) continue;
  Object.assign(RULES, { minChangeSeconds });
  const workflows = readWorkflows(path);
  const merges = PERCENTS.map((percent) => mergesOf(workflows, part, percent));
  const finders: [string, (own: Supposed[]) => Promise<boolean[]>][] = [
    ['`watch`', (own) => longpoleBlames(own, RUNS_AFTER)],
    ['`watch`, after one run', (own) => longpoleBlames(own, 1)],
  ];
  if (values.otava) finders.push(['Otava', (own) => otavaBlames(values.otava!, own)]);
  finders.push(['Told the true change', async (own) => own.map((merge) => isOverLimits(merge, merge.seconds))]);
  for (const [finder, blames] of finders) {
    const row = [`${name}, ${merges[0]!.length} merges`, finder];
    for (const own of merges) row.push(share(await blames(own)));
    rows.push(row);
  }
  noise.push([name, await findingsAWeek(workflows, part, Infinity), await findingsAWeek(workflows, part, 7)]);
}
console.log(
  markdownTable([
    ['Data', 'Finder', 'Harmless, and blamed', '20% slower, and caught', '50% slower, and caught'],
    ...rows,
  ]),
);
console.log(
  `\n${markdownTable([['Messages of a slowdown in a week, for 100 DAGs', 'With no merge', 'With a harmless merge to each DAG each week'], ...noise])}`,
);
