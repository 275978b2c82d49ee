import { lastOf } from '../model/lists.js';
import type { DagTrends, Trends } from '../model/result.js';
import { duration, plural } from '../model/wording.js';
import { minuteOf, sparkline } from './figures.js';
import { code, say, strong } from './phrase.js';
import { reviewView } from './review/summary.js';
import { bullets, paragraph, tableOf, type View, viewOf, warningsBlock } from './view.js';
import { warningTexts } from './warnings.js';
import { stepLine } from './watch/sentences.js';

/** The review, and the tasks of one DAG. */
export function trendsView({ dag, review, warnings }: Trends, detail?: Parameters<typeof reviewView>[1]): View {
  const hasReview = review !== undefined && (!dag || review.deadlines.length > 0);
  return viewOf(
    ...(hasReview ? reviewView(review, detail) : []),
    ...(dag ? dagView(dag) : []),
    warningsBlock(warningTexts(warnings)),
  );
}

function dagView({ dagId, runs, tasks, steps }: DagTrends): View {
  const span = `from ${minuteOf(runs[0].startMs)} to ${minuteOf(lastOf(runs).startMs)} UTC`;
  const changePoints = tasks.flatMap(({ taskId, changePoints: ofTask }) =>
    ofTask.map((point) => ({ taskId, ...point })),
  );
  const changes = changePoints
    .filter(({ taskId, run }) => !steps.some((step) => step.taskId === taskId && step.sinceRunId === run.runId))
    .sort((a, b) => a.run.startMs - b.run.startMs)
    .map(
      ({ taskId, run, fromSeconds, toSeconds }) =>
        say`${minuteOf(run.startMs)}: ${code(taskId)} went from ${duration(fromSeconds)} to ${duration(toSeconds)}.`,
    );

  return viewOf(
    { kind: 'opening', title: say`The last ${plural(runs.length, 'run')} of ${code(dagId)}, ${span}`, lines: [] },
    tableOf(tasks, [
      { head: 'Task ID', cell: ({ taskId }) => code(taskId) },
      { head: 'On path', isFigure: true, cell: ({ runsOnPath }) => `${runsOnPath}/${runs.length}` },
      { head: 'Median', isFigure: true, cell: ({ medianSeconds }) => duration(medianSeconds) },
      { head: 'P90', isFigure: true, cell: ({ p90Seconds }) => duration(p90Seconds) },
      { head: 'Oldest to newest', dropOrder: 1, cell: ({ seconds }) => code(sparkline(seconds)) },
    ]),
    steps.length > 0 && paragraph(strong('Steps that are over the limits')),
    bullets(steps.map(stepLine)),
    changes.length > 0 && paragraph(strong(steps.length > 0 ? 'When other levels moved' : 'When a level moved')),
    bullets(changes),
  );
}
