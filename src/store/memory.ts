import type * as z from 'zod';
import { LongpoleError } from '../model/errors.js';
import type { KeptMisses } from '../model/review.js';
import type { Merge } from '../model/attribution.js';
import type { DagMemory, Day, Memory, Noted } from '../model/memory.js';
import type { AddedWait, StepFinding } from '../model/watch.js';
import type { StoredMemory } from './baseline.js';
import {
  memorySchema,
  type Row,
  type StoredDag,
  type StoredMerge,
  type StoredMisses,
  type StoredNoted,
  type StoredStep,
} from './memory-schema.js';
import { firstIssueOf } from './schema.js';

const dateOf = (ms: number): string => new Date(ms).toISOString();
/** A day's time is known to no more than this, and the days are most of what is kept. */
const DIGITS = 3;

/** It is checked as a reader will check it. */
export function storedMemoryOf(memory: Memory): StoredMemory {
  const stored = encodeMemory(memory);
  const { error } = memorySchema.safeParse(stored);
  if (error) throw new LongpoleError(`The findings cannot be stored (${firstIssueOf(error, [])}).`);
  return { atMs: memory.atMs, text: JSON.stringify(stored), memory: () => memory };
}

function encodeMemory({ atMs, dags }: Memory): z.infer<typeof memorySchema> {
  return { date: dateOf(atMs), dags: [...dags].map(([key, memory]) => encodeDag(key, memory)) };
}

function encodeDag(key: string, { days, steps, noted, misses }: DagMemory): StoredDag {
  const names = [...new Set(days.flatMap(({ seconds }) => [...seconds.keys()]))];
  const rowOf = ({ dueMs, chainDueMs, endMs, seconds }: Day): Row => [
    Math.round(dueMs / 1000),
    Math.round(chainDueMs / 1000),
    Math.round(endMs / 1000),
    ...names.map((name) => (seconds.has(name) ? Number(seconds.get(name)?.toPrecision(DIGITS)) : null)),
  ];
  const indexes = new Map(names.map((name, index) => [name, index]));
  const cellsOf = ([name, seconds]: [string, number]): number[] => [
    indexes.get(name) ?? -1,
    Number(seconds.toPrecision(DIGITS)),
  ];
  return {
    key,
    names,
    days: days.map(rowOf),
    totals: days.map(({ totals }) => (totals ? [...totals].flatMap(cellsOf) : null)),
    misses: misses?.map(encodeMisses),
    steps: steps.map(encodeStep),
    noted: noted.map((finding) => ({ ...encodeNoted(finding), kind: finding.kind })),
  };
}

function encodeNoted({ id, state, sinceMs, lastMs, causeId, attribution: found }: Omit<Noted, 'kind'>): StoredNoted {
  return {
    id,
    state,
    since_date: dateOf(sinceMs),
    last_date: dateOf(lastMs),
    cause_id: causeId,
    attribution: found && {
      between: found.between,
      merges: found.merges.map(encodeMerge),
      nearby: found.nearby.map(encodeMerge),
      released: found.released?.map(encodeMerge),
      arrived: found.arrived,
      is_by_bundle: found.isByBundle,
      is_coarse: found.isCoarse,
      reach: found.reach,
      is_direct: found.isDirect,
      unknown: found.unknown,
    },
  };
}

function encodeStep(finding: StepFinding): StoredStep {
  const { price, slots, wait, shared } = finding;
  return {
    ...encodeNoted(finding),
    kind: finding.kind,
    task_id: finding.taskId,
    step: finding.step,
    since_run_id: finding.sinceRunId,
    runs: finding.runs,
    from_seconds: finding.fromSeconds,
    to_seconds: finding.toSeconds,
    shape: finding.shape,
    change_seconds: price.changeSeconds,
    tolerance_seconds: price.toleranceSeconds,
    matters: price.matters,
    delays: price.delays.map(({ dagId, seconds }) => ({ dag_id: dagId, seconds })),
    slots: slots && { by: slots.by, dates: slots.timesMs.map(dateOf) },
    wait: wait && {
      kind: wait.kind,
      seconds: wait.seconds,
      dag_id: wait.otherId,
      ...('taskId' in wait && { task_id: wait.taskId }),
      ...('holders' in wait && { pool: wait.pool, holders: wait.holders }),
    },
    shared: shared && { by: shared.by, name: shared.name, dag_ids: shared.dagIds, factor: shared.factor },
  };
}

function encodeMerge({ commit, subject, pullNumber }: Merge): StoredMerge {
  return { commit, subject, pull_request: pullNumber };
}

function encodeMisses({ firstMs, lastMs, cause }: KeptMisses): StoredMisses {
  const { kind, dagId, taskId, step, extraSeconds, pool, shape, merges } = cause;
  const dates = { first_date: dateOf(firstMs), last_date: dateOf(lastMs) };
  return {
    ...dates,
    kind,
    dag_id: dagId,
    task_id: taskId,
    step,
    extra_seconds: extraSeconds,
    pool,
    shape,
    merges: merges.map(encodeMerge),
  };
}

export function decodeMemory(stored: z.infer<typeof memorySchema>): Memory {
  return { atMs: Date.parse(stored.date), dags: new Map(stored.dags.map((row) => [row.key, decodeDag(row)])) };
}

function decodeDag({ key, names, days, totals = [], misses, steps, noted }: StoredDag): DagMemory {
  const totalsOf = (cells: readonly number[]): Map<string, number> => {
    const byName = new Map<string, number>();
    for (let index = 0; index + 1 < cells.length; index += 2) byName.set(names[cells[index]!] ?? '', cells[index + 1]!);
    return byName;
  };
  const dayOf = ([due, chainDue, end, ...cells]: Row, day: number): Day => {
    const seconds = new Map<string, number>();
    for (const [index, name] of names.entries()) {
      const cell = cells[index];
      if (typeof cell === 'number') seconds.set(name, cell);
    }
    return {
      dueMs: 1000 * due,
      chainDueMs: 1000 * chainDue,
      endMs: 1000 * end,
      seconds,
      totals: totals[day] ? totalsOf(totals[day]) : undefined,
    };
  };
  return {
    days: days.map(dayOf),
    misses: misses?.map(decodeMisses),
    steps: steps.map((row) => decodeStep(key, row)),
    noted: noted.map((row) => ({ ...decodeNoted(row), kind: row.kind })),
  };
}

function decodeNoted({
  id,
  state,
  since_date,
  last_date,
  cause_id,
  attribution: found,
}: StoredNoted): Omit<Noted, 'kind'> {
  return {
    id,
    state,
    sinceMs: Date.parse(since_date),
    lastMs: Date.parse(last_date),
    causeId: cause_id,
    attribution: found && {
      between: found.between,
      merges: found.merges.map(decodeMerge),
      nearby: found.nearby.map(decodeMerge),
      released: found.released?.map(decodeMerge),
      arrived: found.arrived,
      isByBundle: found.is_by_bundle,
      isCoarse: found.is_coarse,
      reach: found.reach,
      isDirect: found.is_direct,
      unknown: found.unknown,
    },
  };
}

function decodeStep(dagId: string, row: StoredStep): StepFinding {
  const { slots, wait, shared } = row;
  return {
    ...decodeNoted(row),
    kind: row.kind,
    dagId,
    taskId: row.task_id,
    step: row.step,
    sinceRunId: row.since_run_id,
    runs: row.runs,
    fromSeconds: row.from_seconds,
    toSeconds: row.to_seconds,
    shape: row.shape,
    price: {
      changeSeconds: row.change_seconds,
      toleranceSeconds: row.tolerance_seconds,
      matters: row.matters,
      delays: row.delays.map(({ dag_id, seconds }) => ({ dagId: dag_id, seconds })),
    },
    slots: slots && { by: slots.by, timesMs: slots.dates.map(Date.parse) },
    wait: wait && decodeWait(wait),
    shared: shared && { by: shared.by, name: shared.name, dagIds: shared.dag_ids, factor: shared.factor },
  };
}

function decodeWait({
  kind,
  seconds,
  dag_id,
  task_id = '',
  pool,
  holders = [],
}: NonNullable<StoredStep['wait']>): AddedWait {
  const common = { seconds, otherId: dag_id };
  if (kind === 'scheduler') return { ...common, kind };
  return kind === 'slot' ? { ...common, kind, pool, holders } : { ...common, kind, taskId: task_id };
}

function decodeMerge({ commit, subject, pull_request }: StoredMerge): Merge {
  return { commit, subject, pullNumber: pull_request };
}

function decodeMisses({
  first_date,
  last_date,
  dag_id,
  task_id,
  extra_seconds,
  merges,
  ...same
}: StoredMisses): KeptMisses {
  const cause = {
    ...same,
    dagId: dag_id,
    taskId: task_id,
    extraSeconds: extra_seconds,
    merges: merges.map(decodeMerge),
  };
  return { firstMs: Date.parse(first_date), lastMs: Date.parse(last_date), cause };
}
