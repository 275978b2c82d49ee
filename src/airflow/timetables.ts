import { greatest } from 'd3-array';
import type * as z from 'zod';
import type { Setup } from '../model/profile.js';
import { type Cron, isCron, isOnTimetable } from '../model/schedule.js';
import type { dagSchema } from './schemas.js';

type Row = Pick<
  z.infer<typeof dagSchema>,
  'timetable_summary' | 'schedule_interval' | 'next_dagrun_run_after' | 'next_dagrun_create_after'
>;

/** One for each offset and each rule for daylight saving that is in wide use. Of two that fit as well, the first is taken. */
const ZONES = `
  UTC Europe/London Europe/Berlin Europe/Athens America/New_York America/Chicago America/Denver America/Los_Angeles
  America/Sao_Paulo Asia/Kolkata Asia/Singapore Asia/Tokyo Australia/Sydney Pacific/Auckland Europe/Istanbul Asia/Dubai
  Asia/Karachi Asia/Dhaka Asia/Bangkok Asia/Jerusalem Africa/Lagos Africa/Johannesburg Africa/Cairo America/Halifax
  America/Bogota America/Mexico_City America/Phoenix America/Santiago America/Caracas America/Anchorage Pacific/Honolulu
  America/St_Johns Asia/Tehran Asia/Kabul Asia/Kathmandu Asia/Yangon Australia/Brisbane Australia/Adelaide Australia/Darwin
  Pacific/Noumea Pacific/Fiji Atlantic/Azores America/Noronha`
  .trim()
  .split(/\s+/);

/** Many DAGs share a line, and parsing one takes long. */
const cronLines = new Map<string, boolean>();

/** A cron line is given in UTC, as Airflow does not say which zone it has. */
export function timetableOf(row: Row): Setup['timetable'] {
  const { days = 0, seconds = 0, value } = row.schedule_interval ?? {};
  const summary = (row.timetable_summary ?? value ?? '').replace(/^(Asset|Dataset) or /, '');
  const [, wholeDays = days, hours = 0, minutes = 0, rest = seconds] =
    /^(?:(\d+) days?, )?(\d+):(\d\d):(\d\d)$/.exec(summary) ?? [];
  const everySeconds = 60 * (60 * (24 * Number(wholeDays) + Number(hours)) + Number(minutes)) + Number(rest);
  if (everySeconds > 0) return { kind: 'every', seconds: everySeconds };
  if (/^(@once|@continuous|Asset|Dataset|None|)$/.test(summary)) return null;
  if (!cronLines.has(summary)) cronLines.set(summary, isCron(summary, 'UTC'));
  if (cronLines.get(summary)) return { kind: 'cron', expression: summary, zone: 'UTC', intervalSeconds: 0 };
  return (row.next_dagrun_run_after ?? row.next_dagrun_create_after) === null ? null : { kind: 'unread' };
}

/** The cron line in the zone that gives the most of some times, the newest first. `likely` zones win a tie. */
export function inItsZone(cron: Cron, duesMs: readonly number[], likely: readonly string[]): Cron {
  const streakOf = (zone: string): number => {
    const misfit = duesMs.findIndex((ms) => !isOnTimetable({ ...cron, zone }, ms));
    return misfit < 0 ? duesMs.length : misfit;
  };
  const tried: { zone: string; streak: number }[] = [];
  for (const zone of new Set([...likely, ...ZONES])) {
    tried.push({ zone, streak: streakOf(zone) });
    if (tried.at(-1)?.streak === duesMs.length) break;
  }
  return { ...cron, zone: greatest(tried, ({ streak }) => streak)?.zone ?? 'UTC' };
}
