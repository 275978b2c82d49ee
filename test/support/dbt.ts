import type { DbtGraph, DbtNode, DbtVerb } from '../../src/model/dbt.js';
import type { InnerStep } from '../../src/model/inner.js';
import type { Profile } from '../../src/model/profile.js';
import { nightsOf } from './production.js';

/** Each node's upstreams. A name that starts with `t_` is a test's, `u_` a unit test's, and `s_` a source's. */
export function graphOf(refs: Record<string, string[]>, verb: DbtVerb = 'build', unselected: string[] = []): DbtGraph {
  const kinds: Record<string, DbtNode['kind']> = { t_: 'test', u_: 'unit-test', s_: 'source' };
  const nodes = Object.entries(refs).map(([id, after]): DbtNode => ({
    id,
    name: id,
    alias: id,
    kind: kinds[id.slice(0, 2)] ?? 'model',
    after,
  }));
  const selected = nodes.filter(({ id, kind }) => kind !== 'source' && !unselected.includes(id));
  return {
    nodes: new Map(nodes.map((node) => [node.id, node])),
    commands: [{ verb, selected: new Set(selected.map(({ id }) => id)) }],
  };
}

/** Each node's start and its time. dbt starts up in the first 10 s. */
export type Log = Record<string, [start: number, seconds: number]>;

export function stepsOf(log: Log, threads: number): InnerStep[] {
  const kindOf = (name: string) =>
    /^(t_|u_|unique_|not_null_)/.test(name) ? 'test' : name.includes('.on-run') ? 'hook' : 'model';
  return [
    { kind: 'start-up', name: 'dbt start-up', startSeconds: 0, seconds: 10, threads },
    ...Object.entries(log).map(([name, [start, seconds]]): InnerStep => ({
      kind: kindOf(name),
      name,
      startSeconds: 10 + start,
      seconds,
    })),
  ];
}

/** Nights of a DAG in which `publish` follows `dbt_build`. */
export function dbtNights(logOf: Log | ((night: number) => Log), threads = 2, count = 10): Profile[] {
  const logIn = (night: number) => (typeof logOf === 'function' ? logOf(night) : logOf);
  const secondsIn = (night: number) =>
    10 + Math.max(...Object.values(logIn(night)).map(([start, seconds]) => start + seconds));
  const parts = (night: number) => ({
    dbt_build: { seconds: secondsIn(night) },
    publish: { seconds: 60, after: ['dbt_build'] },
  });
  return nightsOf(parts, Array(count).fill(0)).map((run, night) => ({
    ...run,
    tasks: run.tasks.map((task) =>
      task.id === 'dbt_build' ? { ...task, steps: stepsOf(logIn(night), threads) } : task,
    ),
  }));
}

/** examples/dbt on two threads. `fares` takes 15m, and `zones` and its view have 12m of slack beside it. */
export const WAREHOUSE: Log = {
  trips: [0, 120],
  weather: [0, 60],
  unique_trips_trip_id: [120, 240],
  zones: [360, 179],
  fares: [360, 900],
  busy_zones: [539, 1],
  not_null_fares_day: [1260, 30],
  report: [1290, 60],
  'transform.on-run-end.0': [1350, 20],
};
