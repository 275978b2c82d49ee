import pLimit from 'p-limit';
import { readAllPools } from '../airflow/pools.js';
import { ReadAhead } from '../airflow/read-ahead.js';
import { Session } from '../airflow/session.js';
import { runUrl } from '../airflow/urls.js';
import { connect } from '../job/connect.js';
import type { Host } from '../job/host.js';
import { importErrorOf } from '../job/import-errors.js';
import { liveKeysFinder, requireDag, type Target } from '../job/select.js';
import { select } from '../job/selection.js';
import { messageOf } from '../model/errors.js';
import type { DagFacts } from '../model/facts.js';
import { messageIn } from '../model/quoting.js';
import type { RecordResult } from '../model/result.js';
import type { Config } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import type { Baseline } from '../store/baseline.js';
import { instancesIn, MOST_RUNS } from '../store/retention.js';
import type { Addition } from '../store/store.js';
import { LinkReader } from './links.js';
import { RunLister } from './listing.js';
import { runsToRecord } from './locate.js';
import { notRecorded, type Recorded, recordSamples } from './record-dag.js';
import { recordDays, runsToRead } from './record-days.js';
import { Sampling } from './sampling.js';

export interface Recording {
  result: RecordResult;
  addition: Addition;
  /** Airflow's time as it began. */
  nowMs: number;
  urlOf: (dagId: string, runId: string) => string;
}

/** Whether a recording is of whole days, and not of a few samples. */
function takesDays({ runs = 1, trigger, dagRunId, commit }: Settings): boolean {
  return runs >= MOST_RUNS && !trigger && !dagRunId && commit === undefined;
}

/** Reads the runs that a baseline lacks. It stores nothing. */
export async function readNewRuns(
  settings: Settings,
  host: Host,
  config: Config,
  baseline: Baseline,
): Promise<Recording> {
  const session = await connect(settings, host);
  const { nowMs } = session;
  const { targets, broken, unclaimed, warnings } = await select(session, settings, host, config);
  const sampling = await Sampling.open(session, settings, host);
  const links = settings.external ? new LinkReader(session) : undefined;
  const pools = takesDays(settings) ? await readAllPools(session) : undefined;
  const job = { session, sampling, links, settings, baseline };
  const dags = await (takesDays(settings) ? daysOfEach(targets, job) : samplesOfEach(targets, job));
  host.signal.throwIfAborted();
  for (const { name, error } of broken) {
    dags.push(
      notRecorded(
        { dagId: name, baselineKey: name },
        `${name} cannot be imported: ${messageIn(error)}`,
        'import-error',
      ),
    );
  }

  const facts = new Map<string, DagFacts>();
  for (const dag of dags) if (dag.facts) facts.set(dag.baselineKey, dag.facts);
  if (unclaimed.length > 0)
    warnings.unshift({ kind: 'unclaimed', files: unclaimed, wasParsed: settings.python !== undefined });
  return {
    result: { dags, warnings: [...warnings, ...(links?.warnings ?? []), ...dags.flatMap((dag) => dag.warnings)] },
    addition: {
      facts,
      pools: pools && { ...pools, atMs: nowMs },
      findLiveKeys: liveKeysFinder(session, settings, config),
    },
    nowMs,
    urlOf: (dagId, runId) => runUrl(session, dagId, runId),
  };
}

interface Job {
  session: Session;
  sampling: Sampling;
  links?: LinkReader;
  settings: Settings;
  baseline: Baseline;
}

function importError(target: Target, error: string): Recorded {
  return notRecorded(target, `Airflow cannot import ${target.dagId}: ${messageIn(error)}`, 'import-error');
}

function samplesOfEach(targets: Target[], { sampling, links, settings, baseline }: Job): Promise<Recorded[]> {
  return sampling.forEachDag<Recorded>(targets, {
    // A commit is said of the newest runs, and would be untrue of older ones.
    locate: settings.commit === undefined ? runsToRecord : undefined,
    sample: async (sampler) => {
      const recorded = await recordSamples(
        sampler,
        baseline.factsOf(sampler.target.baselineKey),
        settings,
        sampling.inner,
        links,
      );
      if (settings.trigger) await sampling.proofOf(sampler);
      return recorded;
    },
    importError,
    error: notRecorded,
  });
}

/** All are listed before any is read, so that one request can bring the instances of many DAGs. */
async function daysOfEach(
  targets: Target[],
  { session, sampling, links, settings, baseline }: Job,
): Promise<Recorded[]> {
  const limit = pLimit(settings.maxParallel);
  const storedOf = ({ baselineKey }: Target): DagFacts => baseline.factsOf(baselineKey);
  // A key that another DAG has had says nothing of this one's runs so far.
  const continuedOf = (target: Target): DagFacts =>
    storedOf(target).dagId === target.dagId
      ? storedOf(target)
      : { ...storedOf(target), listedMs: undefined, graph: undefined };
  const lister = await RunLister.open(
    session,
    new Map(targets.filter(({ dag }) => dag).map((target) => [target.dagId, continuedOf(target)])),
  );
  const listed = await limit.map(targets, async (target) => {
    try {
      const dag = await requireDag(session, target.dagId, target.dag);
      return { target, dag, listing: await lister.listingOf(dag, continuedOf(target), settings.runs ?? MOST_RUNS) };
    } catch (error) {
      return { target, error: messageOf(error) };
    }
  });

  const readAhead = new ReadAhead(session);
  for (const { target, listing } of listed) {
    const newest = storedOf(target).profiles.at(-1);
    if (listing && newest) readAhead.expect(runsToRead(listing, storedOf(target)), instancesIn(newest));
  }
  const readers = {
    session,
    readAhead,
    mostRuns: settings.runs ?? MOST_RUNS,
    inner: sampling.inner,
    links,
    withFacts: sampling.withFacts.bind(sampling),
  };
  return limit.map(listed, async ({ target, dag, listing, error }): Promise<Recorded> => {
    try {
      const broken = await importErrorOf(session, sampling.sources, target.dagId, target.dag);
      const recorded = listing
        ? await recordDays(target, dag, continuedOf(target), listing, readers)
        : notRecorded(target, error);
      return broken ? { ...importError(target, broken.error), facts: recorded.facts } : recorded;
    } catch (failure) {
      return notRecorded(target, messageOf(failure));
    }
  });
}
