import { LongpoleError, messageOf } from '../model/errors.js';
import type { Log } from '../model/log.js';

/** npm and some shells pass a signal on to a child that has had it already. */
const ECHO_MS = 1000;

/**
 * Aborts on whatever would otherwise end the process at once, so that Airflow can be put back first.
 * Ctrl-C or SIGTERM again ends it without that.
 */
export function interruption(log: Log): AbortSignal {
  const controller = new AbortController();
  let firstMs: number | undefined;
  const abort = (): void => {
    firstMs ??= Date.now();
    process.exitCode = 2;
    controller.abort(new LongpoleError('Longpole was cancelled.'));
  };
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT']) {
    process.on(name, () => {
      if (name !== 'SIGHUP' && Date.now() - (firstMs ?? Infinity) > ECHO_MS) process.exit(2);
      abort();
    });
  }
  process.stderr.on('error', abort);
  process.on('uncaughtException', (error) => {
    if (!controller.signal.aborted) log.info(messageOf(error));
    abort();
  });
  return controller.signal;
}
