import type { Environment } from '../model/history.js';
import { isNonEmpty, type NonEmpty } from '../model/lists.js';
import { hasOrigin, type Profile } from '../model/profile.js';
import { kindOfRun } from '../model/run-ids.js';

/** A few scheduled runs say more of a DAG's nights than any number of runs at other hours. One or two may be a try-out. */
const FEWEST_SCHEDULED = 3;

type Run = Pick<Profile, 'runId' | 'runType' | 'links'>;

/** Production is priced on its regular runs. Staging's are mostly started by hand or by Longpole, so those count too. */
export function runsThatCount<Item extends Run>(runs: NonEmpty<Item>, environment: Environment): NonEmpty<Item> {
  return environment === 'production' ? regularRuns(runs) : withoutBackfills(runs);
}

/** A backfill or an afternoon's re-run starts at another hour, beside other runs, and has no deadline to meet. */
export function regularRuns<Item extends Run>(runs: NonEmpty<Item>): NonEmpty<Item> {
  const ordinary = withoutBackfills(runs);
  const scheduled = ordinary.filter(isStartedByAirflow);
  const areEnough = scheduled.length >= Math.min(FEWEST_SCHEDULED, ordinary.length / 2);
  return areEnough && isNonEmpty(scheduled) ? scheduled : ordinary;
}

function withoutBackfills<Item extends Run>(runs: NonEmpty<Item>): NonEmpty<Item> {
  const others = runs.filter((run) => kindOfRun(run) !== 'backfill');
  return isNonEmpty(others) ? others : runs;
}

/** Most versions call a run manual if another DAG triggered it. */
function isStartedByAirflow(run: Run): boolean {
  return kindOfRun(run) === 'scheduled' || hasOrigin(run);
}
