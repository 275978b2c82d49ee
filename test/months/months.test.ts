import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { BUILT } from '../support/build.js';
import { FAULTS, mistakesAmong, Month, type Options } from './month.js';

const CLI = resolve(process.env.LONGPOLE_PROGRAMS ?? BUILT, 'cli/index.js');
/** A first job reads at least two weeks back. */
const DAYS = 13;

async function begin(seed: number, options?: Options) {
  const month = await Month.begin(seed, options);
  onTestFinished(() => month.end());
  return month;
}

/** It lives the month with jobs that meet no fault, and gives the last report. */
async function lived(month: Month, jobs = month.jobs.slice(-3)) {
  let report;
  for (const { atMs } of jobs) report = await month.watch(CLI, 'history.json', { atMs, losesHistory: false });
  return report;
}

const statusesIn = ({ deadlines }: any) =>
  deadlines.map(({ dag_id, occurrences }: any) => [dag_id, occurrences.map(({ status }: any) => status).join()]);

test.each([1, 2, 3])('month %i: every deadline has its true status, or is unknown after a fault', async (seed) => {
  const month = await begin(seed, { longestGap: 10 });
  const seen = new Set<string | undefined>();
  for (const job of month.jobs) {
    const report = await month.watch(CLI, 'history.json', job);
    const comparisons = month.compared(report, DAYS);
    expect(mistakesAmong(comparisons, job.fault !== undefined)).toEqual([]);
    const hasMiss = month.compared(report, 1).some(({ truth }) => truth && truth.status !== 'met');
    if (hasMiss) expect(report.verdict).not.toBe('clear');
    for (const { told } of comparisons) seen.add(told?.status);
  }
  expect([...seen]).toEqual(expect.arrayContaining(['met', expect.stringMatching(/late|failed|absent/)]));
});

test.each([5])('month %i: watch, trace, trends and a forecast agree', async (seed) => {
  const month = await begin(seed);
  const report = await lived(month);
  const stored = { 'production-file': 'history.json', 'dag-id': 'board' };
  const { occurrences } = report.deadlines.find(({ dag_id }: any) => dag_id === 'board');
  expect((await month.ask(CLI, 'trends', stored)).deadlines[0].occurrences).toEqual(occurrences);

  const all = month.compared(report, DAYS).filter(({ told }) => told?.run_id);
  const [missed, met] = [
    all.filter(({ told }) => told!.status !== 'met'),
    all.filter(({ told }) => told!.status === 'met'),
  ];
  expect(missed.length).toBeGreaterThan(0);
  for (const { promised, told } of [...missed.slice(0, 2), ...missed.slice(-2), met[0]!]) {
    const { review } = await month.ask(CLI, 'trace', { 'dag-id': promised.dag.id, 'dag-run-id': told!.run_id! });
    const { status, run_id } = told!;
    expect(review.occurrence).toMatchObject({ status, run_id });
  }

  // A forecast is at today's levels, and has only the nights that ran through.
  const { deadline } = await month.ask(CLI, 'what-if', { ...stored, scale: 'extract=100%' });
  const delivered = occurrences.filter(({ finish_date }: any) => finish_date);
  expect(deadline.runs).toBeGreaterThan(0);
  expect(deadline.runs).toBeLessThanOrEqual(delivered.length);
});

test('renaming a task or a key changes no verdict', async () => {
  const [renamed, plain] = [await begin(7), await begin(7, { renames: false })];
  expect(renamed.events.join()).toContain('a rename');
  const [first, second] = await Promise.all([lived(renamed), lived(plain)]);
  const kindsIn = ({ findings }: any) => findings.map(({ kind, dag_id }: any) => `${kind} ${dag_id}`);
  expect([first.verdict, kindsIn(first), statusesIn(first)]).toEqual([
    second.verdict,
    kindsIn(second),
    statusesIn(second),
  ]);
});

test.each([8])('month %i: older history never turns red to green', async (seed) => {
  const month = await begin(seed);
  const whole = await lived(month);
  const fresh = await month.watch(CLI, 'fresh.json', month.jobs.at(-1)!);
  const redIn = ({ findings }: any): string[] =>
    findings.filter(({ kind }: any) => /late|stopped/.test(kind)).map(({ kind, dag_id }: any) => `${kind} ${dag_id}`);
  expect(redIn(fresh).length).toBeGreaterThan(0);
  expect(redIn(whole)).toEqual(expect.arrayContaining(redIn(fresh)));
});

test.each(Object.keys(FAULTS))('after a job in which %s and a healthy one, nothing is lacking', async (fault) => {
  const month = await begin(10);
  const [first, last] = [month.jobs.at(-3)!.atMs, month.jobs.at(-1)!.atMs];
  const runsIn = (file: string) =>
    JSON.parse(readFileSync(join(month.folder, file), 'utf8')).dags.map(({ key, runs, details }: any) => ({
      key,
      runs: runs.map((row: any[]) => [row.slice(0, 5), { ...row[5], seen: undefined }]),
      details: details.map((row: any[]) => [row.slice(2, -1), Object.keys(row.at(-1)), row.at(-1).links]),
    }));
  const reports = [];
  for (const [index, atMs] of [first, last - 60_000, last].entries()) {
    const job = { atMs, losesHistory: false };
    reports[0] = await month.watch(CLI, 'healthy.json', job);
    reports[1] = await month.watch(CLI, 'faulty.json', { ...job, fault: index === 1 ? fault : undefined });
    if (index === 1) expect(runsIn('faulty.json')).not.toEqual(runsIn('healthy.json'));
  }
  expect(runsIn('faulty.json')).toEqual(runsIn('healthy.json'));
  expect(reports[1].deadlines).toEqual(reports[0].deadlines);
});
