import { mean } from 'd3-array';
import { compare } from '../../src/verdict/compare.js';
import type { Profile } from '../../src/model/profile.js';

/** Two runs of the same code: the second is for a confirmation. */
export interface Change {
  runs: [Profile, Profile];
  /** The task that was slowed or, in a harmless change, touched. */
  taskId: string | null;
}

export interface Trial {
  baseline: Profile[];
  none: Change;
  plus10: Change;
  plus20: Change;
}

export interface Answer {
  verdict: string;
  /** The task that is named first, if the rule names one. */
  taskId?: string | null;
}

/** Its answer after one run, and after a confirming run if it asks for one. */
export type Rule = (baseline: Profile[], change: Change, thresholdPercent: number) => [Answer, Answer];

const DAGS_IN_A_PULL_REQUEST = 50;

/** `touchedBy` is what Longpole is told of the change. */
export function longpole(touchedBy?: (change: Change) => string[], minChangeSeconds = 5): Rule {
  return (baseline, change, thresholdPercent) => {
    const answer = (runs: Profile[]): Answer => {
      const touched = touchedBy && new Set(touchedBy(change));
      const result = compare(runs, baseline, { thresholdPercent, minChangeSeconds }, { touched });
      const named = result.change!.causes.find(({ kind }) => kind !== 'noise');
      return { verdict: result.verdict, taskId: named?.taskId };
    };
    const first = answer(change.runs.slice(0, 1));
    return [first, ['regression', 'inconclusive'].includes(first.verdict) ? answer(change.runs) : first];
  };
}

export const share = <T>(items: readonly T[], isIn: (item: T, index: number) => boolean) =>
  mean(items, (item, index) => Number(isIn(item, index))) ?? NaN;
export const isAlarm = ({ verdict }: Answer) => verdict === 'regression';

/** Shares of the trials, from 0 to 1: after one run, and with a confirming run. */
export function score(rule: Rule, trials: Trial[]) {
  const answers = (change: 'none' | 'plus10' | 'plus20', threshold: number) =>
    trials.map((trial) => rule(trial.baseline, trial[change], threshold));
  const all = [answers('none', 10), answers('none', 5), answers('plus20', 10), answers('plus10', 5)];
  return [0, 1].map((stage) => {
    const [none, noneAt5, plus20, plus10] = all.map((list) => list.map((pair) => pair[stage]!));
    const falseAlarms = share(none!, isAlarm);
    const named = plus20!.flatMap((answer, index) =>
      isAlarm(answer) && 'taskId' in answer ? [answer.taskId === trials[index]!.plus20.taskId] : [],
    );
    return {
      falseAlarms,
      falsePullRequests: 1 - (1 - falseAlarms) ** DAGS_IN_A_PULL_REQUEST,
      inconclusive: share(none!, ({ verdict }) => verdict === 'inconclusive'),
      caught20: share(plus20!, isAlarm),
      caught10: share(plus10!, isAlarm),
      falseAlarmsAt5: share(noneAt5!, isAlarm),
      named: share(named, Boolean),
    };
  });
}
