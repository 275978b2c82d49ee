import { greatest, group, max, min, sort, sum } from 'd3-array';
import type { PlayedDay, PlayedRun } from '../model/booking.js';
import { type Deadline, deadlineMsOf, zoneOf } from '../model/deadline.js';
import type { EditsByDag } from '../model/edit.js';
import type { RecordedRun } from '../model/history.js';
import type { Profile } from '../model/profile.js';
import { kindOfRun, starterOf } from '../model/run-ids.js';
import { DAY_MS } from '../model/time.js';
import type { Member } from './cast.js';
import type { Played } from './nodes.js';
import { lastNodeOf } from './outcome.js';
import { endsIn } from './play.js';
import type { PlayedMember, WholeAirflow } from './whole.js';

// One day of a whole Airflow, with all its bookings, for whoever draws it.

const MIDNIGHT: Deadline = { kind: 'time', hour: 0, minute: 0, second: 0, zone: 'UTC' };

export interface RecordedDay {
  endMs: number;
  /** The time of day at which it ends. */
  end: Deadline;
  hasDeadline: boolean;
  play: () => PlayedDay;
}

/** A day ends with its last deadline, so that a night is not cut at midnight. */
function dayEndOf(whole: WholeAirflow, own?: Deadline): Deadline {
  const deadlines = [own, ...[...whole.cast.dags.keys()].map((key) => whole.rulesOf(key).deadline)];
  const times = deadlines.filter((deadline) => deadline?.kind === 'time');
  const inZone = times.filter(({ zone }) => zone === times[0]?.zone);
  return greatest(inZone, ({ hour, minute }) => 60 * hour + minute) ?? MIDNIGHT;
}

/** A run belongs to the day of the head of its chain. */
function dayOf(key: string, profile: Profile, end: Deadline, { estate }: WholeAirflow): number {
  return deadlineMsOf(end, profile.dueMs, estate.countedFromMsOf(key, profile, end));
}

function isHeldToDeadline({ run, profile }: Member): boolean {
  return run ? run.isRegular : kindOfRun(profile) === 'scheduled';
}

/** Each day as it went, the newest first. A run that is still going when a day's first run is due is in that day too. */
export function recordedDays(whole: WholeAirflow): RecordedDay[] {
  const end = dayEndOf(whole);
  const days = group(whole.cast.members, ({ dag, profile }) => dayOf(dag.key, profile, end, whole));
  return sort(days, ([endMs]) => -endMs).map(([endMs, own]) => {
    const play = (): PlayedDay => {
      const earlier = [...days].flatMap(([otherMs, members]) => (otherMs < endMs ? members : []));
      const firstMs = min(own, ({ profile }) => profile.dueMs) ?? endMs;
      const going = earlier.filter(({ profile }) => profile.endMs > firstMs);
      const all = whole.playAll(sort([...going, ...own], ({ profile }) => profile.dueMs));
      for (const { played, member } of all) if (member) putOnItsDates(played, member.profile);
      const deadlineOf = (member: Member): Deadline | undefined =>
        going.includes(member) ? undefined : whole.rulesOf(member.dag.key).deadline;
      return { zeroMs: whole.cast.zeroMs, zone: zoneOf(end), runs: playedRunsOf(all, whole, deadlineOf) };
    };
    const hasDeadline = own.some((member) => isHeldToDeadline(member) && whole.rulesOf(member.dag.key).deadline);
    return { endMs, end, hasDeadline, play };
  });
}

/** One run's day on today's graphs, without and with some edits. The days beside it are played too, as runs may cross into it. */
export function daysAround(
  key: string,
  run: RecordedRun,
  whole: WholeAirflow,
  edits: EditsByDag,
  deadline: Deadline | undefined,
): [before: PlayedDay, after: PlayedDay] {
  const { members, zeroMs } = whole.cast;
  const msOf = (seconds: number): number => zeroMs + 1000 * seconds;
  const end = dayEndOf(whole, deadline);
  const recordedEndMs = dayOf(key, run.recorded, end, whole);
  const near = members.filter(
    ({ profile }) => profile.endMs > recordedEndMs - 2 * DAY_MS && profile.dueMs < recordedEndMs + DAY_MS,
  );
  // A person who starts runs one after another would put the later ones off, which is no delay.
  const headDueMs = whole.estate.headOf(run.recorded).dueMs;
  const isAside = ({ profile }: Member): boolean =>
    kindOfRun(profile) === 'manual' &&
    !starterOf(profile) &&
    (profile.endMs < headDueMs || profile.dueMs > run.recorded.endMs);
  const cast = near.filter((member) => !isAside(member));
  const [before, after] = [whole.playAll(cast, new Map()), whole.playAll(cast, edits)];

  // A run that is in no chain and has no deadline matters to the day that its schedule moves it to.
  const subject = after.find(({ member }) => member?.run === run);
  const isFree = !deadline && whole.estate.waitersOf(key).length + whole.estate.awaitedBy(key).length === 0;
  const endMs = subject && isFree ? deadlineMsOf(end, msOf(subject.played.askedSeconds)) : recordedEndMs;
  const isOwn = ({ played, member }: PlayedMember): boolean => {
    if (member?.run === run) return true;
    if (msOf(played.endSeconds) <= endMs - DAY_MS) return false;
    const recordedMs = member ? dayOf(member.dag.key, member.profile, end, whole) : Infinity;
    return recordedMs === endMs || (recordedMs > endMs && msOf(played.askedSeconds) < endMs);
  };
  const firstSeconds = min(after.filter(isOwn), ({ played }) => played.askedSeconds) ?? 0;
  const isGoing = ({ played }: PlayedMember): boolean =>
    played.endSeconds > firstSeconds && msOf(played.askedSeconds) < endMs;
  const shown = after.filter((own) => isOwn(own) || isGoing(own));
  const shownMembers = new Set(shown.map(({ member }) => member));

  const deadlineOf = (member: Member): Deadline | undefined => {
    if (dayOf(member.dag.key, member.profile, end, whole) !== endMs) return undefined;
    return member.dag.key === key ? deadline : whole.rulesOf(member.dag.key).deadline;
  };
  const dayWith = (all: readonly PlayedMember[]): PlayedDay => {
    const runs = playedRunsOf(all, whole, deadlineOf);
    return { zeroMs, zone: zoneOf(end), runs, subject: runs.find(({ profile }) => profile === run.recorded) };
  };
  return [dayWith(before.filter(({ member }) => shownMembers.has(member))), dayWith(shown)];
}

function playedRunsOf(
  all: readonly PlayedMember[],
  whole: WholeAirflow,
  deadlineOf: (member: Member) => Deadline | undefined,
): PlayedRun[] {
  const { zeroMs } = whole.cast;
  const dueOf = (member: Member, { askedSeconds }: Played): PlayedRun['due'] => {
    const deadline = isHeldToDeadline(member) && deadlineOf(member);
    if (!deadline) return undefined;
    const fromMs = whole.estate.countedFromMsOf(member.dag.key, member.profile, deadline);
    const atMs = deadlineMsOf(deadline, zeroMs + 1000 * askedSeconds, fromMs);
    return { deadline, seconds: (atMs - zeroMs) / 1000 };
  };
  const runs = new Map(
    all.map(({ played, member }) => {
      const { play, network, startedBy } = played;
      const run: PlayedRun = {
        key: play.dagId,
        profile: member?.profile,
        workload: play.workload,
        bookings: network?.nodes ?? [],
        last: lastNodeOf(played, whole.rulesOf(play.dagId)),
        startedBy,
        links: [],
        due: member && dueOf(member, played),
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
    const tries = task.tries?.filter((own) => own.item === item) ?? [];
    const firstTrySeconds = lastTrySeconds - sum(tries, (own) => own.workSeconds + own.pauseSeconds);
    const admitted = task.admittedSeconds?.[item];
    const startSeconds =
      admitted == null ? Math.max(readySeconds, firstTrySeconds - hopSeconds) : originSeconds + admitted;
    node.startSeconds = Math.min(startSeconds, node.endSeconds);
    node.readySeconds = Math.min(readySeconds, node.startSeconds);
    node.ownSeconds = Math.max(0, lastTrySeconds - node.startSeconds) + (node.workSeconds ?? 0);
  }
}
