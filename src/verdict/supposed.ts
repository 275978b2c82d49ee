import { pairs } from 'd3-array';
import type { Break } from '../model/breaks.js';
import type { Gap } from '../model/comparison.js';
import type { Edit, EditsByDag } from '../model/edit.js';
import type { History } from '../model/history.js';
import type { Ledger } from '../model/ledger.js';
import { lastOf } from '../model/lists.js';
import { cronOf } from '../model/profile.js';
import { starterOf } from '../model/run-ids.js';
import { applyEdits } from '../replay/edits.js';
import { lastEdit } from '../replay/links.js';
import { median } from '../statistics/summary.js';
import { poolBreaks } from './breaks.js';
import { COUNTED_MS, isAsOften, ticksUpTo } from './link-gaps.js';

// What `what-if` would break, or cannot price, in the DAGs of a history. It has their recorded links and no code.

export function supposedTrouble(
  byDag: EditsByDag,
  dagHistory: History,
  ledger: Ledger,
): { breaks: Break[]; gaps: Gap[] } {
  const breaks: Break[] = [];
  const gaps: Gap[] = [];
  const sizes = [...byDag.values()].flat().filter((edit) => edit.kind === 'pool-size');
  for (const key of new Set([...byDag.keys(), ...sizes.flatMap(({ pool }) => ledger.usersOf(pool))])) {
    const history = key === dagHistory.key ? dagHistory : ledger.historyOf(key);
    if (!history) continue;
    const edits = byDag.get(key) ?? [];
    const today = lastOf(history.runs).quiet;
    // The priced DAG's own come with its forecast.
    if (history !== dagHistory) breaks.push(...poolBreaks(key, today, applyEdits(today, sizes)));
    breaks.push(...lostLinks(key, edits, ledger));
    if (changesCadence(edits, history)) gaps.push({ kind: 'cadence', dagId: key });
  }
  return { breaks, gaps };
}

function lostLinks(otherId: string, edits: readonly Edit[], ledger: Ledger): Break[] {
  const removed = new Set(edits.flatMap((edit) => (edit.kind === 'remove' ? edit.taskId : [])));
  const breaks: Break[] = [];
  for (const dagId of removed.size > 0 ? ledger.waitersOf(otherId) : []) {
    const run = ledger.historyOf(dagId)?.runs.findLast(({ profile }) => profile.links.length > 0)?.profile;
    const link = run?.links.find((dagLink) => dagLink.dagId === otherId && removed.has(dagLink.otherTaskId ?? ''));
    if (!run || !link?.otherTaskId) continue;
    const { kind, taskId, otherTaskId } = link;
    if (kind === 'sensor') breaks.push({ kind, lacks: 'task', dagId, taskId, otherId, otherTaskId });
    else if (starterOf(run) === 'asset') breaks.push({ kind: 'asset', dagId, taskId, otherId, otherTaskId });
    else breaks.push({ kind: 'trigger', lacks: 'source', dagId, taskId, otherId });
  }
  return breaks;
}

function changesCadence(edits: readonly Edit[], { runs }: History): boolean {
  const timetable = lastEdit(edits, 'schedule')?.schedule.timetable;
  if (!timetable) return false;
  const { dueMs, setup } = lastOf(runs).profile;
  const dues = runs.filter(({ isRegular }) => isRegular).map(({ profile }) => profile.dueMs);
  const cron = cronOf(setup);
  const before = cron ? ticksUpTo(cron, dueMs) : COUNTED_MS / median(pairs(dues, (a, b) => b - a));
  return !isAsOften(before, ticksUpTo(timetable, dueMs));
}
