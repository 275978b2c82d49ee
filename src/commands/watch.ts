import type { Host } from '../job/host.js';
import { LongpoleError, messageOf } from '../model/errors.js';
import { shortId } from '../model/finding-ids.js';
import type { Miss } from '../model/review.js';
import type { Rules } from '../model/rules.js';
import type { WatchFinding } from '../model/watch.js';
import type { Ended, ProductionPage, WatchResult } from '../model/watch-result.js';
import { dayDrawings } from '../report/timeline/production.js';
import { loadConfig } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import { storedMemoryOf } from '../store/memory.js';
import type { BaselineStore } from '../store/store.js';
import { withKeptMisses } from '../verdict/review/miss-causes.js';
import { deadlineRecordOf } from '../verdict/run-cause/explain.js';
import { decideWatch } from '../verdict/watch/decide.js';
import {
  concluded,
  endedAmong,
  type Feedback,
  NO_FEEDBACK,
  type Findings,
  findingsOf,
  withoutNews,
} from '../verdict/watch/findings.js';
import { unaccountedFor } from '../verdict/watch/unaccounted.js';
import { periodFor, reviewOf } from './review.js';
import { explainMisses } from './review/misses.js';
import { Attributor } from './watch/attribution.js';
import { type Attribute, explainTroubles, findSteps, type FoundSteps } from './watch/findings.js';
import { ownersIn, withOwners } from './watch/owners.js';
import { acceptedBy, updatedHistory } from './watch/watched.js';

/** Where findings are told. */
export interface Audience {
  /** What has been said of them there. */
  listen(findings: readonly WatchFinding[], ended: readonly Ended[], hasHistory: boolean): Promise<Feedback>;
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
  const { ledger, keys, runlessIds, memory, storedMemory, absences, addition, urlOf, ...read } = await updatedHistory(
    settings,
    host,
    config,
    store,
  );

  const attributor = new Attributor(settings, host, config, ledger);
  const attribute: Attribute = (inquiry) => attributor.attributionOf(inquiry);
  const ownersOf = ownersIn(ledger, { root: host.root, dagsFolder: settings.dagsFolder }, attributor.warnings);
  const find = async (): Promise<{ steps: FoundSteps; found: Findings; misses: Miss[] }> => {
    const steps = await findSteps(keys, ledger, memory, attribute);
    const unexplained = findingsOf(steps.dags, ledger);
    const all = await withOwners(await explainTroubles(unexplained.all, steps, ledger, attribute), ownersOf);
    const lates = all.filter((finding) => finding.kind === 'late');
    const misses = await explainMisses(unexplained.deadlines, { ledger, dags: steps.dags, lates, attribute });
    const dags = withKeptMisses(steps.dags, unexplained.deadlines, misses);
    return { steps, found: { ...unexplained, all, dags }, misses };
  };
  const { steps, found, misses } = await find().catch(async (error: unknown) => {
    if (addition) await store.add(addition);
    throw error;
  });
  const ended = endedAmong(steps.dags, found.all);
  const onGitHub = (await audience?.listen(found.all, ended, read.missingHistory === undefined)) ?? NO_FEEDBACK;
  const unaccounted = unaccountedFor(onGitHub.listedIds, found, memory, absences);
  const named = acceptedBy(settings, [...found.all, ...unaccounted]);
  const feedback = { ...onGitHub, acceptedIds: new Set([...onGitHub.acceptedIds, ...named.ids]) };
  const remembered = addition && (memory ?? { atMs: 0, dags: new Map() });
  const { memory: next, ...findings } = concluded(found, remembered, feedback, read.nowMs);

  const warnings = [...read.warnings, ...steps.warnings, ...attributor.warnings, ...named.warnings];
  const { deadlines, watchedIds, youngIds, pending } = found;
  const judged = {
    ...read,
    ...findings,
    unaccounted: unaccounted.filter(({ id }) => !feedback.acceptedIds.has(shortId(id))),
    missingHistory: read.missingHistory && (feedback.hasSpoken ? 'lost' : read.missingHistory),
    deadlines,
    watchedIds,
    youngIds,
    pending,
  };
  const page = async (): Promise<ProductionPage> => {
    const { dags } = found;
    const rulesOf = (key: string): Rules => ledger.rulesOf(key);
    const records = [...deadlines, ...runlessIds.flatMap((key) => deadlineRecordOf(key, ledger) ?? [])];
    const reviewed = { ledger, keys, rulesOf, dags, records, misses, ownersOf, nowMs: read.nowMs };
    const review = await reviewOf(periodFor({}, reviewed), reviewed);
    return { review, days: () => dayDrawings(ledger, dags, misses, { urlOf }) };
  };
  const result: WatchResult = {
    ...judged,
    ...decideWatch({ ...judged, ledger, runlessIds, isFeedbackPartial: feedback.isPartial }),
    page,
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
