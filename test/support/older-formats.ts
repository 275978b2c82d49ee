import { cronOf, type Profile } from '../../src/model/profile.js';
import { encode } from '../../src/store/encode.js';
import { factsOf } from '../../src/store/inferred.js';

const iso = (ms: number) => new Date(ms).toISOString();
const listed = (cells: any[] | null) => cells?.map((cell) => (Array.isArray(cell) ? cell : [cell]));

/** What a version of an older format would have stored of these runs. It may have keys that the format lacks. */
export function olderDagOf(key: string, profiles: readonly Profile[], format: number) {
  const facts = factsOf(profiles);
  const { graphs, fingerprints, step_names, circumstances, details, setups } = encode(key, facts);
  const runs = facts.profiles.map((run, index) => {
    const [, shared, , , , launch, work, admitted, ended, more] = details[index]!;
    const namedSteps = more.steps?.map(({ task, steps }) => ({
      task,
      steps: steps.map(([name, start_seconds, seconds]) => ({ ...step_names[name], start_seconds, seconds })),
    }));
    return {
      ...circumstances[shared],
      ...{ waits: [], links: [], skips: [], ...more },
      run_id: run.runId,
      run_type: run.runType,
      due_date: run.lacksDetail ? null : iso(run.dueMs),
      start_date: run.lacksDetail ? null : iso(run.startMs),
      end_date: iso(run.endMs),
      wall_seconds: run.wallSeconds,
      hop_seconds: run.hopSeconds,
      marker_seconds: run.markerSeconds,
      crowded_seconds: run.crowdedSeconds,
      delay_seconds: run.delaySeconds,
      launch: launch && { count: launch[0], least_seconds: launch[1], median_seconds: launch[2] },
      work_seconds: listed(work),
      admitted_seconds: listed(admitted),
      ended_seconds: listed(ended),
      steps: (format === 2 ? namedSteps : more.steps) ?? [],
    };
  });
  const olderSetups = setups.map((setup) => {
    const cron = cronOf(setup as any);
    return { ...setup, cron: cron ? { expression: cron.expression, zone: cron.zone } : null };
  });
  return { key, graphs, fingerprints, step_names, setups: olderSetups, runs };
}

export function inFormat2(dags: Record<string, Profile[]>) {
  return JSON.stringify({ format: 2, dags: Object.entries(dags).map(([key, runs]) => olderDagOf(key, runs, 2)) });
}
