import { greatest } from 'd3-array';
import { type Cron, isOnTimetable } from './schedule.js';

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
