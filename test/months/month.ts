// A month in the life of a team, with the jobs that watch it. It shares no code with src/.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Random, seeded } from '../support/random.js';
import { Api } from './api.js';
import { DAY, HOUR } from './clock.js';
import { EVENTS } from './events.js';
import { Repository } from './merges.js';
import { Scheduler } from './scheduler.js';
import { paceOf, type Promised, type Team, teamOf } from './team.js';
import { type Truth, Witness } from './truth.js';

/** Airflow has these days before the first job. */
const EARLIER_DAYS = 15;
const WATCHED_DAYS = 30;
const EVENT_COUNT = 26;
const HARMLESS_A_DAY = 2;
const SLOW_MERGES = 4;
/** Two of them have the clocks change. */
const STARTS = ['2026-01-05', '2026-02-20', '2026-05-11', '2026-07-29', '2026-09-28'].map(Date.parse);

type Fault = NonNullable<Api['fault']>;
const refusing =
  (pattern: RegExp): Fault =>
  ({ url }) =>
    pattern.test(url.pathname) ? { status: 500, body: { detail: 'Internal Server Error' } } : undefined;

export const FAULTS: Record<string, Fault> = {
  'pages of runs are cut short': ({ url }, { body }) =>
    /dagRuns(\/list)?$/.test(url.pathname) ? { body: { ...body, dag_runs: body.dag_runs.slice(0, -1) } } : undefined,
  "one DAG's runs fail": (request, answer) => refusing(/(~|ingest)\/dagRuns(\/list)?$/)(request, answer),
  'instances fail': (request, answer) =>
    request.json?.dag_ids?.includes('board') || /board.*taskInstances$/.test(request.url.pathname)
      ? refusing(/taskInstances/)(request, answer)
      : undefined,
  'tries fail': refusing(/tries$/),
  'logs fail': refusing(/model.*logs/),
  'links fail': refusing(/board.*upstream/),
};

export interface Job {
  atMs: number;
  fault?: string;
  losesHistory: boolean;
}

export interface Options {
  renames?: boolean;
  /** The most days from one job to the next. */
  longestGap?: number;
  /** The team has a repository, with harmless merges each day and a few slow ones. */
  merges?: boolean;
}

export class Month {
  readonly team: Team;
  readonly scheduler: Scheduler;
  readonly witness: Witness;
  readonly api: Api;
  /** The last has no fault. */
  readonly jobs: Job[] = [];
  readonly events: string[] = [];
  readonly folder = mkdtempSync(join(tmpdir(), 'longpole-month-'));
  readonly repository?: Repository;
  server!: Awaited<ReturnType<Api['listen']>>;

  private constructor(seed: number, { renames = true, longestGap = 7, merges = false }: Options) {
    const random = seeded(seed);
    const startMs = random.pick(STARTS) + random.whole(0, 6) * DAY;
    const dayMs = (from: Random, first = 0) => startMs + from.between(first, EARLIER_DAYS + WATCHED_DAYS) * DAY;
    this.team = teamOf(random);
    const scheduler = (this.scheduler = new Scheduler(random.pick([2, 3]), this.team.dags, startMs));
    scheduler.pools.set('warehouse', random.whole(1, 3));
    const busyMs = dayMs(random);
    scheduler.secondsOf = paceOf(seeded(seed + 1e6), [busyMs, busyMs + 3 * DAY]);
    this.witness = new Witness(scheduler, this.team.promises);
    this.api = new Api(scheduler);

    for (let count = 0; count < EVENT_COUNT; count++) {
      const [name, atMs] = [random.pick(Object.keys(EVENTS)), dayMs(random, EARLIER_DAYS - 5)];
      const stage = { scheduler, team: this.team, random: seeded(1000 * seed + count), renames };
      this.events.push(`${new Date(atMs).toISOString()} ${name}`);
      scheduler.at(atMs, () => EVENTS[name]!(stage));
    }
    for (let day = EARLIER_DAYS; day < EARLIER_DAYS + WATCHED_DAYS; day += random.whole(1, longestGap)) {
      const fault = random.chance(0.2) ? random.pick(Object.keys(FAULTS)) : undefined;
      const atMs = startMs + day * DAY + Math.round(random.between(0, 24) * HOUR);
      this.jobs.push({ atMs, fault, losesHistory: random.chance(0.03) });
    }
    this.jobs.push({ atMs: startMs + (EARLIER_DAYS + WATCHED_DAYS + 0.6) * DAY, losesHistory: false });

    if (merges) {
      const repository = (this.repository = new Repository(this.folder, scheduler));
      const chance = seeded(seed + 2e6);
      for (let count = 0; count < HARMLESS_A_DAY * (EARLIER_DAYS + WATCHED_DAYS); count++)
        scheduler.at(dayMs(chance), () => repository.mergeHarmless(chance));
      // Each has a week to show.
      for (const dag of chance.shuffled(this.team.dags.filter(({ id }) => id !== 'monthly')).slice(0, SLOW_MERGES)) {
        const atMs = startMs + chance.between(EARLIER_DAYS, EARLIER_DAYS + WATCHED_DAYS - 7) * DAY;
        scheduler.at(atMs, () => repository.mergeSlow(dag, chance));
      }
    }

    const entries = this.team.promises.map(({ dag, config }) => {
      const key = renames && dag.id === 'report' ? { 'baseline-key': 'old_report' } : {};
      return [dag.id, { ...config, ...key }];
    });
    writeFileSync(join(this.folder, 'longpole.yml'), JSON.stringify({ dags: Object.fromEntries(entries) }));
  }

  static async begin(seed: number, options: Options = {}) {
    const month = new Month(seed, options);
    month.server = await month.api.listen();
    return month;
  }

  end() {
    this.server.close();
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** Runs a command of some build of the CLI against the Airflow as it is now, and gives its JSON. */
  async ask(program: string, command: string, flags: Record<string, string>, fault?: string) {
    const all = { ...this.server.login, config: 'longpole.yml', format: 'json', ...flags };
    const args = Object.entries(all).flatMap(([name, value]) => (value === '' ? [] : `--${name}=${value}`));
    const options = { cwd: this.folder, env: { PATH: process.env.PATH }, maxBuffer: 2 ** 28 };
    this.api.fault = FAULTS[fault ?? ''];
    this.server.requests.length = 0;
    const [stdout, stderr] = await new Promise<string[]>((resolve) =>
      execFile(process.execPath, [program, command, ...args], options, (_, ...outputs) => resolve(outputs)),
    );
    this.api.fault = undefined;
    return stdout ? JSON.parse(stdout) : { error: stderr };
  }

  async watch(program: string, file: string, { atMs, fault, losesHistory }: Job) {
    this.scheduler.advanceTo(atMs);
    if (losesHistory) rmSync(join(this.folder, file), { force: true });
    return this.ask(program, 'watch', { 'production-file': file }, fault);
  }

  /** Each deadline that has passed in the last days beside what a report of `watch` says of it, and any that it made up. */
  compared(report: any, days: number): Comparison[] {
    const { nowMs } = this.scheduler;
    return this.team.promises.flatMap((promised) => {
      const { occurrences = [] } = report.deadlines?.find(({ dag_id }: any) => dag_id === promised.dag.id) ?? {};
      const told = new Map<number, any>(occurrences.map((own: any) => [Date.parse(own.deadline_date), own]));
      const truths = new Map(this.witness.deadlinesOf(promised).map((truth) => [truth.deadlineMs, truth]));
      return [...new Set([...truths.keys(), ...told.keys()])]
        .filter((deadlineMs) => deadlineMs < nowMs - 5000 && deadlineMs > nowMs - days * DAY)
        .map((deadlineMs) => ({ promised, deadlineMs, truth: truths.get(deadlineMs), told: told.get(deadlineMs) }));
    });
  }
}

export interface Comparison {
  promised: Promised;
  deadlineMs: number;
  truth?: Truth;
  told?: { status: string; run_id: string | null; finish_date: string | null; cause: string | null };
}

/** Those whose status or finish is not the true one, each in a line. After a fault, a status may be `unknown`. */
export function mistakesAmong(comparisons: readonly Comparison[], hadFault: boolean) {
  const isRight = ({ truth, told }: Comparison) => {
    if (hadFault && (told?.status ?? 'unknown') === 'unknown') return true;
    // A run that was overdue when it was last read may have failed since.
    if (hadFault && told?.status === 'late' && truth?.status === 'failed') return true;
    const finishMs = Date.parse(told?.finish_date ?? '') || 0;
    return told?.status === truth?.status && (hadFault || Math.abs(finishMs - (truth?.finishMs ?? 0)) < 2000);
  };
  return comparisons
    .filter((comparison) => !isRight(comparison))
    .map(({ promised, deadlineMs, truth, told }) => {
      const [deadline, finish] = [deadlineMs, truth?.finishMs].map((ms) => ms && new Date(ms).toISOString());
      return `${promised.dag.id} ${deadline}: ${truth?.status} ${finish}, and told as ${told?.status} ${told?.finish_date}`;
    });
}
