import { threadEditsOf } from '../edits/declared/dbt-modifications.js';
import { modelHistoryOf, untimedModelsOf } from '../history/models.js';
import type { Difference, Gap } from '../model/comparison.js';
import { isSelectedIn, type NodeSlack } from '../model/dbt.js';
import type { Edit } from '../model/edit.js';
import type { History } from '../model/history.js';
import type { DagChange } from '../model/parse.js';
import type { Warning } from '../model/warning.js';
import { placesOf } from '../replay/dbt-wiring.js';
import { usualInsideWith, workloadIn } from '../replay/inside.js';
import { replay } from '../replay/replay.js';
import { slackByTask } from '../replay/schedule.js';

// What a history knows, and does not know, of the dbt models that a change reaches.

/** With `isMeasured`, a run has timed each task as a whole. */
export function modelTrouble(
  change: DagChange | undefined,
  history: History,
  isMeasured: boolean,
): { gaps: Gap[]; warnings: Warning[] } {
  const gaps: Gap[] = [];
  const warnings: Warning[] = [];
  for (const [taskId, modelChange] of change?.models ?? []) {
    const isReshaped = change?.changes.some((each) => each.taskId === taskId && each.isOfDbtGraph);
    const isTouched = change?.touched.has(taskId);
    if (!isReshaped && modelChange.changed.length === 0) continue;
    const models = modelHistoryOf(history, taskId, modelChange.base);
    if (typeof models === 'string') {
      warnings.push({ kind: 'dbt-misfit', taskId, misfit: models });
      if (!isTouched && !isMeasured) gaps.push({ kind: 'models', taskId, why: 'block', names: [] });
      continue;
    }
    const threads = threadEditsOf(modelChange, models);
    const isFewer = threads.some(({ command, count }) => count < (models.threads[command] ?? 0));
    const batched = [...modelChange.head.nodes.values()].filter(
      (node) => node.isMicrobatch && isSelectedIn(modelChange.head, node.id),
    );
    const untimed = isReshaped ? untimedModelsOf(models) : [];
    if (threads.some(({ isSure }) => !isSure)) gaps.push({ kind: 'models', taskId, why: 'threads', names: [] });
    else if (threads.length > 0 && !isFewer) warnings.push({ kind: 'more-threads' });
    if (isFewer && batched.length > 0)
      gaps.push({ kind: 'models', taskId, why: 'batches', names: batched.map(({ name }) => name) });
    if (untimed.length > 0) gaps.push({ kind: 'models', taskId, why: 'untimed', names: untimed });
  }
  return { gaps, warnings };
}

/** In the usual run, with the edits made. */
export function modelSlackOf(
  change: DagChange | undefined,
  history: History,
  edits: readonly Edit[],
): Difference['modelSlack'] {
  const byTask = new Map<string, Map<string, NodeSlack>>();
  for (const [taskId, modelChange] of change?.models ?? []) {
    const models = modelChange.changed.length > 0 && modelHistoryOf(history, taskId, modelChange.base);
    if (typeof models !== 'object') continue;
    const inside = usualInsideWith(models, edits);
    const slack = slackByTask(replay(workloadIn(inside)));
    const byNode = new Map<string, NodeSlack>();
    for (const { id, node, unitTests = [] } of placesOf(inside.graph)) {
      const slackSeconds = slack.get(id) ?? Infinity;
      if (node && !byNode.has(node.id)) byNode.set(node.id, { seconds: models.usual.seconds.get(id), slackSeconds });
      for (const test of unitTests) byNode.set(test.id, { slackSeconds });
    }
    byTask.set(taskId, byNode);
  }
  return byTask;
}
