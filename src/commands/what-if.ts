import { supposedEdits } from '../edits/supposed/flags.js';
import { suggestionsFor } from '../edits/supposed/suggestions.js';
import { prepareHistory } from '../history/history.js';
import { requireSomethingToTime } from '../history/ignored.js';
import type { WhatIf } from '../model/forecast.js';
import { profilesOf, workloadsOf } from '../model/history.js';
import { lastOf } from '../model/lists.js';
import { bottleneckOf } from '../replay/bottleneck.js';
import { applyEdits } from '../replay/edits.js';
import { gapSentence } from '../report/gaps.js';
import { written } from '../report/phrase.js';
import { replayedTimeline } from '../report/timeline/replayed.js';
import { deadlineWarnings } from '../report/warnings.js';
import { type Host, isDrawn } from '../runs/host.js';
import { onlyHistory } from '../runs/only-history.js';
import { loadConfig } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import type { Stores } from '../store/store.js';
import { forecastOf } from '../verdict/forecast.js';
import { historyGaps } from '../verdict/gaps.js';

/** Prices the changes that the flags suppose or, with none, looks for those that would gain most. */
export async function whatIf(given: Settings, host: Host, stores: Stores): Promise<WhatIf> {
  const config = await loadConfig(given, host.workspace, host.root);
  const { target, histories, found, warnings } = await onlyHistory(given, config, host, stores);
  const { dagId, rules } = target;
  const { records, used } = found;

  requireSomethingToTime(lastOf(records.runs).tasks, rules);
  const history = prepareHistory(records, rules);
  const edits = supposedEdits(given, lastOf(history.runs).workload);
  const estate = await histories.estateOf(history.environment);
  const { forecast, basis } = forecastOf(history, { findings: [{ edits }], bounds: [], rules, estate });

  const gaps = historyGaps(basis.findings, basis.typical.tasks, history, rules);

  const title = edits.length > 0 ? 'a usual run with these changes' : 'a usual run';
  const { endTaskId } = rules;
  const drawn = {
    dagId,
    title,
    usual: basis.typical,
    edits,
    history: profilesOf(history),
    endTaskId,
    deadline: forecast.deadline,
  };
  return {
    dagId,
    forecast,
    edits,
    bottleneck: bottleneckOf(applyEdits(basis.typical, edits), endTaskId),
    suggestions: edits.length > 0 ? [] : suggestionsFor(workloadsOf(history), endTaskId),
    origin: used.origin,
    timeline: isDrawn(given) ? replayedTimeline(drawn) : undefined,
    warnings: [...warnings, ...deadlineWarnings(rules, true), ...gaps.map((gap) => written(gapSentence(gap)))],
  };
}
