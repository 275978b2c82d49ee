import { findDag } from '../airflow/dags.js';
import { readPools } from '../airflow/pools.js';
import { RunReader } from '../airflow/reader.js';
import type { Session } from '../airflow/session.js';
import type { Stored } from '../store/store.js';
import type { Profile } from '../model/profile.js';
import type { BaselineUsed } from '../model/result.js';
import { earlierRuns, WANTED_RUNS } from '../runs/history.js';
import type { Target } from '../runs/select.js';
import { baseFor } from './base.js';
import type { Host } from '../runs/host.js';

export interface Chosen {
  /** In the order of their commits. */
  runs: Profile[];
  used?: BaselineUsed;
  warnings: string[];
}

/** The history for commands that run nothing: a DAG's stored runs or, lacking those, its runs in Airflow. */
export class Histories {
  private session?: Promise<Session>;

  constructor(
    private readonly stored: Stored | undefined,
    /** Undefined if there is no Airflow to ask. It is called only when it is needed. */
    private readonly connect: (() => Promise<Session>) | undefined,
    private readonly lineage: Host['lineage'],
  ) {}

  /** With a commit, only the runs of what it was built on. */
  async of(target: Target, commit?: string): Promise<Chosen> {
    const stored = this.stored?.baseline.get(target.baselineKey) ?? [];
    const { profiles: all, warnings } =
      stored.length > 0 ? { profiles: stored, warnings: [] } : await this.inAirflow(target);
    if (all.length === 0) return { runs: [], warnings };
    const { runs } = await baseFor(commit, all, this.lineage);
    const origin =
      stored.length > 0 ? { source: this.stored!.source, name: this.stored!.name } : { source: 'airflow' as const };
    const newestMs = Math.max(...runs.map(({ endMs }) => endMs));
    return {
      runs,
      warnings,
      used: { ...origin, runs: runs.length, runsFromAirflow: stored.length > 0 ? 0 : runs.length, newestMs },
    };
  }

  /** The sizes of these pools in Airflow, if it was asked for anything, and of any pool that a stored run used. */
  async poolSlots(names: readonly string[]): Promise<ReadonlyMap<string, number>> {
    const session = await this.session;
    const current = session && (await readPools(session, names)).poolSlots;
    return new Map([...(this.stored?.baseline.poolSlots ?? []), ...(current ?? [])]);
  }

  private async inAirflow({ dagId, rules }: Target): ReturnType<typeof earlierRuns> {
    this.session ??= this.connect?.();
    const session = await this.session;
    const dag = session && (await findDag(session, dagId));
    if (!session || !dag) return { profiles: [], warnings: [] };
    return earlierRuns(new RunReader(session, dag), { count: WANTED_RUNS, endTaskId: rules.endTaskId });
  }
}
