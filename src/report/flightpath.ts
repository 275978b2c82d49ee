import type { TraceResult } from '../model/result.js';
import { instanceName } from '../model/run.js';
import { type PathSegment, type Split, splitOf } from '../model/trace.js';
import { fullName } from './advice.js';
import { failureSentence } from './failure.js';
import { barOf } from './path.js';
import { code, link, say } from './phrase.js';
import { traceDetails, urlList } from './trace.js';
import { type ColumnOf, paragraph, tableOf, type View, viewOf } from './view.js';

/** Below this, flightpath's headings lose their units. */
const WIDE_SCREEN = 160;

/** A trace in flightpath's columns, for its command line. `width` is Infinity for a pipe. */
export function flightpathView({ trace, failure }: TraceResult, width: number, withUrls: boolean): View {
  const isPipe = width === Infinity;
  const date = (ms: number): string => new Date(ms).toISOString().slice(0, 19).replace('T', ' ');
  const seconds = (head: string, part: keyof Split): ColumnOf<PathSegment> => ({
    head: `${head} (${width < WIDE_SCREEN ? 's' : 'Seconds'})`,
    isFigure: true,
    cell: (segment) => splitOf(segment)[part].toFixed(1),
  });

  return viewOf(
    failure && paragraph(say`Failed: ${failureSentence(failure)}`),
    tableOf(trace.segments, [
      { head: 'DAG ID', dropOrder: 6, cell: ({ instance }) => code(instance.dagId) },
      { head: 'Path Index', isFigure: true, dropOrder: 4, cell: (_, index) => String(index) },
      {
        head: 'Task ID',
        cell: ({ instance }) => link(code(isPipe ? instanceName(instance) : fullName(trace, instance)), instance.url),
      },
      { head: 'Pool', dropOrder: 7, cell: ({ instance }) => code(instance.pool) },
      {
        head: 'Priority Weight',
        isFigure: true,
        dropOrder: 2,
        cell: ({ instance }) => String(instance.priorityWeight),
      },
      { head: 'Ready Date', dropOrder: 1, cell: (segment) => date(segment.readyMs) },
      { head: 'Start Date', dropOrder: 5, cell: (segment) => date(segment.startMs) },
      { head: 'End Date', dropOrder: 3, cell: (segment) => date(segment.endMs) },
      seconds('Ready', 'ready'),
      seconds('Running', 'running'),
      seconds('Total', 'total'),
      { head: 'Timeline', isDrawing: true, dropOrder: 8, cell: (segment) => barOf(trace, segment) },
      withUrls && isPipe && { head: 'Link', cell: ({ instance }) => link([], instance.url, true) },
    ]),
    withUrls && !isPipe && urlList(trace),
    ...traceDetails(trace),
  );
}
