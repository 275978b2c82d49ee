import { greatest } from 'd3-array';
import { runningSecondsOf } from '../../history/timings.js';
import { chainUpTo } from '../../model/chains.js';
import type { Deadline } from '../../model/deadline.js';
import { growthIdOf, isOfDeadline } from '../../model/finding-ids.js';
import type { Ledger } from '../../model/ledger.js';
import { isNonEmpty, lastOf } from '../../model/lists.js';
import { DAY_MS } from '../../model/time.js';
import type { Day, Noted } from '../../model/memory.js';
import { subjectNamed, WHOLE_RUN } from '../../model/subject.js';
import type { GrowthFinding } from '../../model/watch.js';
import { doesWork, hasRun } from '../../model/workload.js';
import { makespanUnder } from '../../replay/makespan.js';
import { replay } from '../../replay/replay.js';
import { pathOf } from '../../replay/schedule.js';
import { growthOf } from '../../statistics/drift.js';
import { toLog, toSeconds } from '../../statistics/noise.js';
import { withoutSeasons } from '../../statistics/seasons.js';
import { median, toMillisecond } from '../../statistics/summary.js';
import { SETTLED_RUNS } from '../../statistics/tuning.js';
import { marginOfDay } from '../run-cause/explain.js';

/** A quarter's notice is enough to act on, and a straight line says little of what lies further off. */
const NOTICE_DAYS = 90;
/** A date that wavers around that limit must not open and close a finding every other day. */
const KEPT_NOTICE_DAYS = 135;
/** All the kept days show slow growth, and the last weeks show growth that has only just begun. */
const SPANS_IN_DAYS = [Infinity, 30];
/** A fit on fewer days says little of a date. */
const FEWEST_DAYS = 10;
/** What has grown from nothing in that time takes the notice to grow so many times as long. */
const FARTHEST_FACTOR = 1 + KEPT_NOTICE_DAYS / FEWEST_DAYS;

interface Setting {
  key: string;
  /** Absent if the DAG is held to none. */
  deadline?: Deadline;
  ledger: Ledger;
  daysOf: (key: string) => readonly Day[];
}

/** Something that must stay under a limit. */
interface Bounded {
  limit: GrowthFinding['limit'];
  taskId: string | null;
  allowedSeconds: number;
  secondsOn: (day: Day) => number | undefined;
}

/** One for each deadline or timeout that a DAG or a task has been growing toward steadily, and will soon pass. */
export function growthFindingsOf(noted: readonly Noted[], setting: Setting): GrowthFinding[] {
  const { key, ledger, daysOf } = setting;
  const { ignoresRun } = ledger.rulesOf(key);
  const days = daysOf(key).filter((day) => !ignoresRun?.(day));
  if (!isNonEmpty(days) || days.length < FEWEST_DAYS) return [];
  return boundsOf(lastOf(days), setting).flatMap((bounded) => findingOf(bounded, days, noted, setting) ?? []);
}

function boundsOf(newest: Day, { key, deadline, ledger }: Setting): Bounded[] {
  const { setups, taskSettings } = ledger.factsOf(key);
  const bounds: Bounded[] = [];
  if (deadline) {
    const allowedSeconds = marginOfDay(newest, deadline) + (newest.endMs - newest.chainDueMs) / 1000;
    const secondsOn = (day: Day): number => Math.max(0, allowedSeconds - marginOfDay(day, deadline));
    bounds.push({ limit: deadline, taskId: null, allowedSeconds, secondsOn });
  }
  const { setup, isPaused } = setups.at(-1) ?? {};
  if (isPaused) return bounds;
  const runSeconds = setup?.timeoutSeconds;
  if (runSeconds) {
    const limit = { kind: 'dagrun_timeout', seconds: runSeconds } as const;
    bounds.push({
      limit,
      taskId: null,
      allowedSeconds: runSeconds,
      secondsOn: ({ seconds }) => seconds.get(WHOLE_RUN),
    });
  }
  const run = ledger.historyOf(key)?.runs.at(-1);
  for (const task of run?.profile.tasks.filter((each) => doesWork(each) && hasRun(each)) ?? []) {
    const allowedSeconds = taskSettings?.get(task.id)?.timeoutSeconds;
    if (!run || !allowedSeconds) continue;
    // A day has the time of all of a task's instances, and the timeout is for each.
    const share = runningSecondsOf(task) / makespanUnder(run.quiet)(task) || 1;
    const secondsOn = ({ seconds }: Day): number | undefined =>
      seconds.has(task.id) ? share * seconds.get(task.id)! : undefined;
    bounds.push({
      limit: { kind: 'execution_timeout', seconds: allowedSeconds },
      taskId: task.id,
      allowedSeconds,
      secondsOn,
    });
  }
  return bounds;
}

function findingOf(
  bounded: Bounded,
  all: readonly Day[],
  noted: readonly Noted[],
  setting: Setting,
): GrowthFinding | undefined {
  const { limit, taskId, allowedSeconds } = bounded;
  const { key, ledger } = setting;
  const id = growthIdOf(key, taskId, limit.kind === 'dagrun_timeout');
  // An older history has the DAG's key in place of its id.
  const kept = noted.find(
    (finding) =>
      finding.id === id || (limit === setting.deadline && finding.kind === 'growing' && isOfDeadline(finding)),
  );
  const lengths = all.flatMap((day) => {
    const seconds = bounded.secondsOn(day);
    return seconds === undefined ? [] : { dueMs: day.dueMs, value: toLog(seconds) };
  });
  // Most tasks are so far from their timeouts that no growth of theirs could reach it in time.
  if (toSeconds(median(lengths.slice(-SETTLED_RUNS).map(({ value }) => value))) < allowedSeconds / FARTHEST_FACTOR)
    return undefined;
  for (const span of SPANS_IN_DAYS) {
    const points = withoutSeasons(lengths.slice(-span)).map(({ dueMs, value }) => ({ dueMs, value: toSeconds(value) }));
    const growth = isNonEmpty(points) && points.length >= FEWEST_DAYS ? growthOf(points) : undefined;
    if (!growth) continue;
    const marginSeconds = allowedSeconds - growth.to;
    const leftMs = Math.max(0, marginSeconds) / growth.perMs;
    // A deadline that has been passed is a finding of its own.
    const isPassed = marginSeconds <= 0 && limit === setting.deadline;
    if (isPassed || leftMs > (kept ? KEPT_NOTICE_DAYS : NOTICE_DAYS) * DAY_MS) continue;

    const [sinceMs, lastMs] = [points[0]!.dueMs, points.at(-1)!.dueMs];
    const source = sourceOf(sinceMs, growth.to - growth.from, taskId, setting);
    const inThisDag = source?.dagId === key ? source : undefined;
    return {
      id: kept?.id ?? id,
      kind: 'growing',
      state: kept?.state === 'accepted' ? 'accepted' : 'standing',
      dagId: key,
      taskId: taskId ?? inThisDag?.taskId ?? null,
      step: inThisDag?.step ?? null,
      sinceRunId: ledger.factsOf(key).runs.find(({ dueMs }) => dueMs >= sinceMs - 1000)?.runId ?? '',
      sinceMs,
      lastMs,
      runs: points.length,
      fromSeconds: toMillisecond(growth.from),
      toSeconds: toMillisecond(growth.to),
      limit,
      marginSeconds: toMillisecond(Math.max(0, marginSeconds)),
      secondsADay: toMillisecond(growth.perMs * DAY_MS),
      usedUpMs: Math.round(lastMs + leftMs),
      source,
    };
  }
  return undefined;
}

/** The task on the chain's paths that grew most, unless it is known, or a model that makes up most of its growth. */
function sourceOf(
  fromMs: number,
  seconds: number,
  knownId: string | null,
  { key, ledger, daysOf }: Setting,
): GrowthFinding['source'] {
  const rises = (knownId === null ? chainUpTo(key, ledger) : [key]).flatMap((dagId) => {
    const history = ledger.historyOf(dagId);
    const path = history ? pathOf(replay(lastOf(history.runs).quiet)) : [];
    const working = new Set(path.filter(({ task }) => task.mode !== 'sensor').map(({ task }) => task.id));
    const days = daysOf(dagId).filter(({ dueMs }) => dueMs >= fromMs);
    const levelIn = (some: readonly Day[], name: string): number =>
      median(some.flatMap((day) => day.seconds.get(name) ?? []));
    const half = Math.min(SETTLED_RUNS, Math.floor(days.length / 2));
    return [...(days.at(-1)?.seconds.keys() ?? [])]
      .map((name) => ({
        dagId,
        ...subjectNamed(name),
        seconds: levelIn(days.slice(-half), name) - levelIn(days.slice(0, half), name),
      }))
      .filter(({ taskId }) => (knownId === null ? working.has(taskId ?? '') : taskId === knownId));
  });
  const task = greatest(
    rises.filter(({ step }) => step === null),
    (rise) => rise.seconds,
  );
  // Growth that is spread over many tasks has no one source.
  if (!task || task.seconds < seconds / 5) return undefined;
  const models = rises.filter(({ dagId, taskId, step }) => dagId === task.dagId && taskId === task.taskId && step);
  const model = greatest(models, (rise) => rise.seconds);
  const { dagId, taskId, step } = model && model.seconds >= task.seconds / 2 ? model : task;
  return { dagId, taskId, step };
}
