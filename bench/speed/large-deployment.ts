// Two weeks of a large Airflow, made by a replay.
import type { Profile, ProfileTask } from '../../src/model/profile.js';
import type { Play } from '../../src/replay/play.js';
import { replayTogether } from '../../src/replay/replay.js';
import { seeded } from '../../test/support/random.js';
import { LINE, runOf } from '../../test/support/scenes.js';

export const DAYS = 14;
const ZERO_MS = Math.floor(Date.now() / 86_400_000 - DAYS - 1) * 86_400_000;
const { profile: MODEL } = runOf(LINE);
const rounded = (seconds: number) => Number(seconds.toFixed(3));

/** In each ten DAGs, a chain of four by assets, five more by day, and one by the hour. Each thirty share a busy pool. */
export function largeDeploymentOf(
  dags: number,
  factorOf: (dag: number, task: number, day: number) => number = () => 1,
) {
  const random = seeded(1);
  const plays: Play[] = [];
  const origins = new Map<Play, Play>();
  for (let day = 0; day < DAYS; day++) {
    for (let dag = 0; dag < dags; dag++) {
      const pool = `pool_${Math.floor(dag / 30)}`;
      const hours = dag % 10 === 9 ? Array.from({ length: 24 }, (_, hour) => hour) : [dag % 7];
      for (const hour of hours) {
        const tasks = Array.from({ length: hours.length > 1 ? 5 : 61 }, (_, index): ProfileTask => {
          const seconds = (30 + ((37 * index + dag) % 200)) * (1 + 0.05 * random.normal()) * factorOf(dag, index, day);
          const after = index < 4 ? [] : [...new Set([`t${index - 4}`, `t${index - 3}`])];
          return {
            ...MODEL.tasks[0]!,
            id: `t${index}`,
            after,
            pool,
            priority: 100 - index,
            workSeconds: [rounded(seconds)],
          };
        });
        const limits = { maxActiveTasks: 16, poolSlots: new Map([[pool, 12]]), deferredPools: [] };
        const origin = dag % 10 >= 1 && dag % 10 <= 3 ? plays.at(-1) : undefined;
        const asked = origin ? { play: origin, taskId: 't60' } : { atSeconds: 3600 * (24 * day + hour) };
        plays.push({ dagId: `dag_${dag}`, workload: { ...MODEL, tasks, limits }, originSeconds: 0, asked });
        if (origin) origins.set(plays.at(-1)!, origin);
      }
    }
  }

  const runs = new Map<string, Profile[]>();
  const ms = (seconds: number) => ZERO_MS + Math.round(1000 * seconds);
  const ids = new Map(plays.map((play, index) => [play, `scheduled__${index}`]));
  for (const { play, startSeconds, endSeconds, network } of replayTogether(plays).runs) {
    const origin = origins.get(play);
    const tasks = network!.nodes.map((node) => ({
      ...(node.task as ProfileTask),
      admittedSeconds: [rounded(node.startSeconds - startSeconds)],
      endedSeconds: [rounded(node.endSeconds - startSeconds)],
    }));
    const links = origin
      ? [{ kind: 'origin', taskId: null, dagId: origin.dagId, runId: ids.get(origin)!, otherTaskId: 't60' } as const]
      : [];
    const dates = {
      dueMs: ms(startSeconds),
      startMs: ms(startSeconds),
      endMs: ms(endSeconds),
      wallSeconds: rounded(endSeconds - startSeconds),
    };
    const runType = origin ? 'asset_triggered' : 'scheduled';
    const run = { ...MODEL, ...dates, limits: play.workload.limits, runId: ids.get(play)!, runType, tasks, links };
    runs.set(play.dagId, [...(runs.get(play.dagId) ?? []), run]);
  }
  return { runs, instances: plays.reduce((total, { workload }) => total + workload.tasks.length, 0) };
}
