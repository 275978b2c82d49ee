import type { RunReader } from '../airflow/reader.js';
import { LongpoleError } from '../model/errors.js';
import type { Profile } from '../model/profile.js';
import type { DagRun } from '../model/run.js';
import { analyse, type Analysis } from '../trace/analysis.js';
import type { Target } from './select.js';

/** Gives up to `count` finished runs, one at a time, so that triggered ones do not slow each other down. */
export type RunSource = (count: number) => AsyncIterable<DagRun>;

/** Gathers the runs of one DAG that are to be judged or recorded. */
export class Sampler {
  readonly samples: Analysis[] = [];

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
    for await (const run of this.source(count)) {
      if (!isWanted(run)) continue;
      const record = await this.reader.read(run);
      if (record.missingRows > 0) {
        throw new LongpoleError(
          `Rows are missing: Airflow never sent ${record.missingRows} of the task instances of ${run.dagId}. Try again.`,
        );
      }
      const analysis = analyse(record, this.target.rules.endTaskId);
      this.samples.push({ ...analysis, profile: this.withFacts(analysis.profile) });
      if (stopsAtFailure && analysis.failure) return;
    }
  }
}
