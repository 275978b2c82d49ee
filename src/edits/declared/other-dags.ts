import { modelHistoryOf } from '../../history/models.js';
import { withNamesOf } from '../../history/renames.js';
import { usualSecondsByTask } from '../../history/timings.js';
import { type EditsByDag, editsOf, type Finding } from '../../model/edit.js';
import type { History } from '../../model/history.js';
import type { Ledger } from '../../model/ledger.js';
import type { DagChange, ParsedDag } from '../../model/parse.js';
import type { Rules } from '../../model/rules.js';
import { graphFindings } from './dbt-findings.js';
import { declaredFindings } from './findings.js';

/** Every changed DAG is priced beside the others' edits, and a replay is shared only for the very same ones. */
const known = new WeakMap<DagChange, Finding[]>();

/** `base` is the DAG before the change, under the names that it has after it. */
export function findingsOf(change: DagChange, base: ParsedDag, history: History, { ignores }: Rules): Finding[] {
  const usualSecondsOf = (taskId: string): number | undefined =>
    usualSecondsByTask(history, new Set([taskId])).get(taskId);
  const inModels = (): Finding[] =>
    [...(change.models ?? [])].flatMap(([taskId, modelChange]) => {
      const models = modelHistoryOf(history, taskId, modelChange.base);
      return typeof models === 'string' ? [] : graphFindings(modelChange, models, true);
    });
  const findings =
    known.get(change) ??
    [...declaredFindings(base, change.head, usualSecondsOf), ...inModels()].filter(
      ({ cause }) => !(cause?.kind === 'new' && cause.taskId !== null && ignores?.(cause.taskId)),
    );
  known.set(change, findings);
  return findings;
}

/** What the checkout changes in the recorded DAGs other than one. */
export function editsBeside(key: string, ledger: Ledger | undefined): EditsByDag {
  const all = new Map<string, ReturnType<typeof editsOf>>();
  for (const [other, change] of ledger?.changes ?? []) {
    const isReshaped = change.changes.some(({ bearing }) => bearing === 'shape');
    const history = other !== key && isReshaped ? ledger?.historyOf(other) : undefined;
    if (!ledger || !history || !change.base) continue;
    const edits = editsOf(findingsOf(change, withNamesOf(change.head, change.base), history, ledger.rulesOf(other)));
    if (edits.length > 0) all.set(other, edits);
  }
  return all;
}
