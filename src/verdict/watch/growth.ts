import { greatest } from 'd3-array';
import { chainUpTo } from '../../model/chains.js';
import type { Deadline } from '../../model/deadline.js';
import { idOf } from '../../model/finding-ids.js';
import type { Ledger } from '../../model/ledger.js';
import { isNonEmpty, lastOf } from '../../model/lists.js';
import { DAY_MS } from '../../model/time.js';
import { type Day, type GrowthFinding, type Noted, subjectNamed } from '../../model/watch.js';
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

interface Chain {
  key: string;
  deadline: Deadline;
  ledger: Ledger;
  daysOf: (key: string) => readonly Day[];
}

/** Present if a DAG's finish has been growing steadily, and will soon pass its deadline. */
export function growthFindingOf(noted: readonly Noted[], chain: Chain): GrowthFinding | undefined {
  const { key, deadline, daysOf } = chain;
  const { ignoresRun } = chain.ledger.rulesOf(key);
  const kept = noted.find(({ kind }) => kind === 'growing');
  for (const span of SPANS_IN_DAYS) {
    const days = daysOf(key)
      .filter((day) => !ignoresRun?.(day))
      .slice(-span);
    if (!isNonEmpty(days) || days.length < FEWEST_DAYS) continue;
    const newest = lastOf(days);
    const allowedSeconds = marginOfDay(newest, deadline) + (newest.endMs - newest.headDueMs) / 1000;
    const lengths = days.map((day) => ({
      dueMs: day.dueMs,
      value: toLog(Math.max(0, allowedSeconds - marginOfDay(day, deadline))),
    }));
    const points = withoutSeasons(lengths).map(({ dueMs, value }) => ({ dueMs, value: toSeconds(value) }));
    const growth = isNonEmpty(points) ? growthOf(points) : undefined;
    if (!growth) continue;
    const marginSeconds = allowedSeconds - growth.to;
    const leftMs = marginSeconds / growth.perMs;
    if (marginSeconds <= 0 || leftMs > (kept ? KEPT_NOTICE_DAYS : NOTICE_DAYS) * DAY_MS) continue;

    const source = sourceOf(days[0].dueMs, growth.to - growth.from, chain);
    const own = source?.dagId === key ? source : undefined;
    return {
      id: kept?.id ?? idOf('growing', key, '', 0),
      kind: 'growing',
      state: kept?.state === 'accepted' ? 'accepted' : 'standing',
      dagId: key,
      taskId: own?.taskId ?? null,
      step: own?.step ?? null,
      sinceRunId: chain.ledger.factsOf(key).runs.find(({ dueMs }) => dueMs >= days[0].dueMs - 1000)?.runId ?? '',
      sinceMs: days[0].dueMs,
      lastMs: newest.dueMs,
      runs: days.length,
      fromSeconds: toMillisecond(growth.from),
      toSeconds: toMillisecond(growth.to),
      deadline,
      marginSeconds: toMillisecond(marginSeconds),
      secondsADay: toMillisecond(growth.perMs * DAY_MS),
      usedUpMs: Math.round(newest.dueMs + leftMs),
      source,
    };
  }
  return undefined;
}

/** The task on the chain's paths that grew most, or a model that makes up most of its growth. */
function sourceOf(fromMs: number, seconds: number, { key, ledger, daysOf }: Chain): GrowthFinding['source'] {
  const rises = chainUpTo(key, ledger).flatMap((dagId) => {
    const history = ledger.historyOf(dagId);
    const path = history ? pathOf(replay(lastOf(history.runs).quiet)) : [];
    const working = new Set(path.filter(({ task }) => task.mode !== 'sensor').map(({ task }) => task.id));
    const days = daysOf(dagId).filter(({ dueMs }) => dueMs >= fromMs);
    const levelIn = (daies: readonly Day[], name: string): number =>
      median(daies.flatMap((day) => day.seconds.get(name) ?? []));
    const half = Math.min(SETTLED_RUNS, Math.floor(days.length / 2));
    return [...(days.at(-1)?.seconds.keys() ?? [])]
      .map((name) => ({
        dagId,
        ...subjectNamed(name),
        seconds: levelIn(days.slice(-half), name) - levelIn(days.slice(0, half), name),
      }))
      .filter(({ taskId }) => working.has(taskId ?? ''));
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
