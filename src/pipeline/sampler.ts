import pLimit from 'p-limit';
import { RunReader } from '../airflow/reader.js';
import { LongpoleError } from '../model/errors.js';
import { isFinished, type Dag, type DagRun } from '../model/run.js';
import { analyse, type Analysis } from './analysis.js';
import { waitForCode } from './code.js';
import { importErrorOf } from './import-errors.js';
import type { Job } from './job.js';
import { locateRuns } from './locate.js';
import { requireDag, type Target } from './select.js';
import { triggerRun } from './trigger.js';

/** Gets runs of one DAG that are fit to judge or to record. */
export class Sampler {
  readonly reader: RunReader;
  readonly samples: Analysis[] = [];

  constructor(
    private readonly job: Job,
    readonly target: Target,
    dag: Dag,
  ) {
    this.reader = new RunReader(job.session, dag);
  }

  get runs(): DagRun[] {
    return this.samples.map(({ trace }) => trace.run);
  }

  get failed(): Analysis | undefined {
    return this.samples.find(({ failure }) => failure);
  }

  /** Triggered runs go one after another, so that they do not slow each other down. */
  async take(count: number): Promise<void> {
    const { job, target } = this;
    if (job.settings.trigger) {
      for (let taken = 0; taken < count && !this.failed; taken++) await this.add(await triggerRun(job, target));
      return;
    }
    for (const run of await locateRuns(job, target.dagId, count)) {
      if (!isFinished(run))
        throw new LongpoleError(
          `Run ${run.runId} of ${run.dagId} is still ${run.state}. Try again once it has finished.`,
        );
      await this.add(run);
    }
  }

  private async add(run: DagRun): Promise<void> {
    const record = await this.reader.read(run);
    if (record.missingRows > 0) {
      throw new LongpoleError(
        `Rows are missing: Airflow never sent ${record.missingRows} of the task instances of ${run.dagId}. Try again.`,
      );
    }
    const analysis = analyse(record, this.target.rules.endTaskId);
    // Airflow keeps only the newest parse time, which says nothing of a run that ended long before.
    const { parsedMs, parseSeconds } = this.reader.dag;
    const isCurrent = this.job.settings.trigger || !this.job.settings.dagRunId || (parsedMs ?? 0) < (run.endMs ?? 0);
    this.samples.push({ ...analysis, profile: { ...analysis.profile, parseSeconds: isCurrent ? parseSeconds : null } });
  }
}

export interface Handlers<T extends { warnings: string[] }> {
  sample(sampler: Sampler): Promise<T>;
  importError(target: Target, error: string): T;
  error(target: Target, error: string): T;
}

/** Works through the DAGs, a few at a time. Whatever happens to one, Airflow is put back and the others go on. */
export async function forEachDag<T extends { warnings: string[] }>(
  job: Job,
  targets: Target[],
  handlers: Handlers<T>,
): Promise<T[]> {
  const { settings, host, journal } = job;
  const limit = pLimit(settings.maxParallel);
  // With many DAGs each is asked about less often, so that the load stays the same.
  const pollMs = Math.max(1000, 250 * targets.length);

  const attempt = async (target: Target, work: () => Promise<T>): Promise<T> => {
    const result = await work().catch((error: unknown) => {
      if (!(error instanceof LongpoleError) && !host.signal.aborted) host.log.debug(String((error as Error).stack));
      return handlers.error(target, (error as Error).message);
    });
    return { ...result, warnings: [...result.warnings, ...(await journal.undo(target.dagId))] };
  };
  const results = await Promise.all(
    targets.map((target) =>
      attempt(target, async () => {
        const code = settings.waitForCode ? await waitForCode(job, target, pollMs) : await codeAsItIs(job, target);
        if ('importError' in code) return handlers.importError(target, code.importError);
        return limit(() => attempt(target, () => handlers.sample(new Sampler(job, target, code.dag))));
      }),
    ),
  );
  if (host.signal.aborted) results.flatMap(({ warnings }) => warnings).forEach((warning) => host.log.info(warning));
  host.signal.throwIfAborted();
  return results;
}

async function codeAsItIs(job: Job, target: Target): Promise<{ dag: Dag } | { importError: string }> {
  const error = job.settings.dagRunId ? undefined : await importErrorOf(job, target.dagId, target.dag);
  if (error) return { importError: error.error };
  const dag = await requireDag(job, target);
  if (dag.isStale && job.settings.trigger)
    throw new LongpoleError(`No file defines ${dag.dagId} any more. Check the deploy, or dag-id.`);
  return { dag };
}
