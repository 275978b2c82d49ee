import { min, sort } from 'd3-array';
import { findDag } from '../airflow/dags.js';
import { USUAL_PAGE } from '../airflow/paging.js';
import { RunReader } from '../airflow/reader.js';
import { withoutDetail } from '../airflow/retries.js';
import { RunList } from '../airflow/run-list.js';
import { listRuns } from '../airflow/runs.js';
import { Session } from '../airflow/session.js';
import { readSetup } from '../airflow/setup.js';
import { ledgerOf } from '../ledger/ledger.js';
import { zoneOf } from '../model/deadline.js';
import type { DagFacts } from '../model/facts.js';
import type { Ledger } from '../model/ledger.js';
import type { DagLink, Profile } from '../model/profile.js';
import type { Rules } from '../model/rules.js';
import { wasStartedForReview } from '../model/run-ids.js';
import { type DagRun, isFinished, type RunRecord } from '../model/run.js';
import { DAY_MS, HOUR_MS, type Span } from '../model/time.js';
import { Baseline } from '../store/baseline.js';
import { analyseEarlier } from '../trace/analysis.js';
import { unreadRunOf } from '../trace/outcome.js';
import { LinkReader } from './links.js';
import { recordedRunOf, sortedOut, withContext } from './record-dag.js';

/** Each costs some five requests, at a time when Airflow may be in trouble. */
const MOST_DAGS = 12;
/** Besides those that are asked about, so many runs of each DAG are read whole: enough for a rescue, and for the newest night. */
const MOST_RUNS_READ = 4;

/**
 * The ledger around some runs that have been read, with the DAGs that start them. Other runs are only listed, and stay
 * unread unless `stored` has them. `records` are oldest first.
 */
export async function fetchedLedger(
  reader: RunReader,
  records: readonly RunRecord[],
  rulesOf: (dagId: string) => Rules,
  stored = Baseline.EMPTY,
): Promise<Ledger> {
  const { session } = reader;
  const { nowMs } = session;
  const links = new LinkReader(session, true);
  const fromMs = (records[0]?.run.dueMs ?? nowMs) - DAY_MS + HOUR_MS;
  const facts = new Map<string, DagFacts>();
  const reached = new Map([[reader.dag.dagId, new Set<string>()]]);
  // The loop also visits what it adds.
  for (const [dagId, originIds] of reached) {
    const isFirst = dagId === reader.dag.dagId;
    const dag = isFirst ? reader.dag : await findDag(session, dagId).catch(withoutDetail());
    if (!dag) continue;
    const dagReader = isFirst ? reader : new RunReader(session, dag);
    const listed = await runsSince(dagReader.list, fromMs, session);
    const read = isFirst ? [...records] : [];
    const wanted = listed.runs.filter(
      ({ dueMs, runId }) => (dueMs ?? nowMs) >= fromMs && !read.some(({ run }) => run.runId === runId),
    );
    const anchorMs = records.at(-1)?.run.dueMs ?? nowMs;
    const nearest = sort(
      wanted,
      ({ runId }) => Number(!originIds.has(runId)),
      ({ dueMs }) => Math.abs((dueMs ?? nowMs) - anchorMs),
    );
    const chosen = [...new Set([...nearest.slice(0, originIds.size + MOST_RUNS_READ - 1), ...wanted.slice(-1)])];
    for (const [index, run] of chosen.entries())
      read.push(...[(await dagReader.read(run, chosen.slice(index + 1)).catch(withoutDetail())) ?? []].flat());

    const linked = await links.linksOf(read);
    const runs = new Map(listed.runs.map((run) => [run.runId, unreadRunOf(run, nowMs)]));
    for (const [index, record] of read.entries())
      runs.set(record.run.runId, recordedRunOf(record, linked[index], links, nowMs, true));
    const profiles = read.flatMap((record, index) => (isFinished(record.run) ? profileFor(record, linked[index]) : []));
    const duesMs = sort(listed.runs.flatMap(({ runType, dueMs }) => (runType === 'scheduled' ? (dueMs ?? []) : [])));
    const dated = await readSetup(session, dag, { duesMs, zone: zoneOf(rulesOf(reader.dag.dagId).deadline) });
    facts.set(dagId, {
      dagId,
      runs: [...runs.values()],
      profiles,
      coverage: listed.coverage,
      listedMs: nowMs,
      setups: [dated],
    });
    for (const { origin } of runs.values()) {
      if (origin && (reached.has(origin.dagId) || reached.size < MOST_DAGS))
        reached.set(origin.dagId, (reached.get(origin.dagId) ?? new Set<string>()).add(origin.runId));
    }
  }
  return ledgerOf(stored.with(Baseline.ofFacts(facts)), 'production', rulesOf, { nowMs });
}

function profileFor(record: RunRecord, links: readonly DagLink[] | undefined): Profile[] {
  const { fit, unfit } = sortedOut([withContext(analyseEarlier(record), undefined, links)]);
  return [...fit.map(({ profile }) => profile), ...unfit];
}

/** The newest hundred, oldest first, and the hundred after a moment if those do not reach back to it. */
async function runsSince(
  list: RunList,
  fromMs: number,
  session: Session,
): Promise<{ runs: DagRun[]; coverage: Span[] }> {
  const { nowMs } = session;
  const spanOf = (runs: readonly DagRun[], endMs: number): Span[] =>
    runs.length > 0 ? [{ startMs: min(runs.filter(isFinished), ({ dueMs }) => dueMs) ?? fromMs, endMs }] : [];
  const recent = await list.recent();
  const untilMs = fromMs + 3 * DAY_MS;
  const isShort = recent.length >= USUAL_PAGE && (spanOf(recent, nowMs)[0]?.startMs ?? 0) > fromMs + DAY_MS - HOUR_MS;
  const older = isShort
    ? await listRuns(session, list.dagId, { endedFromMs: fromMs, endedByMs: untilMs }).catch(withoutDetail())
    : [];
  const runs = new Map(
    [...(older ?? []), ...recent].filter((run) => !wasStartedForReview(run)).map((run) => [run.runId, run]),
  );
  return {
    runs: sort(runs.values(), ({ dueMs }) => dueMs),
    coverage: [...spanOf(older ?? [], Math.min(untilMs, nowMs)), ...spanOf(recent, nowMs)],
  };
}
