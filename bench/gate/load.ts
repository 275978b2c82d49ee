// Trials from bench/data/cpu.json: CPU-bound runs, some beside other load.
import { seeded } from '../../test/support/random.js';
import { readRecording } from './recordings.js';
import { longpole, share, type Change } from './score.js';
import { BASELINE_RUNS, profileOf, splitOf, type Split } from './trials.js';

/** The tasks take 2 to 3 s, so the default of 5 s would hide most false alarms. */
const MIN_CHANGE_SECONDS = 1;

/** For each scene, the share of each verdict after one run and with a confirming run. */
export function loadScenes(split: Split, seeds: number[]) {
  const recorded = splitOf(readRecording<{ load: number; task: string | null }>('cpu'), split);
  const runs = recorded.map((run) => ({ ...run, profile: profileOf(run.record) }));
  const rule = longpole({ minChangeSeconds: MIN_CHANGE_SECONDS });
  type Run = (typeof runs)[number];
  const quiet = (run: Run) => run.load === 0;
  const loaded = (run: Run) => run.load > 0 && run.task === null;
  const any = (run: Run) => run.task === null;
  const slowed = (run: Run) => run.task !== null;
  const scenes: [string, (run: Run) => boolean, (run: Run) => boolean][] = [
    ['Unchanged, load comes', quiet, loaded],
    ['Unchanged, load lifts', loaded, quiet],
    ['Unchanged, load comes and goes', any, any],
    ['One task 3× under load', quiet, slowed],
  ];
  return scenes.map(([name, inBaseline, inPull]) => {
    const answers = seeds.map((seed) => {
      const order = seeded(seed).shuffled(runs);
      const first = order.find(inPull)!;
      // A slowed task that has no second run in this split is confirmed by the same run.
      const second = order.findLast((run) => inPull(run) && run.task === first.task)!;
      const baseline = order.filter((run) => inBaseline(run) && run !== first && run !== second).slice(-BASELINE_RUNS);
      const change: Change = { runs: [first.profile, second.profile], taskId: first.task };
      const pair = rule(
        baseline.map(({ profile }) => profile),
        change,
        10,
      );
      return pair.map((answer) => ({ ...answer, isRight: answer.taskId === first.task }));
    });
    const stages = [0, 1].map((stage) => {
      const own = answers.map((pair) => pair[stage]!);
      const verdicts = ['regression', 'improvement', 'inconclusive', 'unchanged'];
      const named = inPull === slowed ? share(own, ({ verdict, isRight }) => verdict === 'regression' && isRight) : NaN;
      return [...verdicts.map((wanted) => share(own, ({ verdict }) => verdict === wanted)), named];
    });
    return { name, stages };
  });
}
