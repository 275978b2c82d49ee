import { group, max } from 'd3-array';
import { ownLimitsOf } from '../../history/graph.js';
import { withoutIgnored } from '../../history/ignored.js';
import { withSensedTasks } from '../../history/sensed-tasks.js';
import { type History, profilesOf } from '../../model/history.js';
import { mapEach, type NonEmpty } from '../../model/lists.js';
import type { Profile, ProfileTask } from '../../model/profile.js';
import type { Rules } from '../../model/rules.js';
import { byId } from '../../model/workload.js';

export interface Sides {
  runs: NonEmpty<Profile>;
  history: NonEmpty<Profile>;
}

/** Puts the judged runs in the terms of their history, so that what differs is real. */
export function normalise(judged: NonEmpty<Profile>, history: History, rules: Rules): Sides {
  const runs = withAgreedLimits(
    mapEach(judged, (run) => withoutIgnored(withSensedTasks(run, history.sensedTasks), rules)),
  );
  const earlier = profilesOf(history);
  return { runs, history: withUnseenLimits(earlier, runs[0]) };
}

/** Gives a history the judged run's limits wherever it could not have shown its own, so that those are no change. */
function withUnseenLimits(history: NonEmpty<Profile>, judged: Profile): NonEmpty<Profile> {
  const limited = byId(judged.tasks.filter(({ maxActive }) => maxActive !== null));
  const standing = ownLimitsOf(history);

  return mapEach(history, (run) => {
    const withOwnLimit = (task: ProfileTask): ProfileTask => {
      const maxActive = limited.get(task.id)?.maxActive;
      if (maxActive == null || task.maxActive !== null) return task;
      const couldNotShow = run.lacksDetail ?? task.workSeconds.length <= maxActive;
      return { ...task, maxActive: couldNotShow ? maxActive : (standing.get(task.id) ?? null) };
    };
    const poolSlots = new Map([...judged.limits.poolSlots, ...run.limits.poolSlots]);
    const limits = { ...run.limits, poolSlots, deferredPools: judged.limits.deferredPools };
    return { ...run, limits, tasks: limited.size > 0 ? run.tasks.map(withOwnLimit) : run.tasks };
  });
}

/** A task's own limit is read from dates, which other runs can mimic, so it counts only if every judged run shows it. */
function withAgreedLimits(runs: NonEmpty<Profile>): NonEmpty<Profile> {
  const limited = group(
    runs.flatMap(({ tasks }) => tasks.filter(({ maxActive }) => maxActive !== null)),
    (task) => task.id,
  );
  if (limited.size === 0) return runs;
  const agreed = (id: string): number | null => {
    const seen = limited.get(id) ?? [];
    return seen.length === runs.length ? (max(seen, ({ maxActive }) => maxActive) ?? null) : null;
  };
  return mapEach(runs, (run) => ({
    ...run,
    tasks: run.tasks.map((task) => ({ ...task, maxActive: agreed(task.id) })),
  }));
}
