import { scheduleTextOf } from '../edits/declared/waiting.js';
import { waitersOf } from '../model/chains.js';
import type { Gap } from '../model/comparison.js';
import type { Edit, LinkEdit } from '../model/edit.js';
import type { Forecast } from '../model/forecast.js';
import type { History } from '../model/history.js';
import type { Ledger } from '../model/ledger.js';
import { lastOf } from '../model/lists.js';
import { type DagChange, type ParsedDag, producersIn, type Sensed } from '../model/parse.js';
import { NO_WAIT_SECONDS } from '../model/profile.js';
import { type AssetCondition, assetsIn, type Schedule, ticksOf, type Timetable } from '../model/schedule.js';
import { byId } from '../model/workload.js';
import { lastEdit } from '../replay/links.js';

// What a history cannot price of a change to a DAG's schedule, or to what it waits for.

/** Four weeks have each weekday as often. Daylight saving may add or take a run. */
export const COUNTED_MS = 28 * 86_400_000;
const ALIKE_SHARE = 0.05;

const SETTINGS: Record<Exclude<LinkEdit['kind'], 'schedule'> | 'retry-delay', string> = {
  'max-active-runs': 'max_active_runs',
  sense: 'external_dag_id',
  outlets: 'outlets',
  'retry-delay': 'retry_delay',
};

/** Without production's history, which has the other DAGs and the nights that went wrong. */
export function unlinkedGaps(edits: readonly Edit[], change: DagChange | undefined): Gap[] {
  const gaps: Gap[] = [];
  if (change?.base && lastEdit(edits, 'schedule')) gaps.push(scheduleGap(change.base, change.head));
  const names = Object.entries(SETTINGS).filter(([kind]) => edits.some((edit) => edit.kind === kind));
  const nameOf = ([kind, name]: [string, string]): string =>
    (kind === 'sense' && change?.changes.find((setting) => /^ex(ternal|ecution_d)/.test(setting.name))?.name) || name;
  if (names.length > 0) gaps.push({ kind: 'settings', names: names.map(nameOf) });
  return gaps;
}

function scheduleGap(base: ParsedDag, head: ParsedDag, why?: 'timetable' | 'cadence'): Gap {
  return { kind: 'schedule', from: scheduleTextOf(base), to: scheduleTextOf(head), why };
}

/** Staging's sensors may find at once what production's wait for. */
export function pokeGaps(edits: readonly Edit[], history: History): Gap[] {
  const slowed = edits.flatMap((edit) => {
    const isSlower = edit.kind === 'poke' && edit.fromSeconds !== null && (edit.toSeconds ?? 0) > edit.fromSeconds;
    return isSlower || (edit.kind === 'configure' && edit.settings.holdsSlot) ? edit.taskId : [];
  });
  const sensors = byId(lastOf(history.runs).recorded.tasks.filter(({ mode }) => mode === 'sensor'));
  const taskIds = [...new Set(slowed)].filter((id) => sensors.has(id) && !hasWaited(id, history));
  return taskIds.length > 0 ? [{ kind: 'unwaited', taskIds }] : [];
}

function hasWaited(taskId: string, { runs }: History): boolean {
  return runs.some(({ recorded }) =>
    recorded.tasks.some(({ id, sensorSeconds }) => id === taskId && sensorSeconds > NO_WAIT_SECONDS),
  );
}

export function linkGaps(edits: readonly Edit[], history: History, ledger: Ledger, forecast: Forecast): Gap[] {
  if (edits.length === 0) return [];
  const { key } = history;
  const gaps: Gap[] = [];
  const change = ledger.changes.get(key);
  const linked = new Set([...ledger.awaitedBy(key), ...waitersOf(key, ledger)]);
  const dagIds = [...linked].filter((id) => !ledger.keys.includes(id));
  if (dagIds.length > 0) gaps.push({ kind: 'unrecorded', dagIds });

  const schedule = lastEdit(edits, 'schedule')?.schedule;
  if (schedule && change?.base) gaps.push(...scheduleGaps(change.base, change.head, history, ledger));
  const sensors = undatedSensors(edits, history, ledger);
  if (sensors.length > 0) gaps.push({ kind: 'dates', sensors });
  if (edits.some(({ kind }) => kind === 'outlets') && changesEventCount(ledger, key))
    gaps.push({ kind: 'settings', names: ['outlets'] });
  const taskIds = forecast.shiftSeconds < 0 && schedule ? unwaitedSensors(history, change) : [];
  return taskIds.length > 0 ? [...gaps, { kind: 'unwaited', taskIds }] : gaps;
}

function scheduleGaps(base: ParsedDag, head: ParsedDag, { runs }: History, ledger: Ledger): Gap[] {
  const { timetable, assets } = head.schedule ?? {};
  const lastMs = lastOf(runs).profile.dueMs;
  if (timetable && !ticksOf(timetable, runs[0].profile.dueMs - 86_400_000, lastMs + 86_400_000, lastMs)) {
    return [scheduleGap(base, head, 'timetable')];
  }
  const known = assetsIn(base.schedule?.assets);
  const producers = producersIn([...ledger.changes.values()].map((change) => change.head));
  const outside = assetsIn(assets).filter((asset) => !known.includes(asset) && !producers.has(asset));
  if (outside.length > 0)
    return [{ kind: 'assets', names: outside.map((asset) => head.assetNames?.get(asset) ?? asset) }];

  const [before, after] = [
    runsIn('base', base.schedule, lastMs, ledger),
    runsIn('head', head.schedule, lastMs, ledger),
  ];
  return isAsOften(before, after) || (Number.isNaN(before + after) && isOnlyRenamed(base, head))
    ? []
    : [scheduleGap(base, head, 'cadence')];
}

export function isAsOften(runsBefore: number, runsAfter: number): boolean {
  return Math.abs(runsAfter - runsBefore) <= ALIKE_SHARE * runsBefore;
}

/** How many runs a timetable makes in the four weeks up to one of its runs. NaN if that cannot be told. */
export function ticksUpTo(timetable: Timetable, toMs: number): number {
  const ticks = ticksOf(timetable, toMs - COUNTED_MS, toMs, toMs);
  return ticks?.filter(({ dueMs }) => dueMs > toMs - COUNTED_MS && dueMs <= toMs).length ?? NaN;
}

function isOnlyRenamed(base: ParsedDag, head: ParsedDag): boolean {
  const shapeOf = ({ schedule }: ParsedDag): string => JSON.stringify(schedule).replace(/"[\da-f]{8,}"/g, '');
  return shapeOf(base) === shapeOf(head);
}

/** How many runs a schedule makes in four weeks. NaN if that cannot be told. */
function runsIn(
  side: 'base' | 'head',
  schedule: Schedule | undefined,
  toMs: number,
  ledger: Ledger,
  seen: string[] = [],
): number {
  const { timetable, assets } = schedule ?? {};
  const timed = timetable ? ticksUpTo(timetable, toMs) : 0;
  if (assets === undefined) return timed;

  const producers = producersIn([...ledger.changes.values()].flatMap((change) => change[side] ?? []));
  const eventsOf = (condition: AssetCondition): number => {
    if (typeof condition !== 'string') {
      return 'all' in condition
        ? Math.min(...condition.all.map(eventsOf))
        : condition.any.map(eventsOf).reduce((a, b) => a + b, 0);
    }
    const counts = (producers.get(condition) ?? []).map(({ dagId }) =>
      seen.includes(dagId)
        ? NaN
        : runsIn(side, ledger.changes.get(dagId)?.[side]?.schedule, toMs, ledger, [...seen, dagId]) || NaN,
    );
    return counts.length > 0 ? counts.reduce((a, b) => a + b) : NaN;
  };
  return timed + eventsOf(assets);
}

/** Whether a DAG that this one's outlets start would get more or fewer events. A replay keeps the runs that it had. */
function changesEventCount(ledger: Ledger, key: string): boolean {
  const changes = [...ledger.changes.values()];
  const [before, after] = [
    producersIn(changes.flatMap(({ base }) => base ?? [])),
    producersIn(changes.map(({ head }) => head)),
  ];
  const isOwn = (asset: string): boolean =>
    [before, after].some((side) => side.get(asset)?.some(({ dagId }) => dagId === key));
  return changes.some(({ base, head }) => {
    const { assets } = head.schedule ?? {};
    const known = assetsIn(base?.schedule?.assets);
    const isRecounted = (asset: string): boolean =>
      known.includes(asset) && isOwn(asset) && before.get(asset)?.length !== after.get(asset)?.length;
    return assets !== undefined && assetsIn(assets).some(isRecounted);
  });
}

/** The sensors that the edits may point at other runs, where the code does not say at which. */
function undatedSensors(edits: readonly Edit[], { key, runs }: History, ledger: Ledger): string[] {
  const isMoved = lastEdit(edits, 'schedule') !== undefined;
  const hasDates = (dagId: string): boolean => {
    const kind = ledger.changes.get(dagId)?.head.schedule?.timetable?.kind;
    return kind === 'cron' || kind === 'dates';
  };
  const isDated = (waiterId: string, sensed: Sensed | null | undefined): boolean =>
    sensed?.offsetsSeconds != null && hasDates(waiterId) && hasDates(sensed.dagId);

  const sensors = new Set<string>();
  const before = ledger.changes.get(key)?.base?.tasks ?? [];
  for (const edit of edits) {
    if (edit.kind !== 'sense' || isDated(key, edit.sensed)) continue;
    const old = before.find(({ id }) => id === edit.taskId)?.waiting?.sensed;
    const isSameRun =
      old && old.dagId === edit.sensed?.dagId && String(old.offsetsSeconds) === String(edit.sensed.offsetsSeconds);
    if (!isSameRun) sensors.add(`${key}:${edit.taskId}`);
  }
  for (const waiterId of isMoved ? [key, ...ledger.waitersOf(key)] : []) {
    const tasks = ledger.changes.get(waiterId)?.head.tasks;
    const concerns = (dagId: string): boolean => waiterId === key || dagId === key;
    for (const { id, waiting: { sensed } = {} } of tasks ?? []) {
      if (sensed && concerns(sensed.dagId) && !isDated(waiterId, sensed)) sensors.add(`${waiterId}:${id}`);
    }
    const newest = lastOf(waiterId === key ? runs : (ledger.historyOf(waiterId)?.runs ?? runs));
    for (const { kind, taskId, dagId } of newest.profile.links) {
      const task = tasks?.find(({ id }) => id === taskId);
      const isUnread = !tasks || (task !== undefined && !task.waiting?.sensed);
      if (kind === 'sensor' && concerns(dagId) && isUnread) sensors.add(`${waiterId}:${taskId}`);
    }
  }
  return [...sensors];
}

/** The sensors for outside data that have always found it there. */
function unwaitedSensors(history: History, change: DagChange | undefined): string[] {
  const { recorded } = lastOf(history.runs);
  const linked = new Set(recorded.links.map(({ taskId }) => taskId));
  for (const { id, waiting } of change?.head.tasks ?? []) if (waiting?.sensed || waiting?.followsRun) linked.add(id);
  return recorded.tasks
    .filter(({ id, mode }) => mode === 'sensor' && !linked.has(id) && !hasWaited(id, history))
    .map(({ id }) => id);
}
