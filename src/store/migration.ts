import { inItsZone } from '../model/cron-zones.js';
import type { DagFacts, DatedSetup, Run } from '../model/facts.js';
import { cronOf, markerSecondsIn } from '../model/profile.js';
import type { Mode } from '../model/workload.js';
import { decode } from './decode.js';
import { inferredFacts } from './inferred.js';
import type {
  HistoryInFormat1,
  HistoryInFormat2,
  HistoryInFormat3,
  RunInFormat3,
  StoredTask,
} from './older-schemas.js';
import type { DetailsRow } from './schema.js';
import { Table } from './table.js';

/** Keeps all that format 1 holds. What it never knew is marked as unknown. */
export function fromFormat1({ key, graphs, runs }: HistoryInFormat1): HistoryInFormat2 {
  return {
    key,
    fingerprints: [],
    graphs: graphs.map((graph, graphIndex) => {
      const ofGraph = runs.filter((run) => run.graph === graphIndex);
      const sensors = new Set(
        ofGraph.flatMap(({ waits }) => waits.filter((wait) => wait.sensor_seconds > 0).map(({ task }) => task)),
      );
      return graph.map((task, index) => {
        const workOf = (): (number | null)[] => ofGraph.flatMap((run) => run.work_seconds[index]!);
        const mode = sensors.has(index) ? 'sensor' : task.slots > 0 ? 'worker' : slotlessMode(workOf());
        return { ...task, mode, max_active: null };
      });
    }),
    runs: runs.map((run) => ({
      ...run,
      commit: null,
      due_date: null,
      start_date: null,
      marker_seconds: markerSecondsIn(run.hop_seconds),
      launch: null,
      crowded_seconds: 0,
      pools: run.pools.map((pool) => ({ ...pool, include_deferred: false })),
      fingerprints: null,
      steps: [],
      links: [],
    })),
  };
}

/** Format 1 gave no slots to a deferred task, to one that took no time, and to one that did not run. */
function slotlessMode(work: readonly (number | null)[]): Mode {
  if (work.some((seconds) => seconds !== null && seconds > 0)) return 'deferred';
  return work.includes(0) ? 'marker' : 'worker';
}

/** Keeps all that format 2 holds. Its runs have no setup, and their tasks no dates. */
export function fromFormat2(history: HistoryInFormat2): HistoryInFormat3 {
  const stepNames = new Table<HistoryInFormat3['step_names'][number]>();
  const runs = history.runs.map((run): RunInFormat3 => ({
    ...run,
    steps: run.steps.map(({ task, steps }) => ({
      task,
      steps: steps.map(({ kind, name, start_seconds, seconds }) => [
        stepNames.indexOf({ kind, name }),
        start_seconds,
        seconds,
      ]),
    })),
    skips: likelySkips(history.graphs[run.graph] ?? [], run.work_seconds),
  }));
  return { ...history, setups: [], step_names: stepNames.values, runs };
}

/** A task was skipped with an upstream that was, or else by the only one that has a branch which ran. */
function likelySkips(graph: readonly StoredTask[], work: RunInFormat3['work_seconds']): RunInFormat3['skips'] {
  const hasRun = (task: number): boolean => work[task]?.some((seconds) => seconds !== null) === true;
  const isSkipped = (task: number): boolean => work[task]?.length === 1 && !hasRun(task);
  const skipped = [...graph.entries()].filter(([task, { after }]) => after.length > 1 && isSkipped(task));
  if (skipped.length === 0) return [];

  const branching = new Set(graph.flatMap(({ after }, task) => (hasRun(task) ? after : [])));
  return skipped.flatMap(([task, { after }]) => {
    const branches = after.filter((upstream) => branching.has(upstream));
    const by = graph[after.find(isSkipped) ?? (branches.length === 1 ? branches[0] : undefined) ?? -1];
    return by ? [{ task, by: by.task_id }] : [];
  });
}

/** Keeps all that format 3 holds. Its runs have only the lines that their tasks give, and `readMs` is when it was last written. */
export function fromFormat3(history: HistoryInFormat3, readMs: number): DagFacts {
  const { runs, setups } = history;
  // Format 1 kept only the end.
  const startMsOf = (run: RunInFormat3): number =>
    run.start_date === null
      ? Date.parse(run.end_date) - Math.round(1000 * run.wall_seconds)
      : Date.parse(run.start_date);
  const dues = runs.map((run) => (run.start_date && run.due_date ? Date.parse(run.due_date) : startMsOf(run)));
  const details = runs.map((run, index): DetailsRow => {
    const { launch, delay_seconds: delays } = run;
    const after = (ms: number): number => (ms - dues[index]!) / 1000;
    return [
      index,
      index,
      after(startMsOf(run)),
      after(Date.parse(run.end_date)),
      [
        run.wall_seconds,
        run.hop_seconds,
        run.marker_seconds,
        run.crowded_seconds,
        delays.sensor,
        delays.retry,
        delays.slot,
        delays.scheduler,
      ],
      launch && [launch.count, launch.least_seconds, launch.median_seconds],
      run.work_seconds,
      run.admitted_seconds ?? null,
      run.ended_seconds ?? null,
      { ...run, lacks_detail: run.start_date === null || undefined },
    ];
  });
  const { profiles } = decode({
    ...history,
    coverage: [],
    seen: [],
    task_lists: [],
    setups: setups.map(({ cron, ...setup }) => ({ ...setup, timetable: cron && { kind: 'cron', ...cron } })),
    circumstances: runs,
    runs: runs.map(({ run_id, run_type }, index) => [
      (dues[index]! - (dues[index - 1] ?? 0)) / 1000,
      null,
      null,
      null,
      run_id,
      { run_type },
    ]),
    details,
  });
  const facts = inferredFacts(profiles, readMs);
  return { ...facts, setups: facts.setups.map((dated) => withItsZone(dated, facts.runs)) };
}

/** Format 3 has the zone that Airflow's API gave, which may be UTC whatever the DAG's is. */
function withItsZone(dated: DatedSetup, runs: readonly Run[]): DatedSetup {
  const cron = cronOf(dated.setup);
  const newest = runs.findLast(({ runType, dueMs }) => runType === 'scheduled' && dueMs <= dated.endMs);
  if (!cron || !newest) return dated;
  return { ...dated, setup: { ...dated.setup, timetable: inItsZone(cron, [newest.dueMs], [cron.zone]) } };
}
