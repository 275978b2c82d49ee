import { max } from 'd3-array';
import { scaleLinear } from 'd3-scale';
import { create } from 'd3-selection';
import { area, curveStepAfter } from 'd3-shape';
import type { LimitUse } from '../model/timeline.js';
import { make } from './dom.js';
import type { TimeAxis } from './time-axis.js';

const HEIGHT_PIXELS = 46;
/** Against a size this many times the peak, as default_pool's 128 often is, the use would be a flat line. */
const MOST_HEADROOM = 8;

/** Slots in use over time, beneath a dashed line at the limit's size. */
export function limitChart(
  { name, size, levels }: LimitUse,
  { scale, width }: TimeAxis,
  lines: HTMLElement,
): HTMLElement {
  const peak = max(levels, ([, used]) => used) ?? 0;
  const showsSize = size !== undefined && size <= MOST_HEADROOM * peak;
  const y = scaleLinear([0, showsSize ? Math.max(size, peak) : 2 * peak], [HEIGHT_PIXELS - 1, 6]);
  const shape = area<[number, number]>()
    .x(([seconds]) => Math.max(-1, Math.min(width + 1, scale(seconds))))
    .y0(y(0))
    .y1(([, used]) => y(used))
    .curve(curveStepAfter);

  const use = size === undefined ? `at most ${peak} in use` : `at most ${peak} of ${size} in use`;
  const svg = create('svg').attr('height', HEIGHT_PIXELS).attr('role', 'img').attr('aria-label', `${name}: ${use}`);
  svg.append('path').attr('class', 'used').attr('d', shape(levels));
  if (showsSize) {
    svg.append('line').attr('class', 'size').attr('x2', width).attr('y1', y(size)).attr('y2', y(size));
    svg
      .append('text')
      .attr('x', width - 4)
      .attr('y', y(size) + 13)
      .attr('text-anchor', 'end')
      .text(`size ${size}`);
  }
  return make(
    'div',
    { class: 'limit' },
    make(
      'div',
      { class: 'name', title: name },
      make('span', { class: 'label' }, name),
      make('span', { class: 'count' }, use),
    ),
    make('div', { class: 'track' }, lines, svg.node()!),
  );
}
