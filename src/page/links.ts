import { create } from 'd3-selection';
import type { Place } from '../model/timeline.js';
import type { Scale } from './time-axis.js';
import type { Row, Tree } from './tree.js';

export interface Sight {
  /** The place of each row that is not folded away or filtered out. */
  indexes: ReadonlyMap<Row, number>;
  scale: Scale;
  rowPixels: number;
  /** From a row's top to the middle of its bar. */
  barPixels: number;
  selected?: Row;
}

/** A line from the end of what was awaited to what waited for it. A folded row stands for all that is in it. */
export function linkLines(tree: Tree, { indexes, scale, rowPixels, barPixels, selected }: Sight): SVGElement {
  const svg = create('svg').attr('class', 'links').attr('aria-hidden', true);
  const endOf = (place: Place): { row?: Row; shown?: Row; y: number } => {
    const row = tree.rowAt(place);
    let shown = row;
    while (shown && !indexes.has(shown)) shown = shown.isOpen ? undefined : shown.parent;
    return { row, shown, y: ((shown && indexes.get(shown)) ?? 0) * rowPixels + barPixels };
  };
  for (const link of tree.timeline.links) {
    const [from, to] = [endOf(link.from), endOf(link.to)];
    const [source, target] = [from.row?.span, to.row?.span];
    if (!source || !target || !from.shown || !to.shown || from.shown === to.shown) continue;
    // A trigger that waits for its child starts it long before its own end.
    const leaves = source[1] > target[1] || link.to.task === undefined ? Math.min(source[1], target[0]) : source[1];
    const [x, toX] = [scale(leaves), scale(Math.max(leaves, target[0]))];
    const isCritical = from.row?.isCritical && to.row?.isCritical;
    const isChosen = selected === from.shown || selected === to.shown;
    const line = svg
      .append('g')
      .attr(
        'class',
        `link${link.from.run === link.to.run ? ' new' : isCritical ? ' on-path' : ''}${isChosen ? ' chosen' : ''}`,
      );
    line.append('path').attr('d', `M${x},${from.y}V${to.y}H${toX}`);
    line.append('circle').attr('cx', toX).attr('cy', to.y).attr('r', 2.5);
  }
  return svg.node()!;
}
