// A team's DAGs and deadlines, drawn from a seed.
import { DateTime } from 'luxon';
import type { Random } from '../support/random.js';
import { type Clock, dailyAt, every } from './clock.js';
import type { Dag, Run, Task } from './scheduler.js';

/** What a team has promised of one DAG: a time of day, or a span after each run is due. */
export interface Promised {
  dag: Dag;
  /** The DAG whose clock starts the chain. */
  head: Dag;
  time?: { hour: number; minute: number; zone: string };
  minutes?: number;
  /** It is delivered by this task alone. */
  endTaskId?: string;
  config: Record<string, unknown>;
}

export interface Team {
  dags: Dag[];
  promises: Promised[];
}

const ZONES = ['UTC', 'Europe/Berlin', 'America/New_York'];

/** `extract`, `load` and `publish`, one after another. */
export function line(minutes: number, more: Record<string, Partial<Task>> = {}): Task[] {
  return ['extract', 'load', 'publish'].map((id, index, ids) => ({
    id,
    seconds: 60 * minutes * [0.25, 0.6, 0.15][index]!,
    after: index > 0 ? [ids[index - 1]!] : [],
    ...more[id],
  }));
}

export function teamOf(random: Random): Team {
  const zone = random.pick(ZONES);
  const hour = random.whole(3, 4);
  const kind = random.pick<Clock['kind']>(['cron', 'cron', 'asset-or-time', zone === 'UTC' ? 'timedelta' : 'cron']);
  const weekdays = kind !== 'timedelta' && random.chance(0.25) ? [1, 2, 3, 4, 5] : undefined;
  const clock = dailyAt(hour, 0, { kind, zone, weekdays });
  const pooled = { load: { pool: 'warehouse', retries: random.whole(0, 1) } };
  const outlet = { publish: { isOutlet: true } };

  const ingest = { id: 'ingest', clock, tasks: line(40, { ...pooled, ...outlet }) };
  const dbt = { load: { pool: 'warehouse', models: ['trips', 'fares', 'zones'] } };
  const model = { id: 'model', upstreamId: 'ingest', tasks: line(50, { ...dbt, ...outlet }) };
  const last = { id: 'notify', seconds: 1500, after: ['publish'], rule: random.pick(['all_done', undefined] as const) };
  const board = { id: 'board', upstreamId: 'model', tasks: [...line(20), last] };
  const sensing = line(30, { extract: { senses: 'ingest', seconds: 2 } });
  const report = { id: 'report', clock, tasks: sensing, timeoutSeconds: random.pick([4 * 3600, undefined]) };
  const hours = random.chance(0.3) ? { hours: [0, 1, 2, 22, 23], hourField: '22-2' } : { hours: every(1, 24) };
  const hourly = { id: 'hourly', clock: dailyAt(0, 10, hours), tasks: line(12, pooled), maxActiveRuns: 1 };
  const called = { id: 'called', clock: dailyAt(1, 30, { kind: 'outside', weekdays }), tasks: line(45) };
  const monthly = { id: 'monthly', clock: dailyAt(5, 0, { dayOfMonth: random.whole(1, 28) }), tasks: line(60) };
  const minutes = every(random.chance(0.1) ? 5 : 30, 60);
  const frequent = { id: 'frequent', clock: dailyAt(0, 0, { minutes, hours: every(1, 24) }), tasks: line(2) };

  const by = (dag: Dag, head: Dag, time: Promised['time'] & object, config = {}): Promised => {
    const deadline = `${time.hour}:${`${time.minute}`.padStart(2, '0')} ${time.zone}`;
    return { dag, head, time, config: { deadline, ...config } };
  };
  const within = (dag: Dag, span: number): Promised => ({
    dag,
    head: dag,
    minutes: span,
    config: { deadline: `${span}m` },
  });
  const ending = random.pick([{}, { 'end-task-id': 'publish' }, { 'ignore-tasks': ['notify'] }]);
  const otherZone = zone === 'Europe/Berlin' ? random.pick([zone, 'UTC']) : zone;
  return {
    dags: [ingest, model, board, report, hourly, called, monthly, frequent],
    promises: [
      {
        ...by(board, ingest, { hour: hour + 3, minute: random.pick([0, 30]), zone: otherZone }, ending),
        endTaskId: Object.keys(ending).length > 0 ? 'publish' : undefined,
      },
      random.chance(0.5) ? by(report, report, { hour: hour + 2, minute: 0, zone }) : within(report, 120),
      random.chance(0.5) ? by(hourly, hourly, { hour: 7, minute: 0, zone: 'UTC' }) : within(hourly, 50),
      by(called, called, { hour: 3, minute: 0, zone: 'UTC' }),
      by(monthly, monthly, { hour: 7, minute: 0, zone: 'UTC' }),
    ],
  };
}

/** Mondays, working hours and the end of a month are slower, and so is a busy spell. */
export function paceOf(random: Random, busy: [fromMs: number, toMs: number]) {
  return ({ seconds }: Task, { dueMs }: Run) => {
    const { weekday, hour, day } = DateTime.fromMillis(dueMs, { zone: 'UTC' });
    const pattern = (weekday === 1 ? 1.15 : 1) * (hour >= 9 && hour < 17 ? 1.3 : 1) * (day >= 29 ? 1.25 : 1);
    return seconds * pattern * (dueMs > busy[0] && dueMs < busy[1] ? 1.3 : 1) * Math.exp(0.06 * random.normal());
  };
}
