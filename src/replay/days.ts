import { greatest, group, max, min, rollup, sort, sum } from 'd3-array';
import type { PlayedDay, PlayedRun } from '../model/booking.js';
import { type Deadline, firstAfter, type TimeOfDay, zoneOf } from '../model/deadline.js';
import type { EditsByDag } from '../model/edit.js';
import type { Run } from '../model/facts.js';
import type { RecordedRun } from '../model/history.js';
import type { Ledger } from '../model/ledger.js';
import type { Profile } from '../model/profile.js';
import { nightMsOf } from '../model/review.js';
import type { Rules } from '../model/rules.js';
import { kindOfRun, starterOf } from '../model/run-ids.js';
import { DAY_MS } from '../model/time.js';
import type { PastRun } from './deployment.js';
import type { Played } from './nodes.js';
import { lastNodeOf } from './outcome.js';
import { endsIn } from './play.js';
import { type PlayedPastRun, AllDags } from './all-dags.js';

// One day of a whole Airflow, with all its bookings, for whoever draws it.

const MIDNIGHT: TimeOfDay = { kind: 'time', hour: 0, minute: 0, second: 0, zone: 'UTC' };

/** An older finish is kept to the second. */
const ROUNDED_MS = 1000;

export interface RecordedDay {
  endMs: number;
  hasDeadline: boolean;
  /** The DAGs that ran, and how many tasks they had in all. */
  keys: string[];
  tasks: number;
  /** With `keys`, only those DAGs. */
  play: (keys?: ReadonlySet<string>) => PlayedDay;
}

interface KeyedRun {
  key: string;
  profile: Profile;
}

/** A day ends with its last deadline, so that a night is not cut at midnight. The first one decides the zone. */
export function dayEndOf(deadlines: readonly (Deadline | undefined)[]): TimeOfDay {
  const times = deadlines.filter((deadline) => deadline?.kind === 'time');
  const inZone = times.filter(({ zone }) => zone === times[0]?.zone);
  return greatest(inZone, ({ hour, minute }) => 60 * hour + minute) ?? MIDNIGHT;
}

/** Gives the end of a run's day. That is the day of the deadline that its chain was for, or else the one in which its chain was due. */
function daysEndingAt(
  end: TimeOfDay,
  runs: readonly KeyedRun[],
  ledger: Ledger,
): (key: string, run: Profile) => number {
  const deadlines = new Map<Run, number>();
  for (const { key, profile } of runs) {
    const occurrence = ledger.occurrenceOf(key, profile.runId);
    if (occurrence) deadlines.set(ledger.chainStartOf(key, profile).run, nightMsOf(occurrence));
  }
  let last = { startMs: 0, endMs: 0 };
  return (key, profile) => {
    const { run } = ledger.chainStartOf(key, profile);
    const ms = deadlines.get(run) ?? run.dueMs;
    // Runs come in order, and a zone's arithmetic is slow.
    if (ms < last.startMs || ms >= last.endMs) last = { startMs: ms, endMs: firstAfter(end, ms) };
    return last.endMs;
  };
}

/** Each day as it went. A run that is still going when a day's first run is due is in that day too. */
export function recordedDays(ledger: Ledger, end: TimeOfDay): RecordedDay[] {
  const all = sort(
    ledger.keys.flatMap((key) => ledger.factsOf(key).profiles.map((profile) => ({ key, profile }))),
    ({ profile }) => profile.dueMs,
  );
  const dayOf = daysEndingAt(end, all, ledger);
  const days = group(all, ({ key, profile }) => dayOf(key, profile));
  return [...days].map(([endMs, ofDay]) => {
    const play = (keys?: ReadonlySet<string>): PlayedDay => {
      const earlier = [...days].flatMap(([otherMs, runs]) => (otherMs < endMs ? runs : []));
      const going = earlier.filter(({ profile }) => profile.endMs > ofDay[0]!.profile.dueMs);
      const runs = [...going, ...ofDay].filter(({ key }) => !keys || keys.has(key));
      const allDags = AllDags.asRecorded(
        ledger,
        rollup(
          runs,
          (ofDag) => ofDag.map(({ profile }) => profile),
          ({ key }) => key,
        ),
      );
      const played = allDags.playAll(allDags.deployment.pastRuns);
      for (const each of played) if (each.pastRun) putOnItsDates(each.played, each.pastRun.profile);
      const rulesOf = ({ dag, profile }: PastRun): Rules | undefined =>
        going.some((run) => run.profile === profile) ? undefined : allDags.rulesOf(dag.key);
      return { zeroMs: allDags.deployment.zeroMs, zone: zoneOf(end), runs: playedRunsOf(played, allDags, rulesOf) };
    };
    const hasDeadline = ofDay.some(({ key, profile }) => ledger.occurrenceOf(key, profile.runId));
    const keys = [...new Set(ofDay.map(({ key }) => key))];
    return { endMs, hasDeadline, keys, tasks: sum(ofDay, ({ profile }) => profile.tasks.length), play };
  });
}

/** One run's day on today's graphs, without and with some edits. The days beside it are played too, as runs may cross into it. */
export function daysAround(
  key: string,
  run: RecordedRun,
  allDags: AllDags,
  edits: EditsByDag,
  rules: Rules,
): [before: PlayedDay, after: PlayedDay] {
  const { pastRuns, zeroMs } = allDags.deployment;
  const msOf = (seconds: number): number => zeroMs + 1000 * seconds;
  const end = dayEndOf([
    rules.deadline,
    ...[...allDags.deployment.dags.keys()].map((other) => allDags.rulesOf(other).deadline),
  ]);
  const dayOf = daysEndingAt(
    end,
    pastRuns.map(({ dag, profile }) => ({ key: dag.key, profile })),
    allDags.ledger,
  );
  const recordedEndMs = dayOf(key, run.recorded);
  const near = pastRuns.filter(
    ({ profile }) => profile.endMs > recordedEndMs - 2 * DAY_MS && profile.dueMs < recordedEndMs + DAY_MS,
  );
  // A person who starts runs one after another would put the later ones off, which is no delay.
  const chainDueMs = allDags.ledger.chainStartOf(key, run.recorded).run.dueMs;
  const isAside = ({ profile }: PastRun): boolean =>
    kindOfRun(profile) === 'manual' &&
    !starterOf(profile) &&
    (profile.endMs < chainDueMs || profile.dueMs > run.recorded.endMs);
  const deployment = near.filter((pastRun) => !isAside(pastRun));
  const [before, after] = [allDags.playAll(deployment, new Map()), allDags.playAll(deployment, edits)];

  // A run that is in no chain and has no deadline matters to the day that its schedule moves it to.
  const subject = after.find(({ pastRun }) => pastRun?.run === run);
  const isFree = !rules.deadline && allDags.ledger.waitersOf(key).length + allDags.ledger.awaitedBy(key).length === 0;
  const endMs = subject && isFree ? firstAfter(end, msOf(subject.played.askedSeconds)) : recordedEndMs;
  const isOwn = ({ played, pastRun }: PlayedPastRun): boolean => {
    if (pastRun?.run === run) return true;
    if (msOf(played.endSeconds) <= endMs - DAY_MS) return false;
    const recordedMs = pastRun ? dayOf(pastRun.dag.key, pastRun.profile) : Infinity;
    return recordedMs === endMs || (recordedMs > endMs && msOf(played.askedSeconds) < endMs);
  };
  const firstSeconds = min(after.filter(isOwn), ({ played }) => played.askedSeconds) ?? 0;
  const isGoing = ({ played }: PlayedPastRun): boolean =>
    played.endSeconds > firstSeconds && msOf(played.askedSeconds) < endMs;
  const shown = after.filter((playedRun) => isOwn(playedRun) || isGoing(playedRun));
  const shownPastRuns = new Set(shown.map(({ pastRun }) => pastRun));

  const rulesOf = (pastRun: PastRun): Rules | undefined => {
    if (dayOf(pastRun.dag.key, pastRun.profile) !== endMs) return undefined;
    return pastRun.dag.key === key ? rules : allDags.rulesOf(pastRun.dag.key);
  };
  const dayWith = (all: readonly PlayedPastRun[]): PlayedDay => {
    const runs = playedRunsOf(all, allDags, rulesOf);
    return { zeroMs, zone: zoneOf(end), runs, subject: runs.find(({ profile }) => profile === run.recorded) };
  };
  return [dayWith(before.filter(({ pastRun }) => shownPastRuns.has(pastRun))), dayWith(shown)];
}

function playedRunsOf(
  all: readonly PlayedPastRun[],
  allDags: AllDags,
  rulesOf: (pastRun: PastRun) => Rules | undefined,
): PlayedRun[] {
  const { zeroMs } = allDags.deployment;
  const dueOf = (pastRun: PastRun, { askedSeconds }: Played): PlayedRun['due'] => {
    const { dag, profile } = pastRun;
    const rules = rulesOf(pastRun);
    const occurrence = rules && allDags.ledger.occurrenceOf(dag.key, profile.runId, rules);
    if (!rules?.deadline || !occurrence) return undefined;
    // Of a run that was cleared, and of those that stood in for one another, only one pass delivered.
    const { finishMs, run } = occurrence;
    const hasDelivered = (ms: number): boolean => profile.startMs <= ms && ms <= profile.endMs + ROUNDED_MS;
    if (run?.runId !== profile.runId || (finishMs !== undefined && !hasDelivered(finishMs))) return undefined;
    const shiftSeconds = rules.deadline.kind === 'after' ? askedSeconds - (profile.dueMs - zeroMs) / 1000 : 0;
    return { deadline: rules.deadline, seconds: (occurrence.deadlineMs - zeroMs) / 1000 + shiftSeconds };
  };
  const runs = new Map(
    all.map(({ played, pastRun }) => {
      const { play, network, startedBy } = played;
      const run: PlayedRun = {
        key: play.dagId,
        profile: pastRun?.profile,
        workload: play.workload,
        bookings: network?.nodes ?? [],
        last: lastNodeOf(played, allDags.rulesOf(play.dagId)),
        startedBy,
        links: [],
        due: pastRun && dueOf(pastRun, played),
      };
      return [play, run];
    }),
  );
  for (const [{ asked, awaited = [], byHandSeconds }, { links }] of runs) {
    const starts = byHandSeconds === undefined ? [[null, asked] as const] : [];
    for (const [taskId, moment] of [...starts, ...awaited]) {
      for (const { play, taskId: otherTaskId } of endsIn(moment)) {
        const other = runs.get(play);
        if (other) links.push({ taskId, other, otherTaskId });
      }
    }
  }
  return [...runs.values()];
}

/** A replay tells what waited for what, and comes within seconds of the recorded dates. An older history has only that. */
function putOnItsDates(played: Played, { tasks, dueMs, startMs, hopSeconds }: Profile): void {
  const { originSeconds } = played.play;
  played.askedSeconds = originSeconds + (dueMs - startMs) / 1000;
  if (!tasks.some(({ endedSeconds }) => endedSeconds)) return;
  for (const node of played.network?.nodes ?? []) {
    const { item, position, upstream } = node;
    const task = tasks[position];
    const ended = task?.endedSeconds?.[item];
    const readySeconds = max(upstream, ({ endSeconds }) => endSeconds) ?? originSeconds;
    node.readySeconds = node.startSeconds = node.endSeconds = readySeconds;
    if (!task || ended == null) continue;

    node.endSeconds = originSeconds + ended;
    const lastTrySeconds = node.endSeconds - (task.workSeconds[item] ?? 0) - task.sensorSeconds;
    const tries = task.tries?.filter((attempt) => attempt.item === item) ?? [];
    const firstTrySeconds = lastTrySeconds - sum(tries, (attempt) => attempt.workSeconds + attempt.pauseSeconds);
    const admitted = task.admittedSeconds?.[item];
    const startSeconds =
      admitted == null ? Math.max(readySeconds, firstTrySeconds - hopSeconds) : originSeconds + admitted;
    node.startSeconds = Math.min(startSeconds, node.endSeconds);
    node.readySeconds = Math.min(readySeconds, node.startSeconds);
    node.ownSeconds = Math.max(0, lastTrySeconds - node.startSeconds) + (node.workSeconds ?? 0);
  }
}
