import { modelHistoryOf } from '../../history/models.js';
import { withNamesOf } from '../../history/renames.js';
import { usualSecondsByTask } from '../../history/timings.js';
import { type DbtNode, isSelectedIn } from '../../model/dbt.js';
import { type Edit, type EditsByDag, editsOf, type Modification } from '../../model/edit.js';
import type { History } from '../../model/history.js';
import type { Ledger } from '../../model/ledger.js';
import { lastOf } from '../../model/lists.js';
import type { DagChange, ParsedDag } from '../../model/parse.js';
import type { Rules } from '../../model/rules.js';
import { graphModifications, type NodeTime } from './dbt-modifications.js';
import { declaredModifications } from './modifications.js';
import { poolsUsedBy } from './waiting.js';

/** Every changed DAG is priced beside the others' edits, and a replay is shared only for the very same ones. */
const known = new WeakMap<DagChange, Modification[]>();

/** `base` is the DAG before the change, under the names that it has after it. */
export function modificationsOf(
  change: DagChange,
  base: ParsedDag,
  history: History,
  { ignores, expectedSecondsOf }: Rules,
  ledger: Ledger | undefined,
): Modification[] {
  const kept = known.get(change);
  if (kept) return kept;
  const { head, isSupposed } = change;
  const usualSecondsOf = (taskId: string): number | undefined =>
    usualSecondsByTask(history, new Set([taskId])).get(taskId);
  const all = [
    ...poolsOnlyInFile(base, head, history),
    ...declaredModifications(base, head, { usualSecondsOf, expectedSecondsOf, isSupposed }),
  ];
  for (const [taskId, modelChange] of change.models ?? []) {
    const isRewired = change.changes.some((each) => each.taskId === taskId && each.isOfDbtGraph);
    const models = isRewired && modelHistoryOf(history, taskId, modelChange.base);
    if (typeof models !== 'object') continue;
    const timeOf = (node: DbtNode): NodeTime | undefined => {
      const elsewhere = secondsElsewhere(node, [[change, history]], ledger);
      if (elsewhere !== undefined) return { to: elsewhere, timedBy: 'other-task' };
      const expected = expectedSecondsOf?.(`${taskId}/${node.name}`);
      return expected === undefined ? undefined : { to: expected, timedBy: 'expected-times' };
    };
    all.push(...graphModifications(modelChange, models, timeOf));
  }
  const modifications = all.filter(
    ({ cause }) => !(cause?.kind === 'new' && cause.taskId !== null && ignores?.(cause.taskId)),
  );
  known.set(change, modifications);
  return modifications;
}

/** The pools that tasks move into, and whose sizes only the pools-file has. */
function poolsOnlyInFile(base: ParsedDag, head: ParsedDag, { runs }: History): Modification[] {
  const { poolSlots } = lastOf(runs).quiet.limits;
  const entered = poolsUsedBy(head).filter((pool) => !poolSlots.has(pool) && !poolsUsedBy(base).includes(pool));
  return entered.flatMap((pool): Modification[] => {
    const slots = base.pools?.get(pool);
    return slots === undefined ? [] : [{ edits: [{ kind: 'pool-size', pool, slots }] }];
  });
}

/** A node's usual time in another task that has run it, in this DAG or in any. */
function secondsElsewhere(
  { id }: DbtNode,
  changedDags: [DagChange, History | undefined][],
  ledger: Ledger | undefined,
): number | undefined {
  const runsIt = ({ models }: DagChange): boolean =>
    [...(models?.values() ?? [])].some(({ base }) => isSelectedIn(base, id));
  const others = [...(ledger?.changes ?? [])].filter(([, change]) => runsIt(change));
  for (const [change, history] of [
    ...changedDags,
    ...others.map(([key, other]) => [other, ledger?.historyOf(key)] as const),
  ]) {
    for (const [taskId, { base }] of change.models ?? []) {
      const models = history && isSelectedIn(base, id) && modelHistoryOf(history, taskId, base);
      if (typeof models === 'object' && models.usual.seconds.has(id)) return models.usual.seconds.get(id);
    }
  }
  return undefined;
}

/** What the checkout changes in the recorded DAGs other than one. */
export function editsBeside(key: string, ledger: Ledger | undefined, dagEdits: readonly Edit[]): EditsByDag {
  // Each DAG that uses a pool has its new size as a modification of its own.
  const isOwn = (edit: Edit): boolean =>
    edit.kind === 'pool-size' && dagEdits.some((each) => each.kind === 'pool-size' && each.pool === edit.pool);
  const all = new Map<string, ReturnType<typeof editsOf>>();
  for (const [other, change] of ledger?.changes ?? []) {
    const isReshaped =
      change.isSupposed === true ||
      change.changes.some(({ bearing, name }) => bearing === 'shape' || name.endsWith('expand'));
    const history = other !== key && isReshaped ? ledger?.historyOf(other) : undefined;
    if (!ledger || !history || !change.base) continue;
    const modifications = modificationsOf(
      change,
      withNamesOf(change.head, change.base),
      history,
      ledger.rulesOf(other),
      ledger,
    );
    const edits = editsOf(modifications).filter((edit) => !isOwn(edit));
    if (edits.length > 0) all.set(other, edits);
  }
  return all;
}
