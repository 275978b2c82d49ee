import { min, sort } from 'd3-array';
import type { Basis } from '../../model/comparison.js';
import type { ModelHistory, ModelsIn } from '../../model/dbt.js';
import { type Edit, editsOf, modelsEdit } from '../../model/edit.js';
import { placesOf } from '../../replay/dbt-wiring.js';
import { secondsInside, usualInsideWith, workloadIn } from '../../replay/inside.js';
import { replay } from '../../replay/replay.js';
import { slackByTask } from '../../replay/schedule.js';
import { toMillisecond } from '../../statistics/summary.js';
import type { Candidate } from './across.js';
import { threadsEdit } from './models.js';

/** Each costs a replay of the task's models. */
const MOST_TRIED = 6;
/** No warehouse is asked for more at once. */
const MOST_THREADS = 256;
/** A smaller gain is lost in the noise of one run. */
const NO_GAIN_SHARE = 0.01;

/** The dbt tasks whose models a price knows. */
export function modelsIn({ modifications, models = [] }: Basis): ModelsIn[] {
  const edited = editsOf(modifications).flatMap((edit) => (edit.kind === 'models' ? edit.history : []));
  return [
    ...models,
    ...[...new Set(edited)]
      .filter((modelHistory) => !models.some(({ history }) => history === modelHistory))
      .map((history) => ({ key: '', history })),
  ];
}

/** The fewest threads past which a usual run gains nothing, with the edits made. */
export function enoughThreadsOf(history: ModelHistory, made: readonly Edit[]): number {
  const inside = usualInsideWith(history, made);
  const secondsWith = (count: number): number => secondsInside({ ...inside, threads: inside.threads.map(() => count) });
  const leastSeconds = secondsWith(MOST_THREADS) * (1 + NO_GAIN_SHARE);
  let [low, high] = [1, MOST_THREADS];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (secondsWith(middle) <= leastSeconds) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Three kinds: a model to speed up, more threads, and a new ref to revert. */
export function modelCandidates(basis: Basis): Candidate[][] {
  const made = editsOf(basis.modifications);
  const kinds: [Candidate[], Candidate[], Candidate[]] = [[], [], []];
  for (const { key, history } of modelsIn(basis)) {
    const task = key === '' ? history.taskId : `${key}:${history.taskId}`;
    const where = key === '' ? {} : { key };
    const inside = usualInsideWith(history, made);
    const workload = workloadIn(inside);
    const slack = slackByTask(replay(workload));
    const timed = placesOf(inside.graph).map(({ id, node }, index) => ({
      id,
      node,
      seconds: workload.tasks[index]?.workSeconds[0] ?? 0,
    }));
    const critical = timed.filter(({ id, node }) => node && toMillisecond(slack.get(id) ?? Infinity) === 0);
    for (const { id, node } of sort(critical, ({ seconds }) => -seconds).slice(0, MOST_TRIED)) {
      const name = `${task}/${node?.name}`;
      const edits = [modelsEdit(history, [{ kind: 'scale', taskId: id, factor: 0.5 }])];
      kinds[0].push({ ...where, words: ['Halve the time of ', { name }], flags: ['--scale', `${name}=50%`], edits });
    }

    const [threads = 1, enough] = [min(inside.threads), enoughThreadsOf(history, made)];
    const words = ['Give ', { name: task }, ` ${enough} threads, not ${threads}. More would gain nothing`];
    if (enough > threads)
      kinds[1].push({
        ...where,
        words,
        flags: ['--threads', `${task}=${enough}`],
        edits: [threadsEdit(history, enough)],
      });

    for (const node of inside.graph.nodes.values()) {
      const old = history.graph.nodes.get(node.id);
      const gained = old && old !== node ? node.after.filter((id) => !old.after.includes(id)) : [];
      for (const upstream of gained.flatMap((id) =>
        history.graph.nodes.get(id) ? (inside.graph.nodes.get(id) ?? []) : [],
      )) {
        if (kinds[2].length === MOST_TRIED) break;
        kinds[2].push({
          words: ['Revert the ref to ', { name: upstream.name }, ' in ', { name: node.name }],
          flags: ['--drop-dependency', `${task}/${upstream.name}:${task}/${node.name}`],
          edits: [
            modelsEdit(history, [
              { kind: 'nodes', nodes: [{ ...node, after: node.after.filter((id) => id !== upstream.id) }] },
            ]),
          ],
        });
      }
    }
  }
  return kinds;
}
