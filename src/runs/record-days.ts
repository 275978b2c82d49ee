import { sort } from 'd3-array';
import { ReadAhead } from '../airflow/read-ahead.js';
import { RunReader } from '../airflow/reader.js';
import { withoutDetail } from '../airflow/retries.js';
import { Session } from '../airflow/session.js';
import { readSetup } from '../airflow/setup.js';
import type { Target } from '../job/select.js';
import { zoneOf } from '../model/deadline.js';
import type { DagFacts } from '../model/facts.js';
import type { Profile } from '../model/profile.js';
import { type Dag, type DagRun, isFinished, type RunRecord } from '../model/run.js';
import { retainedProfiles, samplesAmong } from '../store/retention.js';
import { analyseEarlier } from '../trace/analysis.js';
import { unreadRunOf } from '../trace/outcome.js';
import { InnerReader } from './inner.js';
import { LinkReader } from './links.js';
import type { Listing } from './listing.js';
import { noFinishedRun } from './locate.js';
import { type Recorded, recordedRunOf, type RunReport, sortedOut, withContext } from './record-dag.js';
import { missingRowsIn } from './sampler.js';

/** What all DAGs of one recording share. */
export interface Readers {
  session: Session;
  readAhead: ReadAhead;
  inner: InnerReader;
  links?: LinkReader;
  /** A first job may be asked for more runs than a history keeps, to learn their days and causes. */
  mostRuns: number;
  /** Adds what is known of a run from outside Airflow's record of it. */
  withFacts: (profile: Profile, target: Target, dag: Dag) => Profile;
}

/** After this many in a row, it is Airflow that is at fault, and not some runs. */
const MOST_UNREADABLE = 3;

/** Those of a listing that the history lacks, or has only in part or as they were before. */
export function runsToRead({ runs }: Listing, stored: DagFacts): DagRun[] {
  const known = new Map(runs.length > 0 ? stored.runs.map((run) => [run.runId, run]) : []);
  return runs.filter(({ runId, endMs }) => {
    const run = known.get(runId);
    // An older line's end is rounded.
    return !run || run.unread || endMs === null || run.endMs === null || Math.abs(run.endMs - endMs) >= 1000;
  });
}

/** Records all that has become of a DAG's runs since the last job. What Airflow fails to give is marked for the next. */
export async function recordDays(
  target: Target,
  dag: Dag,
  stored: DagFacts,
  listing: Listing,
  readers: Readers,
): Promise<Recorded> {
  const { dagId, baselineKey, rules } = target;
  const { session, links, inner } = readers;
  const reader = new RunReader(session, dag, readers.readAhead, stored.graph);
  const wanted = runsToRead(listing, stored);
  const { records, error = listing.error } = await readEach(reader, wanted);
  const linked = (await links?.linksOf(records)) ?? [];

  const seenMs = session.nowMs;
  const keepsTasks = rules.deadline !== undefined && (rules.endTaskId !== undefined || rules.ignores !== undefined);
  const runs = new Map(wanted.map((run) => [run.runId, unreadRunOf(run, seenMs)]));
  for (const [index, record] of records.entries())
    runs.set(record.run.runId, recordedRunOf(record, linked[index], links, seenMs, keepsTasks));
  const listedIds = new Set(listing.runs.map(({ runId }) => runId));
  // A run that is neither going nor has ended was deleted.
  for (const run of listing.error === undefined ? stored.runs : []) {
    if (run.outcome === 'going' && !listedIds.has(run.runId))
      runs.set(run.runId, { ...run, outcome: 'marked-by-hand', endMs: seenMs, seenMs: undefined, unread: undefined });
  }

  const all = [...stored.runs, ...runs.values()];
  const dated = await readSetup(session, dag, {
    last: stored.setups.at(-1),
    hasNewVersion: reader.graph?.version !== stored.graph?.version,
    duesMs: sort(new Set(all.filter(({ runType }) => runType === 'scheduled').map(({ dueMs }) => dueMs))),
    zone: rules.deadline && zoneOf(rules.deadline),
  });
  const samples = records.flatMap((record, index) => {
    if (!isFinished(record.run)) return [];
    const sample = withContext(analyseEarlier(record, rules.endTaskId), dated.setup, linked[index]);
    return { ...sample, profile: readers.withFacts(sample.profile, target, dag) };
  });
  const { fit, unfit, reports } = sortedOut(samples);
  // No log is read for a run whose tasks the job will not use.
  const kept = new Set(
    retainedProfiles(
      sort([...stored.profiles, ...fit.map(({ profile }) => profile)], ({ endMs }) => endMs),
      1,
      readers.mostRuns,
    ),
  );
  const added = await inner.withSteps(
    fit.filter(({ profile }) => kept.has(profile)),
    stored.profiles,
    true,
  );
  const filled = await inner.withLackingLogs(dagId, [...stored.profiles.filter((run) => kept.has(run)), ...added]);

  const facts: DagFacts = {
    dagId,
    runs: [...runs.values()],
    profiles: [...added, ...unfit, ...filled],
    coverage: listing.covered ? [listing.covered] : [],
    listedMs: listing.covered?.endMs ?? stored.listedMs,
    setups: [dated],
    graph: reader.graph,
    taskSettings: reader.taskSettings,
  };
  const known = samplesAmong(stored.profiles).filter(({ runId }) => !runs.has(runId));
  reports.unshift(...known.map(({ runId }): RunReport => ({ runId, outcome: 'known' })));
  const recorded = { dagId, baselineKey, runs: reports, keepsAll: true, facts, warnings: [] };
  if (error !== undefined) return { ...recorded, error, problem: 'unread' };
  const hasFinished = all.some(({ outcome }) => outcome !== 'going');
  return hasFinished ? recorded : { ...recorded, error: noFinishedRun(dagId), problem: 'no-runs' };
}

/** One run that cannot be read costs only itself. */
async function readEach(reader: RunReader, runs: readonly DagRun[]): Promise<{ records: RunRecord[]; error?: string }> {
  const records: RunRecord[] = [];
  let error: string | undefined;
  let failures = 0;
  for (const [index, run] of runs.entries()) {
    const next = reader.isExpecting(run) ? [] : runs.slice(index + 1);
    const record = await reader.read(run, next).catch(withoutDetail((why) => (error ??= why)));
    if (record?.missingRows) error ??= missingRowsIn(record);
    if (record?.missingRows === 0) records.push(record);
    failures = record ? 0 : failures + 1;
    if (failures === MOST_UNREADABLE) break;
  }
  return { records, error };
}
