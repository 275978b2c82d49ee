import type { Diagnosis } from '../../model/forecast.js';
import { instanceName } from '../../model/run.js';
import { splitOf, type PathStep, type Trace } from '../../model/trace.js';
import { duration } from '../../model/wording.js';
import { fullName } from '../advice.js';
import type { Block } from '../markdown/blocks.js';
import { usualCell } from '../review.js';
import { PLAIN } from '../text.js';
import { styleFor, tableText, type Column, type Screen } from './screen.js';

const BAR_WIDTH = 20;
/** A table of this width fits a chat message and half a screen. */
export const COMPACT_WIDTH = 100;
/** Below this, flightpath's headings lose their units. */
const WIDE_SCREEN = 160;

/** Light for ready time and solid for running time, placed on the whole path's span. */
function bar({ steps }: Trace, step: PathStep): string {
  const [fromMs, toMs] = [steps[0]!.readyMs, steps.at(-1)!.endMs];
  const cell = (ms: number): number => Math.round((BAR_WIDTH * (ms - fromMs)) / Math.max(1, toMs - fromMs));
  const start = Math.min(cell(step.startMs), BAR_WIDTH - 1);
  const ready = Math.min(cell(step.readyMs), start);
  return ' '.repeat(ready) + '░'.repeat(start - ready) + '█'.repeat(Math.max(1, cell(step.endMs) - start));
}

function columnOf(
  { steps }: Trace,
  head: string,
  cell: (step: PathStep, index: number) => string,
  rest: Partial<Column> = {},
): Column {
  return { head, cells: steps.map(cell), ...rest };
}

function linked(name: string, { instance }: PathStep, screen: Screen): string {
  return screen.links === 'osc8' ? styleFor(screen).link(PLAIN.name(name), instance.url) : PLAIN.name(name);
}

export function compactTable(trace: Trace, screen: Screen, review?: Diagnosis): Block {
  const time = (head: string, part: 'ready' | 'running' | 'total', dropOrder?: number): Column =>
    columnOf(trace, head, (step) => duration(splitOf(step)[part]), { alignRight: true, dropOrder });
  const columns = [
    columnOf(trace, 'Task ID', (step) => linked(fullName(trace, step.instance), step, screen)),
    time('Waited', 'ready'),
    time('Ran', 'running'),
    ...(review?.runs
      ? [columnOf(trace, 'Usually', (step) => usualCell(trace, step, review), { alignRight: true })]
      : []),
    time('Total', 'total', 2),
    columnOf(trace, 'Timeline', (step) => bar(trace, step), { dropOrder: 1 }),
  ];
  return trace.steps.length > 0 && tableText(columns, { ...screen, width: Math.min(screen.width, COMPACT_WIDTH) });
}

export function flightpathTable(trace: Trace, screen: Screen): Block {
  const isPipe = screen.width === Infinity;
  const date = (ms: number): string => new Date(ms).toISOString().slice(0, 19).replace('T', ' ');
  const seconds = (head: string, part: 'ready' | 'running' | 'total'): Column =>
    columnOf(
      trace,
      `${head} (${screen.width < WIDE_SCREEN ? 's' : 'Seconds'})`,
      (step) => splitOf(step)[part].toFixed(1),
      { alignRight: true },
    );
  const columns = [
    columnOf(trace, 'DAG ID', ({ instance }) => PLAIN.name(instance.dagId), { dropOrder: 6 }),
    columnOf(trace, 'Path Index', (_, index) => String(index), { alignRight: true, dropOrder: 4 }),
    columnOf(trace, 'Task ID', (step) =>
      linked(isPipe ? instanceName(step.instance) : fullName(trace, step.instance), step, screen),
    ),
    columnOf(trace, 'Pool', ({ instance }) => PLAIN.name(instance.pool), { dropOrder: 7 }),
    columnOf(trace, 'Priority Weight', ({ instance }) => String(instance.priorityWeight), {
      alignRight: true,
      dropOrder: 2,
    }),
    columnOf(trace, 'Ready Date', (step) => date(step.readyMs), { dropOrder: 1 }),
    columnOf(trace, 'Start Date', (step) => date(step.startMs), { dropOrder: 5 }),
    columnOf(trace, 'End Date', (step) => date(step.endMs), { dropOrder: 3 }),
    seconds('Ready', 'ready'),
    seconds('Running', 'running'),
    seconds('Total', 'total'),
    columnOf(trace, 'Timeline', (step) => bar(trace, step), { dropOrder: 8 }),
  ];
  const links = columnOf(trace, 'Link', ({ instance }) => instance.url);
  if (screen.links === 'url' && isPipe) columns.push(links);
  const beneath = screen.links === 'url' && !isPipe ? links.cells : [];
  return trace.steps.length > 0 && [tableText(columns, screen), ...beneath].join('\n');
}
