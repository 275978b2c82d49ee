import { RunReader } from '../airflow/reader.js';
import { LongpoleError } from '../model/errors.js';
import { isFinished } from '../model/run.js';
import { failureOf, type Failure } from '../trace/failure.js';
import { observe } from '../trace/observe.js';
import { endsAtTask, traceRun, type Trace } from '../trace/trace.js';
import { trendsOf, type Trends } from '../trace/trends.js';
import { analyse, analyseEarlier, inContext } from './analysis.js';
import { openJob, type Host } from './job.js';
import { locateRuns } from './locate.js';
import { selectOne } from './select.js';
import type { Settings } from './settings.js';
import { triggerRun } from './trigger.js';

const TREND_RUNS = 20;

/** One run's critical path. A run that Longpole did not start may be traced while it is still going. */
export async function trace(settings: Settings, host: Host): Promise<{ trace: Trace; failure?: Failure }> {
  if ((settings.dagRunId?.length ?? 0) > 1)
    throw new LongpoleError('trace shows one run. Give dag-run-id a single id.');
  const job = await openJob(settings, host);
  const target = await selectOne(job);
  try {
    const run = settings.trigger ? await triggerRun(job, target) : (await locateRuns(job, target.dagId, 1))[0]!;
    const record = await new RunReader(job.session, target.dag).read(run);
    const observation = observe(record);
    const path = traceRun(observation, endsAtTask(observation, settings.endTaskId));
    return {
      trace: await inContext(job, record, path),
      failure: settings.trigger || isFinished(run) ? failureOf(record) : undefined,
    };
  } finally {
    for (const warning of await job.journal.undo()) host.log.info(warning);
  }
}

export async function trends(settings: Settings, host: Host): Promise<Trends> {
  const job = await openJob(settings, host);
  const { dagId, dag } = await selectOne(job);
  const reader = new RunReader(job.session, dag);
  const runs = await locateRuns(job, dagId, settings.runs ?? TREND_RUNS);
  const analyses = await Promise.all(
    runs.map(async (run) =>
      (run === runs.at(-1) ? analyse : analyseEarlier)(await reader.read(run), settings.endTaskId),
    ),
  );
  return trendsOf(
    dagId,
    analyses.map(({ observation, trace: { steps } }) => ({ observation, steps })),
  );
}
