import { findDag } from '../airflow/dags.js';
import { readPools } from '../airflow/pools.js';
import { RunReader } from '../airflow/reader.js';
import { Session } from '../airflow/session.js';
import { connect } from '../job/connect.js';
import type { Host } from '../job/host.js';
import type { Target } from '../job/select.js';
import type { Records } from '../model/history.js';
import { mergedPools } from '../model/run.js';
import type { Settings } from '../settings/schema.js';
import { LOCAL } from '../settings/values.js';
import { earlierRuns, WANTED_RUNS } from './earlier.js';
import { InnerReader } from './inner.js';

/** The Airflow of a command that can do without one. It is reached only once runs are needed from it. */
export class OptionalAirflow {
  private session?: Promise<Session>;

  constructor(
    private readonly settings: Settings,
    private readonly host: Host,
  ) {}

  /** With the logs of `dbtTaskIds`. */
  async runsOf({ dagId, rules }: Target, dbtTaskIds: readonly string[] = []): ReturnType<typeof earlierRuns> {
    if ((this.settings.airflowUrl ?? LOCAL) !== LOCAL) this.session ??= connect(this.settings, this.host);
    const session = await this.session;
    const dag = session && (await findDag(session, dagId));
    if (!session || !dag) return { profiles: [], warnings: [] };
    const found = await earlierRuns(new RunReader(session, dag), { count: WANTED_RUNS, endTaskId: rules.endTaskId });
    const profiles = await new InnerReader(session, this.host.log).withLogsOf(dagId, found.profiles, dbtTaskIds);
    return { ...found, profiles };
  }

  /** Adds today's sizes of some pools to staging's records, if Airflow has been asked for anything. */
  async withPools(records: Records, names: readonly string[]): Promise<Records> {
    const session = records.environment === 'staging' ? await this.session : undefined;
    return session ? { ...records, pools: mergedPools([records.pools, await readPools(session, names)]) } : records;
  }
}
