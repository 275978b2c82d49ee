import { max, min } from 'd3-array';
import { keepHeapSmall } from '../job/heap.js';
import type { Host } from '../job/host.js';
import { connect } from '../job/connect.js';
import { dagsFor, targetsAmong } from '../job/select.js';
import { zoneOf } from '../model/deadline.js';
import { LongpoleError } from '../model/errors.js';
import { KEPT_DAYS } from '../model/history.js';
import { dateOf, daysIn, periodBefore, periodOf } from '../model/period.js';
import type { Trends } from '../model/result.js';
import type { Period } from '../model/review.js';
import type { Warning } from '../model/warning.js';
import { dayDrawings } from '../report/timeline/production.js';
import { type Config, isGlob, loadConfig } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import { memoryStore } from '../store/in-memory.js';
import type { BaselineStore, Stored, Stores } from '../store/store.js';
import { deadlineRecordOf } from '../verdict/run-cause/explain.js';
import { periodFor, type Reviewed, reviewOf, withNewestDays } from './review.js';
import { oneDag, type Selected } from './review/dag-trends.js';
import { explainMisses } from './review/misses.js';
import { Attributor } from './watch/attribution.js';
import { ownersIn } from './watch/owners.js';
import { updatedHistory } from './watch/watched.js';

/** A review holds the whole history while it replays many nights, so it spends some time to keep its peak low. */
const HEAP_GROWING_PERCENT = 20;

/** Reviews the deadlines of some DAGs or of all. Of one DAG, it also shows how each task's time has moved. */
export async function trends(settings: Settings, host: Host, stores: Stores): Promise<Trends> {
  keepHeapSmall(HEAP_GROWING_PERCENT);
  const config = await loadConfig(settings, host.workspace, host.root);
  const { ledger, keys, rulesOf, memory, dag, urlOf, warnings } = await select(settings, config, host, stores);
  if (!ledger) return { dag, warnings };

  const dags = withNewestDays(keys, ledger, memory);
  const records = keys.flatMap((key) => deadlineRecordOf(key, ledger, [], rulesOf(key)) ?? []);
  const attributor = new Attributor(settings, host, config, ledger);
  const misses = await explainMisses(records, {
    ledger,
    dags,
    attribute: (inquiry) => attributor.attributionOf(inquiry),
  });
  const ownersOf = ownersIn(ledger, { root: host.root, dagsFolder: settings.dagsFolder }, attributor.warnings);
  const reviewed = { ledger, keys, rulesOf, dags, records, misses, ownersOf, nowMs: host.nowMs ?? Date.now() };
  const isAsked = settings.since !== undefined || settings.until !== undefined;
  const period = periodFor(settings, reviewed);
  const review = await reviewOf(settings.dagId && dag && !isAsked ? allDaysOf(reviewed, period) : period, reviewed);
  const days: Trends['days'] = () => dayDrawings(ledger, dags, misses, { period: review.period, urlOf });
  return { review, days, dag, warnings: [...warnings, ...attributor.warnings] };
}

/** The one DAG that dag-id names is reviewed on all that is known of it. */
function allDaysOf({ records }: Reviewed, usual: Period): Period {
  const dates = records.flatMap(({ occurrences, deadline }) =>
    occurrences.map(({ deadlineMs }) => dateOf(deadlineMs, zoneOf(deadline))),
  );
  return { since: min(dates) ?? usual.since, until: max([usual.until, ...dates])! };
}

async function select(settings: Settings, config: Config, host: Host, stores: Stores): Promise<Selected> {
  const source = stores.production ?? stores.baseline;
  const stored = await source?.load(true);
  if (!stored && settings.airflowUrl === undefined)
    throw new LongpoleError('trends needs a history. Set production-file, baseline-file or airflow-url.');
  const load = (): Promise<Stored> => Promise.resolve(stored!);
  const store: BaselineStore = { ...memoryStore('Airflow'), ...(stored && { load }) };
  if (await isOfOneDag(settings, config, host, stored))
    return oneDag(settings, config, host, stored ? { [stores.production ? 'production' : 'baseline']: store } : {});

  // The Airflow of the environment may be staging, whose runs would pass for production's.
  const read = await updatedHistory(
    stored
      ? { ...settings, airflowUrl: undefined }
      : { ...settings, runs: settings.runs ?? daysAskedFor(settings, host) },
    host,
    config,
    store,
  );
  const { ledger, runlessIds, errors, warnings } = read;
  // The review itself tells of a deadline with no runs, and other DAGs with none are nothing to it.
  const isOfReview = ({ kind }: Warning): boolean => kind !== 'not-in-history' || settings.dagId !== undefined;
  return {
    ...read,
    keys: [...read.keys, ...runlessIds],
    rulesOf: (key) => ledger.rulesOf(key),
    warnings: [...errors.map((message) => ({ kind: 'error', message }) as const), ...warnings.filter(isOfReview)],
  };
}

/** So many runs of a nightly DAG reach back to the period before the one that is asked for. */
function daysAskedFor(settings: Settings, { nowMs = Date.now() }: Host): number | undefined {
  if (!settings.since && !settings.until) return undefined;
  const today = dateOf(nowMs);
  return Math.min(KEPT_DAYS, daysIn({ since: periodBefore(periodOf(settings, today, today)).since, until: today }));
}

async function isOfOneDag(
  settings: Settings,
  config: Config,
  host: Host,
  stored: Stored | undefined,
): Promise<boolean> {
  const { dagId } = settings;
  if (dagId?.length === 1 && !isGlob(dagId[0]!)) return true;
  if (!stored && !dagId) return false;
  const baseline = stored?.baseline.underIds();
  const ids = baseline?.keys() ?? (await dagsFor(await connect(settings, host), dagId!)).map((dag) => dag.dagId);
  const [only, ...others] = dagId ? targetsAmong(ids, [], settings, config).map((target) => target.dagId) : ids;
  // A DAG whose every run failed has no times to show, and has a review all the same.
  return only !== undefined && others.length === 0 && baseline?.get(only)?.length !== 0;
}
