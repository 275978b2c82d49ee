import { expect, test } from 'vitest';
import { prepareHistory } from '../../src/history/history.js';
import { mapEach, type NonEmpty } from '../../src/model/lists.js';
import { bottleneckOf } from '../../src/replay/bottleneck.js';
import { outlookOf } from '../../src/replay/outlook.js';
import { analyse } from '../../src/trace/analysis.js';
import { diagnose } from '../../src/verdict/diagnosis.js';
import { RULES } from '../support/judging.js';
import { at, instance, record, task } from '../support/records.js';

/** Each iteration waits a second, and then works. */
function runOf(count: number, seconds = 59) {
  const instances = Array.from({ length: count }, (_, index) => {
    const loop = { id: 'body', iteration: index + 1, regionId: 'region', regionIndex: index };
    const start = index * (seconds + 1) + 1;
    return instance('page', start, start + seconds, { loop });
  });
  return analyse(record([task('page')], instances));
}

function historyOf(...counts: NonEmpty<number>) {
  let night = 0;
  const runs = mapEach(counts, (count) => ({ ...runOf(count).profile, runId: `run_${night++}` }));
  return prepareHistory({ key: runOf(1).trace.run.dagId, environment: 'staging', runs } as any, RULES);
}

test.each([1, 2, 3, 4])('a loop that has come to make four iterations is forecast from iteration %d', (count) => {
  const history = historyOf(1, 1, 1, 1, 1, 1, 4, 4, 4, 4);
  const progress = new Map([['page', [...Array(count - 1).fill('done'), { runningSeconds: 0 }]]]);
  const openRun = {
    key: 'dag',
    history,
    run: runOf(count).profile,
    progress,
    dueMs: at(0),
    hasStarted: true,
    links: [],
  };
  const { finishMs } = outlookOf({ openRuns: [openRun], nowMs: at(0), countedFromMs: at(0) }, RULES);
  expect((finishMs - at(0)) / 1000).toBeCloseTo(60 * (5 - count), -1);
});

test('a loop that has outlasted most runs is forecast from those that got as far', () => {
  const history = historyOf(1, 5, 1, 1, 5, 1, 1);
  const progress = new Map([['page', ['done' as const, { runningSeconds: 0 }]]]);
  const openRun = { key: 'dag', history, run: runOf(2).profile, progress, dueMs: at(0), hasStarted: true, links: [] };
  const { finishMs } = outlookOf({ openRuns: [openRun], nowMs: at(0), countedFromMs: at(0) }, RULES);
  expect((finishMs - at(0)) / 1000).toBeCloseTo(240, -1);
});

test.each([
  [5, 59, { kind: 'iterations', loopId: 'body', count: 5, usualCount: 2, seconds: 180 }],
  [2, 89, { kind: 'work', taskId: 'page', seconds: 60 }],
])('%d iterations of %d s are told from the usual two', (count, seconds, excess) => {
  const { profile, trace } = runOf(count, seconds);
  const traced = { profiles: new Map([[trace.run.url, profile]]), path: trace };
  expect(diagnose(traced, historyOf(2, 2, 2, 2), new Map(), RULES).cause).toMatchObject(excess);
});

test('the bottleneck counts all iterations', () => {
  const [{ workload }] = historyOf(5).runs;
  expect(bottleneckOf({ workloads: [workload] } as any, [], undefined)).toMatchObject({
    name: 'page',
    seconds: expect.closeTo(297, -1),
  });
});
