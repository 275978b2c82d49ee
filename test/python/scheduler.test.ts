import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { type AssetCondition, ticksOf } from '../../src/model/schedule.js';
import type { WorkloadTask } from '../../src/model/workload.js';
import type { Moment, Play } from '../../src/replay/play.js';
import { replayTogether } from '../../src/replay/replay.js';
import { folder } from '../support/programs.js';
import { seeded } from '../support/random.js';
import { pythonOf } from './parser-run.js';

const SCENES = Number(process.env.LONGPOLE_SCENES ?? 6);

/**
 * Two DAGs of two runs each, and a third that their assets start. They share two pools and the workers. `fails` is the
 * pause after a first try that fails. No two tasks have one priority, as Airflow leaves such a tie to its database.
 */
function sceneOf(seed: number) {
  const random = seeded(seed);
  const pools = { [`a${seed}`]: random.whole(2, 3), [`b${seed}`]: random.whole(2, 4) };
  const priorities = Array.from({ length: 15 }, (_, index) => index + 1).sort(() => random.between(-1, 1));
  const dagOf = (name: string, runs: number[], assets?: AssetCondition) => {
    const id = `${name}${seed}`;
    const tasks = Array.from({ length: assets ? 3 : 5 }, (_, index) => {
      const givesEvent = !assets && index === 0;
      const items = !givesEvent && random.whole(0, 3) === 0 ? 3 : 1;
      const after = [...new Set([random.whole(-2, index - 1), random.whole(-2, index - 1)])].filter(
        (other) => other >= 0,
      );
      return {
        id: `t${index}`,
        after: after.map((other) => `t${other}`),
        rule:
          after.length > 1 && random.whole(0, 2) === 0
            ? 'one_success'
            : random.whole(0, 2) === 0
              ? 'none_failed'
              : 'all_success',
        seconds: Array.from({ length: items }, () => random.whole(2, 20)),
        pool: Object.keys(pools)[random.whole(0, 1)]!,
        slots: random.whole(0, 3) === 0 ? 2 : 1,
        priority: priorities.pop()!,
        maxActive: random.whole(0, 3) === 0 ? 1 : null,
        fails: random.whole(0, 5) === 0 ? random.whole(1, 9) : 0,
        skips: !givesEvent && items === 1 && random.whole(0, 5) === 0,
        outlets: givesEvent ? [`s3://scene/${id}`] : [],
      };
    });
    return { id, runs, assets, tasks, maxActiveTasks: random.whole(2, 5), maxActiveRuns: random.whole(1, 2) };
  };
  const assets = [`s3://scene/x${seed}`, `s3://scene/y${seed}`];
  const dags = [dagOf('x', [0, 2 * random.whole(1, 9)]), dagOf('y', [1, 1 + 2 * random.whole(1, 9)])];
  return {
    pools,
    parallelism: random.whole(3, 6),
    dags: [...dags, dagOf('z', [], seed % 2 ? { all: assets } : { any: assets })],
  };
}

type Scene = ReturnType<typeof sceneOf>;
type Times = Record<string, [start: number | null, end: number]>;

/** Which instances ran, and who skipped the others, are facts of a recorded run. Their times are the replay's to find. */
function replayed({ pools, parallelism, dags }: Scene, real: Times, major: number): Times {
  const runs = dags.flatMap((dag) => (dag.assets ? [Infinity] : dag.runs).map((at, index) => ({ dag, at, index })));
  runs.sort((a, b) => a.at - b.at);
  const plays = runs.map(({ dag, at, index }): Play => {
    const timesOf = (id: string, item = 0) => real[`${dag.id} ${index} ${id} ${item}`];
    const tasks = dag.tasks.map((task): WorkloadTask => {
      const skipped = dag.tasks.filter(
        ({ id, skips }) => task.after.includes(id) && (skips || timesOf(id)?.[0] === null),
      );
      const [first] = skipped.sort((a, b) => timesOf(a.id)![1] - timesOf(b.id)![1]);
      const didRun = timesOf(task.id)?.[0] != null;
      const isFired = (id: string) =>
        task.rule !== 'one_success' || !didRun || !skipped.some((other) => other.id === id);
      return {
        ...task,
        after: task.after.filter(isFired),
        afterItem: [],
        release: task.rule === 'one_success' && didRun ? 'first' : 'all',
        mode: 'worker',
        workSeconds: task.seconds.map((seconds) => (didRun ? seconds : null)),
        failedTries: task.fails
          ? task.seconds.map((workSeconds, item) => ({ item, workSeconds, pauseSeconds: task.fails }))
          : [],
        skippedBy: task.rule === 'all_success' ? first?.id : undefined,
      };
    });
    const limits = { poolSlots: new Map(Object.entries(pools)), deferredPools: [], maxActiveTasks: dag.maxActiveTasks };
    const workload = { tasks, limits, hopSeconds: 0, markerSeconds: 0 };
    const { maxActiveRuns } = dag;
    return {
      dagId: dag.id,
      workload,
      originSeconds: 0,
      asked: { atSeconds: at },
      maxActiveRuns,
      sharesMaxActiveTasks: major === 2,
    };
  });
  const eventsOf = (dagId: string): Moment => ({
    any: plays.filter((play) => play.dagId === dagId).map((play) => ({ play, taskId: 't0' })),
  });
  const events = dags.slice(0, 2).map(({ id }) => eventsOf(id));
  plays.at(-1)!.asked = 'all' in (dags[2]!.assets as object) ? { all: events } : { any: events };

  const times: Times = {};
  for (const [order, { network }] of replayTogether(plays, { parallelism }).runs.entries()) {
    for (const { task, item, workSeconds, startSeconds, endSeconds } of network!.nodes) {
      const { dag, index } = runs[order]!;
      if (item >= 0)
        times[`${dag.id} ${index} ${task.id} ${item}`] = [workSeconds === null ? null : startSeconds, endSeconds];
    }
  }
  return times;
}

function python(major: number, home: string, ...args: string[]) {
  const env = {
    PATH: process.env.PATH,
    AIRFLOW_HOME: home,
    AIRFLOW__CORE__LOAD_EXAMPLES: 'False',
    AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: 'False',
    AIRFLOW__CORE__HOSTNAME_CALLABLE: 'socket.gethostname',
    AIRFLOW__LOGGING__LOGGING_LEVEL: 'ERROR',
    AIRFLOW__USAGE_DATA_COLLECTION__ENABLED: 'False',
    PYTHONWARNINGS: 'ignore',
  };
  return promisify(execFile)(pythonOf(major), args, { env, maxBuffer: 2 ** 26 });
}

test.each([2, 3])(
  "the replay gives each instance the times that Airflow %i's own scheduler does",
  { timeout: 60_000 * SCENES },
  async (major) => {
    const scenes = Array.from({ length: SCENES }, (_, seed) => sceneOf(seed));
    const home = folder({ 'scenes.json': JSON.stringify(scenes) });
    await python(major, home, 'test/python/scheduler.py', join(home, 'scenes.json'), join(home, 'played.json'));
    const played: Times[] = JSON.parse(readFileSync(join(home, 'played.json'), 'utf8'));
    for (const [seed, scene] of scenes.entries())
      expect.soft(replayed(scene, played[seed]!, major), `seed ${seed}`).toEqual(played[seed]);
  },
);

const CRON_DATES = `
import json, sys, pendulum
from airflow.timetables.base import TimeRestriction
from airflow.timetables.interval import CronDataIntervalTimetable
found = []
for expression, zone, first in json.loads(sys.argv[1]):
    timetable, last, ticks = CronDataIntervalTimetable(expression, zone), None, []
    for _ in range(12):
        run = timetable.next_dagrun_info(last_automated_data_interval=last, restriction=TimeRestriction(pendulum.parse(first), None, True))
        last = run.data_interval
        ticks.append({"dueMs": 1000 * run.run_after.timestamp(), "logicalMs": 1000 * last.start.timestamp()})
    found.append(ticks)
print(json.dumps(found))
`;

test.each([2, 3])("cron lines give Airflow %i's dates, in their zones and over daylight saving", async (major) => {
  const lines = [
    '0 2 * * *',
    '30 2 * * *',
    '30 1 * * *',
    '15 */6 * * *',
    '0 6 * * 1-5',
    '0 0 L * *',
    '0 9 1,15 * mon',
    '0 4 * * 2#1',
    '@weekly',
  ];
  const starts = [
    ['Europe/Berlin', '2026-03-24'],
    ['Europe/Berlin', '2026-10-23'],
    ['America/New_York', '2026-03-06'],
    ['Asia/Kolkata', '2026-01-01'],
  ];
  const cases = lines.flatMap((line) => starts.map((start) => [line, ...start]));
  const { stdout } = await python(major, folder(), '-c', CRON_DATES, JSON.stringify(cases));
  for (const [index, real] of JSON.parse(stdout.trim().split('\n').at(-1)!).entries()) {
    const [expression, zone] = cases[index] as [string, string];
    const ticks = ticksOf({ kind: 'cron', expression, zone, intervalSeconds: null }, real[0].dueMs, real.at(-1).dueMs);
    expect.soft(ticks!.filter(({ dueMs }) => dueMs >= real[0].dueMs).slice(0, 12), cases[index]!.join()).toEqual(real);
  }
});
