// Trials from repeated runs of real workflows. docs/benchmarks.md gives the files' form and credits their sources.
import { readFileSync } from 'node:fs';
import { median } from 'simple-statistics';
import { seeded, type Random } from '../../test/support/random.js';
import { at, instance, record, task } from '../../test/support/records.js';
import type { Change, Trial } from './score.js';
import { BASELINE_RUNS, profileOf, splitOf, type Split } from './trials.js';

export interface Workflow {
  name: string;
  /** In dependency order. */
  tasks: { id: string; after: string[] }[];
  /** Each task's seconds. */
  runs: number[][];
}

export const HISTORIES = [
  'as recorded',
  'two cold runs',
  'two chance slow runs of that task',
  'a merge and its revert',
  'a merged speed-up',
  'a speed-up in the newest run alone',
] as const;
const HOP_SECONDS = 0.5;

export function readWorkflows(path: string): Workflow[] {
  return JSON.parse(readFileSync(path, 'utf8')).workflows;
}

function endsOf({ tasks }: Workflow, seconds: number[]): number[] {
  const ends = new Map<string, number>();
  for (const [index, { id, after }] of tasks.entries())
    ends.set(id, Math.max(0, ...after.map((other) => ends.get(other)!)) + HOP_SECONDS + seconds[index]!);
  return [...ends.values()];
}

export function recordOf(workflow: Workflow, seconds: number[]) {
  const { tasks } = workflow;
  const ends = endsOf(workflow, seconds);
  const graph = new Map(tasks.map(({ id }) => [id, task(id)]));
  for (const { id, after } of tasks) for (const other of after) graph.get(other)!.downstream.push(id);
  const instances = tasks.map(({ id }, index) => {
    const start = ends[index]! - seconds[index]!;
    return instance(id, start, ends[index]!, { queuedMs: at(start - HOP_SECONDS / 2) });
  });
  return record([...graph.values()], instances);
}

/** Adds time to one task, on the path or off it, so that the median run takes `percent` longer. */
export function slowing(workflow: Workflow, usual: number[][], target: number, percent: number) {
  const lengthOf = (seconds: number[]) => Math.max(...endsOf(workflow, seconds));
  const plus = (extra: number) => (seconds: number[]) => seconds.with(target, seconds[target]! + extra);
  const large = 100 * lengthOf(usual[0]!);
  const through = median(usual.map(plus(large)).map(lengthOf)) - large;
  return plus(median(usual.map(lengthOf)) * (1 + percent / 100) - through);
}

function eventful(
  kind: (typeof HISTORIES)[number],
  workflow: Workflow,
  runs: number[][],
  target: number,
  random: Random,
) {
  // Half of the merges are of the very task that the pull request slows.
  const merged = random.chance(0.5) ? target : random.whole(0, workflow.tasks.length - 1);
  const slow = slowing(workflow, runs, merged, random.pick([20, 50, 100]));
  const from = random.whole(1, 7);
  const cold = random.shuffled([...runs.keys()]).slice(0, 2);
  return runs.map((run, index) => {
    if (kind === 'two cold runs' && cold.includes(index)) {
      const factor = random.between(1.3, 3);
      return run.map((seconds) => seconds * factor * random.between(0.9, 1.1));
    }
    if (kind === 'two chance slow runs of that task')
      return cold.includes(index) ? slowing(workflow, runs, target, 60)(run) : run;
    if (kind === 'a merge and its revert') return index === from || index === from + 1 ? slow(run) : run;
    if (kind === 'a speed-up in the newest run alone') return index < runs.length - 1 ? slow(run) : run;
    return kind === 'a merged speed-up' && index <= from ? slow(run) : run;
  });
}

/** Chooses the runs of a workflow that trials are made from. */
export type Part = (runs: number[][]) => number[][];

export const thirds =
  (split: Split): Part =>
  (runs) =>
    splitOf(runs, split);

/** The first two thirds are for tuning. Each judged run of the rest is held out, though its baseline may not be. */
export const roughThirds =
  (split: Split): Part =>
  (runs) => {
    const cut = Math.floor((2 * runs.length) / 3);
    return split === 'tuning' ? runs.slice(0, cut) : runs.slice(Math.max(0, cut - BASELINE_RUNS));
  };

/** Each ten runs in a row are a baseline, and the next two are a pull request's. `rounds` slow other tasks each. */
export function workflowTrials(workflows: Workflow[], part: Part, kind: (typeof HISTORIES)[number], rounds: number) {
  const trials: (Trial & { plus50: Change; allSlower: Change })[] = [];
  for (const workflow of workflows) {
    const runs = part(workflow.runs);
    const profile = (seconds: number[]) => profileOf(recordOf(workflow, seconds));
    for (let start = 0; start + BASELINE_RUNS + 2 <= runs.length; start++) {
      const usual = runs.slice(start, start + BASELINE_RUNS);
      const [first, second] = runs.slice(start + BASELINE_RUNS) as [number[], number[]];
      for (let round = 0; round < rounds; round++) {
        const random = seeded(trials.length);
        const target = random.whole(0, workflow.tasks.length - 1);
        const change = (edit: (seconds: number[]) => number[]): Change => ({
          runs: [profile(edit(first)), profile(edit(second))],
          taskId: workflow.tasks[target]!.id,
        });
        trials.push({
          baseline: eventful(kind, workflow, usual, target, random).map(profile),
          none: change((seconds) => seconds),
          plus10: change(slowing(workflow, usual, target, 10)),
          plus20: change(slowing(workflow, usual, target, 20)),
          plus50: change(slowing(workflow, usual, target, 50)),
          allSlower: change((seconds) => seconds.map((own) => own * 1.15)),
        });
      }
    }
  }
  return trials;
}
