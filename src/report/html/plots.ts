import { max, min } from 'd3-array';
import type { Plot } from '../view.js';
import { element, escaped } from './elements.js';

/** A miss of a minute has to be seen beside margins of hours. */
const LEAST_LATE_PERCENT = 15;
const DEEPEST = 1.5;

export function plotHtml(plot: Plot): string {
  if (plot.kind === 'bar')
    return element(`i class="meter${plot.isMarked ? ' marked' : ''}" style="width:${(100 * plot.share).toFixed(1)}%"`);

  const { values, ends } = plot;
  const top = Math.max(0, max(values, ({ value }) => value) ?? 0);
  // A miss of hours would flatten all other days, so it is cut off.
  const bottom = Math.max(top > 0 ? -DEEPEST * top : -Infinity, Math.min(0, min(values, ({ value }) => value) ?? 0));
  const below = bottom < 0 ? Math.max(LEAST_LATE_PERCENT, (100 * bottom) / (bottom - top)) : 0;
  const columns = values.map(({ value, title, address, isUnbounded }) => {
    const isLate = value < 0;
    const height = isLate
      ? Math.max(LEAST_LATE_PERCENT, below * Math.min(1, value / bottom))
      : ((100 - below) * value) / (top || 1);
    const style = `${isLate ? `top:${(100 - below).toFixed(1)}` : `bottom:${below.toFixed(1)}`}%;height:${height.toFixed(1)}%`;
    // The Tab key stops only at the misses.
    const link = address === undefined ? '' : ` href="#${escaped(address)}"${isLate ? '' : ' tabindex="-1"'}`;
    return element(
      `a class="${isLate ? 'late' : 'met'}" title="${escaped(title)}"${link}`,
      element(`i${isUnbounded ? ' class="unbounded"' : ''} style="${style}"`),
    );
  });
  return element(
    `div class="days" style="--days:${values.length}"`,
    element(`div class="plot" style="--zero:${below.toFixed(1)}%"`, ...columns),
    element('div class="ends"', ...ends.map((name) => element('span', escaped(name)))),
  );
}
