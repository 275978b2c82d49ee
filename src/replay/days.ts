import { greatest, group, max, min, sort, sum } from 'd3-array';
import type { PlayedDay, PlayedRun } from '../model/booking.js';
import { type Deadline, firstAfter, type TimeOfDay, zoneOf } from '../model/deadline.js';
import type { EditsByDag } from '../model/edit.js';
import type { Run } from '../model/facts.js';
import type { RecordedRun } from '../model/history.js';
import type { Profile } from '../model/profile.js';
import type { Rules } from '../model/rules.js';
import { kindOfRun, starterOf } from '../model/run-ids.js';
import { DAY_MS } from '../model/time.js';
import type { PastRun } from './deployment.js';
import type { Played } from './nodes.js';
import { lastNodeOf } from './outcome.js';
import { endsIn } from './play.js';
import type { PlayedPastRun, WholeAirflow } from './whole.js';

// One day of a whole Airflow, with all its bookings, for whoever draws it.

const MIDNIGHT: TimeOfDay = { kind: 'time', hour: 0, minute: 0, second: 0, zone: 'UTC' };

export interface RecordedDay {
  endMs: number;
  /** The time of day at which it ends. */
  end: Deadline;
  hasDeadline: boolean;
  play: () => PlayedDay;
}

/** A day ends with its last deadline, so that a night is not cut at midnight. */
function dayEndOf(whole: WholeAirflow, own?: Deadline): TimeOfDay {
  const deadlines = [own, ...[...whole.deployment.dags.keys()].map((key) => whole.rulesOf(key).deadline)];
  const times = deadlines.filter((deadline) => deadline?.kind === 'time');
  const inZone = times.filter(({ zone }) => zone === times[0]?.zone);
  return greatest(inZone, ({ hour, minute }) => 60 * hour + minute) ?? MIDNIGHT;
}

/** Gives the end of a run's day. That is the day of the deadline that its chain was for, or else the one in which its head was due. */
function daysEndingAt(end: TimeOfDay, { ledger, deployment }: WholeAirflow): (key: string, run: Profile) => number {
  const deadlines = new Map<Run, number>();
  for (const { dag, profile } of deployment.pastRuns) {
    const occurrence = ledger.occurrenceOf(dag.key, profile.runId);
    if (occurrence) deadlines.set(ledger.headOf(dag.key, profile).run, occurrence.deadlineMs);
  }
  let last = { startMs: 0, endMs: 0 };
  return (key, profile) => {
    const { run } = ledger.headOf(key, profile);
    const ms = Math.min(run.dueMs, (deadlines.get(run) ?? Infinity) - 1);
    // Runs come in order, and a zone's arithmetic is slow.
    if (ms < last.startMs || ms >= last.endMs) last = { startMs: ms, endMs: firstAfter(end, ms) };
    return last.endMs;
  };
}

/** Each day as it went, the newest first. A run that is still going when a day's first run is due is in that day too. */
export function recordedDays(whole: WholeAirflow): RecordedDay[] {
  const end = dayEndOf(whole);
  const dayOf = daysEndingAt(end, whole);
  const days = group(whole.deployment.pastRuns, ({ dag, profile }) => dayOf(dag.key, profile));
  return sort(days, ([endMs]) => -endMs).map(([endMs, own]) => {
    const play = (): PlayedDay => {
      const earlier = [...days].flatMap(([otherMs, pastRuns]) => (otherMs < endMs ? pastRuns : []));
      const firstMs = min(own, ({ profile }) => profile.dueMs) ?? endMs;
      const going = earlier.filter(({ profile }) => profile.endMs > firstMs);
      const all = whole.playAll(sort([...going, ...own], ({ profile }) => profile.dueMs));
      for (const { played, pastRun } of all) if (pastRun) putOnItsDates(played, pastRun.profile);
      const rulesOf = (pastRun: PastRun): Rules | undefined =>
        going.includes(pastRun) ? undefined : whole.rulesOf(pastRun.dag.key);
      return { zeroMs: whole.deployment.zeroMs, zone: zoneOf(end), runs: playedRunsOf(all, whole, rulesOf) };
    };
    const hasDeadline = own.some(({ dag, profile }) => whole.ledger.occurrenceOf(dag.key, profile.runId));
    return { endMs, end, hasDeadline, play };
  });
}

/** One run's day on today's graphs, without and with some edits. The days beside it are played too, as runs may cross into it. */
export function daysAround(
  key: string,
  run: RecordedRun,
  whole: WholeAirflow,
  edits: EditsByDag,
  rules: Rules,
): [before: PlayedDay, after: PlayedDay] {
  const { pastRuns, zeroMs } = whole.deployment;
  const msOf = (seconds: number): number => zeroMs + 1000 * seconds;
  const end = dayEndOf(whole, rules.deadline);
  const dayOf = daysEndingAt(end, whole);
  const recordedEndMs = dayOf(key, run.recorded);
  const near = pastRuns.filter(
    ({ profile }) => profile.endMs > recordedEndMs - 2 * DAY_MS && profile.dueMs < recordedEndMs + DAY_MS,
  );
  // A person who starts runs one after another would put the later ones off, which is no delay.
  const headDueMs = whole.ledger.headOf(key, run.recorded).run.dueMs;
  const isAside = ({ profile }: PastRun): boolean =>
    kindOfRun(profile) === 'manual' &&
    !starterOf(profile) &&
    (profile.endMs < headDueMs || profile.dueMs > run.recorded.endMs);
  const deployment = near.filter((pastRun) => !isAside(pastRun));
  const [before, after] = [whole.playAll(deployment, new Map()), whole.playAll(deployment, edits)];

  // A run that is in no chain and has no deadline matters to the day that its schedule moves it to.
  const subject = after.find(({ pastRun }) => pastRun?.run === run);
  const isFree = !rules.deadline && whole.ledger.waitersOf(key).length + whole.ledger.awaitedBy(key).length === 0;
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
    return pastRun.dag.key === key ? rules : whole.rulesOf(pastRun.dag.key);
  };
  const dayWith = (all: readonly PlayedPastRun[]): PlayedDay => {
    const runs = playedRunsOf(all, whole, rulesOf);
    return { zeroMs, zone: zoneOf(end), runs, subject: runs.find(({ profile }) => profile === run.recorded) };
  };
  return [dayWith(before.filter(({ pastRun }) => shownPastRuns.has(pastRun))), dayWith(shown)];
}

function playedRunsOf(
  all: readonly PlayedPastRun[],
  whole: WholeAirflow,
  rulesOf: (pastRun: PastRun) => Rules | undefined,
): PlayedRun[] {
  const { zeroMs } = whole.deployment;
  const dueOf = (pastRun: PastRun, { askedSeconds }: Played): PlayedRun['due'] => {
    const { dag, profile } = pastRun;
    const rules = rulesOf(pastRun);
    const occurrence = rules && whole.ledger.occurrenceOf(dag.key, profile.runId, rules);
    if (!rules?.deadline || !occurrence) return undefined;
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
        last: lastNodeOf(played, whole.rulesOf(play.dagId)),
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
