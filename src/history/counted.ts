import { LongpoleError } from '../model/errors.js';
import type { Environment } from '../model/history.js';
import { isNonEmpty, type NonEmpty } from '../model/lists.js';
import { hasOrigin, type Profile } from '../model/profile.js';
import type { Rules } from '../model/rules.js';
import { kindOfRun } from '../model/run-ids.js';

/** A few scheduled runs say more of a DAG's nights than any number of runs at other hours. One or two may be a try-out. */
const FEWEST_SCHEDULED = 3;

type Run = Pick<Profile, 'runId' | 'runType' | 'dueMs' | 'links' | 'setup'>;

/** Production is priced on its regular runs. Staging's are mostly started by hand or by Longpole, so those count too. */
export function runsThatCount<Item extends Run>(
  all: NonEmpty<Item>,
  environment: Environment,
  rules?: Rules,
): NonEmpty<Item> {
  const runs = all.filter((run) => !rules?.ignoresRun?.(run));
  if (!isNonEmpty(runs))
    throw new LongpoleError('ignore-runs matches every run, which leaves none to go by. Check it in the config file.');
  return environment === 'production' ? regularRuns(runs) : withoutBackfills(runs);
}

/** A backfill or an afternoon's re-run starts at another hour, and beside other runs. */
export function regularRuns<Item extends Run>(runs: NonEmpty<Item>): NonEmpty<Item> {
  const ordinary = withoutBackfills(runs);
  const scheduled = ordinary.filter(isStartedByAirflow);
  // Once a DAG has lost its schedule, the runs that are asked for have taken the place of the scheduled ones.
  const since = ordinary.slice(ordinary.findLastIndex(isStartedByAirflow) + 1);
  const isOnCall = since.length >= FEWEST_SCHEDULED && since.at(-1)?.setup?.timetable === null;
  const regular = isOnCall ? [...scheduled, ...since] : scheduled;
  const areEnough = scheduled.length >= Math.min(FEWEST_SCHEDULED, ordinary.length / 2);
  return areEnough && isNonEmpty(regular) ? regular : ordinary;
}

function withoutBackfills<Item extends Run>(runs: NonEmpty<Item>): NonEmpty<Item> {
  const others = runs.filter((run) => kindOfRun(run) !== 'backfill');
  return isNonEmpty(others) ? others : runs;
}

/** Most versions call a run manual if another DAG triggered it. */
function isStartedByAirflow(run: Run): boolean {
  return kindOfRun(run) === 'scheduled' || hasOrigin(run);
}
