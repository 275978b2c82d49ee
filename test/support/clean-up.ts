import { onTestFinished } from 'vitest';

/** When the test ends or, in a script, when that does. */
export function cleanUp(work: () => unknown) {
  if (process.env.VITEST) onTestFinished(async () => void (await work()));
  else process.setMaxListeners(0).once('exit', work);
}
