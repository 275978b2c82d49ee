import type { GraphDiff } from '../../model/result.js';
import { plural } from '../../model/wording.js';
import { blocks, type Block } from './blocks.js';
import { chartLabel } from './gantt.js';

const ARROWS = { same: '-->', new: '==>|new|', removed: '-.->|removed|' } as const;

/** The changed part of the graph. Words mark each change, so it does not rest on colour. */
export function sketchBlock({ tasks, edges, hidden }: GraphDiff): Block {
  if (tasks.length === 0) return undefined;
  const keys = new Map(tasks.map(({ id }, index) => [id, `t${index}`]));
  const boxes = tasks.map(({ id, state }) => {
    return state === 'same'
      ? `${keys.get(id)}["${chartLabel(id)}"]`
      : `${keys.get(id)}["${chartLabel(id)} (${state})"]:::${state}`;
  });
  const chart = [
    '```mermaid',
    'flowchart LR',
    ...boxes,
    ...edges.map(({ from, to, state }) => `${keys.get(from)} ${ARROWS[state]} ${keys.get(to)}`),
    'classDef changed stroke-width:3px',
    'classDef new stroke-width:3px',
    'classDef removed stroke-dasharray:4',
    '```',
  ];
  return blocks(chart.join('\n'), hidden > 0 && `The diagram leaves out ${plural(hidden, 'more changed task')}.`);
}
