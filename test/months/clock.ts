import { DateTime } from 'luxon';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** When a DAG is started. An `outside` scheduler calls Airflow's API, so its runs count as manual. */
export interface Clock {
  kind: 'cron' | 'asset-or-time' | 'timedelta' | 'outside';
  minutes: number[];
  hours: number[];
  /** From 1 for Monday. */
  weekdays?: number[];
  dayOfMonth?: number;
  zone: string;
  /** The hours as the cron line has them, where that is no plain list. */
  hourField?: string;
}

export const every = (step: number, end: number, first = 0) =>
  Array.from({ length: Math.ceil((end - first) / step) }, (_, index) => first + index * step);

export const dailyAt = (hour: number, minute = 0, more: Partial<Clock> = {}): Clock => ({
  kind: 'cron',
  minutes: [minute],
  hours: [hour],
  zone: 'UTC',
  ...more,
});

const days = new WeakMap<Clock, Map<number, number[]>>();

/** Those of the local day that is `number` days into 1970. */
function ticksOn(clock: Clock, number: number) {
  if (!days.has(clock)) days.set(clock, new Map());
  const known = days.get(clock)!;
  if (!known.has(number)) {
    const date = DateTime.fromMillis(number * DAY, { zone: 'UTC' }).setZone(clock.zone, { keepLocalTime: true });
    const isOn = (clock.weekdays?.includes(date.weekday) ?? true) && (clock.dayOfMonth ?? date.day) === date.day;
    const hours = isOn ? clock.hours.map((hour) => date.set({ hour }).toMillis()) : [];
    known.set(
      number,
      hours.flatMap((ms) => clock.minutes.map((minute) => ms + minute * MINUTE)),
    );
  }
  return known.get(number)!;
}

export function tickAfter(clock: Clock, ms: number) {
  for (let number = Math.floor(ms / DAY) - 1; ; number++) {
    const tick = ticksOn(clock, number).find((tickMs) => tickMs > ms);
    if (tick !== undefined) return tick;
  }
}

export function tickUpTo(clock: Clock, ms: number) {
  for (let number = Math.floor(ms / DAY) + 1; ; number--) {
    const tick = ticksOn(clock, number).findLast((tickMs) => tickMs <= ms);
    if (tick !== undefined) return tick;
  }
}

export function cronLineOf({ minutes, hours, hourField, dayOfMonth = NaN, weekdays }: Clock) {
  const hourList = hourField ?? (hours.length === 24 ? '*' : hours.join());
  return `${minutes.join()} ${hourList} ${dayOfMonth || '*'} * ${weekdays?.map((day) => day % 7).join() ?? '*'}`;
}
