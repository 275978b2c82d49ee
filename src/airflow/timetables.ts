import type * as z from 'zod';
import type { Setup } from '../model/profile.js';
import { isCron } from '../model/schedule.js';
import type { dagSchema } from './schemas.js';

type Row = Pick<
  z.infer<typeof dagSchema>,
  'timetable_summary' | 'schedule_interval' | 'next_dagrun_run_after' | 'next_dagrun_create_after'
>;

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
