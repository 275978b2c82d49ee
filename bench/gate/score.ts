import { mean } from 'd3-array';
import { baseOf } from '../../src/history/ancestry.js';
import type { Profile } from '../../src/model/profile.js';
import { leadCauseOf } from '../../src/report/lead.js';
import { decide } from '../../src/verdict/decide.js';
import { evidenceOfRuns, isWorthConfirming } from '../../src/verdict/evidence.js';
import { productionWith } from '../../test/support/judging.js';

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

/** What Longpole is told, besides the runs. */
export interface Told {
  touchedBy?: (change: Change) => string[];
  minChangeSeconds?: number;
  /** Each baseline run has a commit of its own. */
  commits?: boolean;
  /** They all have the same one, as when a baseline is made in one job. */
  oneCommit?: boolean;
  /** Every run's tasks have fingerprints, and the touched task's is new. */
  fingerprints?: boolean;
  /** The baseline is also production's history. `tight` adds a deadline that it only just meets, on all runs but one. */
  production?: 'plain' | 'tight';
}

const commitOf = (index: number) => index.toString(16).padStart(7, '0').padEnd(40, 'f');

/** The verdict that a user gets: `decide`, on the evidence that `check` gathers. */
export function longpole(told: Told = {}): Rule {
  return (history, change, thresholdPercent) => {
    const withFacts = (run: Profile, index: number, changedId?: string | null): Profile => ({
      ...run,
      runId: `run_${index}`,
      endMs: run.endMs + index * 86_400_000,
      commit: told.commits ? commitOf(index) : told.oneCommit ? commitOf(Number(index === history.length)) : null,
      tasks: told.fingerprints
        ? run.tasks.map((task) => ({ ...task, fingerprint: task.id === changedId ? 'new' : 'old' }))
        : run.tasks,
    });
    const baseline = history.map((run, index) => withFacts(run, index));
    const lineage = told.commits
      ? { ancestors: baseline.map(({ commit }) => commit!).reverse(), lacked: [] }
      : undefined;
    const secondSlowest = baseline.map(({ wallSeconds }) => wallSeconds).sort((a, b) => b - a)[1]!;
    const deadline =
      told.production === 'tight' ? ({ kind: 'after', seconds: secondSlowest + 0.001 } as const) : undefined;
    const rules = { thresholdPercent, minChangeSeconds: told.minChangeSeconds ?? 5, deadline };
    const production = told.production && productionWith({ dag: baseline }, () => rules);
    const touched = told.touchedBy && new Set(told.touchedBy(change));

    const judge = (count: number) => {
      const runs = change.runs.slice(0, count).map((run) => withFacts(run, baseline.length, change.taskId)) as any;
      const { evidence } = evidenceOfRuns({ runs, rules, production, touched }, 'dag', baseOf(baseline, lineage));
      const decision = decide(evidence);
      const { reason } = decision;
      const taskId = 'comparison' in reason ? leadCauseOf(reason, reason.comparison)?.taskId : undefined;
      return { ...decision, taskId };
    };
    const first = judge(1);
    const answers = [first, isWorthConfirming(first) ? judge(2) : first];
    return answers.map(({ verdict, taskId }) => ({ verdict, taskId })) as [Answer, Answer];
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

export const isGreen = ({ verdict }: Answer) => verdict === 'unchanged' || verdict === 'improvement';

/** For rough data, where a green that is wrong matters as much as an alarm that is. */
export function roughScore(rule: Rule, trials: (Trial & { plus50: Change })[]) {
  const all = (['none', 'plus20', 'plus50'] as const).map((change) =>
    trials.map((trial) => rule(trial.baseline, trial[change], 10)),
  );
  return [0, 1].map((stage) => {
    const [none, plus20, plus50] = all.map((list) => list.map((pair) => pair[stage]!));
    return {
      falseAlarms: share(none!, isAlarm),
      inconclusive: share(none!, ({ verdict }) => verdict === 'inconclusive'),
      caught20: share(plus20!, isAlarm),
      green20: share(plus20!, isGreen),
      caught50: share(plus50!, isAlarm),
      green50: share(plus50!, isGreen),
    };
  });
}
