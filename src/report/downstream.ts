import type { Downstream, Forecast } from '../model/forecast.js';
import { plural } from '../model/wording.js';
import { changeFigure, sizeFigure } from './figures.js';
import { code, type Phrase, say } from './phrase.js';
import { type MaybeBlock, paragraph, tableOf } from './view.js';

const MOST_ROWS = 10;

/** Follows the name of the DAG that was changed. */
export function delayPredicate(
  { dagId, delaySeconds, delayedRuns, runs }: Downstream,
  { isEstimate }: Forecast,
): Phrase {
  const which = delayedRuns === runs ? '' : ` on ${delayedRuns} of its last ${plural(runs, 'run')}`;
  return say`would delay ${code(dagId)} by ${sizeFigure(delaySeconds, isEstimate)}${which}`;
}

function wayOf({ by, pool }: Downstream): Phrase {
  if (by !== 'slot') return by === 'link' ? say`a link` : say`its own change`;
  return pool === undefined ? say`a worker's slot` : say`a slot in the pool ${code(pool)}`;
}

/** How a change reaches another DAG. */
export function reachSentence(other: Downstream | undefined): Phrase | undefined {
  if (!other || other.delayedRuns === 0) return undefined;
  if (other.by === 'link') return say`${code(other.dagId)} waits for it.`;
  return say`That holds ${code(other.dagId)} up through ${wayOf(other)}.`;
}

export function delayedAmong({ downstream }: Forecast): Downstream[] {
  return downstream.filter(({ delayedRuns }) => delayedRuns > 0);
}

export function delayBlocks(forecast: Forecast): MaybeBlock[] {
  const delayed = delayedAmong(forecast);
  return [
    tableOf(delayed.slice(0, MOST_ROWS), [
      { head: 'Also delayed', cell: ({ dagId }) => code(dagId) },
      { head: 'Ends', isFigure: true, cell: ({ delaySeconds }) => changeFigure(delaySeconds, forecast.isEstimate) },
      { head: 'On', isFigure: true, cell: ({ delayedRuns, runs }) => `${delayedRuns} of ${plural(runs, 'run')}` },
      { head: 'Through', cell: wayOf },
    ]),
    delayed.length > MOST_ROWS &&
      paragraph(say`The JSON report has ${plural(delayed.length - MOST_ROWS, 'more DAG')}.`),
  ];
}
