import * as z from 'zod';
import { messageOf } from '../model/errors.js';
import type { Limits, PoolLimits } from '../model/run.js';
import type { Warning } from '../model/warning.js';
import { readWhole } from './paging.js';
import { tolerate } from './replies.js';
import { isBadAnswer, withoutDetail } from './retries.js';
import { maybe } from './schemas.js';
import type { Session } from './session.js';

export interface Pools extends Omit<Limits, 'maxActiveTasks'> {
  warnings: Warning[];
}

const poolSchema = z.object({ name: z.string(), slots: z.number(), include_deferred: maybe(z.boolean()) });
type Pool = z.infer<typeof poolSchema>;

/** Each by its name, because on many versions one pool without a limit makes the whole list answer 500. */
export async function readPools(session: Session, names: Iterable<string>): Promise<Pools> {
  const wanted = [...new Set(names)].sort();
  const found = await Promise.all(wanted.map((name) => session.shared(`pool ${name}`, () => readPool(session, name))));
  const poolSlots = new Map<string, number>();
  const deferredPools: string[] = [];
  for (const { pool } of found) {
    // A size of -1 means no limit.
    if (!pool || pool.slots < 0) continue;
    poolSlots.set(pool.name, pool.slots);
    if (pool.include_deferred) deferredPools.push(pool.name);
  }
  const unread = wanted.filter((_, index) => found[index]?.unread !== undefined);
  const why = found.find((reply) => reply.unread !== undefined)?.unread;
  const warning: Warning = { kind: 'pools-unread', pools: unread, why };
  return { poolSlots, deferredPools, warnings: unread.length > 0 ? [warning] : [] };
}

/** Neither key is set for a pool that no longer exists. */
async function readPool(session: Session, name: string): Promise<{ pool?: Pool; unread?: string }> {
  try {
    const pool = await session.get(poolSchema, session.path('pools', name), {}, 'detail').catch(tolerate(404));
    // A name with a slash in it cannot be asked for.
    return { pool: pool ?? (await listPools(session)).find((other) => other.name === name) };
  } catch (error) {
    if (!isBadAnswer(error)) throw error;
    return { unread: messageOf(error) };
  }
}

/** Undefined if Airflow does not list them. */
export async function readAllPools(session: Session): Promise<(PoolLimits & { unlimited: string[] }) | undefined> {
  const all = await listPools(session).catch(withoutDetail());
  if (!all) return undefined;
  for (const pool of all) void session.shared(`pool ${pool.name}`, () => Promise.resolve({ pool }));
  const limited = all.filter(({ slots }) => slots >= 0);
  return {
    poolSlots: new Map(limited.map(({ name, slots }) => [name, slots])),
    deferredPools: limited.filter((pool) => pool.include_deferred).map(({ name }) => name),
    unlimited: all.filter(({ slots }) => slots < 0).map(({ name }) => name),
  };
}

function listPools(session: Session): Promise<Pool[]> {
  const listing = { key: 'pools', row: poolSchema, idOf: ({ name }: Pool) => name, need: 'detail' } as const;
  return session.shared('pools', () => readWhole(session, session.path('pools'), {}, listing));
}

/** Asks anew each time, as a deploy or a task may make the pool. */
export async function isPoolMissing(session: Session, name: string): Promise<boolean> {
  const reply = await session.get(z.unknown(), session.path('pools', name), {}, 'once').catch(tolerate(404));
  return reply === undefined && !name.includes('/');
}
