// A June in which all went well, and a July with every kind of miss.
import { dailyAt, every } from './clock.js';
import { at, production } from './production.js';
import type { Dag } from './scheduler.js';
import { line } from './team.js';

/** A time in UTC on a day of July. */
export const july = (day: number, time?: string) => at(29 + day, time);
export const JULY = { since: '2026-07', until: '2026-07' };

/**
 * `ingest` (02:00) starts `model`, which starts `board`. That ends at 03:50, and is wanted by 04:10.
 * - #2 makes the model `fares` 30 minutes slower from the 5th, and #3 mends it from the 10th.
 * - `ingest` fails on the 15th, and is cleared at 07:30. `board` fails on the 18th.
 * - #4 moves `audit` from 06:00 to 02:40 from the 24th, where it holds the pool's one slot.
 * - The hourly `prices` takes 30 minutes of its 20 at 09:10 on the 26th, and `audit:publish` doubles on the 1st.
 */
export async function troubledJuly(major = 3) {
  const outlet = { publish: { isOutlet: true } };
  const modelTasks = (seconds: number) =>
    line(50, {
      ...outlet,
      load: { seconds, pool: 'warehouse', models: ['trips', 'zones', 'fares'], modelSeconds: 600 },
    });
  const ingest: Dag = { id: 'ingest', clock: dailyAt(2), tasks: line(40, outlet) };
  const model: Dag = { id: 'model', upstreamId: 'ingest', tasks: modelTasks(1800) };
  const board: Dag = { id: 'board', upstreamId: 'model', tasks: line(20) };
  const audit: Dag = {
    id: 'audit',
    clock: dailyAt(6),
    tasks: line(20, { load: { seconds: 2400, pool: 'warehouse' } }),
  };
  const prices: Dag = { id: 'prices', clock: dailyAt(0, 10, { hours: every(3, 24) }), tasks: line(5) };
  const deadlines = { board: { deadline: '04:10 UTC' }, prices: { deadline: '20m' } };
  const team = await production([ingest, model, board, audit, prices], deadlines, major);
  const { scheduler, checkOut, merge, trouble, pace, watch } = team;

  scheduler.pools.set('warehouse', 1);
  checkOut({
    'dbt/dbt_project.yml': 'name: shop\n',
    'dbt/models/fares.sql': 'select 1\n',
    'dbt/models/schema.yml': 'models:\n  - name: fares\n    meta: { owner: finance }\n',
  });
  pace(({ id }, { dag, dueMs }) => {
    if (dag === audit && id === 'publish' && dueMs > july(1, '00:00')) return 2;
    return dag === prices && id === 'load' && dueMs === july(26, '09:10') ? 9.5 : 1;
  });
  merge(july(4, '09:00'), 'README.md');
  merge(july(4), 'dbt/models/fares.sql', () => (model.tasks = modelTasks(3600)));
  merge(july(9), 'dbt/models/fares.sql', () => (model.tasks = modelTasks(1800)));
  trouble('ingest.load', 'fail', july(15, '01:00'), july(15, '07:00'));
  scheduler.at(july(15, '07:30'), () => scheduler.clear(scheduler.newest(ingest)!, 'load'));
  trouble('board.load', 'fail', july(18, '01:00'), july(18));
  merge(july(23), 'dags/audit.py', () => scheduler.deploy(audit, { clock: dailyAt(2, 40) }));
  return {
    ...team,
    /** `watch` runs at noon on these days of July, which may lie before it or after it. */
    watchOn: async (...days: number[]) => {
      for (const day of days) await watch(july(day));
    },
  };
}
