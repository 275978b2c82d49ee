import type { Edit, Modification } from '../../model/edit.js';
import type { ParsedDag, ParsedTask } from '../../model/parse.js';
import { byId } from '../../model/workload.js';

export function isAlike(a: unknown, b: unknown): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}

/** The text of a DAG's schedule. */
export function scheduleTextOf({ settings }: ParsedDag): string {
  return settings?.get('schedule')?.text ?? 'none';
}

export function poolsUsedBy({ tasks }: ParsedDag): string[] {
  return [...new Set(tasks.filter(({ mode }) => mode !== 'marker').map(({ pool }) => pool))];
}

/** An import of the pools-file removes no pool, so one that it no longer lists keeps its size. */
export function resizedPools(base: ParsedDag, head: ParsedDag): string[] {
  return poolsUsedBy(head).filter((pool) => head.pools?.has(pool) && head.pools.get(pool) !== base.pools?.get(pool));
}

/** How two parses differ in when the DAG starts and in what it waits for. No run of the DAG alone shows these. */
export function waitingModifications(base: ParsedDag, head: ParsedDag): Modification[] {
  const modifications: Modification[] = [];
  if (base.schedule && head.schedule && !isAlike(base.schedule, head.schedule)) {
    const cause = { kind: 'schedule', taskId: null, others: [scheduleTextOf(base), scheduleTextOf(head)] } as const;
    modifications.push({ edits: [{ kind: 'schedule', schedule: head.schedule }], cause });
  }
  const [from, to] = [base.maxActiveRuns, head.maxActiveRuns];
  if (from !== undefined && to !== undefined && from !== to) {
    modifications.push({
      edits: [{ kind: 'max-active-runs', count: to }],
      cause: { kind: 'max_active_runs', taskId: null, from, to },
    });
  }

  for (const pool of resizedPools(base, head)) {
    const slots = head.pools?.get(pool) ?? Infinity;
    const cause = { kind: 'pool_size', taskId: null, others: [pool], from: base.pools?.get(pool), to: slots } as const;
    modifications.push({ edits: [{ kind: 'pool-size', pool, slots }], cause });
  }

  const [before, after] = [byId(base.tasks), byId(head.tasks)];
  for (const task of head.tasks) modifications.push(...taskModifications(before.get(task.id), task));
  for (const { id: taskId, waiting } of base.tasks) {
    if (!after.has(taskId) && waiting?.outlets?.length)
      modifications.push({ edits: [{ kind: 'outlets', taskId, assets: [] }] });
  }
  return modifications;
}

function taskModifications(
  old: ParsedTask | undefined,
  { id: taskId, waiting: now, holdsSlot }: ParsedTask,
): Modification[] {
  if (!now || (old && !old.waiting)) return [];
  const was = old?.waiting ?? {};
  const modifications: Modification[] = [];
  if (!isAlike(was.sensed, now.sensed)) {
    const cause = { kind: 'sensor_target', taskId, others: now.sensed ? [now.sensed.dagId] : [] } as const;
    modifications.push({ edits: [{ kind: 'sense', taskId, sensed: now.sensed ?? null }], cause });
  }
  if (was.pokeSeconds !== now.pokeSeconds) {
    const [from, to] = [was.pokeSeconds, now.pokeSeconds];
    const edits: Edit[] = [{ kind: 'poke', taskId, fromSeconds: from ?? null, toSeconds: to ?? null }];
    modifications.push({ edits, cause: old && { kind: 'poke_interval', taskId, from, to } });
  }
  if (old?.holdsSlot !== undefined && holdsSlot !== undefined && old.holdsSlot !== holdsSlot) {
    const cause = { kind: 'sensor_mode', taskId, to: Number(holdsSlot) } as const;
    modifications.push({ edits: [{ kind: 'configure', taskId, settings: { holdsSlot } }], cause });
  }
  const [from, to] = [was.retryDelaySeconds, now.retryDelaySeconds];
  if (from !== undefined && to !== undefined && from !== to) {
    modifications.push({
      edits: [{ kind: 'retry-delay', taskId, seconds: to - from }],
      cause: { kind: 'retry_delay', taskId, from, to },
    });
  }
  const { outlets: assets = [] } = now;
  if (!isAlike(was.outlets ?? [], assets)) {
    const cause = { kind: 'outlet', taskId, from: was.outlets?.length ?? 0, to: assets.length } as const;
    modifications.push({ edits: [{ kind: 'outlets', taskId, assets }], cause });
  }
  return modifications;
}
