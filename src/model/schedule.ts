import { type CronExpression, CronExpressionParser } from 'cron-parser';
import { DateTime } from 'luxon';
import { HOUR_MS, MINUTE_MS } from './time.js';

/** One run that a schedule makes. */
export interface Tick {
  dueMs: number;
  logicalMs: number;
}

export interface Cron {
  kind: 'cron';
  expression: string;
  zone: string;
  /** How long before its due time a run is dated. Null is the time before it, as a run covers the interval between two. */
  intervalSeconds: number | null;
}

/** When Airflow starts a DAG by the clock. */
export type Timetable =
  | Cron
  /** Each run comes this long after the one before. */
  | { kind: 'every'; seconds: number }
  /** Any other timetable, by the dates that it gave when it was asked. */
  | { kind: 'dates'; ticks: readonly Tick[]; fromMs: number; toMs: number }
  | { kind: 'unread' };

/** An asset's name, or several of which all or any must have an event. */
export type AssetCondition = string | { all: readonly AssetCondition[] } | { any: readonly AssetCondition[] };

/** With neither part, only a person or another DAG starts the DAG. */
export interface Schedule {
  timetable?: Timetable;
  assets?: AssetCondition;
}

/** A run each minute for a month. */
export const MOST_TICKS = 45_000;
export const ON_TIME_MS = 30_000;

export function isCron(expression: string, zone: string): boolean {
  const cron: Cron = { kind: 'cron', expression, zone, intervalSeconds: 0 };
  return ticksOf(cron, 0, 0) !== undefined;
}

export function neverFires({ expression }: Cron): boolean {
  return /^\S+\s+\S+\s+(3[01]\s+(0?2|feb)|31\s+(0?[469]|11|apr|jun|sep|nov))\s+[*?]$/i.test(expression.trim());
}

/**
 * The runs that are due in a span, with the one before it and the one after it where there are such.
 * Undefined if they cannot be told. `knownMs` is when some run was due, which an `every` needs.
 */
export function ticksOf(timetable: Timetable, fromMs: number, toMs: number, knownMs?: number): Tick[] | undefined {
  switch (timetable.kind) {
    case 'cron':
      return cronTicks(timetable, fromMs, toMs);
    case 'every':
      return knownMs === undefined ? undefined : evenTicks(1000 * timetable.seconds, fromMs, toMs, knownMs);
    case 'dates':
      return fromMs < timetable.fromMs || toMs > timetable.toMs ? undefined : [...timetable.ticks];
    case 'unread':
      return undefined;
  }
}

/** Whether a timetable has a run due at a moment. An older history infers a run's due time from its start. */
export function isOnTimetable(timetable: Timetable, dueMs: number): boolean {
  // Most runs are due on the very minute, which is far quicker to see than a zone's next times are to list.
  if (timetable.kind === 'cron' && namesTime(timetable, dueMs)) return true;
  const ticks = ticksOf(timetable, dueMs, dueMs, dueMs) ?? [];
  return ticks.some((tick) => Math.abs(tick.dueMs - dueMs) <= ON_TIME_MS);
}

/** Parsing takes far longer than the look, and a history asks of each of its runs. */
const parsedCrons = new WeakMap<Cron, CronExpression>();

function namesTime(cron: Cron, ms: number): boolean {
  try {
    const parsed = parsedCrons.get(cron) ?? CronExpressionParser.parse(forParser(cron.expression), { tz: cron.zone });
    parsedCrons.set(cron, parsed);
    return parsed.includesDate(new Date(ms));
  } catch {
    return false;
  }
}

/** No two of a cron line's runs are closer than this, but where the clocks change. */
export function shortestGapMsOf({ expression }: Cron): number {
  const { second, minute, hour } = CronExpressionParser.parse(forParser(expression)).fields;
  const gapIn = (values: readonly number[], cycle: number): number =>
    Math.min(...values.map((value, index) => (values[index + 1] ?? cycle + values[0]!) - value));
  if (second.values.length > 1) return 1000 * gapIn(second.values, 60);
  return minute.values.length > 1 ? MINUTE_MS * gapIn(minute.values, 60) : HOUR_MS * gapIn(hour.values, 24);
}

/** The least and the greatest value of each field. */
const FIELD_RANGES = [
  [0, 59],
  [0, 23],
  [1, 31],
  [1, 12],
  [0, 6],
] as const;
const NAMES = 'sun mon tue wed thu fri sat jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');

/** Airflow takes a range that wraps round, such as `22-2`, and reads a sixth field as the seconds. This parser takes those first. */
function forParser(expression: string): string {
  const fields = expression.trim().split(/\s+/);
  const numberOf = (name: string): number => {
    const index = NAMES.indexOf(name.toLowerCase());
    return index < 0 ? Number(name) : index > 6 ? index - 6 : index;
  };
  const unwrapped = FIELD_RANGES.slice(0, fields.length).map(([least, greatest], index) =>
    fields[index]!.replace(/(\w+)-(\w+)(?:\/(\d+))?/g, (range, first: string, last: string, step = '1') => {
      const [from, to, count] = [numberOf(first), numberOf(last), greatest - least + 1];
      if (!(from > to && from <= greatest + 1 && Number(step) > 0)) return range;
      const values: number[] = [];
      for (let value = from; value <= to + count; value += Number(step)) values.push(least + ((value - least) % count));
      return values.join();
    }),
  );
  return [...fields.slice(5), ...unwrapped].join(' ');
}

function cronTicks({ expression, zone, intervalSeconds }: Cron, fromMs: number, toMs: number): Tick[] | undefined {
  const fields = expression.trim().split(/\s+/);
  if (fields.length < 5 && !expression.startsWith('@')) return undefined;
  // Where the clock goes back over a fixed hour, Airflow takes that hour's second turn.
  const isPlain = zone === 'UTC' || fields[1] === '*';
  const turnOf = (ms: number): number =>
    isPlain
      ? ms
      : Math.max(
          ...DateTime.fromMillis(ms, { zone })
            .getPossibleOffsets()
            .map((time) => time.toMillis()),
        );
  try {
    const times = CronExpressionParser.parse(forParser(expression), { currentDate: fromMs, tz: zone });
    times.prev();
    let previousMs = turnOf(times.prev().getTime());
    const ticks: Tick[] = [];
    while (ticks.length < MOST_TICKS) {
      const dueMs = turnOf(times.next().getTime());
      if (dueMs <= previousMs) continue;
      ticks.push({ dueMs, logicalMs: intervalSeconds === null ? previousMs : dueMs - 1000 * intervalSeconds });
      if (dueMs > toMs) return ticks;
      previousMs = dueMs;
    }
    return undefined;
  } catch {
    return undefined;
  }
}

function evenTicks(stepMs: number, fromMs: number, toMs: number, knownMs: number): Tick[] | undefined {
  if (!(stepMs > 0) || (toMs - fromMs) / stepMs > MOST_TICKS) return undefined;
  const ticks: Tick[] = [];
  const firstMs = knownMs + stepMs * Math.floor((fromMs - knownMs) / stepMs);
  for (let dueMs = firstMs; dueMs <= toMs + stepMs; dueMs += stepMs) ticks.push({ dueMs, logicalMs: dueMs - stepMs });
  return ticks;
}

export function operandsOf(condition: Exclude<AssetCondition, string>): readonly AssetCondition[] {
  return 'all' in condition ? condition.all : condition.any;
}

export function assetsIn(condition: AssetCondition | undefined): string[] {
  if (condition === undefined) return [];
  return typeof condition === 'string' ? [condition] : operandsOf(condition).flatMap(assetsIn);
}

export function isMet(condition: AssetCondition, hasEvent: (asset: string) => boolean): boolean {
  if (typeof condition === 'string') return hasEvent(condition);
  const isOperandMet = (operand: AssetCondition): boolean => isMet(operand, hasEvent);
  return 'all' in condition ? condition.all.every(isOperandMet) : condition.any.some(isOperandMet);
}

/** `02:00` for a cron line that runs once a day, with its zone if that is not UTC. */
export function timeOfCron({ expression, zone }: Pick<Cron, 'expression' | 'zone'>): string | undefined {
  const [, minute, hour] = /^(\d\d?) (\d\d?) \* \* \*$/.exec(expression) ?? [];
  if (!minute || !hour) return undefined;
  return `${hour.padStart(2, '0')}:${minute.padStart(2, '0')}${zone === 'UTC' ? '' : ` ${zone}`}`;
}
