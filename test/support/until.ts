import { setTimeout as sleep } from 'node:timers/promises';

export async function until(what: string, condition: () => unknown, seconds = 300) {
  const startMs = Date.now();
  while (!(await condition())) {
    if (Date.now() - startMs > seconds * 1000) throw new Error(`Gave up waiting for ${what}`);
    await sleep(Math.min(1000, 50 + (Date.now() - startMs) / 2));
  }
}
