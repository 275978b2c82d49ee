import { join } from 'node:path';
import type { DagLink, Profile } from '../../src/model/profile.js';
import { inFormat2 } from './older-formats.js';
import { baselineFile, nightsOf } from './production.js';
import { folder } from './programs.js';
import type { Parts } from './scenes.js';

const HOUR = 3600;
const plain = { pool: 'default_pool' };

export const cronLine = (expression: string, zone = 'UTC') =>
  ({ kind: 'cron', expression, zone, intervalSeconds: 0 }) as const;

export const moved = (run: Profile, ms: number): Profile => ({
  ...run,
  dueMs: run.dueMs + ms,
  startMs: run.startMs + ms,
  endMs: run.endMs + ms,
});

function dagOf(
  parts: Parts | ((night: number) => Parts),
  dueSeconds: number | ((night: number) => number),
  runType: string,
  link?: Omit<DagLink, 'runId'>,
) {
  return nightsOf(parts, undefined, { poolSlots: 2 }).map((run, night): Profile => {
    const dueMs = 1000 * (typeof dueSeconds === 'number' ? dueSeconds : dueSeconds(night));
    return { ...moved(run, dueMs), runType, links: link ? [{ ...link, runId: run.runId }] : [] };
  });
}

/**
 * Ten nights of five DAGs that share the two slots of the pool `warehouse`. `rates` fails once on every other night.
 * ingest (02:00) --sensor--> model (02:00) --asset--> board (03:22 to 03:37) --trigger--> mail, and audit (06:00).
 */
export function night(extraLoad: (index: number) => number = () => 0): Record<string, Profile[]> {
  const ingest = (index: number): Parts => ({
    fetch: { seconds: 600, ...plain },
    rates: { seconds: 60, retry: index % 2 === 0 ? 300 : 0, ...plain },
    load: { seconds: 1200 + extraLoad(index), after: ['fetch', 'rates'] },
    archive: { seconds: 900, after: ['load'], ...plain },
  });
  const model = (index: number): Parts => ({
    loaded: { seconds: 1860 + extraLoad(index), sensor: true, ...plain },
    sales: { seconds: 3000, after: ['loaded'] },
    stock: { seconds: 1800, after: ['loaded'] },
    publish: { seconds: 60, after: ['sales', 'stock'], ...plain },
    docs: { seconds: 1800, after: ['publish'], ...plain },
  });
  const board = { render: { seconds: 900 }, send: { seconds: 1, after: ['render'], ...plain } };
  const origin = (dagId: string, otherTaskId: string) =>
    ({ kind: 'origin', taskId: null, dagId, otherTaskId }) as const;
  return {
    ingest: dagOf(ingest, 2 * HOUR, 'scheduled'),
    model: dagOf(model, 2 * HOUR, 'scheduled', {
      kind: 'sensor',
      taskId: 'loaded',
      dagId: 'ingest',
      otherTaskId: 'load',
    }),
    board: dagOf(board, (index) => 2 * HOUR + 4923 + extraLoad(index), 'asset_triggered', origin('model', 'publish')),
    mail: dagOf(
      { deliver: { seconds: 60, ...plain } },
      (index) => 2 * HOUR + 5826 + extraLoad(index),
      'operator_triggered',
      origin('board', 'send'),
    ),
    audit: dagOf({ scan: { seconds: 5400, slots: 2 } }, 6 * HOUR, 'scheduled'),
  };
}

/** The same with its cron lines. On the `broken` nights `ingest:load` failed, so the DAGs behind it have no run. */
export function scheduledNight(broken: number[] = []): Record<string, Profile[]> {
  const crons: Record<string, string> = { ingest: '0 2 * * *', model: '0 2 * * *', audit: '0 6 * * *' };
  const failed = (run: Profile): Profile => ({
    ...run,
    isUnfit: true,
    hasFailed: true,
    tasks: run.tasks.map((task) => (task.id === 'load' ? { ...task, failedItems: [0] } : task)),
  });
  const dags = night();
  for (const [dagId, runs] of Object.entries(dags)) {
    const timetable = crons[dagId] ? cronLine(crons[dagId]) : null;
    const setup = { timetable, maxActiveRuns: 1, parallelism: null, sharesMaxActiveTasks: false };
    dags[dagId] = runs.flatMap((run, index) => {
      if (dagId === 'audit' || !broken.includes(index)) return { ...run, setup };
      return dagId === 'ingest' ? failed({ ...run, setup }) : [];
    });
  }
  return dags;
}

/** With `format: 2` it lacks all that later formats added, and with `links: false` it was recorded without `external`. */
export function nightFile(all = night(), { format = 4, links = true } = {}) {
  const linked = (runs: Profile[]) => runs.map((run) => (links ? run : { ...run, links: [] }));
  const dags = Object.fromEntries(Object.entries(all).map(([key, runs]) => [key, linked(runs)]));
  return format === 2 ? join(folder({ 'runs.json': inFormat2(dags) }), 'runs.json') : baselineFile(dags);
}

export const deadlinesFile = (text = 'board:\n    deadline: "04:00"') =>
  join(folder({ config: `dags:\n  ${text}` }), 'config');
