import { extent, max, median, min, sum } from 'd3-array';
import { PART_LABELS, partsOf, type Bar, type Interval, type Timeline } from '../model/timeline.js';
import { duration, plural } from '../model/wording.js';
import { button, make, type Child } from './dom.js';
import { signedTime } from './time-axis.js';
import { contentsOf, type Row, type Tree } from './tree.js';

const MOST_UPSTREAMS = 30;

type Fact = [name: string, value: Child];

/** All that is known of the chosen row. */
export function detailsOf(row: Row, tree: Tree, select: (row: Row) => void): Child[] {
  const { timeline } = tree;
  const { task, step, bars, span } = row;
  const [only] = bars.length === 1 && !step ? bars : [];
  const facts: Fact[] = [
    ['DAG', task && timeline.runs.length > 1 && timeline.runs[task.run]?.dagId],
    ['Inside', step && task?.id],
    ['Holds', row.children.length > 0 && contentsOf(row)],
    ['State', only?.state?.replaceAll('_', ' ')],
    ['Started', span && momentOf(span[0], timeline)],
    ['Ended', span && momentOf(span[1], timeline)],
    ['Took', step && duration(step.seconds)],
    ...(only ? partsOf(only) : []).map(({ part, span: [start, end] }): Fact => [
      PART_LABELS[part],
      duration(end - start),
    ]),
    ...(step || !span ? [] : weightOf(row, span, timeline)),
    ['Pool', only?.pool],
  ];
  const known = facts.filter(([, value]) => value);
  return [
    make('h2', {}, row.name),
    make('dl', {}, ...known.flatMap(([name, value]) => [make('dt', {}, name), make('dd', {}, value)])),
    ...(step ? [] : [...historyOf(row), ...upstreamsOf(row, tree, select)]),
    linkOf(row, timeline),
  ];
}

function momentOf(seconds: number, { originMs }: Timeline): string {
  if (originMs === undefined) return signedTime(seconds);
  return `${new Date(originMs + seconds * 1000).toISOString().slice(11, 19)} UTC`;
}

/** How much it matters to the run. */
function weightOf({ bars, isCritical, task }: Row, span: Interval, timeline: Timeline): Fact[] {
  const own = new Set<Bar | undefined>(bars);
  const onPath = timeline.path.filter(({ bar }) => own.has(timeline.bars[bar]));
  const shareOf = (seconds: number): string => `${((100 * seconds) / (timeline.seconds || 1)).toFixed(1)}%`;
  const slack = min(bars, (bar) => bar.slack);
  const saving = max(bars, (bar) => bar.saving);
  return [
    [
      'Share of the run',
      isCritical
        ? `${shareOf(sum(onPath, ({ span: [start, end] }) => end - start))} with waits`
        : shareOf(span[1] - span[0]),
    ],
    ['Slack', isCritical ? 'none' : slack !== undefined && duration(slack)],
    [
      bars.length > 1 ? 'Saved if one item were instant' : 'Saved if instant',
      task && saving !== undefined && duration(saving),
    ],
  ];
}

function historyOf({ task, bars }: Row): Child[] {
  const history = task?.history ?? [];
  const [shortest, longest] = extent(history);
  const usual = median(history);
  if (shortest === undefined || usual === undefined) return [];
  const lastTryOf = ({ times }: Bar): number | undefined => times && times[4] - times[3];
  const now = max(bars, lastTryOf);
  const most = Math.max(longest, now ?? 0) || 1;
  const column = (seconds: number, name?: string): HTMLElement =>
    make('i', { class: name, style: `height:${(100 * seconds) / most}%`, title: duration(seconds) });
  const range = `${duration(shortest)} to ${duration(longest)}`;
  return [
    make('h3', {}, 'History'),
    make(
      'div',
      { class: 'history', 'aria-hidden': true },
      ...history.map((seconds) => column(seconds)),
      now !== undefined && column(now, 'now'),
    ),
    make(
      'p',
      {},
      `Usually ${duration(usual)} (${range} in ${plural(history.length, 'run')}). The last column is this run.`,
    ),
  ];
}

function upstreamsOf({ task }: Row, { timeline, taskRows }: Tree, select: (row: Row) => void): Child[] {
  if (!task) return [];
  const rows = timeline.upstreams[task.upstreams]!.map((index) => taskRows[index]!);
  const lastFirst = rows.sort((a, b) => (b.span?.[1] ?? 0) - (a.span?.[1] ?? 0)).slice(0, MOST_UPSTREAMS);
  const rest = rows.length - lastFirst.length;
  return [
    make('h3', {}, rows.length > 1 ? 'Upstreams, the last to end first' : 'Upstreams'),
    make(
      'p',
      {},
      ...lastFirst.map((row) => button(row.name, () => select(row))),
      rows.length === 0 && 'None',
      rest > 0 && ` and ${rest} more`,
    ),
  ];
}

function linkOf({ bars }: Row, { runs, tasks }: Timeline): Child {
  const [first] = bars;
  const task = first && tasks[first.task];
  const url = task && runs[task.run]?.url;
  if (!url) return undefined;
  return make(
    'p',
    {},
    make(
      'a',
      { href: url + (bars.length === 1 ? (first.link ?? '') : ''), rel: 'noreferrer', target: '_blank' },
      'Open in Airflow',
    ),
  );
}
