// `watch` after each run of a large test suite, in which every run follows a merge.
// Usage: suite.ts <timings> [names] [--otava <program>] [--list]
import { parseArgs } from 'node:util';
import { group } from 'd3-array';
import { markdownTable } from 'markdown-table';
import { median } from 'simple-statistics';
import type { Profile } from '../../src/model/profile.js';
import { pullNumbersOf } from '../../src/model/attribution.js';
import type { Memory } from '../../src/model/memory.js';
import { byCause, mergesOf } from '../../src/model/watch.js';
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
/** These pull requests slowed tests on most of the machines, by the start of those tests' names. */
const KNOWN_STEPS = new Map([
  [2205, /^compile_.*faster/],
  [2283, /^control_wam/],
  [2363, /^cpld_/],
]);

type Night = Profile & { night: number };
type Dags = Map<string, Night[]>;

/** A task with no time was not part of that run. */
function nightsOf({ name, tasks, runs }: Workflow, members: Workflow['tasks']): Night[] {
  return runs.flatMap((all: (number | null)[], night) => {
    const seconds = new Map(tasks.map(({ id }, index) => [id, all[index] ?? null]));
    const hasRun = (id: string) => seconds.get(id) !== null;
    const ran = members.filter(({ id }) => hasRun(id)).map(({ id, after }) => ({ id, after: after.filter(hasRun) }));
    const times = ran.map(({ id }) => seconds.get(id)!);
    return ran.length === 0 ? [] : { ...nightOf({ name, tasks: ran, runs: [] }, times, night), night };
  });
}

/** Each build, with the tests that wait for it. */
function dagsByBuild(workflow: Workflow): Dags {
  const firstOf = (id: string): string => {
    const [before] = workflow.tasks.find((task) => task.id === id)!.after;
    return before === undefined ? id : firstOf(before);
  };
  const builds = group(workflow.tasks, ({ id }) => firstOf(id));
  return new Map([...builds].map(([id, members]) => [id, nightsOf(workflow, members)]));
}

const secondsIn = (run: Profile, taskId: string | null) =>
  taskId === null ? run.wallSeconds : run.tasks.find(({ id }) => id === taskId)?.workSeconds[0];

/** Whether the median of the runs that follow a night has half of a rise. Undefined if there are too few. */
function lasts(runs: Night[], night: number, taskId: string | null, from: number, to: number) {
  const next = runs.filter((run) => run.night > night).slice(0, NEXT_RUNS);
  return next.length < NEXT_RUNS ? undefined : median(next.map((run) => secondsIn(run, taskId) ?? 0)) > (from + to) / 2;
}

class Tally {
  readonly lasting: (boolean | undefined)[] = [];
  readonly messages: number[] = [];
  private readonly known = new Set<number>();

  blame(taskId: string | null, pull: number) {
    if (KNOWN_STEPS.get(pull)?.test(taskId ?? '')) this.known.add(pull);
  }

  cells() {
    const [lasted, judged] = [
      this.lasting.filter(Boolean).length,
      this.lasting.filter((each) => each !== undefined).length,
    ];
    return [
      judged === 0 ? '–' : `${Math.round((100 * lasted) / judged)}% (${lasted} of ${judged})`,
      `${this.messages.reduce((total, count) => total + count, 0)}`,
      `${Math.max(...this.messages)}`,
      [...this.known]
        .sort()
        .map((pull) => `#${pull}`)
        .join(', ') || 'none',
    ];
  }
}

async function tallyWatch(dags: Dags, pulls: number[]) {
  const merges = new Map(pulls.map((_, night) => [night, null]));
  const tally = new Tally();
  let memory: Memory | undefined;
  for (let night = FIRST_JOB; night < pulls.length; night++) {
    const soFar = [...dags].map(
      ([id, runs]) => [id, runs.filter((run) => run.night <= night).slice(-MOST_RUNS)] as const,
    );
    const result = await watched(new Map(soFar.filter(([, runs]) => runs.length > 0)), merges, memory);
    memory = result.memory;
    tally.messages.push(result.news.length);
    for (const step of result.slower)
      for (const number of pullNumbersOf(mergesOf(step))) tally.blame(step.taskId, pulls[number]!);
    const accusing = result.slower.filter((step) => result.newIds.has(step.id) && mergesOf(step).length > 0);
    for (const [step] of byCause(accusing)) {
      const taskId = 'shape' in step && step.shape ? null : step.taskId;
      tally.lasting.push(lasts(dags.get(step.dagId)!, night, taskId, step.fromSeconds, step.toSeconds));
      const suspects = pullNumbersOf(mergesOf(step)).map((number) => pulls[number]);
      if (values.list)
        console.error(
          night,
          step.dagId,
          taskId,
          step.runs,
          step.fromSeconds,
          step.toSeconds,
          suspects.join(),
          step.shared?.dagIds.length,
          tally.lasting.at(-1),
        );
    }
  }
  return tally;
}

/** Otava sees each task's whole series at once, so it has already seen the runs that it is judged by. */
async function tallyOtava(dags: Dags, pulls: number[], otava: string) {
  const series = [...dags.values()]
    .flatMap((runs) =>
      [...new Set(runs.flatMap(({ tasks }) => tasks.map(({ id }) => id)))].map((taskId) =>
        runs.flatMap((run) => {
          const seconds = secondsIn(run, taskId);
          return seconds ? { runs, taskId, night: run.night, dueMs: run.dueMs, seconds } : [];
        }),
      ),
    )
    .filter(({ length }) => length > FIRST_JOB);
  const tally = new Tally();
  tally.messages.push(...pulls.map(() => 0));
  for (const [index, rises] of (await otavaRises(otava, series)).entries()) {
    for (const { index: place, fromSeconds, toSeconds } of rises) {
      const { runs, taskId, night } = series[index]![place]!;
      const recent = runs.filter((run) => run.night < night).slice(-10);
      if (!isOverLimits({ runs: recent, taskId, night: recent.length, seconds: 0 }, toSeconds - fromSeconds)) continue;
      tally.lasting.push(lasts(runs, night + 2, taskId, fromSeconds, toSeconds));
      tally.messages[night]!++;
      tally.blame(taskId, pulls[night]!);
    }
  }
  return tally;
}

const rows = [];
for (const workflow of readWorkflows(path).filter(({ name }) => names.length === 0 || names.includes(name))) {
  const pulls: number[] = (workflow as any).about.map(({ pull_request }: any) => pull_request);
  const builds = dagsByBuild(workflow);
  const whole = new Map([['suite', nightsOf(workflow, workflow.tasks)]]);
  rows.push([workflow.name, `\`watch\`, ${builds.size} DAGs`, ...(await tallyWatch(builds, pulls)).cells()]);
  if (values.otava) rows.push(['', 'Otava', ...(await tallyOtava(builds, pulls, values.otava)).cells()]);
  rows.push(['', '`watch`, one DAG', ...(await tallyWatch(whole, pulls)).cells()]);
}
console.log(
  markdownTable([
    ['Machine', 'Finder', 'Accusations that last', 'Messages', 'Most in one job', 'Known steps'],
    ...rows,
  ]),
);
