import { type Comparison, unusualCostlyRuns } from '../model/comparison.js';
import { duration } from '../model/wording.js';
import { placeOf } from './control.js';
import { changeFigure, NOTHING_SECONDS, roughly, shareOf, signed } from './figures.js';
import { type MaybeBlock, tableOf } from './view.js';

interface Row {
  name: string;
  usualSeconds: number;
  changeSeconds: number;
  isEstimate: boolean;
}

/** How long a run takes without and with the change, in each place where that is known. */
export function lengthTable(comparison: Comparison, withWork: boolean): MaybeBlock {
  const { difference, forecast, staging } = comparison;
  const { work } = difference;
  const isForProduction = forecast.environment === 'production';
  const rows: Row[] = [];
  if (isForProduction)
    rows.push({ ...forecast, changeSeconds: forecast.finishSeconds - forecast.shiftSeconds, name: 'In production' });
  if (staging) {
    rows.push({
      name: `In ${placeOf(comparison)}`,
      usualSeconds: difference.baselineSeconds,
      changeSeconds: difference.seconds,
      isEstimate: false,
    });
  }
  const costly = unusualCostlyRuns(comparison);
  if (costly) {
    const name = `In ${forecast.environment}, ${costly.runs} of the last ${forecast.runs}, with their waits`;
    rows.push({ ...costly, name, isEstimate: forecast.isEstimate });
  }
  if (withWork && work.isNotable) {
    rows.push({
      ...work,
      name: `All its tasks added up, in ${staging ? placeOf(comparison) : 'production'}`,
      isEstimate: false,
    });
  }

  const after = ({ usualSeconds, changeSeconds, isEstimate }: Row): string =>
    isEstimate && Math.abs(changeSeconds) >= NOTHING_SECONDS
      ? `roughly ${roughly(usualSeconds + changeSeconds, changeSeconds)}`
      : duration(usualSeconds + changeSeconds);
  const change = ({ usualSeconds, changeSeconds, isEstimate }: Row): string => {
    if (Math.abs(changeSeconds) < NOTHING_SECONDS) return 'none';
    if (isEstimate) return `${changeFigure(changeSeconds, true)}, scaled up from ${placeOf(comparison)}`;
    return signed(changeSeconds) + shareOf(changeSeconds, usualSeconds);
  };
  return tableOf(rows, [
    { head: 'A usual run', cell: ({ name }) => name },
    { head: 'Takes', isFigure: true, cell: ({ usualSeconds }) => duration(usualSeconds) },
    { head: 'With this change', isFigure: true, cell: after },
    { head: 'Difference', isFigure: true, cell: change },
  ]);
}
