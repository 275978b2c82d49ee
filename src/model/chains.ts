import type { Ledger } from './ledger.js';
import { DEFAULT_POOL } from './run.js';

// Walks over the links between DAGs.

/** Some DAGs, and all that `nextOf` leads to from them. */
export function reachedFrom(keys: Iterable<string>, nextOf: (key: string) => readonly string[]): Set<string> {
  const reached = new Set(keys);
  // The loop also visits what it adds.
  for (const key of reached) for (const other of nextOf(key)) reached.add(other);
  return reached;
}

/** The DAGs that wait for one, directly or through others. */
export function waitersOf(key: string, ledger: Ledger): Set<string> {
  const reached = reachedFrom([key], (other) => ledger.waitersOf(other));
  reached.delete(key);
  return reached;
}

/** A DAG, and those that it waits for, directly or through others. The nearest come first. */
export function chainUpTo(key: string, ledger: Ledger): string[] {
  return [...reachedFrom([key], (other) => ledger.awaitedBy(other))];
}

/** Some DAGs, and those that links or named pools tie to them. `poolsOf` gives the pools that a DAG uses. */
export function tiedKeys(
  keys: Iterable<string>,
  ledger: Ledger,
  poolsOf: (key: string) => readonly string[],
): Set<string> {
  const seen = new Set([DEFAULT_POOL]);
  return reachedFrom(keys, (key) => {
    const pools = [...new Set(poolsOf(key))].filter((pool) => !seen.has(pool));
    for (const pool of pools) seen.add(pool);
    return [...pools.flatMap((pool) => ledger.usersOf(pool)), ...ledger.awaitedBy(key), ...ledger.waitersOf(key)];
  });
}
