import { max, min, rollups, sort, sum } from 'd3-array';
import { type Bar, type Interval, PART_LABELS, partsOf, type Place, type Timeline } from '../model/timeline.js';
import { taskUrl } from '../model/urls.js';
import { duration } from '../model/wording.js';
import type { Clock } from './clock.js';
import { button, type Child, linkOut, make } from './dom.js';
import { historyOf } from './past.js';
import { shiftOf } from './row.js';
import { contentsOf, type Row, type Tree } from './tree.js';

const MOST_LISTED = 30;

type Fact = [name: string, value: Child];
type Listed = Row | { name: string; url: string } | undefined;

/** All that is known of the chosen row. */
export function detailsOf(row: Row, tree: Tree, clock: Clock, select: (row: Row) => void): Child[] {
  const { timeline } = tree;
  const { task, step, bars, span } = row;
  const isInside = row.kind === 'step';
  const [only] = task && bars.length === 1 && !isInside ? bars : [];
  const run = row.run ?? timeline.runs[task?.run ?? -1];
  const facts: Fact[] = [
    ['DAG', task && timeline.runs.length > 1 && run?.dagId],
    ['Run', timeline.runs.length > 1 && run?.runId],
    ['Inside', isInside && task?.id],
    ['Holds', row.children.length > 0 && contentsOf(row)],
    ['State', only?.state?.replaceAll('_', ' ') ?? (row.run?.hasFailed && 'failed')],
    ['Started', span && clock.momentOf(span[0])],
    ['Ended', span && !isGoing(only) && clock.momentOf(span[1])],
    ['With the change', timeline.isChanged && shiftOf(row)],
    ['Took', step && duration(step.seconds)],
    ...rollups(
      only ? partsOf(only) : [],
      (parts) => sum(parts, ({ span: [start, end] }) => end - start),
      ({ part }) => part,
    ).map(([part, seconds]): Fact => [PART_LABELS[part], duration(seconds)]),
    ...(isInside || !span ? [] : weightOf(row, span, tree)),
    ['Pool', only?.pool && `${only.pool}${only.isSlotless ? ', with no slot held while it waits' : ''}`],
  ];
  const known = facts.filter(([, value]) => value);

  const nameOf = (other: Row): string => {
    const dagId = timeline.runs[other.task?.run ?? -1]?.dagId;
    return dagId === undefined || (task && dagId === run?.dagId) ? other.name : `${dagId}:${other.name}`;
  };
  const list = (title: string, all: readonly Listed[]): Child[] => {
    const items = [...new Set(all)].filter((item) => item !== undefined);
    const shown = items
      .slice(0, MOST_LISTED)
      .map((item) => ('url' in item ? linkOut(item.name, item.url) : button(nameOf(item), () => select(item))));
    const rest = items.length > shown.length && ` and ${items.length - shown.length} more`;
    return items.length > 0 ? [make('h3', {}, title), make('p', { class: 'others' }, ...shown, rest)] : [];
  };
  const linked = (end: 'from' | 'to'): Listed[] =>
    timeline.links
      .filter((link) => link.from.run !== link.to.run && isAt(row, link[end], tree))
      .map((link) => tree.rowAt(link[end === 'to' ? 'from' : 'to']));
  const upstreams = isInside || !task ? [] : timeline.upstreams[task.upstreams]!.map((index) => tree.taskRows[index]!);
  const awaited = linked('to');
  const url = urlOf(row, timeline);
  return [
    make('h2', { tabindex: -1 }, row.name || row.label),
    make('dl', {}, ...known.flatMap(([name, value]) => [make('dt', {}, name), make('dd', {}, value)])),
    ...list(
      'Now waits for',
      timeline.links.flatMap(({ from, to }) => (from.run === to.run && tree.rowAt(to) === row ? tree.rowAt(from) : [])),
    ),
    ...list('Waited for, in other DAGs', awaited),
    only?.isSensor &&
      awaited.length === 0 &&
      make('p', { class: 'note' }, 'The chart has no line to what it waited for.'),
    ...list('Its slot was held by', only ? holdersOf(only, tree) : []),
    ...historyOf(row, timeline, clock),
    ...list(
      upstreams.length > 1 ? 'Upstreams, the last to end first' : 'Upstreams',
      sort(upstreams, (other) => -(other.span?.[1] ?? 0)),
    ),
    ...list('Awaited by, in other DAGs', linked('from')),
    url !== undefined && make('p', {}, linkOut('Open in Airflow', url)),
  ];
}

function isGoing(bar: Bar | undefined): boolean {
  return bar?.state === 'running' || bar?.state === 'deferred';
}

/** A run answers for the links of its tasks too. */
function isAt(row: Row, { run, task }: Place, { taskRows, runRows }: Tree): boolean {
  const runRow = runRows[run];
  return row === taskRows[task ?? -1] || row === runRow || (row.kind === 'dag' && row === runRow?.parent);
}

/** How much it matters to the path's end. */
function weightOf({ bars, isCritical, task }: Row, span: Interval, { timeline, onPath }: Tree): Fact[] {
  const shareOf = (seconds: number): string => `${((100 * seconds) / (timeline.seconds || 1)).toFixed(1)}%`;
  const criticalSeconds = sum(bars, (bar) => sum(onPath.get(bar) ?? [], ([start, end]) => end - start));
  const slack = min(bars, (bar) => bar.slack);
  const saving = max(bars, (bar) => bar.saving);
  const isOneRun = timeline.runs.length === 1;
  return [
    [
      isOneRun ? 'Share of the run' : 'Share of the path',
      isCritical
        ? `${shareOf(criticalSeconds)} with waits`
        : isOneRun && span[1] - span[0] <= timeline.seconds && shareOf(span[1] - span[0]),
    ],
    isCritical
      ? ['Slack', 'none']
      : [isOneRun ? 'Slack' : 'Slack in its own run', (isOneRun || task) && slack !== undefined && duration(slack)],
    [
      bars.length > 1 ? 'Saved if one item were instant' : 'Saved if instant',
      task && saving !== undefined && duration(saving),
    ],
  ];
}

function holdersOf(bar: Bar, { timeline, barRows }: Tree): Listed[] {
  const { holders = [], isPoolFull, pool, times: [ready, admitted] = [0, 0] } = bar;
  const known = holders.map((holder) => (typeof holder === 'number' ? barRows.get(timeline.bars[holder]!) : holder));
  const heldThen = ({ times, isSlotless, pool: otherPool }: Bar): boolean =>
    otherPool === pool &&
    !isSlotless &&
    times !== undefined &&
    times[2] < admitted &&
    times[4] > Math.max(ready, times[2]);
  return [...known, ...(isPoolFull ? timeline.bars.filter(heldThen) : []).map((other) => barRows.get(other))];
}

function urlOf({ kind, run, task, bars, children }: Row, { runs, tasks }: Timeline): string | undefined {
  const [first] = bars;
  const url = (run ?? runs[(task ?? tasks[first?.task ?? -1])?.run ?? -1])?.url;
  if (kind === 'dag') return undefined;
  if (url === undefined) return task && first?.url;
  if (first?.iteration !== undefined) return (bars.length === 1 ? first.url : undefined) ?? url;
  return task ? taskUrl(url, task.id, children[0]?.kind === 'item' ? 'all' : first?.mapIndex) : url;
}
