// `watch` after each run of a large test suite, in which every run follows a merge. Usage: suite.ts <timings> [names] [--otava <program>]
import { parseArgs } from 'node:util';
import { markdownTable } from 'markdown-table';
import { median } from 'simple-statistics';
import type { Profile } from '../../src/model/profile.js';
import { type Memory, mergesOf, pullNumbersOf } from '../../src/model/watch.js';
import { MOST_RUNS } from '../../src/store/retention.js';
import { readWorkflows, type Workflow } from '../gate/workflows.js';
import { isOverLimits, nightOf, watched } from './nights.js';
import { otavaRises } from './otava.js';

const { values, positionals } = parseArgs({
  options: { otava: { type: 'string' }, list: { type: 'boolean' } },
  allowPositionals: true,
});
const [path = '', ...names] = positionals;
const FIRST_JOB = 8;
const NEXT_RUNS = 5;
/** These pull requests slowed tests on most of the machines. */
const KNOWN_STEPS = [2205, 2283, 2363];

/** A task with no time was not part of that run. */
function runOf({ name, tasks }: Workflow, seconds: (number | null)[], night: number): Profile {
  const ids = new Set(tasks.filter((_, index) => seconds[index] !== null).map(({ id }) => id));
  const kept = tasks
    .filter(({ id }) => ids.has(id))
    .map(({ id, after }) => ({ id, after: after.filter((other) => ids.has(other)) }));
  return nightOf(
    { name, tasks: kept, runs: [] },
    seconds.filter((each) => each !== null),
    night,
  );
}

const secondsIn = (run: Profile, taskId: string | null) =>
  taskId === null ? run.wallSeconds : run.tasks.find(({ id }) => id === taskId)?.workSeconds[0];

/** Whether the median of the runs that follow a night has half of a rise. Undefined if there are too few. */
function lasts(runs: Profile[], night: number, taskId: string | null, from: number, to: number) {
  if (night + NEXT_RUNS >= runs.length) return undefined;
  const next = runs.slice(night + 1, night + 1 + NEXT_RUNS).map((run) => secondsIn(run, taskId) ?? 0);
  return median(next) > (from + to) / 2;
}

const share = (all: (boolean | undefined)[]) => {
  const [lasting, judged] = [all.filter(Boolean).length, all.filter((each) => each !== undefined).length];
  return judged === 0 ? '–' : `${Math.round((100 * lasting) / judged)}% (${lasting} of ${judged})`;
};

const rows = [];
for (const workflow of readWorkflows(path).filter(({ name }) => names.length === 0 || names.includes(name))) {
  const pulls: number[] = (workflow as any).about.map(({ pull_request }: any) => pull_request);
  const runs = workflow.runs.map((seconds, night) => runOf(workflow, seconds, night));
  const merges = new Map(runs.map((_, night) => [night, null]));
  const [lasting, found] = [[] as (boolean | undefined)[], new Set<number>()];
  let [memory, mostCauses, causes] = [undefined as Memory | undefined, 0, 0];
  for (let night = FIRST_JOB; night < runs.length; night++) {
    const result = await watched(runs.slice(Math.max(0, night + 1 - MOST_RUNS), night + 1), merges, memory);
    memory = result.memory;
    mostCauses = Math.max(mostCauses, result.news.length);
    causes += result.news.length;
    for (const step of result.slower) for (const number of pullNumbersOf(mergesOf(step))) found.add(pulls[number]!);
    for (const step of result.slower.filter((each) => result.newIds.has(each.id) && mergesOf(each).length > 0)) {
      lasting.push(lasts(runs, night, step.shape ? null : step.taskId, step.fromSeconds, step.toSeconds));
      if (values.list)
        console.error(
          night,
          step.taskId,
          step.shape?.kind,
          step.runs,
          step.fromSeconds,
          step.toSeconds,
          pullNumbersOf(mergesOf(step)).map((number) => pulls[number]),
          lasting.at(-1),
        );
    }
  }
  const known = (all: Set<number>) =>
    KNOWN_STEPS.filter((pull) => all.has(pull))
      .map((pull) => `#${pull}`)
      .join(', ') || 'none';
  rows.push([workflow.name, '`watch`', share(lasting), `${causes}`, `${mostCauses}`, known(found)]);
  if (!values.otava) continue;

  // Otava sees each task's whole series at once, so it has already seen the runs that it is judged by.
  const series = workflow.tasks
    .map(({ id }) =>
      runs.flatMap((run, night) =>
        secondsIn(run, id) ? { id, night, dueMs: run.dueMs, seconds: secondsIn(run, id)! } : [],
      ),
    )
    .filter(({ length }) => length > FIRST_JOB);
  const rises = (await otavaRises(values.otava, series))
    .flatMap((ofTask, index) => ofTask.map((rise) => ({ ...rise, ...series[index]![rise.index]! })))
    .filter(({ id, night, fromSeconds, toSeconds }) => {
      const recent = runs.slice(Math.max(0, night - 10), night);
      return isOverLimits({ runs: recent, taskId: id, night: recent.length, seconds: 0 }, toSeconds - fromSeconds);
    });
  const perNight = runs.map((_, index) => rises.filter(({ night }) => night === index).length);
  rows.push([
    '',
    'Otava',
    share(rises.map(({ id, night, fromSeconds, toSeconds }) => lasts(runs, night + 2, id, fromSeconds, toSeconds))),
    `${rises.length}`,
    `${Math.max(...perNight)}`,
    known(new Set(rises.map(({ night }) => pulls[night]!))),
  ]);
}
console.log(
  markdownTable([
    ['Machine', 'Finder', 'Accusations that last', 'Messages', 'Most in one job', 'Known steps'],
    ...rows,
  ]),
);
