import { max } from 'd3-array';
import type { Host } from '../../job/host.js';
import { targetsAmong } from '../../job/select.js';
import { ledgerOf } from '../../ledger/ledger.js';
import { retiredMsOf } from '../../ledger/occurrences.js';
import { LongpoleError, StatusError } from '../../model/errors.js';
import { type Identity, shortId } from '../../model/finding-ids.js';
import type { Ledger } from '../../model/ledger.js';
import type { RecordedDag } from '../../model/result.js';
import type { Rules } from '../../model/rules.js';
import { suggest } from '../../model/suggest.js';
import { DAY_MS } from '../../model/time.js';
import type { Warning } from '../../model/warning.js';
import type { Memory } from '../../model/memory.js';
import { nameOf } from '../../model/subject.js';
import type { WatchResult } from '../../model/watch-result.js';
import { warningText } from '../../report/warnings.js';
import { readNewRuns } from '../../runs/recording.js';
import { type Config, isGlob, settingsFor, strayKeys } from '../../settings/config.js';
import type { Settings } from '../../settings/schema.js';
import { Baseline, type StoredMemory } from '../../store/baseline.js';
import { MOST_RUNS } from '../../store/retention.js';
import type { Addition, BaselineStore } from '../../store/store.js';
import { deadlineWarnings, endTaskWarnings } from '../../verdict/warnings.js';
import type { Absences } from '../../verdict/watch/unaccounted.js';
import { idsByKey, rulesAmong } from '../histories.js';

/** A DAG that has gone is told of if it ran within this many days of the last job, as a weekly one did. */
const MISSED_DAYS = 8;

/** Production's history with its newest runs, and how the reading of those went. */
export interface Watched extends Pick<WatchResult, 'recorded' | 'unreadIds' | 'errors' | 'warnings' | 'newestMs'> {
  ledger: Ledger;
  /** The ids of the DAGs that are watched. */
  keys: string[];
  /** The DAGs with a deadline that are gone, or of which nothing is known. */
  runlessIds: string[];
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
    throw new LongpoleError(warningText({ kind: 'no-production', origin: stored.origin }));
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
  const added = Baseline.ofFacts(read?.addition.facts ?? new Map(), read?.addition.pools, recording.runs);
  const baseline = stored.baseline.with(added).underIds(read ? undefined : idsByKey(config, stored.baseline));
  const memory = baseline.watch?.memory();
  const rulesOf = (dagId: string): Rules => rulesAmong(dagId, settings, config);
  const unread = read?.result.dags.filter(({ problem }) => problem === 'unread') ?? [];
  const unreadKeys = unread.map(({ dagId }) => dagId);
  const ledger = ledgerOf(baseline, 'production', rulesOf, {
    parallelism: settings.parallelism,
    nowMs: read?.nowMs,
    unreadKeys,
  });

  const dags: Pick<RecordedDag, 'dagId' | 'error' | 'problem'>[] =
    read?.result.dags ?? targetsAmong(baseline.keys(), [], settings, config);
  // Under a glob, some DAG has always yet to run. It is watched once it has a run, or has missed one.
  const hasBegun = (dagId: string): boolean =>
    ledger.factsOf(dagId).runs.length > 0 || ledger.calendarOf(dagId).dues.some(({ dueMs }) => dueMs < ledger.nowMs);
  const keys = dags.map(({ dagId }) => dagId).filter(hasBegun);
  if (keys.length === 0) {
    const { dagId = '', error, problem } = dags.find((dag) => dag.error) ?? dags[0] ?? {};
    const hint = problem === 'no-runs' ? `${dagId} has no finished run yet.` : error;
    throw new LongpoleError(`There is no run to watch. ${hint ?? `Check dag-id.${suggest(dagId, baseline.keys())}`}`);
  }

  const listedIds = new Set(dags.map(({ dagId }) => dagId));
  const nowMs = host.nowMs ?? read?.nowMs ?? Date.now();
  const isGone = (key: string): boolean =>
    !listedIds.has(key) && (memory?.atMs ?? nowMs) - (baseline.newestMs(key) ?? 0) < MISSED_DAYS * DAY_MS;
  const gone = read && given.dagId === undefined ? baseline.keys().filter(isGone) : [];
  // An entry of the config file may be for a DAG whose file does not import, or is gone.
  const configured = given.dagId === undefined ? Object.keys(config).filter((name) => !isGlob(name)) : [];
  const isRunless = (dagId: string): boolean =>
    !keys.includes(dagId) &&
    !keys.includes(settingsFor(dagId, settings, config).baselineKey) &&
    !ledger.factsOf(dagId).setups.at(-1)?.isPaused &&
    rulesOf(dagId).deadline !== undefined;
  const held = keys.filter((key) => ledger.rulesOf(key).deadline);
  const warnings: Warning[] = [
    ...(stored.origin.source === 'artifact' && !stored.isMissing ? stored.warnings : []),
    ...(read?.result.warnings ?? strayKeys(config, baseline.keys())),
    ...dags.flatMap(({ dagId, error = '', problem }): Warning[] =>
      problem === 'import-error' && keys.includes(dagId) ? [{ kind: 'error', message: error }] : [],
    ),
    ...(read ? [] : [...listedIds].filter((dagId) => !keys.includes(dagId))).map((dagId): Warning => ({
      kind: 'not-in-history',
      dagId,
    })),
    ...gone.map((dagId): Warning => ({ kind: 'dag-gone', dagId })),
    ...held.flatMap((key) => [...deadlineWarnings(ledger.rulesOf(key), true), ...endTaskWarnings(key, ledger)]),
    ...held
      .filter((key) => retiredMsOf(key, ledger) <= ledger.nowMs)
      .map((dagId): Warning => ({ kind: 'retired', dagId })),
  ];
  return {
    ledger,
    keys,
    runlessIds: [...new Set([...listedIds, ...configured, ...gone])].filter(isRunless),
    nowMs,
    newestMs: max(keys, (key) => baseline.newestMs(key)) || undefined,
    memory,
    storedMemory: stored.baseline.watch,
    missingHistory: stored.hasExpired ? 'lost' : stored.isMissing ? 'new' : undefined,
    absences: { goneKeys: gone, unreadKeys },
    addition: read?.addition,
    urlOf: read?.urlOf,
    recorded: read?.result,
    unreadIds: unreadKeys,
    errors: [...new Set(unread.flatMap(({ error }) => error ?? []))],
    warnings,
  };
}

/** The short ids of the findings that `accept` names, each as `dag`, `dag:task` or `dag:task/model`. */
export function acceptedBy(
  { accept = [] }: Settings,
  findings: readonly Identity[],
): { ids: string[]; warnings: Warning[] } {
  const namesOf = (finding: Identity): string[] => [
    finding.dagId,
    `${finding.dagId}:${finding.taskId}`,
    `${finding.dagId}:${nameOf(finding)}`,
  ];
  const names = findings.flatMap(namesOf);
  return {
    ids: findings
      .filter((finding) => namesOf(finding).some((name) => accept.includes(name)))
      .map(({ id }) => shortId(id)),
    warnings: accept.flatMap((name): Warning[] =>
      names.includes(name) ? [] : [{ kind: 'nothing-to-accept', name, names }],
    ),
  };
}
