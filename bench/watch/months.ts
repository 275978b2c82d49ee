// What `watch` tells and whom it accuses, over simulated months with merges. Usage: months.ts [first seed] [months] [--otava <program>]
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { markdownTable } from 'markdown-table';
import { DAY } from '../../test/months/clock.js';
import type { Merged } from '../../test/months/merges.js';
import { Month } from '../../test/months/month.js';
import { otavaRises } from './otava.js';
import { behind, blankTally, score } from './score.js';

const { values, positionals } = parseArgs({ options: { otava: { type: 'string' } }, allowPositionals: true });
/** The work on `watch` used seeds under 7000. */
const [firstSeed = 7001, count = 24] = positionals.map(Number);
const program = resolve(process.env.LONGPOLE_PROGRAMS ?? 'dist', 'cli/index.js');
const [ours, theirs] = [blankTally(), blankTally()];
let dagWeeks = 0;

async function scoreWatch(month: Month, seed: number) {
  const reports = [];
  for (const job of month.jobs)
    reports.push(await month.watch(program, 'history.json', { ...job, losesHistory: false }));
  const [firstMs, lastMs] = [month.jobs[0]!.atMs, month.jobs.at(-1)!.atMs];
  for (const mistake of score(ours, reports, month.repository!.merged, firstMs)) console.error(seed, mistake);
  dagWeeks += (month.team.dags.length * (lastMs - firstMs)) / (7 * DAY);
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
const weekly = (total: number) => ((100 * total) / dagWeeks).toFixed(0);
console.log(
  `\nNew causes a week, for 100 DAGs: ${weekly(ours.messages)}, of which ${weekly(ours.slowerMessages)} are slowdowns.`,
);
