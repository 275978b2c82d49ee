import { group, least } from 'd3-array';
import type { Difference } from '../../model/comparison.js';
import { type DbtNode, isInlined, isTest, type ModelChange, type NodeSlack } from '../../model/dbt.js';
import type { DagChange } from '../../model/parse.js';
import type { TouchedNode, TouchedTask } from '../../model/result.js';
import { tasksBefore } from './differences.js';

/** The sure ones first, and among them those with the least room. */
export function touchedTasksOf(dagChange: DagChange, change: Difference | undefined): TouchedTask[] {
  const { touched, suspectedIds, base, head, isBaseUnread, isSupposed, models } = dagChange;
  const old = base && !isSupposed ? tasksBefore(base, head) : undefined;
  const tasks = [...touched].map(([taskId, files]): TouchedTask => {
    const slack = change?.slack.get(taskId) ?? Infinity;
    const modelChange = models?.get(taskId);
    return {
      taskId,
      files,
      isNew: !isBaseUnread && !old?.has(taskId),
      isSure: !suspectedIds?.has(taskId),
      seconds: change?.usualByTask?.get(taskId),
      margin: change?.margins?.get(taskId),
      slackSeconds: finite(slack),
      steps: modelChange && touchedNodesOf(modelChange, change?.modelSlack?.get(taskId), slack),
      hasOtherChanges: modelChange && !modelChange.isAlone,
    };
  });
  const marginOf = ({ margin }: TouchedTask): number => margin?.seconds ?? Number.MAX_VALUE;
  return tasks.sort((a, b) => Number(b.isSure) - Number(a.isSure) || marginOf(a) - marginOf(b) || bySlack(a, b));
}

function finite(seconds: number): number | null {
  return seconds === Infinity ? null : seconds;
}

function bySlack(a: { slackSeconds: number | null }, b: { slackSeconds: number | null }): number {
  return (a.slackSeconds ?? Number.MAX_VALUE) - (b.slackSeconds ?? Number.MAX_VALUE);
}

function rankOf({ node, isGuess }: TouchedNode): number {
  return isGuess ? 2 : Number(isTest(node));
}

function touchedNodesOf(
  { changed, head }: ModelChange,
  known: ReadonlyMap<string, NodeSlack> | undefined,
  taskSlackSeconds: number,
): TouchedNode[] {
  const slackOf = ({ id }: DbtNode): number => taskSlackSeconds + (known?.get(id)?.slackSeconds ?? Infinity);
  const edges = [...head.nodes.values()].flatMap((node) =>
    isTest(node) ? [] : node.after.map((id) => ({ id, node })),
  );
  const children = group(edges, ({ id }) => id);
  const readerOf = (view: DbtNode): TouchedNode['reader'] => {
    const reached = new Set([view]);
    // The loop also visits what it adds.
    for (const dbtNode of reached)
      for (const { node } of (isInlined(dbtNode) && children.get(dbtNode.id)) || []) reached.add(node);
    const reader = least(
      [...reached].filter((node) => !isInlined(node)),
      slackOf,
    );
    return reader && slackOf(reader) < Infinity ? { name: reader.name, slackSeconds: slackOf(reader) } : undefined;
  };
  const steps = changed.map((node): TouchedNode => ({
    ...node,
    seconds: known?.get(node.node.id)?.seconds ?? null,
    slackSeconds: finite(slackOf(node.node)),
    reader: isInlined(node.node) ? readerOf(node.node) : undefined,
  }));
  return steps.sort((a, b) => rankOf(a) - rankOf(b) || bySlack(a, b));
}
