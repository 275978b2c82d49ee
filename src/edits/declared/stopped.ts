import { type DagChange, type ParsedDag, producersIn } from '../../model/parse.js';
import { isMet, neverFires } from '../../model/schedule.js';
import { isAlike } from './waiting.js';

/** A week shows a daily sensor on every day, and stays within the dates that a timetable is asked for. */
export const CHECKED_MS = 7 * 86_400_000;

/** Its end_date has passed, its start_date is far off, or its cron line names a day such as 30 February. */
export function isDormant({ dates, schedule }: ParsedDag, nowMs: number): boolean {
  if (schedule?.timetable?.kind === 'cron' && schedule.assets === undefined && neverFires(schedule.timetable))
    return true;
  return dates !== undefined && (dates.endMs < nowMs || dates.startMs > nowMs + CHECKED_MS);
}

/** The DAGs that started without a person, and that no longer do since their own schedule or dates were changed. */
export function stoppedAmong(changes: readonly DagChange[], nowMs: number): Set<string> {
  const [bases, heads] = [changes.flatMap(({ base }) => base ?? []), changes.map(({ head }) => head)];
  const edited = changes.filter(
    ({ base, head }) => base && !isAlike([base.schedule, base.dates], [head.schedule, head.dates]),
  );
  if (edited.length === 0) return new Set();
  const byHand = new Set<string>();
  for (const { base, head } of changes) {
    const { timetable, assets } = (base ?? head).schedule ?? {};
    if (!timetable && assets === undefined) byHand.add(head.dagId);
  }
  const [before, after] = [startingAmong(bases, byHand, nowMs), startingAmong(heads, byHand, nowMs)];
  return new Set(edited.map(({ head }) => head.dagId).filter((dagId) => before.has(dagId) && !after.has(dagId)));
}

/** A DAG that never had a schedule is taken to be started by hand, and an asset with no producer to be fed from elsewhere. */
function startingAmong(dags: readonly ParsedDag[], byHand: ReadonlySet<string>, nowMs: number): Set<string> {
  const producers = producersIn(dags);
  const starting = new Set<string>();
  const triggered = new Set<string>();
  const isFed = (asset: string): boolean => producers.get(asset)?.some(({ dagId }) => starting.has(dagId)) ?? true;
  const starts = (dag: ParsedDag): boolean => {
    const { timetable, assets } = dag.schedule ?? {};
    if (triggered.has(dag.dagId) || (byHand.has(dag.dagId) && assets === undefined)) return true;
    return !isDormant(dag, nowMs) && (timetable !== undefined || (assets !== undefined && isMet(assets, isFed)));
  };
  for (;;) {
    const next = dags.filter((dag) => !starting.has(dag.dagId) && starts(dag));
    if (next.length === 0) return starting;
    for (const { dagId, tasks } of next) {
      starting.add(dagId);
      for (const { waiting } of tasks) if (waiting?.triggers) triggered.add(waiting.triggers.dagId);
    }
  }
}
