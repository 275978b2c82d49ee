import { max, sum } from 'd3-array';
import type { Cause } from '../model/cause.js';
import { type Comparison, unusualCostlyRuns } from '../model/comparison.js';
import { duration, plural } from '../model/wording.js';
import { causePhrase, isMeasured } from './causes.js';
import { placeOf } from './control.js';
import { changeFigure, NOTHING_SECONDS } from './figures.js';
import { type Phrase, say } from './phrase.js';
import { type MaybeBlock, tableOf } from './view.js';

const MOST_ROWS = 8;
/** A cause with less than this share of the largest one's effect is left to "All the rest". */
const LEAST_SHARE = 0.05;

interface Row {
  cause: Cause;
  inStaging?: Cause;
  inProduction?: Cause;
  inCostlyRuns?: Cause;
}

/** The causes that are worth a row, with their effects wherever those are known. */
export function causeRowsOf(comparison: Comparison): Row[] {
  const { difference, forecast, staging } = comparison;
  const rows = new Map<string, Row>();
  const add = (causes: readonly Cause[], where: Exclude<keyof Row, 'cause'>): void => {
    for (const cause of causes) {
      const key = `${cause.kind} ${cause.taskId} ${cause.step?.name} ${cause.others?.[0]}`;
      if (cause.kind !== 'noise') rows.set(key, { cause, ...rows.get(key), [where]: cause });
    }
  };
  if (forecast.environment === 'production') add(forecast.causes, 'inProduction');
  if (staging) add([...difference.causes, ...difference.absorbed], 'inStaging');
  add(unusualCostlyRuns(comparison)?.causes ?? [], 'inCostlyRuns');
  if (rows.size === 0) add([...forecast.costless, ...difference.costless], staging ? 'inStaging' : 'inProduction');

  const sizeOf = ({ inStaging, inProduction, inCostlyRuns }: Row): number =>
    Math.max(...[inStaging, inProduction, inCostlyRuns].map((cause) => Math.abs(cause?.seconds ?? 0)));
  const leastSeconds = LEAST_SHARE * (max(rows.values(), sizeOf) ?? 0);
  // That a slower task costs the run nothing is news too.
  const notable = [...rows.values()].filter((row) => row.cause.kind === 'slower' || sizeOf(row) >= leastSeconds);
  return notable.slice(0, MOST_ROWS);
}

export function causeTable(comparison: Comparison): MaybeBlock {
  const { difference, forecast, staging } = comparison;
  const named = causeRowsOf(comparison);
  const isForProduction = forecast.environment === 'production';
  const restSeconds = difference.seconds - sum(named, ({ inStaging }) => inStaging?.seconds);
  const rest: Cause = { kind: 'noise', taskId: null, seconds: restSeconds };
  // The effects in staging add up to the whole difference.
  const hasRest = !isForProduction && named.length > 0 && Math.abs(restSeconds) >= NOTHING_SECONDS;

  const whatOf = ({ cause }: Row): Phrase => {
    if (cause === rest) return say`All the rest`;
    const path = cause.newlyOnPath && !isForProduction ? ' (newly on the critical path)' : '';
    return say`${isForProduction ? placed(cause, comparison) : causePhrase(cause)}${path}`;
  };
  return tableOf<Row>(hasRest ? [...named, { cause: rest, inStaging: rest }] : named, [
    { head: 'Cause', cell: whatOf },
    staging && {
      head: `Effect in ${placeOf(comparison)}`,
      isFigure: true,
      cell: ({ inStaging }) => effectOf(inStaging, false),
    },
    isForProduction && {
      head: comparison.forecast.shiftSeconds === 0 ? 'Effect in production' : 'Effect on its finish',
      isFigure: true,
      cell: ({ cause, inProduction }) => effectOf(inProduction, isMeasured(cause)),
    },
    unusualCostlyRuns(comparison) && {
      head: `On ${forecast.costly?.runs} of ${forecast.environment}'s ${plural(forecast.runs, 'run')}`,
      isFigure: true,
      cell: ({ cause, inCostlyRuns }) => effectOf(inCostlyRuns, isForProduction && isMeasured(cause)),
    },
  ]);
}

/** Beside production's figures, a cause says that its own are staging's. */
export function placed(cause: Cause, comparison: Comparison): Phrase {
  const place = placeOf(comparison);
  const [first, ...rest] = causePhrase(cause);
  if (!isMeasured(cause) || first === undefined) return causePhrase(cause);
  if (cause.step) return say`${causePhrase(cause)} in ${place}`;
  return [`In ${place}, `, typeof first === 'string' ? first.charAt(0).toLowerCase() + first.slice(1) : first, ...rest];
}

function effectOf(cause: Cause | undefined, isEstimate: boolean): string {
  if (cause && Math.abs(cause.seconds) >= NOTHING_SECONDS) return changeFigure(cause.seconds, isEstimate);
  const slack = cause?.slackSeconds ?? Infinity;
  return slack < Infinity && slack >= NOTHING_SECONDS ? `none, within its ${duration(slack)} of slack` : 'none';
}
