import { max } from 'd3-array';
import { staleWarnings } from '../../history/staleness.js';
import { LongpoleError, StatusError } from '../../model/errors.js';
import { type Identity, shortId } from '../../model/finding-ids.js';
import { type Ledger, profilesOf } from '../../model/history.js';
import { suggest } from '../../model/suggest.js';
import { DAY_MS } from '../../model/time.js';
import { type Memory, nameOf, type WatchResult } from '../../model/watch.js';
import { deadlineWarnings, missingProductionWarning } from '../../report/warnings.js';
import { type Config, isGlob, settingsFor, strayKeys } from '../../settings/config.js';
import type { Settings } from '../../settings/schema.js';
import { Baseline, type StoredMemory } from '../../store/baseline.js';
import { MOST_RUNS } from '../../store/retention.js';
import type { Addition, BaselineStore } from '../../store/store.js';
import type { Now } from '../../verdict/watch/deadline-runs.js';
import type { Absences } from '../../verdict/watch/unaccounted.js';
import { Histories } from '../histories.js';
import type { Host } from '../../job/host.js';
import { readNewRuns } from '../../runs/recording.js';
import { targetsAmong } from '../../job/select.js';

/** A DAG that has gone is told of if it ran within this many days of the last job, as a weekly one did. */
const MISSED_DAYS = 8;

/** Production's history with its newest runs, and how the reading of those went. */
export interface Watched extends Pick<WatchResult, 'recorded' | 'unreadIds' | 'errors' | 'warnings'> {
  ledger: Ledger;
  /** Those of the DAGs that are watched. */
  keys: string[];
  idOf: (key: string) => string;
  /** Those with a deadline that are gone or have no run, or whose runs stopped long ago in a history that was only read. */
  unheldIds: string[];
  /** Undefined if Airflow failed. */
  nowOf: (key: string) => Now | undefined;
  nowMs: number;
  memory?: Memory;
  /** The same, as it was stored. */
  storedMemory?: StoredMemory;
  missingHistory?: WatchResult['missingHistory'];
  absences: Absences;
  /** Absent if Airflow was not asked. */
  addition?: Addition;
  urlOf?: (key: string, runId: string) => string;
}

export async function updatedHistory(
  given: Settings,
  host: Host,
  config: Config,
  store: BaselineStore,
): Promise<Watched> {
  const settings = { ...given, dagId: given.dagId ?? ['*'] };
  // Without the findings that stand and those that were accepted, a job would tell wrongly and store that.
  const stored = await store.load(true).catch((error: unknown) => {
    if (!(error instanceof StatusError)) throw error;
    throw new LongpoleError(`${error.message} Nothing was judged or stored, so the history is as it was.`);
  });
  if (stored.isMissing && settings.airflowUrl === undefined)
    throw new LongpoleError(missingProductionWarning(stored.origin));
  const memory = stored.baseline.watch?.memory();

  // The DAGs are loaded later, and only at the commits that a finding needs.
  const recording = {
    ...settings,
    external: true,
    runs: Math.max(MOST_RUNS, settings.runs ?? 0),
    python: undefined,
    changedOnly: false,
  };
  const read =
    settings.airflowUrl === undefined ? undefined : await readNewRuns(recording, host, config, stored.baseline);
  const baseline = stored.baseline.with(Baseline.of(read?.addition.runs ?? new Map()));
  const whole = { load: () => Promise.resolve({ ...stored, baseline }) };
  const ledger = await new Histories({ production: whole }, settings, config, host).ledgerOf('production');

  const dags: { dagId: string; baselineKey: string; error?: string }[] =
    read?.result.dags ?? targetsAmong(baseline.keys(), [], settings, config);
  const keyOf = ({ dagId, baselineKey }: (typeof dags)[number]): string =>
    baseline.has(baselineKey) ? baselineKey : dagId;
  const known = dags.filter((dag) => baseline.has(keyOf(dag)));
  const failed = dags.filter(({ error }) => error !== undefined);
  if (known.length === 0) {
    const hint =
      failed[0]?.error?.replace(/(?<=has no finished run).*/, ' yet.') ??
      `Check dag-id.${suggest(dags[0]?.dagId ?? '', baseline.keys())}`;
    throw new LongpoleError(`There is no run to watch. ${hint}`);
  }

  // Under a glob, some DAG has always yet to run, and some file does not import.
  const unread = failed.filter(({ error = '' }) => !/has no finished run|cannot import/.test(error));
  const ids = new Map(known.map((dag) => [keyOf(dag), dag.dagId]));
  const nowMs = host.nowMs ?? read?.nowMs ?? Date.now();
  const advice = read
    ? 'Airflow has no later one that went well.'
    : 'Either the DAG or the job that records it has stopped.';
  const isGone = (key: string): boolean =>
    !dags.some((dag) => keyOf(dag) === key) &&
    (memory?.atMs ?? nowMs) - (baseline.all(key).at(-1)?.endMs ?? 0) < MISSED_DAYS * DAY_MS;
  const gone = read && given.dagId === undefined ? baseline.keys().filter(isGone) : [];
  const stalenessOf = (key: string): string[] => {
    const history = ledger.historyOf(key);
    return history ? staleWarnings(key, profilesOf(history), nowMs, advice) : [];
  };
  const hasDeadline = (key: string): boolean => ledger.rulesOf(key).deadline !== undefined;
  const held = [...ids.keys()].filter(hasDeadline).map((key) => ({ key, staleness: stalenessOf(key) }));
  const ofDeadlines = held.flatMap(({ key, staleness }) => [
    ...deadlineWarnings(ledger.rulesOf(key), true),
    ...staleness,
  ]);
  // An entry of the config file may be for a DAG whose file does not import, or is gone.
  const configured = given.dagId === undefined ? Object.keys(config).filter((name) => !isGlob(name)) : [];
  const isWatched = (dagId: string): boolean =>
    known.some((dag) => dag.dagId === dagId) || ids.has(settingsFor(dagId, settings, config).baselineKey);
  const runless = [...dags.map(({ dagId }) => dagId), ...configured].filter(
    (dagId) => !isWatched(dagId) && !read?.pausedIds.has(dagId),
  );
  const stale = read ? [] : held.filter(({ staleness }) => staleness.length > 0).map(({ key }) => key);
  const newestMs = max(baseline.keys(), (key) => baseline.newestMs(key)) ?? 0;
  const warnings = [
    ...(stored.origin.source === 'artifact' && !stored.isMissing ? stored.warnings : []),
    ...(read?.result.warnings ?? strayKeys(config, baseline.keys())),
    ...failed.flatMap((dag) => (known.includes(dag) && !unread.includes(dag) ? (dag.error ?? []) : [])),
    ...dags.flatMap(({ dagId }) =>
      read || [...ids.values()].includes(dagId) ? [] : `The history has no run of ${dagId}.`,
    ),
    ...gone.map((key) => `Airflow no longer has ${key}. If it was renamed, its history starts anew.`),
    ...new Set(ofDeadlines),
  ];
  return {
    ledger,
    keys: [...ids.keys()],
    idOf: (key) => ids.get(key) ?? key,
    nowOf: (key) => {
      if (!read) return { ms: Math.max(newestMs, memory?.dags.has(key) ? memory.atMs : 0) };
      if (unread.some(({ baselineKey }) => baselineKey === key)) return undefined;
      return { ms: nowMs, isPaused: read.pausedIds.has(ids.get(key) ?? key) };
    },
    unheldIds: [...runless, ...gone, ...stale].filter(hasDeadline),
    nowMs,
    memory,
    storedMemory: stored.baseline.watch,
    missingHistory: stored.hasExpired ? 'lost' : stored.isMissing ? 'new' : undefined,
    absences: { goneKeys: gone, unreadKeys: unread.map(keyOf) },
    addition: read?.addition,
    urlOf: read && ((key, runId) => read.urlOf(ids.get(key) ?? key, runId)),
    recorded: read?.result,
    unreadIds: unread.map(({ dagId }) => dagId),
    errors: [...new Set(unread.flatMap(({ error }) => error ?? []))],
    warnings,
  };
}

/** The short ids of the findings that `accept` names, each as `dag`, `dag:task` or `dag:task/model`. */
export function acceptedBy(
  { accept = [] }: Settings,
  findings: readonly Identity[],
): { ids: string[]; warnings: string[] } {
  const namesOf = (own: Identity): string[] => [own.dagId, `${own.dagId}:${own.taskId}`, `${own.dagId}:${nameOf(own)}`];
  const names = findings.flatMap(namesOf);
  return {
    ids: findings.filter((own) => namesOf(own).some((name) => accept.includes(name))).map(({ id }) => shortId(id)),
    warnings: accept.flatMap((name) =>
      names.includes(name) ? [] : `accept names ${name}, which has no finding.${suggest(name, names)}`,
    ),
  };
}
