import { supposedByDag } from '../edits/supposed/by-dag.js';
import { suggestionsFor } from '../edits/supposed/suggestions.js';
import { prepareHistory } from '../history/history.js';
import { requireSomethingToTime } from '../history/ignored.js';
import { estateWarnings } from '../history/staleness.js';
import type { WhatIf } from '../model/forecast.js';
import { profilesOf } from '../model/history.js';
import { lastOf } from '../model/lists.js';
import { bottleneckOf } from '../replay/bottleneck.js';
import { applyEdits } from '../replay/edits.js';
import { breakSentence } from '../report/breaks.js';
import { gapSentence } from '../report/gaps.js';
import { written } from '../report/phrase.js';
import { replayedTimeline } from '../report/timeline/replayed.js';
import { deadlineWarnings, movedSensorWarnings, moveWarnings } from '../report/warnings.js';
import { type Host, isDrawn } from '../runs/host.js';
import { onlyHistory } from '../runs/only-history.js';
import { loadConfig } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import type { Stores } from '../store/store.js';
import { historyGaps } from '../verdict/gaps.js';
import { priceOn } from '../verdict/on-history.js';
import { supposedTrouble } from '../verdict/supposed.js';

/** Prices the changes that the flags suppose or, with none, looks for those that would gain most. */
export async function whatIf(given: Settings, host: Host, stores: Stores): Promise<WhatIf> {
  const config = await loadConfig(given, host.workspace, host.root);
  const { target, histories, found, warnings } = await onlyHistory(given, config, host, stores);
  const { dagId, rules } = target;
  const { records, used } = found;

  requireSomethingToTime(lastOf(records.runs).tasks, rules);
  const estate = await histories.estateOf(records.environment);
  const history = prepareHistory(records, rules);
  const others = new Map(supposedByDag(given, history, estate));
  const hasEdits = [...others.values()].some((own) => own.length > 0);
  const trouble = supposedTrouble(others, history, estate);
  const edits = [...(others.get(history.key) ?? [])];
  others.delete(history.key);
  const question = { findings: [{ edits }], bounds: [], rules, estate, others, speaksForOthers: true };
  const { forecast, basis, gaps, breaks } = priceOn(history, question, undefined);
  breaks.push(...trouble.breaks);
  gaps.push(...trouble.gaps, ...historyGaps(basis.findings, basis.typical.tasks, history, rules));

  const { endTaskId } = rules;
  const drawn = {
    dagId,
    title: hasEdits ? 'a usual run with these changes' : 'a usual run',
    usual: basis.typical,
    edits,
    history: profilesOf(history),
    endTaskId,
    deadline: forecast.deadline,
  };
  return {
    dagId,
    forecast,
    hasEdits,
    bottleneck: bottleneckOf(applyEdits(basis.typical, edits), endTaskId, basis.chain),
    suggestions: hasEdits ? [] : suggestionsFor(basis, endTaskId),
    origin: used.origin,
    timeline: isDrawn(given) ? replayedTimeline(drawn) : undefined,
    warnings: [
      ...breaks.map((own) => written(breakSentence(own))),
      ...warnings,
      ...deadlineWarnings(rules, true),
      ...estateWarnings(history, estate),
      ...movedSensorWarnings(given.schedule ?? [], estate),
      ...moveWarnings(forecast),
      ...gaps.filter(({ kind }) => kind !== 'dates').map((gap) => written(gapSentence(gap))),
    ],
  };
}
