// Control runs, on repeated runs of real workflows: the runs that follow a baseline take turns as the two sides.
import { mean } from 'd3-array';
import { baseOf } from '../../src/history/ancestry.js';
import type { Control, LostControl, Side } from '../../src/model/control.js';
import type { Profile } from '../../src/model/profile.js';
import { nextMove, withoutRepeats } from '../../src/verdict/control.js';
import { decide } from '../../src/verdict/decide.js';
import { evidenceOfRuns } from '../../src/verdict/evidence.js';
import { productionWith } from '../../test/support/judging.js';
import { seeded } from '../../test/support/random.js';
import { isAlarm, isGreen, share } from './score.js';
import { BASELINE_RUNS, profileOf } from './trials.js';
import { type Part, recordOf, slowing, type Workflow } from './workflows.js';

const MOST_TURNS = 3;

export interface Scene {
  minChangeSeconds: number;
  /** Longpole is told which task the change touched. */
  isTold: boolean;
  hasBaseline: boolean;
  hasProduction?: boolean;
}

interface Window {
  baseline: Profile[];
  taskId: string;
  /** The next runs, with the code of either side. */
  runOf(index: number, side: Side, percent: number): Profile | undefined;
}

export function windowsOf(workflows: Workflow[], part: Part, rounds: number): Window[] {
  const windows: Window[] = [];
  for (const workflow of workflows) {
    const runs = part(workflow.runs);
    const profile = (seconds: number[], index: number) => {
      const run = profileOf(recordOf(workflow, seconds));
      return { ...run, runId: `run_${index}`, endMs: run.endMs + index * 86_400_000 };
    };
    const recorded = runs.map(profile);
    for (let start = 0; start + BASELINE_RUNS + 2 * MOST_TURNS <= runs.length; start++) {
      const first = start + BASELINE_RUNS;
      for (let round = 0; round < rounds; round++) {
        const target = seeded(windows.length).whole(0, workflow.tasks.length - 1);
        windows.push({
          baseline: recorded.slice(start, first),
          taskId: workflow.tasks[target]!.id,
          runOf(index, side, percent) {
            if (side === 'base' || percent === 0 || !runs[first + index]) return recorded[first + index];
            const slow = slowing(workflow, runs.slice(start, first), target, percent);
            return profile(slow(runs[first + index]!), first + index);
          },
        });
      }
    }
  }
  return windows;
}

/** The verdict, and the runs that it took. */
function judged({ baseline, taskId, runOf }: Window, percent: number, scene: Scene, thresholdPercent: number) {
  const rules = { thresholdPercent, minChangeSeconds: scene.minChangeSeconds };
  const touched = scene.isTold ? new Set([taskId]) : undefined;
  const production = scene.hasProduction ? productionWith({ dag: baseline }, () => rules) : undefined;
  const first = runOf(0, 'change', percent)!;
  let control: Control = { by: 'deploy', taskIds: [], turns: [{ side: 'change', run: first, isRepeat: false }] };
  let history = baseline;
  let runs = 1;
  if (!scene.hasBaseline) {
    history = [runOf(runs++, 'base', percent)!];
    control = { ...control, turns: [...control.turns, { side: 'base', run: history[0]!, isRepeat: false }] };
  }
  const judge = (own?: Control, lostControl?: LostControl) => {
    const trial = { runs: [first] as [Profile], rules, touched, production, control: own };
    return { ...evidenceOfRuns(trial, 'dag', baseOf(history, undefined)).evidence, lostControl };
  };

  for (let isRepeat = true; ;) {
    const evidence = judge(control);
    const sureIds = scene.hasBaseline ? [] : [...(touched ?? [])];
    const move = nextMove(control, evidence.comparison!.control!, MOST_TURNS, sureIds);
    if (move?.kind === 'hollow') return { ...decide(judge(undefined, move)), runs };
    if (move?.kind === 'whole') {
      [control, isRepeat] = [withoutRepeats(control), false];
      continue;
    }
    const run = move && runOf(runs, move.side, percent);
    if (!move || !run) return { ...decide(evidence), runs };
    control = { ...control, taskIds: move.taskIds, turns: [...control.turns, { side: move.side, run, isRepeat }] };
    runs++;
  }
}

export function controlScore(windows: Window[], scene: Scene, percents = [20, 50], thresholdPercent = 10) {
  const answers = (percent: number) => windows.map((window) => judged(window, percent, scene, thresholdPercent));
  const [none, less, more] = [0, ...percents].map(answers);
  return {
    falseAlarms: share(none!, isAlarm),
    inconclusive: share(none!, ({ verdict }) => verdict === 'inconclusive'),
    caughtLess: share(less!, isAlarm),
    caughtMore: share(more!, isAlarm),
    greenMore: share(more!, isGreen),
    runs: mean(none!, ({ runs }) => runs)!,
  };
}
