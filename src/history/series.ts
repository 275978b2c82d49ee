import { extent, group, rollup, sort, sum } from 'd3-array';
import type { History, RecordedRun } from '../model/history.js';
import type { Ledger } from '../model/ledger.js';
import { lastOf } from '../model/lists.js';
import type { Profile } from '../model/profile.js';
import { DAY_MS } from '../model/time.js';
import { type Day, nameOf, type Subject, subjectNamed } from '../model/watch.js';
import { doesWork, hasRun } from '../model/workload.js';
import { makespanUnder } from '../replay/makespan.js';
import { toLog } from '../statistics/noise.js';
import { risenSlotsOf, withoutSeasons } from '../statistics/seasons.js';
import type { Sample } from '../statistics/steps.js';
import { lowerQuantile, median } from '../statistics/summary.js';
import { EARLY_FACTOR, FEWEST_TASKS_FOR_OUTLIERS, SHORTEST_SCALED_SECONDS } from '../statistics/tuning.js';

/** A recorded run or, before those, a day that `watch` kept. */
export interface Moment {
  dueMs: number;
  run?: RecordedRun;
  /** By the names of their subjects. */
  seconds: ReadonlyMap<string, number>;
}

export interface Timing extends Sample {
  moment: Moment;
  seconds: number;
}

/** One subject's times, oldest first. Their values are without the pattern of the hours and the weekdays. */
export interface Series extends Subject {
  name: string;
  /** A sensor's time is a wait for others. */
  isSensor: boolean;
  timings: readonly Timing[];
}

/** How far the other DAGs were above their usual work at some time. */
export type ClusterLoad = (ms: number) => number;

/** Keeps the ratio of two very short durations finite. */
const INSTANT_SECONDS = 0.1;
/** A project has thousands of tests that take a moment. */
const SHORTEST_NODE_SECONDS = 0.5;

/** Five weeks show each weekday five times, and the last end of a month. */
const LOOKED_BACK_DAYS = 36;

export function dayOf(ms: number): number {
  return Math.floor(ms / DAY_MS);
}

/** The times of a DAG's whole run, its tasks and their dbt nodes, oldest first. */
export function momentsOf({ runs }: History, days: readonly Day[]): Moment[] {
  const makespanOf = makespanUnder(lastOf(runs).quiet);
  const longNodes = longNodesIn(runs.map(({ profile }) => profile));
  const recorded = sort(runs, ({ profile }) => profile.dueMs).map((run): Moment => {
    const seconds = new Map([['', run.profile.wallSeconds]]);
    for (const task of run.profile.tasks.filter(hasRun)) {
      seconds.set(task.id, makespanOf(task) + task.sensorSeconds + task.retrySeconds);
      for (const { kind, name: step, seconds: own } of task.steps ?? []) {
        const name = nameOf({ taskId: task.id, step });
        if (kind !== 'group' && longNodes.has(name)) seconds.set(name, (seconds.get(name) ?? 0) + own);
      }
    }
    return { dueMs: run.profile.dueMs, run, seconds };
  });
  const firstDay = dayOf(recorded[0]?.dueMs ?? Infinity);
  const newestDay = dayOf(recorded.at(-1)?.dueMs ?? 0);
  const earlier = days.filter(({ dueMs }) => dayOf(dueMs) < firstDay && dayOf(dueMs) > newestDay - LOOKED_BACK_DAYS);
  return [...earlier, ...recorded];
}

function longNodesIn(runs: readonly Profile[]): Set<string> {
  const names = new Set<string>();
  for (const { id, steps = [] } of runs.flatMap(({ tasks }) => tasks)) {
    for (const { kind, name, seconds } of steps)
      if (kind !== 'group' && seconds >= SHORTEST_NODE_SECONDS) names.add(nameOf({ taskId: id, step: name }));
  }
  return names;
}

/** Only the subjects that `isWanted` are given. It sees each one's times, so that most need no further work. */
export function seriesOf(
  moments: readonly Moment[],
  clusterLoad: ClusterLoad,
  isWanted: (name: string, seconds: readonly number[]) => boolean = () => true,
): Series[] {
  const times = new Map<string, number[]>();
  for (const { seconds } of moments) {
    for (const [name, own] of seconds) {
      if (!times.has(name)) times.set(name, []);
      times.get(name)?.push(own);
    }
  }
  const tasks = moments.flatMap(({ run }) => run?.profile.tasks ?? []);
  const idle = new Set(tasks.filter((task) => hasRun(task) && !doesWork(task)).map(({ id }) => id));
  const loadOf = loadsAmong(moments, times, idle);

  const all: Series[] = [];
  for (const [name, seconds] of times) {
    if (!isWanted(name, seconds)) continue;
    const subject = subjectNamed(name);
    const usualSeconds = median(seconds);
    const timings: Timing[] = [];
    for (const moment of moments) {
      const own = moment.seconds.get(name);
      if (own === undefined) continue;
      const { dueMs } = moment;
      const rise = name === '' ? 0 : (loadOf(moment, subject, name) ?? clusterLoad(dueMs));
      const load = toLog(usualSeconds * Math.exp(rise)) - toLog(usualSeconds);
      timings.push({ moment, dueMs, seconds: own, value: toLog(own), load, commit: null, fingerprint: undefined });
    }
    all.push({ ...subject, name, isSensor: idle.has(name), timings: withoutTheirSeasons(timings) });
  }
  return all;
}

/** Only the weekdays or the hours on which it has become much slower, if there are such. */
export function risenPartOf(series: Series): Series | undefined {
  const [shortest = 0, longest = 0] = extent(series.timings, ({ seconds }) => seconds);
  if (toLog(longest) - toLog(shortest) < Math.log(EARLY_FACTOR)) return undefined;
  const raw = series.timings.map((timing) => ({ ...timing, value: toLog(timing.seconds) }));
  const timings = risenSlotsOf(raw, Math.log(EARLY_FACTOR));
  return timings && { ...series, timings };
}

/** A pattern that all tasks share is in their load as well, and must not be taken out twice. */
function withoutTheirSeasons(timings: readonly Timing[]): readonly Timing[] {
  const even = withoutSeasons(timings);
  if (even === timings) return timings;
  const loads = withoutSeasons(timings.map(({ dueMs, load }) => ({ dueMs, value: load })));
  return even.map((timing, index) => ({ ...timing, load: loads[index]?.value ?? timing.load }));
}

function riseOf(seconds: number, usualSeconds: number): number {
  return Math.log((seconds + INSTANT_SECONDS) / (usualSeconds + INSTANT_SECONDS));
}

/** Gives how far most of a subject's peers were above their usual times. Undefined if it has none. */
function loadsAmong(
  moments: readonly Moment[],
  times: ReadonlyMap<string, number[]>,
  idle: ReadonlySet<string>,
): (moment: Moment, subject: Subject, name: string) => number | undefined {
  const usual = new Map<string, number>();
  for (const [name, own] of times) {
    const seconds = median(own);
    if (name !== '' && !idle.has(name) && seconds >= SHORTEST_SCALED_SECONDS) usual.set(name, seconds);
  }
  // A DAG's tasks are peers, and so are the nodes of one task.
  const familyOf = ({ taskId, step }: Subject): string | null => (step === null ? null : taskId);
  const families = group(usual, ([name]) => familyOf(subjectNamed(name)));
  const risesIn = ({ seconds }: Moment, members: [string, number][]): number[] =>
    sort(members.flatMap(([name, own]) => (seconds.has(name) ? riseOf(seconds.get(name) ?? 0, own) : [])));
  const rises = new Map(
    moments.map((moment) => [moment, new Map([...families].map(([key, members]) => [key, risesIn(moment, members)]))]),
  );

  return (moment, subject, name) => {
    const peers = rises.get(moment)?.get(familyOf(subject)) ?? [];
    const own = usual.has(name) ? riseOf(moment.seconds.get(name) ?? 0, usual.get(name) ?? 0) : undefined;
    // A warehouse that slows all of a task's models is busy, whatever the tasks beside it do.
    const nodes = subject.step === null ? (rises.get(moment)?.get(name) ?? []) : [];
    return nodes.length >= FEWEST_TASKS_FOR_OUTLIERS ? sharedRise(nodes, undefined) : sharedRise(peers, own);
  };
}

/** The rise that two in three of some sorted rises reach, leaving `own` out. Undefined if there are no others. */
function sharedRise(rises: readonly number[], own: number | undefined): number | undefined {
  const others = rises.length - (own === undefined ? 0 : 1);
  const index = Math.floor((others - 1) / 3);
  if (others === 0) return undefined;
  return rises[own !== undefined && own <= (rises[index] ?? 0) ? index + 1 : index];
}

/** It stands in for the load of a task that has no others beside it. */
export function clusterLoadOf(ledger: Ledger): ClusterLoad {
  let byDay: Map<number, number> | undefined;
  const measure = (): Map<number, number> => {
    const rises = ledger.keys.flatMap((key) => {
      const runs = ledger.historyOf(key)?.runs.map(({ profile }) => profile) ?? [];
      const workOf = ({ tasks }: Profile): number => sum(tasks, ({ workSeconds }) => sum(workSeconds));
      const usual = median(runs.map(workOf));
      const riseIn = (profiles: Profile[]): number => riseOf(median(profiles.map(workOf)), usual);
      return [...rollup(runs, riseIn, ({ dueMs }) => dayOf(dueMs))];
    });
    const sharedIn = (own: [number, number][]): number =>
      own.length < FEWEST_TASKS_FOR_OUTLIERS
        ? 0
        : lowerQuantile(
            own.map(([, rise]) => rise),
            0.5,
          );
    return rollup(rises, sharedIn, ([day]) => day);
  };
  return (ms) => (byDay ??= measure()).get(dayOf(ms)) ?? 0;
}
