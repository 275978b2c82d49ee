// How often `watch` is wrong about a deadline, over simulated months. Usage: index.ts [first seed] [months] [--alone]
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { markdownTable } from 'markdown-table';
import { DAY, HOUR } from '../../test/months/clock.js';
import { type Comparison, mistakesAmong, Month } from '../../test/months/month.js';
import { RELEASE, releasedCli } from '../speed/release.js';

/** The tests and the work on the ledger use lower seeds. */
const [firstSeed = 3001, count = 200] = process.argv.slice(2).map(Number).filter(Number.isFinite);
/** The release lists the misses of a week, so both are held to those. */
const DAYS = 6;
/** It is slow, and errs so often that every twentieth month shows its rate. */
const RELEASE_EVERY = 20;

const folder = mkdtempSync(join(tmpdir(), 'longpole-bench-'));
const programs = [['Today', resolve(process.env.LONGPOLE_PROGRAMS ?? 'dist', 'cli/index.js')]];
if (!process.argv.includes('--alone')) programs.push([RELEASE, releasedCli(folder)]);
const tallies = programs.map(() => ({
  months: 0,
  met: 0,
  missed: 0,
  wronglyMet: 0,
  wronglyMissed: 0,
  leftOut: 0,
  unknown: 0,
  other: 0,
}));

/** The release has no occurrences. A deadline that it lists no miss of has passed for met. */
function withOccurrences(report: any, month: Month) {
  const deadlines = month.team.promises.map((promised) => {
    const isOwn = ({ dag_id }: any) => dag_id.endsWith(promised.dag.id);
    const truths = month.witness.deadlinesOf(promised);
    const misses = (report.findings ?? []).filter(isOwn).flatMap((finding: any) => finding.misses);
    const missedMs = misses.map(({ due_date }: any) => {
      const ms = Date.parse(due_date);
      const truth = truths.findLast(({ dueMs }) => dueMs <= ms + 1000);
      const reachMs = promised.minutes ? 1000 : 12 * HOUR;
      // A time of day is missed by any of a frequent DAG's runs, and counts once.
      return truth && ms - truth.dueMs < reachMs ? truth.deadlineMs : promised.minutes ? ms : ms - (ms % DAY);
    });
    const isUnread = !report.findings || report.errors.length > 0;
    const statuses = new Map(truths.map(({ deadlineMs }) => [deadlineMs, isUnread ? 'unknown' : 'met']));
    for (const ms of missedMs) statuses.set(ms, 'late');
    const occurrences = [...statuses].map(([ms, status]) => ({ deadline_date: new Date(ms).toISOString(), status }));
    return { dag_id: promised.dag.id, occurrences };
  });
  return { deadlines };
}

function note(tally: (typeof tallies)[number], { truth, told }: Comparison, hadFault: boolean) {
  const isMiss = (status = 'met') => /late|failed|absent/.test(status);
  if (truth) tally[isMiss(truth.status) ? 'missed' : 'met']++;
  if (told?.status === 'unknown' || (hadFault && !told)) tally.unknown++;
  else if (isMiss(truth?.status) && !isMiss(told?.status)) tally[told ? 'wronglyMet' : 'leftOut']++;
  else if (!isMiss(truth?.status) && isMiss(told?.status)) tally.wronglyMissed++;
}

async function live(seed: number) {
  const month = await Month.begin(seed);
  const racing = programs.slice(0, (seed - firstSeed) % RELEASE_EVERY === 0 ? 2 : 1);
  for (const index of racing.keys()) tallies[index]!.months++;
  for (const job of month.jobs) {
    for (const [index, [name, program]] of racing.entries()) {
      const report = await month.watch(program!, `${name}.json`, job);
      const comparisons = month.compared(index === 0 ? report : withOccurrences(report, month), DAYS);
      for (const comparison of comparisons) note(tallies[index]!, comparison, job.fault !== undefined);
      const mistakes = index === 0 ? mistakesAmong(comparisons, job.fault !== undefined) : [];
      tallies[index]!.other += mistakes.length;
      const when = `${seed}, Airflow ${month.scheduler.major}, ${new Date(job.atMs).toISOString()} ${job.fault ?? ''}`;
      if (mistakes.length > 0)
        console.error(`Month ${when}: ${mistakes.length}, as ${mistakes[0]} ${report.error ?? ''}`);
    }
  }
  month.end();
}

let next = firstSeed;
const work = async () => {
  while (next < firstSeed + count) await live(next++);
};
await Promise.all([work(), work(), work()]);
const figure = (value: number) => value.toLocaleString('en-US');
console.log(
  markdownTable([
    ['', 'Months', 'Met', 'Missed', 'Wrongly met', 'Wrongly missed', 'Misses left out', 'Unknown', 'Any mistake'],
    ...tallies.map(({ other, ...tally }, index) => [
      programs[index]![0]!,
      ...Object.values(tally).map(figure),
      index === 0 ? figure(other) : '–',
    ]),
  ]),
);
rmSync(folder, { recursive: true });
