import type { DagRun, TaskInstance } from '../model/run.js';
import { mostInABatch, readInstancesTogether } from './instances.js';
import type { Session } from './session.js';

interface Batch {
  runs: DagRun[];
  instances: number;
  found?: ReturnType<typeof readInstancesTogether>;
}

/** Reads the instances of many runs to a request, each batch when the first of its runs is asked for. */
export class ReadAhead {
  private readonly batches = new Map<string, Batch>();
  private last?: Batch;

  constructor(private readonly session: Session) {}

  /** These will be asked for in this order. `size` is about how many instances each has. */
  expect(runs: readonly DagRun[], size: number): void {
    for (const run of runs) {
      if (this.batches.has(run.url)) continue;
      const { last } = this;
      const hasRoom = last && !last.found && last.instances + size <= mostInABatch(this.session);
      this.last = hasRoom ? last : { runs: [], instances: 0 };
      this.last.runs.push(run);
      this.last.instances += Math.max(1, size);
      this.batches.set(run.url, this.last);
    }
  }

  isExpected({ url }: DagRun): boolean {
    return this.batches.has(url);
  }

  /** Undefined if the run has to be read by itself. */
  async take({ dagId, runId, url }: DagRun): Promise<TaskInstance[] | undefined> {
    const batch = this.batches.get(url);
    this.batches.delete(url);
    if (!batch || batch.runs.length < 2) return undefined;
    const ofDag = (await (batch.found ??= readInstancesTogether(this.session, batch.runs)))?.get(dagId);
    const instances = ofDag?.get(runId);
    ofDag?.delete(runId);
    return instances;
  }
}
