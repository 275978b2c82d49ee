import { max } from 'd3-array';
import { LongpoleError, messageOf } from '../model/errors.js';
import { shortId } from '../model/finding-ids.js';
import { recordedIn } from '../model/history.js';
import type { Drawing } from '../model/timeline.js';
import type { WatchFinding, WatchResult } from '../model/watch.js';
import { dayDrawings } from '../report/timeline/production.js';
import { Attributor } from './watch/attribution.js';
import { findSteps } from './watch/findings.js';
import type { Host } from '../job/host.js';
import { acceptedBy, updatedHistory } from './watch/watched.js';
import { loadConfig } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import { storedMemoryOf } from '../store/format.js';
import type { BaselineStore } from '../store/store.js';
import { concluded, type Feedback, NO_FEEDBACK, review, withoutNews } from '../verdict/watch/review.js';
import { unaccountedFor } from '../verdict/watch/unaccounted.js';

/** Where findings are told. */
export interface Audience {
  /** What has been said of them there. */
  listen(findings: readonly WatchFinding[], hasHistory: boolean): Promise<Feedback>;
  /** Returns false after a failure that the next job may not meet. */
  tell(result: WatchResult): Promise<boolean>;
}

/** Records production's new runs, and finds what has changed in them. With no Airflow, it only reads the store. */
export async function watch(
  settings: Settings,
  host: Host,
  store: BaselineStore,
  audience?: Audience,
): Promise<WatchResult> {
  const config = await loadConfig(settings, host.workspace, host.root);
  const { ledger, keys, idOf, nowOf, unheldIds, memory, storedMemory, absences, addition, urlOf, ...read } =
    await updatedHistory(settings, host, config, store);
  const attributor = new Attributor(settings, host, config);
  const steps = await findSteps(keys, ledger, memory, (step, key, file) =>
    attributor.attributionOf(step, idOf(key), file),
  ).catch(async (error: unknown) => {
    if (addition) await store.add(addition);
    throw error;
  });
  const reviewed = review(steps.dags, ledger, nowOf);

  const onGitHub = (await audience?.listen(reviewed.all, read.missingHistory === undefined)) ?? NO_FEEDBACK;
  const unaccounted = unaccountedFor(onGitHub.listedIds, reviewed, memory, absences);
  const named = acceptedBy(settings, [...reviewed.all, ...unaccounted]);
  const feedback = { ...onGitHub, acceptedIds: new Set([...onGitHub.acceptedIds, ...named.ids]) };
  const remembered = addition && (memory ?? { atMs: 0, dags: new Map() });
  const { memory: next, ...findings } = concluded(reviewed, remembered, feedback, read.nowMs);

  const warnings = [...read.warnings, ...steps.warnings, ...attributor.warnings, ...named.warnings];
  const { deadlines, watchedIds, youngIds, failingIds, nextDayIds, pending } = reviewed;
  const newestMs = max(keys, (key) => max(recordedIn(key, ledger), ({ endMs }) => endMs));
  const untilMs = max(keys, (key) => nowOf(key)?.ms) ?? read.nowMs;
  const drawings = (): Drawing[] => dayDrawings(ledger, steps.dags, untilMs, urlOf);
  const result: WatchResult = {
    ...read,
    ...findings,
    unaccounted: unaccounted.filter(({ id }) => !feedback.acceptedIds.has(shortId(id))),
    missingHistory: read.missingHistory && (feedback.hasSpoken ? 'lost' : read.missingHistory),
    isFeedbackPartial: feedback.isPartial,
    drawings,
    deadlines,
    watchedIds,
    youngIds,
    failingIds,
    nextDayIds,
    silentIds: [...new Set([...reviewed.silentIds, ...unheldIds])],
    pending,
    newestMs,
    warnings,
  };

  const isTold = (await audience?.tell(result)) ?? true;
  if (!addition) return result;
  const kept = { loaded: storedMemory, next: storedMemoryOf(isTold ? next : withoutNews(next, result.newIds)) };
  try {
    return { ...result, warnings: [...warnings, ...(await store.add({ ...addition, watch: kept }))] };
  } catch (error) {
    if (!(error instanceof LongpoleError)) throw error;
    return { ...result, errors: [...result.errors, messageOf(error)] };
  }
}
