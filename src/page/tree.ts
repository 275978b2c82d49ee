import { group, max, min } from 'd3-array';
import type { InnerStep } from '../model/inner.js';
import { placedSteps, type Bar, type DrawnTask, type Interval, type Timeline } from '../model/timeline.js';
import { plural } from '../model/wording.js';

/** One line of the chart. */
export interface Row {
  kind: 'run' | 'group' | 'task' | 'item' | 'step';
  label: string;
  /** In full, as a search sees it. */
  name: string;
  parent?: Row;
  children: Row[];
  isOpen: boolean;
  isCritical: boolean;
  hasFailed: boolean;
  /** From its first start to its last end. Absent if nothing in it ran. */
  span?: Interval;
  usual?: Interval;
  /** Every instance in it. */
  bars: Bar[];
  task?: DrawnTask;
  step?: InnerStep;
}

export interface Filter {
  search: string;
  onlyCritical: boolean;
}

/** A run with more tasks than this starts with its groups folded. */
const MOST_UNFOLDED_TASKS = 60;

/** A timeline's runs, task groups, tasks, mapped items and steps. */
export class Tree {
  readonly roots: Row[];
  /** By the index of each task. */
  readonly taskRows: Row[];
  readonly criticalBars: Set<Bar>;

  constructor(readonly timeline: Timeline) {
    const { runs, tasks, bars, path } = timeline;
    this.criticalBars = new Set(path.flatMap(({ bar }) => bars[bar] ?? []));
    const barsByTask = group(bars, ({ task }) => task);
    this.taskRows = tasks.map((task, index) => this.taskRow(task, barsByTask.get(index) ?? []));
    const rowsByRun = group(this.taskRows, ({ task }) => task?.run);
    const runRows = runs.map(({ dagId }, run) => {
      const own = rowsByRun.get(run) ?? [];
      return {
        ...parentRow('run', dagId, dagId),
        isOpen: true,
        children: grouped(own, '', own.length <= MOST_UNFOLDED_TASKS),
      };
    });
    this.roots = runs.length === 1 ? runRows.flatMap(({ children }) => children) : runRows;
    for (const root of this.roots) gather(root);
    if (runs.length === 1) this.roots.sort(byStart);
  }

  /** The rows to show, in order. A filter shows all that it matches, folded or not. */
  visible({ search, onlyCritical }: Filter): Row[] {
    const wanted = search.trim().toLowerCase();
    const rows: Row[] = [];
    const visit = (row: Row, isInMatch: boolean): void => {
      if (onlyCritical && !row.isCritical && row.kind !== 'step') return;
      const isMatch = isInMatch || row.name.toLowerCase().includes(wanted);
      const count = rows.push(row);
      const isForcedOpen = !isMatch || (row.kind === 'group' && (onlyCritical || wanted !== ''));
      if (row.isOpen || isForcedOpen) for (const child of row.children) visit(child, isMatch);
      if (!isMatch && rows.length === count) rows.pop();
    };
    for (const root of this.roots) visit(root, false);
    return rows;
  }

  setGroupsOpen(isOpen: boolean, rows: readonly Row[] = this.roots): void {
    for (const row of rows) {
      if (row.kind === 'group' || (!isOpen && row.kind !== 'run')) row.isOpen = isOpen;
      this.setGroupsOpen(isOpen, row.children);
    }
  }

  private taskRow(task: DrawnTask, bars: Bar[]): Row {
    const [first] = bars;
    if (first && bars.length === 1 && first.mapIndex === undefined) {
      return { ...this.barRow('task', task.id, first, task), usual: task.usual };
    }
    const children = bars.map((bar) => this.barRow('item', `${task.id}[${bar.mapIndex}]`, bar, task));
    for (const child of children) child.label = child.name.slice(task.id.length);
    return { ...parentRow('task', task.id, task.id), task, usual: task.usual, children };
  }

  private barRow(kind: Row['kind'], name: string, bar: Bar, task: DrawnTask): Row {
    const children = placedSteps(bar).map(({ step, span }): Row => {
      const label = step.kind === 'group' || step.kind === 'start-up' ? step.name : `${step.kind} ${step.name}`;
      return { ...parentRow('step', label, label), span, step, task, bars: [bar] };
    });
    return {
      ...parentRow(kind, name, name),
      children,
      isCritical: this.criticalBars.has(bar),
      hasFailed: bar.state === 'failed',
      span: bar.times && [bar.times[2], bar.times[4]],
      bars: [bar],
      task,
    };
  }
}

export function depthOf({ parent }: Row): number {
  return parent ? depthOf(parent) + 1 : 0;
}

export function contentsOf({ kind, bars, children }: Row): string {
  if (children[0]?.kind === 'step') return plural(children.length, 'step');
  return kind === 'task' ? plural(bars.length, 'item') : plural(new Set(bars.map(({ task }) => task)).size, 'task');
}

function parentRow(kind: Row['kind'], label: string, name: string): Row {
  return { kind, label, name, children: [], isOpen: false, isCritical: false, hasFailed: false, bars: [] };
}

/** Airflow joins a group's id to those of its tasks with a dot. A group of one task is not worth a row. */
function grouped(rows: readonly Row[], prefix: string, isOpen: boolean): Row[] {
  const nextPrefixOf = ({ name }: Row): string => name.slice(0, name.indexOf('.', prefix.length) + 1);
  const own: Row[] = [];
  for (const [next, members] of group(rows, nextPrefixOf)) {
    if (next === '' || members.length === 1) {
      for (const row of members) own.push(Object.assign(row, { label: row.name.slice(prefix.length) }));
    } else {
      const name = next.slice(0, -1);
      own.push({
        ...parentRow('group', name.slice(prefix.length), name),
        isOpen,
        children: grouped(members, next, isOpen),
      });
    }
  }
  return own;
}

/** Gives a row what its children have together, and puts them in order. */
function gather(row: Row): void {
  const { children } = row;
  for (const child of children) {
    child.parent = row;
    gather(child);
  }
  if (children.length === 0 || children[0]?.kind === 'step') return;
  children.sort(byStart);
  row.bars = children.flatMap(({ bars }) => bars);
  row.isCritical = children.some(({ isCritical }) => isCritical);
  row.hasFailed = children.some(({ hasFailed }) => hasFailed);
  row.span = extentOf(children.map(({ span }) => span));
  row.usual ??= extentOf(children.map(({ usual }) => usual));
}

function extentOf(spans: readonly (Interval | undefined)[]): Interval | undefined {
  const start = min(spans, (span) => span?.[0]);
  const end = max(spans, (span) => span?.[1]);
  return start === undefined || end === undefined ? undefined : [start, end];
}

function byStart(a: Row, b: Row): number {
  return (a.span?.[0] ?? Number.MAX_VALUE) - (b.span?.[0] ?? Number.MAX_VALUE);
}
