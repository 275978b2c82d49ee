import { RunReader } from '../airflow/reader.js';
import { LongpoleError } from '../model/errors.js';
import type { Failure } from '../model/result.js';
import { isFinished } from '../model/run.js';
import type { Trace } from '../model/step.js';
import { followLinks } from '../runs/external.js';
import { locateRuns } from '../runs/locate.js';
import { withHolders } from '../runs/neighbours.js';
import { selectOne } from '../runs/select.js';
import { Trigger } from '../runs/trigger.js';
import { Journal } from '../runs/undo.js';
import type { Settings } from '../settings/schema.js';
import { failureOf } from '../trace/failure.js';
import { observe } from '../trace/observe.js';
import { endsAtTask, traceRun } from '../trace/trace.js';
import { connect } from './connect.js';
import type { Host } from './host.js';

/** One run's critical path. A run that Longpole did not start may be traced while it is still going. */
export async function trace(settings: Settings, host: Host): Promise<{ trace: Trace; failure?: Failure }> {
  const { dagRunId: runIds, logicalDate, unpause } = settings;
  if ((runIds?.length ?? 0) > 1) throw new LongpoleError('trace shows one run. Give dag-run-id a single id.');
  const session = await connect(settings, host);
  const target = await selectOne(session, settings);
  const journal = new Journal(session, host.log);
  try {
    const { purpose } = host;
    const [run] = settings.trigger
      ? [await new Trigger(session, journal, host).run({ ...target, purpose, logicalDate, unpause })]
      : await locateRuns(session, target.dagId, { runIds, count: 1, purpose });
    const record = await new RunReader(session, target.dag).read(run!);
    const observation = observe(record);
    const own = await withHolders(session, record, traceRun(observation, endsAtTask(observation, settings.endTaskId)));
    return {
      trace: settings.external ? await followLinks(session, own) : own,
      failure: settings.trigger || isFinished(record.run) ? failureOf(record) : undefined,
    };
  } finally {
    for (const warning of await journal.undo()) host.log.info(warning);
  }
}
