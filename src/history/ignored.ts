import { sum } from 'd3-array';
import { LongpoleError } from '../model/errors.js';
import type { Profile } from '../model/profile.js';
import type { Rules } from '../model/rules.js';
import { suggest } from '../model/suggest.js';
import { idle } from '../model/workload.js';
import { secondsOf } from '../replay/replay.js';
import { withItsWaits } from '../replay/waits.js';

export function requireSomethingToTime(tasks: readonly { id: string }[], { ignores, endTaskId }: Rules): void {
  if (ignores && tasks.every(({ id }) => ignores(id))) {
    throw new LongpoleError(
      'ignore-tasks matches every task, which leaves nothing to time. Check it in the config file.',
    );
  }
  if (endTaskId !== undefined && !tasks.some(({ id }) => id === endTaskId)) {
    throw new LongpoleError(
      `The DAG has no task "${endTaskId}". Check end-task-id.${suggest(
        endTaskId,
        tasks.map(({ id }) => id),
      )}`,
    );
  }
}

/** An ignored task takes no time, in the replay or on the clock: neither its work, nor its waits, nor its failed tries. */
export function withoutIgnored(run: Profile, { ignores }: Rules): Profile {
  if (!ignores || !run.tasks.some(({ id }) => ignores(id))) return run;
  const tasks = run.tasks.map((task) =>
    ignores(task.id)
      ? { ...idle(task), sensorSeconds: 0, retrySeconds: 0, tries: undefined, follows: undefined }
      : task,
  );
  const lengthOf = (profile: Profile): number => secondsOf(withItsWaits(profile), run.endTaskId);
  const savedSeconds = lengthOf(run) - lengthOf({ ...run, tasks });
  const left = (kind: 'sensor' | 'retry'): number =>
    Math.min(
      run.delaySeconds[kind],
      sum(tasks, (task) => task[`${kind}Seconds`]),
    );
  return {
    ...run,
    tasks,
    wallSeconds: Math.max(0, run.wallSeconds - savedSeconds),
    delaySeconds: { ...run.delaySeconds, sensor: left('sensor'), retry: left('retry') },
  };
}
