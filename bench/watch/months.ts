// What `watch` tells and whom it accuses, over simulated months with merges. Usage: months.ts [first seed] [months] [--otava <program>]
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { markdownTable } from 'markdown-table';
import { DAY } from '../../test/months/clock.js';
import type { Merged } from '../../test/months/merges.js';
import { Month } from '../../test/months/month.js';
import { otavaRises } from './otava.js';

const { values, positionals } = parseArgs({ options: { otava: { type: 'string' } }, allowPositionals: true });
/** The work on `watch` used seeds under 100. */
const [firstSeed = 5001, count = 30] = positionals.map(Number);
const program = resolve(process.env.LONGPOLE_PROGRAMS ?? 'dist', 'cli/index.js');
const blank = () => ({ found: 0, true: 0, planted: 0, told: 0, toldAlone: 0, harmless: 0, accused: 0 });
const [ours, theirs] = [blank(), blank()];
const messages = { dagWeeks: 0, all: 0, slower: 0 };

/** The merges that a slowdown of a DAG since some time can be. A pause or an outage may put its first run off for days. */
const behind = (merged: Merged[], dagId: string, sinceMs: number) =>
  merged.filter((merge) => merge.dagId === dagId && sinceMs > merge.atMs - DAY && sinceMs < merge.atMs + 5 * DAY);

async function scoreWatch(month: Month, seed: number) {
  const { merged } = month.repository!;
  const findings = new Map<string, any>();
  const [named, alone, causeIds] = [new Set<string>(), new Set<number>(), new Set<string>()];
  for (const job of month.jobs) {
    const report = await month.watch(program, 'history.json', { ...job, losesHistory: false });
    for (const finding of report.findings ?? []) {
      if (finding.kind === 'faster') continue;
      if (finding.is_new && !causeIds.has(finding.cause_id)) {
        messages.all++;
        messages.slower += Number(finding.kind === 'slower');
      }
      causeIds.add(finding.cause_id);
      if (finding.pull_requests.length === 1) alone.add(finding.pull_requests[0]);
      const pull = merged[finding.pull_requests[0] - 1];
      if (finding.is_new && finding.pull_requests.length === 1 && !pull!.dagId)
        console.error(seed, 'accused:', finding.description);
      if (finding.kind !== 'slower') continue;
      findings.set(finding.id, finding);
      for (const number of finding.pull_requests) named.add(`${finding.dag_id} ${number}`);
    }
  }

  const explained = new Set<Merged>();
  for (const finding of findings.values()) {
    const merge = behind(merged, finding.dag_id, Date.parse(finding.since_date)).find((each) => !explained.has(each));
    if (merge) explained.add(merge);
    else console.error(seed, 'false:', finding.description);
  }
  const planted = merged.filter(({ isPlanted }) => isPlanted);
  const told = planted.filter(({ dagId, pull }) => named.has(`${dagId} ${pull}`));
  for (const merge of planted.filter((each) => !told.includes(each)))
    console.error(seed, 'missed:', merge.dagId, merge.pull, new Date(merge.atMs), explained.has(merge) ? 'found' : '');
  const harmless = merged.filter(({ dagId, atMs }) => !dagId && atMs > month.jobs[0]!.atMs - 7 * DAY);
  ours.found += findings.size;
  ours.true += explained.size;
  ours.planted += planted.length;
  ours.told += told.length;
  ours.toldAlone += told.filter(({ pull }) => alone.has(pull)).length;
  ours.harmless += harmless.length;
  ours.accused += harmless.filter(({ pull }) => alone.has(pull)).length;
  messages.dagWeeks += (month.team.dags.length * (month.jobs.at(-1)!.atMs - month.jobs[0]!.atMs)) / (7 * DAY);
}

/** Otava sees each task's whole month at once, one run an hour at most. A rise counts from a tenth of its DAG's work. */
async function scoreOtava(month: Month, otava: string) {
  const { merged } = month.repository!;
  const all = month.team.dags
    .filter(({ id }) => id !== 'monthly')
    .flatMap((dag) =>
      dag.tasks.flatMap(({ senses }, index) => {
        const runs = month.scheduler.runs
          .get(dag.id)!
          .filter(({ type, state }) => type !== 'backfill' && state === 'success');
        const hourly = new Map(runs.map((run) => [Math.floor(run.dueMs / 3_600_000), run]));
        const series = [...hourly.values()].flatMap(({ dueMs, instances }) => {
          const { state, startMs, endMs } = instances[index]!;
          return state === 'success' && startMs && endMs ? { dueMs, seconds: (endMs - startMs) / 1000 } : [];
        });
        const work = month.scheduler.versions.get(dag.id)![0]!.reduce((total, { seconds }) => total + seconds, 0);
        return senses ? [] : { dagId: dag.id, series, leastSeconds: work / 10 };
      }),
    );
  const rises = await otavaRises(
    otava,
    all.map(({ series }) => series),
  );
  const explained = new Set<Merged>();
  for (const [index, { dagId, series, leastSeconds }] of all.entries()) {
    for (const rise of rises[index]!.filter(({ fromSeconds, toSeconds }) => toSeconds - fromSeconds > leastSeconds)) {
      const merge = behind(merged, dagId, series[rise.index]!.dueMs).find((each) => !explained.has(each));
      if (merge) explained.add(merge);
      theirs.found++;
    }
  }
  theirs.true += explained.size;
  theirs.planted += merged.filter(({ isPlanted }) => isPlanted).length;
  theirs.told += [...explained].filter(({ isPlanted }) => isPlanted).length;
}

for (let seed = firstSeed; seed < firstSeed + count; seed++) {
  const month = await Month.begin(seed, { merges: true, longestGap: 2 });
  await scoreWatch(month, seed);
  if (values.otava) await scoreOtava(month, values.otava);
  month.end();
}
const share = (part: number, whole: number) =>
  whole === 0 ? '–' : `${((100 * part) / whole).toFixed(1)}% (${part} of ${whole})`;
const rowOf = (name: string, tally: typeof ours) => [
  name,
  share(tally.true, tally.found),
  share(tally.told, tally.planted),
  tally === ours ? share(tally.toldAlone, tally.planted) : '–',
  share(tally.accused, tally.harmless),
];
console.log(
  markdownTable([
    ['Finder', 'Slowdowns that are true', 'Planted, and told', 'Told and accused alone', 'Harmless, and accused alone'],
    rowOf('`watch`', ours),
    ...(values.otava ? [rowOf('Otava', theirs)] : []),
  ]),
);
const weekly = (total: number) => ((100 * total) / messages.dagWeeks).toFixed(0);
console.log(
  `\nNew causes a week, for 100 DAGs: ${weekly(messages.all)}, of which ${weekly(messages.slower)} are slowdowns.`,
);
