import { group, least } from 'd3-array';
import type { Difference } from '../../model/comparison.js';
import { type DbtNode, isInlined, isTest, type ModelChange, type NodeSlack } from '../../model/dbt.js';
import type { DagChange } from '../../model/parse.js';
import type { TouchedStep, TouchedTask } from '../../model/result.js';
import { byId } from '../../model/workload.js';

/** The least slack first. */
export function touchedTasksOf(
  { touched, base, isBaseUnread, models }: DagChange,
  change: Difference | undefined,
): TouchedTask[] {
  const old = byId(base?.tasks ?? []);
  const tasks = [...touched].map(([taskId, files]): TouchedTask => {
    const slack = change?.slack.get(taskId) ?? Infinity;
    const own = models?.get(taskId);
    const steps = own && touchedStepsOf(own, change?.modelSlack?.get(taskId), slack);
    const isNew = !isBaseUnread && !old.has(taskId);
    return { taskId, files, isNew, slackSeconds: finite(slack), steps, hasOtherChanges: own && !own.isAlone };
  });
  return tasks.sort(bySlack);
}

function finite(seconds: number): number | null {
  return seconds === Infinity ? null : seconds;
}

function bySlack(a: { slackSeconds: number | null }, b: { slackSeconds: number | null }): number {
  return (a.slackSeconds ?? Number.MAX_VALUE) - (b.slackSeconds ?? Number.MAX_VALUE);
}

function rankOf({ node, isGuess }: TouchedStep): number {
  return isGuess ? 2 : Number(isTest(node));
}

function touchedStepsOf(
  { changed, head }: ModelChange,
  known: ReadonlyMap<string, NodeSlack> | undefined,
  taskSlackSeconds: number,
): TouchedStep[] {
  const slackOf = ({ id }: DbtNode): number => taskSlackSeconds + (known?.get(id)?.slackSeconds ?? Infinity);
  const edges = [...head.nodes.values()].flatMap((node) =>
    isTest(node) ? [] : node.after.map((id) => ({ id, node })),
  );
  const children = group(edges, ({ id }) => id);
  const readerOf = (view: DbtNode): TouchedStep['reader'] => {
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
  const steps = changed.map((node): TouchedStep => ({
    ...node,
    seconds: known?.get(node.node.id)?.seconds ?? null,
    slackSeconds: finite(slackOf(node.node)),
    reader: isInlined(node.node) ? readerOf(node.node) : undefined,
  }));
  return steps.sort((a, b) => rankOf(a) - rankOf(b) || bySlack(a, b));
}
