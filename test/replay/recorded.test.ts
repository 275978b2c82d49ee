import { expect, test } from 'vitest';
import { MAJORS, PASSWORD, RecordedAirflow } from '../support/recorded-airflow.js';
import { clockAndReplay, isClose } from '../support/replay-errors.js';

/** The recordings that were made one at a time, on an Airflow that had nothing else to do. */
const QUIET = ['markers', 'passing', 'deferred_pool', 'one_item_at_a_time', 'pool_queue', 'watcher'];

test.each(MAJORS)('each example run recorded on Airflow %i replays within 10% or 2 s of its clock', async (major) => {
  const { url } = await RecordedAirflow.start(major);
  const misses = [];
  for (const dagId of major === 3 ? [...QUIET, 'looped', 'looped_items'] : QUIET) {
    const { clock, replayed } = await clockAndReplay(url, PASSWORD, dagId, 'example');
    if (!isClose(replayed, clock)) misses.push({ dagId, clock, replayed });
  }
  expect(misses).toEqual([]);
});
