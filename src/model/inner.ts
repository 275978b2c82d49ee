import { group } from 'd3-array';

/** One line of a task's log, without Airflow's prefix. */
export interface LogLine {
  /** Absent from the later lines of one message. */
  atMs?: number;
  text: string;
}

/** dbt's nodes and its start-up, and a task's own `::group::` sections. */
export const INNER_KINDS = ['model', 'test', 'seed', 'snapshot', 'hook', 'start-up', 'group'] as const;
export type InnerKind = (typeof INNER_KINDS)[number];

/** A named part of a task's work. Steps may overlap, and several may have one name. */
export interface InnerStep {
  kind: InnerKind;
  name: string;
  /** From the first line of the log, which is about when the task started. */
  startSeconds: number;
  seconds: number;
  /** For dbt's start-up: the threads of the command that it starts. */
  threads?: number;
}

/** A task may open a group for each of its files. Format 2 kept this many steps of all kinds. */
export const MOST_GROUPS = 300;
/** About as many as the largest log that is read has lines for. */
export const MOST_DBT_STEPS = 40_000;

/** A node's start is worked out from a time in hundredths and the date of a line, so it may fall this much too early. */
export const BLUR_SECONDS = 0.03;

export function isDbtNode({ kind }: Pick<InnerStep, 'kind'>): boolean {
  return kind !== 'group' && kind !== 'start-up';
}

/** Airflow opens these itself, around every task. */
const AIRFLOWS_GROUPS = new Set(['Pre task execution logs', 'Post task execution logs', 'Pre Execute', 'Post Execute']);

/** A group that the task opened, whose name is whatever the task printed. */
export function isTasksGroup({ kind, name }: Pick<InnerStep, 'kind' | 'name'>): boolean {
  return kind === 'group' && !AIRFLOWS_GROUPS.has(name);
}

export function isNumberedGroup({ kind, name }: Pick<InnerStep, 'kind' | 'name'>): boolean {
  return kind === 'group' && /^log group \d+$/.test(name);
}

/** One log's steps, with a number in place of each name that the task printed. Groups of one name share a number. */
export function withNumberedGroups<Step extends Pick<InnerStep, 'kind' | 'name'>>(steps: readonly Step[]): Step[] {
  const numbers = new Map<string, number>();
  return steps.map((step) => {
    if (!isTasksGroup(step)) return step;
    const number = numbers.get(step.name) ?? numbers.size + 1;
    numbers.set(step.name, number);
    return { ...step, name: `log group ${number}` };
  });
}

/** Whether a task ran a dbt project. Under Cosmos a task runs one node, whose time Airflow has. */
export function showsDbt(steps: readonly InnerStep[] = []): boolean {
  return steps.filter((step) => isDbtNode(step) && step.kind !== 'hook').length > 1;
}

/**
 * A name for each relation. A pull request often builds into schemas of its own, so a name has a schema only where
 * two would be alike, and then without the start that their schemas share: `north.totals` for `pr_12_north.totals`.
 */
export function namesApart(relations: readonly { kind: string; name: string; schema?: string }[]): string[] {
  const alike = group(relations, ({ kind, name }) => `${kind} ${name}`);
  return relations.map(({ kind, name, schema = '' }) => {
    const others = alike.get(`${kind} ${name}`) ?? [];
    if (others.length === 1) return name;
    const words = schema.split('_');
    const first = words.findIndex((word, index) => others.some((other) => other.schema?.split('_')[index] !== word));
    return first < 0 || schema === '' ? name : `${words.slice(first).join('_')}.${name}`;
  });
}

/** `from` is null for a new step, and `to` for one that is gone. */
export interface InnerChange extends Pick<InnerStep, 'kind' | 'name'> {
  fromSeconds: number | null;
  toSeconds: number | null;
}

export function growthOf({ fromSeconds, toSeconds }: InnerChange): number {
  return (toSeconds ?? 0) - (fromSeconds ?? 0);
}
