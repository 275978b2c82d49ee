import { group, max, min, sort } from 'd3-array';
import type { InnerStep } from '../model/inner.js';
import { itemName } from '../model/run.js';
import {
  type Bar,
  type DrawnRun,
  type DrawnTask,
  type Interval,
  type Place,
  placedSteps,
  type Timeline,
} from '../model/timeline.js';
import { plural } from '../model/wording.js';
import type { Clock } from './clock.js';

/** One line of the chart. */
export interface Row {
  kind: 'dag' | 'run' | 'group' | 'task' | 'item' | 'step';
  label: string;
  /** In full, as a search sees it. */
  name: string;
  parent?: Row;
  children: Row[];
  isOpen: boolean;
  isCritical: boolean;
  hasFailed: boolean;
  /** It ends at another time than it does without the change. */
  hasMoved: boolean;
  /** Present if a miss or a verdict is put down to it. */
  cause?: string;
  /** From its first start to its last end. Absent if nothing in it ran. */
  span?: Interval;
  usual?: Interval;
  /** Every instance in it. */
  bars: Bar[];
  run?: DrawnRun;
  task?: DrawnTask;
  step?: InnerStep;
}

export interface Filter {
  search: string;
  onlyCritical: boolean;
  onlyMoved: boolean;
}

/** A run with more tasks than this starts with its groups folded. */
const MOST_UNFOLDED_TASKS = 60;
/** Reports show tenths of a second. */
const LEAST_MOVE_SECONDS = 0.1;

/** A timeline's DAGs, runs, task groups, tasks, mapped items and steps. */
export class Tree {
  readonly roots: Row[];
  /** By the index of each run, and of each task. */
  readonly runRows: Row[];
  readonly taskRows: Row[];
  readonly barRows = new Map<Bar, Row>();
  readonly cause?: Row;
  /** The parts of each instance's time that are on the critical path. */
  readonly onPath = new Map<Bar, Interval[]>();

  constructor(
    readonly timeline: Timeline,
    clock: Clock,
  ) {
    const { runs, tasks, bars, path, isDay } = timeline;
    for (const { bar, span } of path) this.onPath.set(bars[bar]!, [...(this.onPath.get(bars[bar]!) ?? []), span]);
    // Whoever held the slot is what the path waited for.
    for (const { holders = [], times: [ready, admitted] = [0, 0] } of [...this.onPath.keys()]) {
      for (const holder of holders.flatMap((index) => (typeof index === 'number' ? bars[index]! : []))) {
        if (holder.times && !this.onPath.has(holder))
          this.onPath.set(holder, [[Math.max(ready, holder.times[2]), Math.min(admitted, holder.times[4])]]);
      }
    }
    const barsByTask = group(bars, ({ task }) => task);
    this.taskRows = tasks.map((task, index) => this.taskRow(task, barsByTask.get(index) ?? []));
    const rowsByRun = group(this.taskRows, ({ task }) => task?.run);
    this.runRows = runs.map((run, index): Row => {
      const ofRun = rowsByRun.get(index) ?? [];
      const children = grouped(ofRun, '', ofRun.length <= MOST_UNFOLDED_TASKS);
      return { ...parentRow('run', run.dagId, run.dagId), run, isOpen: !isDay, children };
    });
    const roots = runs.length === 1 ? (this.runRows[0]?.children ?? []) : byDag(this.runRows);
    for (const root of roots) gather(root);
    // Runs' ids differ only in the middle.
    for (const row of this.runRows)
      if (row.parent) row.label = row.span ? clock.momentOf(row.span[0]) : (row.run?.runId ?? 'not run');
    // The DAGs of the path stand together at the top, in its order.
    const enteredAt = (row: Row): number | undefined => min(row.bars, (bar) => this.onPath.get(bar)?.[0]?.[0]);
    const { focus } = timeline;
    this.cause = focus?.cause === undefined ? undefined : this.rowAt(focus);
    if (this.cause) this.cause.cause = focus?.cause;
    const hasCause = (row: Row): boolean => row === this.cause || row.children.some(hasCause);
    const rankOf = (row: Row): number => enteredAt(row) ?? (hasCause(row) ? -Number.MAX_VALUE : Number.MAX_VALUE);
    this.roots = sort(roots, (row) => (runs.length > 1 ? rankOf(row) : 0), startOf);
  }

  rowAt({ run, task, step }: Place): Row | undefined {
    if (task === undefined) return this.runRows.length > 1 ? this.runRows[run] : undefined;
    const row = this.taskRows[task];
    const inside = row?.children.flatMap((child) => [child, ...child.children]) ?? [];
    return inside.find((inner) => step !== undefined && inner.step?.name === step) ?? row;
  }

  /** Names a row in a way that holds on another day. */
  pathOf({ kind, name, task, bars }: Row): string {
    const { runs, tasks } = this.timeline;
    const dagId = runs[(task ?? tasks[bars[0]?.task ?? -1])?.run ?? -1]?.dagId;
    return JSON.stringify([dagId, kind === 'dag' ? 'run' : kind, task?.id, name]);
  }

  /** Of several runs' rows, the one on the critical path, or else the first. */
  rowOn(path: string | undefined): Row | undefined {
    const withAllInside = (row: Row): Row[] => [row, ...row.children.flatMap(withAllInside)];
    const found =
      path === undefined ? [] : this.roots.flatMap(withAllInside).filter((row) => this.pathOf(row) === path);
    return found.find(({ isCritical }) => isCritical) ?? found[0];
  }

  /** The rows to show, in order. A filter shows all that it matches, folded or not. A search looks past the other filters. */
  visible({ search, onlyCritical, onlyMoved }: Filter): Row[] {
    const wanted = wantedIn(search);
    const rows: Row[] = [];
    const visit = (row: Row, isInMatch: boolean): void => {
      const isLeftOut = (onlyCritical && !row.isCritical) || (onlyMoved && !row.hasMoved);
      if (isLeftOut && wanted === '' && row.kind !== 'step' && row !== this.cause) return;
      const isMatch = isInMatch || this.matches(row, wanted);
      const count = rows.push(row);
      const isForcedOpen = !isMatch || (row.kind === 'group' && (onlyCritical || wanted !== ''));
      if (row.isOpen || isForcedOpen) for (const child of row.children) visit(child, isMatch);
      if (!isMatch && rows.length === count) rows.pop();
    };
    for (const root of this.roots) visit(root, false);
    return rows;
  }

  matches(row: Row, wanted: string): boolean {
    return wanted === '' || this.namesOf(row, wanted).some((name) => name.includes(wanted));
  }

  /** In lower case. Reports write `dag:task`, `task/model` and `model:fares`, so a search with such a sign finds those too. */
  namesOf({ name, task, kind, step, bars }: Row, wanted: string): string[] {
    const dagId = this.timeline.runs[task?.run ?? -1]?.dagId;
    const names = [name];
    if (step && wanted.includes('/')) names.push(`${task?.id}/${step.name}`);
    if (task && wanted.includes(':'))
      names.push(
        ...(step
          ? [`${step.kind}:${step.name}`, `${dagId}:${step.name}`, `${dagId}:${task.id}/${step.name}`]
          : [`${dagId}:${name}`]),
      );
    // A pool is found by its whole name, as every task has one.
    const pool = kind === 'task' ? bars[0]?.pool.toLowerCase() : undefined;
    if (pool !== undefined && [pool, `pool ${pool}`, `pool:${pool}`].includes(wanted)) names.push(`in ${wanted}`);
    return names.map((each) => each.toLowerCase());
  }

  setGroupsOpen(isOpen: boolean, rows: readonly Row[] = this.roots): void {
    for (const row of rows) {
      if (row.kind === 'group' || (!isOpen && (row.kind !== 'run' || this.timeline.isDay))) row.isOpen = isOpen;
      this.setGroupsOpen(isOpen, row.children);
    }
  }

  private taskRow(task: DrawnTask, bars: Bar[]): Row {
    const [first] = bars;
    const isOne = first && bars.length === 1 && first.mapIndex === undefined;
    const row = isOne ? this.barRow('task', task.id, first, task) : { ...parentRow('task', task.id, task.id), task };
    for (const bar of isOne ? [] : bars) {
      const item = itemName(bar.mapIndex, bar.iteration);
      row.children.push(Object.assign(this.barRow('item', task.id + item, bar, task), { label: item.trim() }));
    }
    row.usual = task.usual;
    const [end = -1, usualEnd = -1] = [max(bars, ({ times }) => times?.[4]), task.usual?.[1]];
    row.hasMoved = this.timeline.isChanged === true && Math.abs(end - usualEnd) >= LEAST_MOVE_SECONDS;
    for (const child of row.children) if (child.kind === 'item') child.hasMoved = row.hasMoved;
    return row;
  }

  private barRow(kind: Row['kind'], name: string, bar: Bar, task: DrawnTask): Row {
    const steps = placedSteps(bar).map(({ step, span }): Row => {
      const label = step.kind === 'group' || step.kind === 'start-up' ? step.name : `${step.kind} ${step.name}`;
      return { ...parentRow('step', label, label), span, step, task, bars: [bar] };
    });
    const row = parentRow(kind, name, name);
    row.children = sort(steps, startOf);
    row.isCritical = this.onPath.has(bar);
    row.hasFailed = bar.state === 'failed';
    row.span = bar.times && [bar.times[2], bar.times[4]];
    row.bars = [bar];
    row.task = task;
    this.barRows.set(bar, row);
    return row;
  }
}

export function wantedIn(search: string): string {
  return search.trim().toLowerCase();
}

export function depthOf({ parent }: Row): number {
  return parent ? depthOf(parent) + 1 : 0;
}

export function contentsOf({ kind, bars, children }: Row): string {
  const [first] = children;
  if (kind === 'dag') return plural(children.length, 'run');
  if (first?.kind === 'step') return plural(children.length, 'step');
  return kind === 'task' ? plural(bars.length, 'item') : plural(new Set(bars.map(({ task }) => task)).size, 'task');
}

function parentRow(kind: Row['kind'], label: string, name: string): Row {
  return {
    kind,
    label,
    name,
    children: [],
    isOpen: false,
    isCritical: false,
    hasFailed: false,
    hasMoved: false,
    bars: [],
  };
}

/** A DAG with one run needs no row of its own. */
function byDag(runRows: readonly Row[]): Row[] {
  return [...group(runRows, ({ name }) => name)].flatMap(([dagId, children]) => {
    if (children.length === 1) return children;
    return { ...parentRow('dag', dagId, dagId), children };
  });
}

/** Airflow joins a group's id to those of its tasks with a dot. A group of one task is not worth a row. */
function grouped(rows: readonly Row[], prefix: string, isOpen: boolean): Row[] {
  const nextPrefixOf = ({ name }: Row): string => name.slice(0, name.indexOf('.', prefix.length) + 1);
  const outer: Row[] = [];
  for (const [next, members] of group(rows, nextPrefixOf)) {
    if (next === '' || members.length === 1) {
      for (const row of members) outer.push(Object.assign(row, { label: row.name.slice(prefix.length) }));
    } else {
      const name = next.slice(0, -1);
      outer.push({
        ...parentRow('group', name.slice(prefix.length), name),
        isOpen,
        children: grouped(members, next, isOpen),
      });
    }
  }
  return outer;
}

/** Gives a row what its children have together, and puts them in order. */
function gather(row: Row): void {
  const { children } = row;
  for (const child of children) {
    child.parent = row;
    gather(child);
  }
  row.hasFailed ||= row.run?.hasFailed === true;
  if (!children[0] || children[0].kind === 'step') return;
  children.sort((a, b) => startOf(a) - startOf(b));
  row.bars = children.flatMap(({ bars }) => bars);
  row.isCritical = children.some(({ isCritical }) => isCritical);
  row.hasFailed ||= children.some(({ hasFailed }) => hasFailed);
  row.hasMoved ||= children.some(({ hasMoved }) => hasMoved);
  row.span = extentOf(children.map(({ span }) => span));
  // A run's length counts from its start, as in the report.
  if (row.run && row.span) row.span[0] = min(row.bars, ({ times }) => times?.[0]) ?? row.span[0];
  row.usual ??= extentOf(children.map(({ usual }) => usual));
}

export function extentOf(spans: readonly (Interval | undefined)[]): Interval | undefined {
  const start = min(spans, (span) => span?.[0]);
  const end = max(spans, (span) => span?.[1]);
  return start === undefined || end === undefined ? undefined : [start, end];
}

function startOf({ span }: Row): number {
  return span?.[0] ?? Number.MAX_VALUE;
}
