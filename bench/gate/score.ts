import type { Rule } from './rules.js';
import type { Trial } from './trials.js';

const DAGS_IN_A_PULL_REQUEST = 50;

/** Shares of the trials, from 0 to 1. */
export function score(rule: Rule, trials: Trial[]) {
  const share = (list: unknown[]) => list.filter(Boolean).length / list.length;
  const alarms = (change: 'none' | 'plus10' | 'plus20', threshold: number) =>
    trials.map((trial) => rule(trial.baseline, trial[change], threshold));
  const [falseAlarms, caught] = [alarms('none', 10), alarms('plus20', 10)];
  const pullRequests = Array.from({ length: trials.length / DAGS_IN_A_PULL_REQUEST }, (_, index) =>
    falseAlarms.slice(index * DAGS_IN_A_PULL_REQUEST, (index + 1) * DAGS_IN_A_PULL_REQUEST).some(Boolean),
  );
  return {
    falseAlarms: share(falseAlarms),
    falsePullRequests: share(pullRequests),
    caught20: share(caught),
    caught10: share(alarms('plus10', 5)),
    falseAlarmsAt5: share(alarms('none', 5)),
    // NaN for a rule that names no task.
    named: share(
      caught.flatMap((alarm, index) =>
        alarm && 'taskId' in alarm ? alarm.taskId === trials[index]!.plus20.taskId : [],
      ),
    ),
  };
}
