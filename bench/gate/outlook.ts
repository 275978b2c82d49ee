// How well the finish of a run is foretold at half-way, on Flow-Bench's runs.
import { prepareHistory } from '../../src/history/history.js';
import { outlookOf } from '../../src/replay/outlook.js';
import { progressOf } from '../../src/trace/progress.js';
import { START_MS } from '../../test/support/records.js';
import { stoppedAt } from '../../test/support/scenes.js';
import { share } from './score.js';
import { BASELINE_RUNS, profileOf, type Split, splitOf } from './trials.js';
import { recordOf, type Workflow } from './workflows.js';

export function outlookScores(workflows: Workflow[], split: Split) {
  const trials = workflows.flatMap((workflow) => {
    const records = splitOf(workflow.runs, split).map((seconds) => recordOf(workflow, seconds));
    const profiles = records.map(profileOf);
    return records.slice(BASELINE_RUNS).map((record, index) => {
      const endMs = record.run.endMs!;
      const nowMs = (START_MS + endMs) / 2;
      const half = stoppedAt(record, nowMs);
      const going = { run: profileOf(half), progress: progressOf(half.instances, nowMs), dueMs: START_MS };
      const rules = { thresholdPercent: 10, minChangeSeconds: 5 };
      const runs = profiles.slice(index, index + BASELINE_RUNS) as any;
      const history = prepareHistory({ key: 'dag', environment: 'staging', runs }, rules);
      const openRun = { ...going, key: 'dag', history, hasStarted: true, links: [] };
      const { finishMs, earliestMs, latestMs } = outlookOf({ openRuns: [openRun], nowMs }, rules);
      // Durations here are whole seconds, so a run often ends on the very edge of its range.
      return {
        error: Math.abs(finishMs - endMs) / (endMs - START_MS),
        held: earliestMs - 1 <= endMs && endMs <= latestMs + 1,
      };
    });
  });
  return {
    runs: trials.length,
    within10: share(trials, ({ error }) => error <= 0.1),
    held: share(trials, ({ held }) => held),
  };
}
