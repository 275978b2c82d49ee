import { findDag, readPools } from '../airflow/dags.js';
import { RunReader } from '../airflow/reader.js';
import type { Session } from '../airflow/session.js';
import { baseOf } from '../baseline/ancestry.js';
import { poolSlotsIn, type Stored } from '../baseline/history.js';
import type { Profile } from '../model/profile.js';
import type { BaselineUsed } from '../model/result.js';
import { earlierRuns, WANTED_RUNS } from '../runs/history.js';
import type { Target } from '../runs/select.js';
import type { Host } from './host.js';

export interface Chosen {
  /** In the order of their commits. */
  runs: Profile[];
  used?: BaselineUsed;
}

/** The history for commands that run nothing: a DAG's stored runs or, lacking those, its runs in Airflow. */
export class Histories {
  private session?: Promise<Session>;
  private pools?: Promise<ReadonlyMap<string, number>>;

  constructor(
    private readonly stored: Stored | undefined,
    /** Undefined if there is no Airflow to ask. It is called only when it is needed. */
    private readonly connect: (() => Promise<Session>) | undefined,
    private readonly lineage: Host['lineage'],
  ) {}

  /** With a commit, only the runs of what it was built on. */
  async of(target: Target, commit?: string): Promise<Chosen> {
    const stored = this.stored?.baseline.get(target.baselineKey) ?? [];
    const all = stored.length > 0 ? stored : await this.inAirflow(target);
    if (all.length === 0) return { runs: [] };
    const others = [...new Set(all.flatMap((run) => run.commit ?? []))];
    const { runs } = baseOf(
      all,
      commit === undefined || others.length === 0 ? undefined : await this.lineage(commit, others),
    );
    const origin =
      stored.length > 0 ? { source: this.stored!.source, name: this.stored!.name } : { source: 'airflow' as const };
    const newestMs = Math.max(...runs.map(({ endMs }) => endMs));
    return {
      runs,
      used: { ...origin, runs: runs.length, runsFromAirflow: stored.length > 0 ? 0 : runs.length, newestMs },
    };
  }

  /** The size of every pool that some stored run used, or that Airflow has if it was asked for anything. */
  poolSlots(): Promise<ReadonlyMap<string, number>> {
    const stored = poolSlotsIn(this.stored?.baseline ?? new Map());
    this.pools ??= this.session?.then(async (session) => (await readPools(session))?.poolSlots ?? stored);
    return this.pools ?? Promise.resolve(stored);
  }

  private async inAirflow({ dagId, rules }: Target): Promise<Profile[]> {
    this.session ??= this.connect?.();
    const session = await this.session;
    const dag = session && (await findDag(session, dagId));
    if (!session || !dag) return [];
    const wanted = { count: WANTED_RUNS, endedByMs: Date.now(), known: new Set<string>(), endTaskId: rules.endTaskId };
    return earlierRuns(session, new RunReader(session, dag), wanted);
  }
}
