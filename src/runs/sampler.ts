import type { RunReader } from '../airflow/reader.js';
import type { Target } from '../job/select.js';
import { LongpoleError } from '../model/errors.js';
import type { Profile } from '../model/profile.js';
import type { DagRun, RunRecord } from '../model/run.js';
import type { Passage } from '../staging/passing.js';
import { analyse, analyseEarlier, type Analysis } from '../trace/analysis.js';

/** Gives finished runs in batches. Triggered ones come one at a time, so that they do not slow each other down. */
export type RunSource = (count: number) => AsyncIterable<DagRun[]>;

export function missingRowsIn({ missingRows, run }: RunRecord): string {
  return `Rows are missing: Airflow never sent ${missingRows} of the task instances of ${run.dagId}. Try again.`;
}

/** Gathers the runs of one DAG that are to be judged or recorded. */
export class Sampler {
  readonly samples: Analysis[] = [];
  /** The sensors that were let pass in its runs. */
  passage?: Passage;

  constructor(
    readonly target: Target,
    readonly reader: RunReader,
    private readonly source: RunSource,
    /** Adds what is known of a run from outside Airflow's record of it. */
    private readonly withFacts: (profile: Profile) => Profile,
  ) {}

  get runs(): DagRun[] {
    return this.samples.map(({ trace }) => trace.run);
  }

  get failed(): Analysis | undefined {
    return this.samples.find(({ failure }) => failure);
  }

  async take(count: number, stopsAtFailure: boolean, isWanted: (run: DagRun) => boolean = () => true): Promise<void> {
    for await (const batch of this.source(count)) {
      const runs = batch.filter(isWanted);
      for (const [index, run] of runs.entries()) {
        const record = await this.reader.read(run, runs.slice(index + 1));
        if (record.missingRows > 0) throw new LongpoleError(missingRowsIn(record));
        const isNewest = index === runs.length - 1 && (run.state === 'success' || runs.length === 1);
        const analysis = (isNewest ? analyse : analyseEarlier)(record, this.target.rules.endTaskId);
        this.samples.push({ ...analysis, profile: this.withFacts(analysis.profile) });
        if (stopsAtFailure && analysis.failure) return;
      }
    }
  }
}
