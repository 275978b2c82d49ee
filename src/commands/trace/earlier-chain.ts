import { findDag } from '../../airflow/dags.js';
import { RunReader } from '../../airflow/reader.js';
import type { Session } from '../../airflow/session.js';
import { prepareHistory, type Today } from '../../history/history.js';
import type { Target } from '../../job/select.js';
import { messageOf } from '../../model/errors.js';
import type { History } from '../../model/history.js';
import { isSameRun } from '../../model/profile.js';
import type { DagRun } from '../../model/run.js';
import type { Warning } from '../../model/warning.js';
import { earlierRuns, WANTED_RUNS } from '../../runs/earlier.js';
import { LinkReader } from '../../runs/links.js';
import type { Histories } from '../histories.js';

/** A trace is asked for while Airflow is in trouble, so a large DAG gets fewer earlier runs, down to three. */
const MOST_EARLIER_INSTANCES = 5000;
const FEWEST_EARLIER_RUNS = 3;

/** The histories that a traced run is set beside. A trace can do without one, so a failure is only a warning. */
export class EarlierChain {
  readonly warnings = new Set<Warning>();
  readonly links: LinkReader;
  private readonly known = new Map<string, Promise<History | undefined>>();

  constructor(
    private readonly session: Session,
    private readonly histories: Histories,
    private readonly targetOf: (dagId: string) => Target,
    /** Runs that are read from Airflow get their links to other DAGs. */
    private readonly withLinks: boolean,
  ) {
    this.links = new LinkReader(session);
  }

  /** The runs before `run`, or before now. The first call for a DAG decides. */
  historyOf(
    dagId: string,
    before?: { run: DagRun; size: number; reader?: RunReader; today?: Today },
  ): Promise<History | undefined> {
    const history =
      this.known.get(dagId) ??
      this.read(dagId, before).catch((error: unknown) => {
        this.warnings.add({ kind: 'earlier-unread', why: messageOf(error) });
        return undefined;
      });
    this.known.set(dagId, history);
    return history;
  }

  private async read(dagId: string, before: Parameters<EarlierChain['historyOf']>[1]): Promise<History | undefined> {
    const { session } = this;
    const { run, size = 1, today } = before ?? {};
    const target = this.targetOf(dagId);
    const endedByMs = run?.endMs ?? session.nowMs;
    const fetch = async (): ReturnType<typeof earlierRuns> => {
      const dag = before?.reader?.dag ?? (await findDag(session, dagId));
      if (!dag) return { profiles: [], warnings: [] };
      return earlierRuns(before?.reader ?? new RunReader(session, dag), {
        count: Math.max(FEWEST_EARLIER_RUNS, Math.min(WANTED_RUNS, Math.floor(MOST_EARLIER_INSTANCES / size))),
        endedByMs,
        known: new Set(run ? [run.runId] : []),
        endTaskId: target.rules.endTaskId,
        links: this.withLinks ? this.links : undefined,
      });
    };
    const { found, production, warnings } = await this.histories.of(target, {
      isEarlier: (other) => other.endMs <= endedByMs && !(run && isSameRun(other, run)),
      fetch,
    });
    if (production?.missing) warnings.push({ kind: 'no-production', origin: production.missing });
    for (const warning of warnings) this.warnings.add(warning);
    return found && prepareHistory(found.records, target.rules, today);
  }
}
