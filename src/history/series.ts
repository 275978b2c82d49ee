import { group, sort } from 'd3-array';
import { START_UP } from '../model/dbt.js';
import type { History, RecordedRun } from '../model/history.js';
import { lastOf } from '../model/lists.js';
import type { Profile } from '../model/profile.js';
import { DAY_MS } from '../model/time.js';
import type { Day } from '../model/memory.js';
import { nameOf, type Subject, subjectNamed, WHOLE_RUN } from '../model/subject.js';
import { doesWork, hasRun } from '../model/workload.js';
import { makespanUnder } from '../replay/makespan.js';
import { toLog } from '../statistics/noise.js';
import type { Sample } from '../statistics/steps.js';
import { median } from '../statistics/summary.js';
import { SHORTEST_SCALED_SECONDS } from '../statistics/tuning.js';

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

/** One subject's times as they were, oldest first. */
export interface Series extends Subject {
  name: string;
  /** A sensor's time is a wait for others. */
  isSensor: boolean;
  timings: readonly Timing[];
}

/** Keeps the ratio of two very short durations finite. */
const INSTANT_SECONDS = 0.1;
/** A project has thousands of tests that take a moment. */
const SHORTEST_NODE_SECONDS = 0.5;

export function dayOf(ms: number): number {
  return Math.floor(ms / DAY_MS);
}

/** The times of a DAG's whole run, its tasks and their dbt nodes, oldest first. */
export function momentsOf({ runs }: History, days: readonly Day[]): Moment[] {
  const makespanOf = makespanUnder(lastOf(runs).quiet);
  const longNodes = longNodesIn(runs.map(({ profile }) => profile));
  const recorded = sort(runs, ({ profile }) => profile.dueMs).map((run): Moment => {
    const seconds = new Map([[WHOLE_RUN, run.profile.wallSeconds]]);
    for (const task of run.profile.tasks.filter(hasRun)) {
      seconds.set(task.id, makespanOf(task) + task.sensorSeconds + task.retrySeconds);
      for (const { kind, name: step, seconds: stepSeconds } of task.steps ?? []) {
        const name = nameOf({ taskId: task.id, step });
        if (kind !== 'group' && longNodes.has(name)) seconds.set(name, (seconds.get(name) ?? 0) + stepSeconds);
      }
    }
    return { dueMs: run.profile.dueMs, run, seconds };
  });
  const firstDay = dayOf(recorded[0]?.dueMs ?? Infinity);
  const earlier = days.filter(({ dueMs }) => dayOf(dueMs) < firstDay);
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

/** Only the subjects that `isWanted` are given. It sees each one's recorded times, so that most need no further work. */
export function* seriesOf(
  moments: readonly Moment[],
  isWanted: (name: string, seconds: readonly number[]) => boolean,
): Generator<Series> {
  const times = new Map<string, number[]>();
  for (const { seconds } of moments.filter(({ run }) => run)) {
    for (const [name, time] of seconds) {
      if (!times.has(name)) times.set(name, []);
      times.get(name)?.push(time);
    }
  }
  const tasks = moments.flatMap(({ run }) => run?.profile.tasks ?? []);
  const idle = new Set(tasks.filter((task) => hasRun(task) && !doesWork(task)).map(({ id }) => id));
  const loadOf = loadsAmong(moments, times, idle);

  for (const [name, seconds] of times) {
    if (!isWanted(name, seconds)) continue;
    const subject = subjectNamed(name);
    const usualSeconds = median(seconds);
    const timings: Timing[] = [];
    for (const moment of moments) {
      const time = moment.seconds.get(name);
      if (time === undefined) continue;
      const { dueMs } = moment;
      const rise = name === WHOLE_RUN ? 0 : (loadOf(moment, subject, name) ?? 0);
      const load = toLog(usualSeconds * Math.exp(rise)) - toLog(usualSeconds);
      const isDaily = !moment.run;
      timings.push({
        moment,
        dueMs,
        isDaily,
        seconds: time,
        value: toLog(time),
        load,
        commit: null,
        fingerprint: undefined,
      });
    }
    yield { ...subject, name, isSensor: idle.has(name), timings };
  }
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
  for (const [name, ofSubject] of times) {
    const seconds = median(ofSubject);
    // dbt starts before it asks the warehouse for anything.
    const isGauge = name !== WHOLE_RUN && !idle.has(name) && subjectNamed(name).step !== START_UP;
    if (isGauge && seconds >= SHORTEST_SCALED_SECONDS) usual.set(name, seconds);
  }
  // A DAG's tasks are peers, and so are the nodes of one task.
  const familyOf = ({ taskId, step }: Subject): string | null => (step === null ? null : taskId);
  const families = group(usual, ([name]) => familyOf(subjectNamed(name)));
  const risesIn = ({ seconds }: Moment, members: [string, number][]): number[] =>
    sort(members.flatMap(([name, usualTime]) => (seconds.has(name) ? riseOf(seconds.get(name) ?? 0, usualTime) : [])));
  const rises = new Map(
    moments.map((moment) => [moment, new Map([...families].map(([key, members]) => [key, risesIn(moment, members)]))]),
  );

  return (moment, subject, name) => {
    const peers = rises.get(moment)?.get(familyOf(subject)) ?? [];
    const subjectRise = usual.has(name) ? riseOf(moment.seconds.get(name) ?? 0, usual.get(name) ?? 0) : undefined;
    return sharedRise(peers, subjectRise);
  };
}

/** The rise that two in three of some sorted rises reach, leaving `own` out. Undefined if there are no others. */
function sharedRise(rises: readonly number[], subjectRise: number | undefined): number | undefined {
  const others = rises.length - (subjectRise === undefined ? 0 : 1);
  const index = Math.floor((others - 1) / 3);
  if (others === 0) return undefined;
  return rises[subjectRise !== undefined && subjectRise <= (rises[index] ?? 0) ? index + 1 : index];
}
