import { supposedByDag, supposesAnything } from '../edits/supposed/by-dag.js';
import { supposedChanges } from '../edits/supposed/described.js';
import { enoughThreadsOf } from '../edits/supposed/model-suggestions.js';
import { dbtTasksNamedIn } from '../edits/supposed/models.js';
import { suggestionsFor } from '../edits/supposed/suggestions.js';
import { prepareHistory } from '../history/history.js';
import { requireSomethingToTime } from '../history/ignored.js';
import { ledgerWarnings } from '../history/staleness.js';
import type { Host } from '../job/host.js';
import type { WhatIf } from '../model/forecast.js';
import { lastOf } from '../model/lists.js';
import type { Warning } from '../model/warning.js';
import { bottleneckOf } from '../replay/bottleneck.js';
import { usualInsideWith } from '../replay/inside.js';
import { pricedDrawing } from '../report/timeline/priced.js';
import { loadConfig } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import type { Stores } from '../store/store.js';
import { historyGaps } from '../verdict/gaps.js';
import { priceOn } from '../verdict/on-history.js';
import { supposedTrouble } from '../verdict/supposed.js';
import { deadlineWarnings, movedSensorWarnings, moveWarnings } from '../verdict/warnings.js';
import { onlyHistory } from './only-history.js';
import { knownModels } from './what-if/known-models.js';

/** Prices the changes that the flags suppose or, with none, looks for those that would gain most. */
export async function whatIf(given: Settings, host: Host, stores: Stores): Promise<WhatIf> {
  const loaded = await loadConfig(given, host.workspace, host.root);
  const { target, config, histories, found, warnings } = await onlyHistory(
    given,
    loaded,
    host,
    stores,
    dbtTasksNamedIn(given),
  );
  const { dagId, rules } = target;
  const { records, used } = found;

  requireSomethingToTime(lastOf(records.runs).tasks, rules);
  const ledger = await histories.ledgerOf(records.environment);
  const isShared = records.environment === 'production' && ledger.keptDays === undefined;
  const history = (isShared && ledger.historyOf(records.key)) || prepareHistory(records, rules);
  const models = await knownModels(given, host, config, { dagId, history, ledger }, !supposesAnything(given));
  const others = new Map(supposedByDag(given, history, ledger, models.of));
  const hasEdits = [...others.values()].some((dagEdits) => dagEdits.length > 0);
  const trouble = supposedTrouble(others, history, ledger);
  const edits = [...(others.get(history.key) ?? [])];
  others.delete(history.key);
  const question = { modifications: [{ edits }], bounds: [], rules, ledger, others, speaksForOthers: true };
  const { forecast, basis, gaps, breaks } = priceOn(history, question, undefined);
  breaks.push(...trouble.breaks);
  gaps.push(...trouble.gaps, ...historyGaps(basis.modifications, basis.typical.tasks, history, rules));

  const { endTaskId } = rules;
  const suggestions = hasEdits ? [] : suggestionsFor({ ...basis, models: models.all }, endTaskId);
  const made = [...edits, ...[...others.values()].flat()];
  const dbtTasks = models.all.map(({ key, history: modelHistory }) => ({
    dagId: key || dagId,
    taskId: modelHistory.taskId,
    threads: Math.max(...modelHistory.threads),
    enoughThreads: enoughThreadsOf(modelHistory, made),
  }));
  const addsThreads =
    suggestions.some(({ flags }) => flags[0] === '--threads') ||
    models.all.some(
      ({ history: modelHistory }) =>
        Math.max(...usualInsideWith(modelHistory, made).threads) > Math.max(...modelHistory.threads),
    );
  return {
    dagId,
    dbtTasks,
    forecast,
    hasEdits,
    bottleneck: bottleneckOf(basis, edits, endTaskId),
    suggestions,
    origin: used.origin,
    supposed: supposedChanges(given, history, ledger, dbtTasks),
    drawing: pricedDrawing({
      basis,
      history,
      endTaskId,
      forecast,
      isUnplaced: history.environment !== 'production',
    }),
    // A timeout is reached by the very times that were priced, so those still hold.
    stoppedIds: [...new Set(breaks.filter(({ kind }) => kind !== 'timeout').map((broken) => broken.dagId))],
    warnings: [
      ...breaks.map((broken): Warning => ({ kind: 'break', broken })),
      ...warnings,
      ...deadlineWarnings(rules, true),
      ...ledgerWarnings(history, ledger),
      ...movedSensorWarnings(given.schedule ?? [], ledger),
      ...moveWarnings(forecast),
      ...models.warnings,
      ...(addsThreads ? [{ kind: 'more-threads' } as const] : []),
      ...gaps.filter(({ kind }) => kind !== 'dates').map((gap): Warning => ({ kind: 'gap', gap })),
    ],
  };
}
