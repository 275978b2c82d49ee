import { max } from 'd3-array';
import type { Profile } from '../../model/profile.js';
import type { Past } from '../../model/timeline.js';
import { changesAmong } from '../../model/attribution.js';
import type { DagMemory, Day } from '../../model/memory.js';
import { nameOf } from '../../model/subject.js';
import type { StepFinding } from '../../model/watch.js';
import { PLAIN, written } from '../phrase.js';
import { mergesPhrase } from '../watch/blame.js';
import { changePhrase } from '../watch/sentences.js';

// Each column costs a few bytes for every task of the page.
const MOST_RUNS = 20;
const MOST_DAYS = 45;
/** With fewer days than this, the runs show more. */
const FEWEST_DAYS = 7;

type Column = Pick<Day, 'dueMs' | 'seconds'>;

/** The time of each task's longest instance, and of each step. */
export function pastOfRuns(dagId: string, runs: readonly Profile[]): Past {
  const columns = runs.slice(-MOST_RUNS).map(({ dueMs, tasks }): Column => {
    const seconds = new Map<string, number>();
    for (const { id, workSeconds, sensorSeconds, steps = [] } of tasks) {
      const longest = max(workSeconds, (seconds) => seconds);
      if (longest !== undefined) seconds.set(id, longest + sensorSeconds);
      for (const step of steps) seconds.set(nameOf({ taskId: id, step: step.name }), step.seconds);
    }
    return { dueMs, seconds };
  });
  return pastOf(dagId, 'run', columns);
}

/** What `watch` has kept of a DAG, with its steps and the merges behind them. */
export function pastOfWatched(dagId: string, runs: () => readonly Profile[], { days, steps }: DagMemory): Past {
  const past =
    days.length < FEWEST_DAYS
      ? pastOfRuns(
          dagId,
          runs().filter(({ isUnfit }) => !isUnfit),
        )
      : pastOf(dagId, 'day', days.slice(-MOST_DAYS));
  return { ...past, marks: steps.flatMap(marksOf) };
}

function pastOf(dagId: string, unit: Past['unit'], columns: readonly Column[]): Past {
  const byName = new Map<string, (number | null)[]>();
  for (const [index, { seconds }] of columns.entries()) {
    for (const [name, time] of seconds) {
      const row = byName.get(name) ?? new Array<number | null>(columns.length).fill(null);
      row[index] = time < 100 ? Math.round(10 * time) / 10 : Math.round(time);
      byName.set(name, row);
    }
  }
  return { dagId, unit, dueMs: columns.map(({ dueMs }) => dueMs), seconds: [...byName], marks: [] };
}

/** A model's step is its task's too. A step that was not borne out leaves only its merges. */
function marksOf(step: StepFinding): Past['marks'] {
  const { state, sinceMs: atMs, attribution, taskId } = step;
  const marks: Omit<Past['marks'][number], 'name'>[] = [];
  if (state !== 'dismissed' && state !== 'withdrawn')
    marks.push({ atMs, kind: 'step', text: written(changePhrase(step)) });
  for (const merge of changesAmong(attribution?.merges ?? [])) {
    const text = `${written(mergesPhrase([merge]))}: ${PLAIN.words(merge.subject)}`;
    marks.push({ atMs, kind: 'merge', text, pullNumber: merge.pullNumber });
  }
  return [...new Set([nameOf(step), taskId ?? ''])].flatMap((name) => marks.map((mark) => ({ ...mark, name })));
}
