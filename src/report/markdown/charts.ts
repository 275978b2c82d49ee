import type { GraphDiff } from '../../model/result.js';
import { plural } from '../../model/wording.js';
import type { Gantt } from '../view.js';

const LONGEST_LABEL = 40;
const DAY_SECONDS = 86_400;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200];
const ARROWS = { same: '-->', new: '==>|new|', removed: '-.->|removed|' } as const;

export function ganttChart({ seconds, bars }: Gantt): string {
  // A date without a zone is read and shown in the same zone, so every viewer sees the same axis.
  const at = (ms: number): string => new Date(Date.UTC(2001, 0) + ms).toISOString().slice(0, -1);
  const tick = TICK_SECONDS.find((length) => length * 8 >= seconds);
  const chart = mermaid([
    'gantt',
    'dateFormat YYYY-MM-DDTHH:mm:ss.SSS',
    `axisFormat ${seconds < 3600 ? '%M:%S' : seconds < DAY_SECONDS ? '%Hh%M' : 'day %-j, %Hh'}`,
    ...(tick === undefined ? [] : [`tickInterval ${intervalOf(tick)}`]),
    'todayMarker off',
    // The leading sign keeps a name from being read as a keyword.
    ...bars.map(({ name, isCritical, startMs, endMs }) => {
      const visibleEndMs = Math.max(endMs, startMs + Math.max(1, seconds * 2));
      return `${isCritical ? '●' : '○'} ${chartLabel(name)} :${isCritical ? 'crit, active' : 'done'}, ${at(startMs)}, ${at(visibleEndMs)}`;
    }),
  ]);
  return `${chart}\n\nIn the chart, ● and a red edge mark the path.`;
}

function intervalOf(seconds: number): string {
  if (seconds < 60) return `${seconds}second`;
  return seconds < 3600 ? `${seconds / 60}minute` : `${seconds / 3600}hour`;
}

/** The changed part of the graph. Words mark each change, so it does not rest on colour. */
export function graphChart({ tasks, edges, hidden }: GraphDiff): string {
  const keys = new Map(tasks.map(({ id }, index) => [id, `t${index}`]));
  const chart = mermaid([
    'flowchart LR',
    ...tasks.map(({ id, state }) =>
      state === 'same'
        ? `${keys.get(id)}["${chartLabel(id)}"]`
        : `${keys.get(id)}["${chartLabel(id)} (${state})"]:::${state}`,
    ),
    ...edges.map(({ from, to, state }) => `${keys.get(from)} ${ARROWS[state]} ${keys.get(to)}`),
    'classDef changed stroke-width:3px',
    'classDef new stroke-width:3px',
    'classDef removed stroke-dasharray:4',
  ]);
  return hidden > 0 ? `${chart}\n\nThe diagram leaves out ${plural(hidden, 'more changed task')}.` : chart;
}

function mermaid(lines: readonly string[]): string {
  return ['```mermaid', ...lines, '```'].join('\n');
}

/** Mermaid has no escapes that hold in every kind of chart, so all but plain signs are dropped. */
function chartLabel(name: string): string {
  return name.replace(/[^\w.[\]\p{L}-]/gu, ' ').slice(-LONGEST_LABEL);
}
