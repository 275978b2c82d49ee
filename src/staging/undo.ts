import * as z from 'zod';
import { setPaused } from '../airflow/dags.js';
import { findRun, markFailed } from '../airflow/runs.js';
import type { Session } from '../airflow/session.js';
import type { Undo } from '../job/host.js';
import { messageOf } from '../model/errors.js';
import type { Log } from '../model/log.js';
import { isFinished } from '../model/run.js';
import type { Warning } from '../model/warning.js';
import { warningText } from '../report/warnings.js';

export const undoSchema = z.array(z.object({ dagId: z.string(), runId: z.string().optional() }));

/** About as long as a restart takes. A job should not hold its runner for another hour only to tidy up. */
const LONGEST_WAIT_SECONDS = 300;

export function choreOf({ dagId, runId }: Undo[number]): string {
  return `${runId === undefined ? `Pause ${dagId}` : `Stop run ${runId} of ${dagId}`} by hand`;
}

export interface Keeper {
  log: Log;
  /** After a cancellation, the clean-up does not wait out an outage. */
  signal?: AbortSignal;
  keepUndo?: (undo: Undo) => void;
}

/** What Longpole has changed in Airflow and not yet put back. */
export class Journal {
  private readonly session: Session;

  constructor(
    session: Session,
    private readonly keeper: Keeper,
    timeoutSeconds: number,
    private entries: Undo = [],
  ) {
    this.session = session.waiting({ seconds: Math.min(timeoutSeconds, LONGEST_WAIT_SECONDS), signal: keeper.signal });
  }

  add(entry: Undo[number]): void {
    this.set([...this.entries, entry]);
  }

  drop({ dagId, runId }: Undo[number]): void {
    this.set(this.entries.filter((entry) => entry.dagId !== dagId || entry.runId !== runId));
  }

  /**
   * Stops runs before it pauses, as a paused DAG's runs freeze. Returns a warning for each failure,
   * and logs it too, since there may never be a report.
   */
  async undo(onlyDagId?: string): Promise<Warning[]> {
    const due = this.entries.filter(({ dagId }) => dagId === (onlyDagId ?? dagId));
    const warnings: Warning[] = [];
    for (const entry of due.sort((a, b) => Number(!a.runId) - Number(!b.runId))) {
      const { dagId, runId } = entry;
      try {
        await (runId === undefined ? this.pause(dagId) : this.stop(dagId, runId));
        this.drop(entry);
      } catch (error) {
        const warning: Warning = { kind: 'not-undone', chore: choreOf(entry), why: messageOf(error) };
        warnings.push(warning);
        this.keeper.log.info(warningText(warning));
      }
    }
    return warnings;
  }

  private async pause(dagId: string): Promise<void> {
    await setPaused(this.session, dagId, true);
    this.keeper.log.info(`${dagId}: paused again.`);
  }

  private async stop(dagId: string, runId: string): Promise<void> {
    const run = await findRun(this.session, dagId, runId);
    if (!run || isFinished(run)) return;
    await markFailed(this.session, dagId, runId);
    this.keeper.log.info(`${dagId}: stopped run ${runId}.`);
  }

  private set(entries: Undo): void {
    this.entries = entries;
    this.keeper.keepUndo?.(entries);
  }
}
