import pLimit from 'p-limit';
import type { Side } from '../../model/control.js';
import type { Stage } from '../../staging/stage.js';
import type { DagCheck } from './check-dag.js';

/** An Airflow has one side's code at a time, so all the DAGs that need a turn of that side take it together. */
export async function takeTurns(stage: Stage, checks: readonly DagCheck[], maxParallel: number): Promise<void> {
  const limit = pLimit(maxParallel);
  for (const check of checks) await check.offer(stage);
  for (let side: Side = 'base'; checks.some((check) => check.nextSide); side = side === 'base' ? 'change' : 'base') {
    const due = checks.filter((check) => check.nextSide === side);
    if (due.length === 0) continue;
    try {
      const codes = await stage.place(
        side,
        due.map((check) => check.staged),
      );
      await limit.map(due, (check, index) => check.takeTurns(side, codes[index]!));
    } catch (error) {
      for (const check of checks) if (check.nextSide) check.fail(error);
    }
  }
}
