import type { DbtGraph, Misfit, ModelHistory, ModelTimes } from '../model/dbt.js';
import type { History } from '../model/history.js';
import { type InnerStep, isDbtNode } from '../model/inner.js';
import { isNonEmpty, lastOf } from '../model/lists.js';
import type { Profile } from '../model/profile.js';
import { hasRun } from '../model/workload.js';
import { placesOf } from '../replay/dbt-wiring.js';
import { secondsInside } from '../replay/inside.js';
import { toLog } from '../statistics/noise.js';
import { median } from '../statistics/summary.js';
import { type LogReading, readLogOn } from './dbt-log.js';
import { factorsAmong } from './todays-levels.js';

export interface ModelRun extends LogReading {
  run: Profile;
  steps: readonly InnerStep[];
}

/** Last night's log may lack what was merged today, and have what was removed. */
const LEAST_KNOWN_SHARE = 0.7;
const LEAST_TIMED_SHARE = 0.5;
/** A replay of a real run is off by a few percent, and one on the wrong graph by far more. */
const MOST_ERROR_SHARE = 0.25;
const MOST_ERROR_SECONDS = 5;
/** One of the newest few must fit, so that one odd night does not decide. */
const TRIED_RUNS = 3;
/** Each log costs replays of all its nodes, and a large project's runs differ little. Older ones get the usual times. */
const MOST_STEPS = 75_000;
/** A node that stays under this has no level worth following. */
const LEAST_LEVELLED_SECONDS = 2;

const known = new WeakMap<History, WeakMap<DbtGraph, Map<string, ModelHistory | Misfit>>>();

/** Those of some runs whose logs are of the graph's nodes, oldest first. */
export function modelRunsOf(runs: readonly Profile[], taskId: string, graph: DbtGraph): ModelRun[] {
  const found: ModelRun[] = [];
  let room = MOST_STEPS;
  for (const run of runs.toReversed()) {
    const steps = logOf(run, taskId);
    if (!steps || room < 0) continue;
    room -= steps.length;
    const reading = readLogOn(steps, graph);
    if (reading.knownShare >= LEAST_KNOWN_SHARE) found.unshift({ ...reading, run, steps });
  }
  return found;
}

function logOf({ tasks }: Profile, taskId: string): readonly InnerStep[] | undefined {
  const task = tasks.find(({ id }) => id === taskId);
  return task && hasRun(task) && task.steps?.some(isDbtNode) ? task.steps : undefined;
}

/** What a history knows of a task's models. Replays are shared only on the very same one, so it is kept. */
export function modelHistoryOf(history: History, taskId: string, graph: DbtGraph): ModelHistory | Misfit {
  const byGraph = known.get(history) ?? new WeakMap<DbtGraph, Map<string, ModelHistory | Misfit>>();
  known.set(history, byGraph);
  const byTask = byGraph.get(graph) ?? new Map<string, ModelHistory | Misfit>();
  byGraph.set(graph, byTask);
  const models =
    byTask.get(taskId) ??
    prepareModels(
      history.runs.map(({ recorded }) => recorded),
      taskId,
      graph,
    );
  byTask.set(taskId, models);
  return models;
}

function prepareModels(profiles: readonly Profile[], taskId: string, graph: DbtGraph): ModelHistory | Misfit {
  const logged = profiles.filter((run) => logOf(run, taskId)).slice(-TRIED_RUNS);
  if (logged.length === 0) return 'no-logs';
  const runs = modelRunsOf(profiles, taskId, graph);
  const newest = runs.filter(({ run }) => logged.includes(run));
  if (!isNonEmpty(newest)) return 'names';

  const { byLog, usual } = atTodaysLevels(runs);
  const threads = lastOf(newest).threads.map((logged, index) => {
    const command = graph.commands[index];
    return (command?.hasOwnThreads && command.threads) || logged;
  });
  const history = { taskId, graph, threads, byLog, usual };
  if (untimedModelsOf(history).length > (1 - LEAST_TIMED_SHARE) * timedPlacesOf(graph).length) return 'names';
  const fits = (times: ModelRun): boolean => {
    const seconds = secondsInside({ graph, threads: times.threads, times, usual, timeEdits: [] });
    return Math.abs(seconds - times.endSeconds) <= Math.max(MOST_ERROR_SECONDS, MOST_ERROR_SHARE * times.endSeconds);
  };
  return newest.toReversed().some(fits) ? history : 'order';
}

function atTodaysLevels(runs: readonly ModelRun[]): Pick<ModelHistory, 'byLog' | 'usual'> {
  const levelled = runs.map(({ steps, seconds, gaps }) => ({ steps, seconds: new Map(seconds), gaps }));
  const usual = { seconds: new Map<string, number>(), gaps: new Map<string, number>() };
  const ids = new Set<string>();
  for (const { seconds } of runs) for (const id of seconds.keys()) ids.add(id);
  for (const id of ids) {
    const withModel = levelled.filter(({ seconds }) => seconds.has(id));
    const timeIn = ({ seconds }: ModelTimes): number => seconds.get(id) ?? 0;
    const isLong = withModel.some((run) => timeIn(run) >= LEAST_LEVELLED_SECONDS);
    const points = isLong
      ? withModel.map((run) => ({ run, value: toLog(timeIn(run)), commit: null, fingerprint: undefined }))
      : [];
    for (const [{ run }, factor] of isNonEmpty(points) ? factorsAmong(points) : [])
      run.seconds.set(id, factor * timeIn(run));
    usual.seconds.set(id, median(withModel.map(timeIn)));
    usual.gaps.set(id, median(withModel.map(({ gaps }) => gaps.get(id) ?? 0)));
  }
  return {
    byLog: new Map(levelled.map((run) => [run.steps, run])),
    usual,
  };
}

function timedPlacesOf(graph: DbtGraph): { id: string; name: string }[] {
  const all = placesOf(graph).flatMap(({ id, node }) =>
    node && node.materialized !== 'ephemeral' ? { ...node, id } : [],
  );
  const models = all.filter(({ kind }) => kind !== 'hook' && kind !== 'test' && kind !== 'unit-test');
  return models.length > 0 ? models : all;
}

/** The names of the models that the task runs and that no log has. */
export function untimedModelsOf({ graph, usual }: ModelHistory): string[] {
  return timedPlacesOf(graph).flatMap(({ id, name }) => (usual.seconds.has(id) ? [] : name));
}
