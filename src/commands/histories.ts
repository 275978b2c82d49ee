import { runsThatCount } from '../history/counted.js';
import { productionWarnings } from '../history/staleness.js';
import { type Recorded, supposedRunsOf, withSupposedBase } from '../history/supposed.js';
import { baseFor } from '../job/base.js';
import type { Host } from '../job/host.js';
import type { Target } from '../job/select.js';
import { ledgerOf, recordsIn } from '../ledger/ledger.js';
import type { DagFacts } from '../model/facts.js';
import type { Environment, Origin, Production, Records } from '../model/history.js';
import type { Ledger } from '../model/ledger.js';
import { isNonEmpty } from '../model/lists.js';
import type { DagChange, Declared } from '../model/parse.js';
import { nameMatcher } from '../model/paths.js';
import type { Profile } from '../model/profile.js';
import type { BaselineUsed } from '../model/result.js';
import type { Rules } from '../model/rules.js';
import type { Warning } from '../model/warning.js';
import type { Memory } from '../model/memory.js';
import { usedOf } from '../runs/earlier.js';
import { type Config, isGlob, settingsFor } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import { Baseline } from '../store/baseline.js';
import { factsOf } from '../store/inferred.js';
import type { BaselineStore, Stored, Stores } from '../store/store.js';
import type { Known } from '../verdict/breaks.js';

/** The runs that a command prices a DAG on. */
export interface Chosen {
  /** Absent if there are none. */
  found?: { records: Records; used: BaselineUsed };
  /** Absent if production's history was not asked for. */
  production?: Production;
  warnings: Warning[];
}

export interface Choice {
  /** Of a baseline, keep only the runs of what this commit was built on. */
  commit?: string;
  /** Which stored runs may serve. */
  isEarlier?: (run: Profile) => boolean;
  /** Reads runs from Airflow, if no store has any. */
  fetch: () => Promise<{ profiles: Profile[]; warnings: Warning[] }>;
}

/** Finds each DAG's records: production's, or else the baseline's, or else Airflow's. A store is read when first needed. */
export class Histories {
  /** What the checkout declares of each DAG. It is set before a ledger is asked for. */
  declared?: Pick<Declared, 'dags' | 'removedDagIds'>;
  private readonly loaded = new Map<keyof Stores, Promise<Stored | undefined>>();
  private readonly fetched = new Map<string, DagFacts>();
  private production?: Baseline;
  private readonly ledgers = new Map<Environment, Ledger>();

  constructor(
    private readonly stores: Partial<Record<keyof Stores, Pick<BaselineStore, 'load'>>>,
    private readonly settings: Settings,
    private readonly config: Config,
    private readonly host: Pick<Host, 'lineage' | 'nowMs'>,
  ) {}

  stored(which: keyof Stores): Promise<Stored | undefined> {
    const stored = this.loaded.get(which) ?? this.stores[which]?.load() ?? Promise.resolve(undefined);
    this.loaded.set(which, stored);
    return stored;
  }

  /** What there is to say of production's store. That a file is missing, the verdict says. */
  async productionWarnings(): Promise<Warning[]> {
    const stored = await this.stored('production');
    return !stored || (stored.isMissing && stored.origin.source === 'file') ? [] : stored.warnings;
  }

  async of(target: Target, { commit, isEarlier = () => true, fetch }: Choice): Promise<Chosen> {
    const { production, origin, warnings } = await this.productionOf(target);
    const inProduction = production?.records?.runs.filter(isEarlier) ?? [];
    if (production?.records && origin && isNonEmpty(inProduction)) {
      const used = usedOf(runsThatCount(inProduction, 'production'), origin, 0);
      return { found: { records: { ...production.records, runs: inProduction }, used }, production, warnings };
    }

    const stored = await this.stored('baseline');
    const kept = stored?.baseline.get(target.baselineKey)?.filter(isEarlier) ?? [];
    const fetched = kept.length > 0 ? undefined : await fetch();
    warnings.push(...(fetched?.warnings ?? []));
    if (fetched?.profiles.length) this.fetched.set(target.baselineKey, factsOf(fetched.profiles));
    const { runs } = await baseFor(commit, fetched?.profiles ?? kept, this.host.lineage);
    if (!isNonEmpty(runs)) return { production, warnings };

    const records: Records = { key: target.baselineKey, environment: 'staging', runs, pools: stored?.baseline.pools };
    const counted = runsThatCount(runs, 'staging');
    const used =
      stored && !fetched ? usedOf(counted, stored.origin, 0) : usedOf(counted, { source: 'airflow' }, counted.length);
    return { found: { records, used }, production, warnings };
  }

  async productionOf({
    dagId,
    baselineKey,
  }: Target): Promise<{ production?: Production; origin?: Origin; warnings: Warning[] }> {
    const stored = await this.stored('production');
    if (!stored) return { warnings: [] };
    const { origin, isMissing } = stored;
    const baseline = await this.baselineOf('production');
    const ledger = await this.ledgerOf('production');
    if (isMissing) return { production: { ledger, missing: origin }, warnings: [] };

    const key = stored.baseline.idOf(baselineKey);
    const records = recordsIn(baseline, baseline.has(key) ? key : dagId, 'production');
    const change = this.declared?.dags.get(dagId);
    const isNew =
      change !== undefined && (change.isSupposed === true || (!records && !change.base && !change.isBaseUnread));
    let warnings: Warning[] = [];
    if (!isNew)
      warnings = records
        ? productionWarnings(records, this.host.nowMs ?? Date.now())
        : [{ kind: 'not-in-production', dagId }];
    return { production: { records, ledger }, origin, warnings };
  }

  /** What `watch` has kept in the history, if it has run on it. */
  async memory(): Promise<Memory | undefined> {
    return (await this.baselineOf(this.stores.production ? 'production' : 'staging')).watch?.memory();
  }

  /** What Airflow is known to have. */
  async known(): Promise<Known> {
    const production = await this.stored('production');
    const stored = production ?? (await this.stored('baseline'));
    return {
      dagIds: stored?.baseline.keys().flatMap((key) => [...new Set([key, stored.baseline.idOf(key)])]) ?? [],
      pools: stored?.baseline.pools,
      ledger: production && (await this.ledgerOf('production')),
    };
  }

  /** Sets what the checkout declares. A new DAG that has expected times gets runs among production's. */
  async declare(declared: Declared): Promise<ReadonlyMap<string, DagChange>> {
    const dags = new Map(declared.dags);
    this.declared = { dags, removedDagIds: declared.removedDagIds };
    if (!this.stores.production) return dags;
    const baseline = await this.baselineOf('production');
    const { pools, readMs } = baseline;
    const recorded: Recorded = {
      pools,
      readMs,
      profilesOf: (key) => baseline.factsOf(key).profiles,
      usersOf: (pool) => baseline.usersOf(pool),
    };
    const supposed = new Map<string, Profile[]>();
    for (const [dagId, change] of declared.dags) {
      if (change.base || change.isBaseUnread || baseline.size === 0) continue;
      const { rules, baselineKey } = settingsFor(dagId, this.settings, this.config);
      const isExpected = change.head.tasks.some(({ id }) => rules.expectedSecondsOf?.(id) !== undefined);
      if (!isExpected || baseline.has(dagId) || baseline.has(baselineKey)) continue;
      const priced = withSupposedBase(change);
      const runs = supposedRunsOf(
        priced.base!,
        [...declared.dags.values()].map(({ head }) => head),
        recorded,
      );
      if (runs.length === 0) continue;
      dags.set(dagId, priced);
      supposed.set(dagId, runs);
    }
    if (supposed.size > 0) this.production = baseline.with(Baseline.of(supposed));
    return dags;
  }

  async ledgerOf(environment: Environment): Promise<Ledger> {
    const { settings, config } = this;
    const baseline = await this.baselineOf(environment);
    const known = this.ledgers.get(environment);
    if (known) return known;
    const ledger = ledgerOf(baseline, environment, (dagId) => rulesAmong(dagId, settings, config), {
      changes: this.declared?.dags,
      removedIds: this.declared?.removedDagIds,
      parallelism: settings.parallelism,
    });
    this.ledgers.set(environment, ledger);
    return ledger;
  }

  /** Production's goes by the DAGs' ids. Staging's also has what was fetched in place of stored runs. */
  async baselineOf(environment: Environment): Promise<Baseline> {
    const baseline =
      (await this.stored(environment === 'production' ? 'production' : 'baseline'))?.baseline ?? Baseline.EMPTY;
    if (environment === 'staging')
      return this.fetched.size > 0 ? baseline.with(Baseline.ofFacts(this.fetched)) : baseline;
    return (this.production ??= baseline.underIds(idsByKey(this.config, baseline)));
  }
}

/** The `deadline` and `end-task-id` settings are for the DAGs that dag-id names. Others have only the config file's. */
export function rulesAmong(dagId: string, settings: Settings, config: Config): Rules {
  const isNamed = nameMatcher(settings.dagId ?? ['**'])(dagId);
  return settingsFor(dagId, isNamed ? settings : { ...settings, deadline: undefined, endTaskId: undefined }, config)
    .rules;
}

/** An older history has only keys. A key is taken for the DAG that the config file gives both that key and a deadline. */
export function idsByKey(config: Config, baseline: Baseline): Map<string, string> {
  const ids = new Map<string, string>();
  for (const [dagId, { 'baseline-key': key, deadline }] of Object.entries(config)) {
    if (key !== undefined && deadline && !isGlob(dagId) && !config[key] && !baseline.knowsIdOf(key))
      ids.set(key, dagId);
  }
  return ids;
}
