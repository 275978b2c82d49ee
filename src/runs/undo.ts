import { z } from 'zod';
import { setPaused } from '../airflow/dags.js';
import { findRun, markFailed } from '../airflow/runs.js';
import type { Session } from '../airflow/session.js';
import { messageOf } from '../model/errors.js';
import type { Log } from '../model/log.js';
import { isFinished } from '../model/run.js';

/** An entry with a run id is a run to stop. One without is a DAG to pause again. */
export const undoSchema = z.array(z.object({ dagId: z.string(), runId: z.string().optional() }));
export type Undo = z.infer<typeof undoSchema>;

/** What Longpole has changed in Airflow and not yet put back. */
export class Journal {
  constructor(
    private readonly session: Session,
    private readonly log: Log,
    private readonly keep?: (undo: Undo) => void,
    private entries: Undo = [],
  ) {}

  add(entry: Undo[number]): void {
    this.set([...this.entries, entry]);
  }

  drop({ dagId, runId }: Undo[number]): void {
    this.set(this.entries.filter((entry) => entry.dagId !== dagId || entry.runId !== runId));
  }

  /** Stops runs before it pauses, as a paused DAG's runs freeze. Returns a warning for each failure. */
  async undo(onlyDagId?: string): Promise<string[]> {
    const due = this.entries.filter(({ dagId }) => dagId === (onlyDagId ?? dagId));
    const warnings: string[] = [];
    for (const entry of due.sort((a, b) => Number(!a.runId) - Number(!b.runId))) {
      const { dagId, runId } = entry;
      try {
        await (runId === undefined ? this.pause(dagId) : this.stop(dagId, runId));
        this.drop(entry);
      } catch (error) {
        const chore = runId === undefined ? `Pause ${dagId}` : `Stop run ${runId} of ${dagId}`;
        warnings.push(`${chore} by hand, as Longpole could not: ${messageOf(error)}`);
      }
    }
    return warnings;
  }

  private async pause(dagId: string): Promise<void> {
    await setPaused(this.session, dagId, true);
    this.log.info(`${dagId}: paused again.`);
  }

  private async stop(dagId: string, runId: string): Promise<void> {
    const run = await findRun(this.session, dagId, runId);
    if (!run || isFinished(run)) return;
    await markFailed(this.session, dagId, runId);
    this.log.info(`${dagId}: stopped run ${runId}.`);
  }

  private set(entries: Undo): void {
    this.entries = entries;
    this.keep?.(entries);
  }
}
