import { LongpoleError } from '../model/errors.js';

/** Aborts on Ctrl-C or a cancelled job, so that Airflow can be put back. The same signal again ends the process. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM'])
    process.once(name, () => controller.abort(new LongpoleError('Longpole was cancelled.')));
  return controller.signal;
}
