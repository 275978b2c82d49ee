import { group, sum } from 'd3-array';
import type { DelayKind } from '../model/profile.js';
import { instanceName, type InstanceId, type TaskInstance } from '../model/run.js';
import { splitOf, type SlotLimit, type Split, type PathStep, type Trace } from '../model/trace.js';
import { duration, plural, someOf } from '../model/wording.js';
import { NOTHING_SECONDS } from './figures.js';
import type { Style } from './text.js';

const MOST_ITEMS = 5;
const NOTABLE_SECONDS = 1;

/** With its DAG's id, if that is not the traced DAG. */
export function fullName({ run }: Trace, instance: InstanceId): string {
  return instance.dagId === run.dagId ? instanceName(instance) : `${instance.dagId}:${instanceName(instance)}`;
}

export function totalOf({ steps }: Trace, part: keyof Split): number {
  return sum(steps.map((step) => splitOf(step)[part]));
}

const PART_NAMES = {
  work: 'working',
  sensor: 'waiting in sensors',
  retry: 'on failed tries and retry delays',
  slot: 'waiting for slots',
  scheduler: 'waiting for the scheduler or a worker',
} as const;

export function timeSplitSentence(trace: Trace): string {
  const parts = Object.entries(PART_NAMES).flatMap(([part, words]) => {
    const seconds = totalOf(trace, part as keyof Split);
    return seconds >= NOTHING_SECONDS ? `${duration(seconds)} ${words}` : [];
  });
  return `The path took ${duration(totalOf(trace, 'total'))} on the clock${parts.length > 0 ? ': ' : ''}${parts.join(', ')}.`;
}

function limitName({ kind, pool }: SlotLimit, style: Style): string {
  return pool === null ? style.name(kind) : `pool ${style.name(pool)}`;
}

/** The steps that lost the most to one part of their time, the worst first. */
function worstSteps({ steps }: Trace, part: keyof Split): PathStep[] {
  const notable = steps.filter((step) => splitOf(step)[part] >= NOTABLE_SECONDS);
  return notable.sort((a, b) => splitOf(b)[part] - splitOf(a)[part]).slice(0, MOST_ITEMS);
}

export interface Saving {
  instance: TaskInstance;
  runningSeconds: number;
  savingSeconds: number;
}

/** The instances whose work matters most to the end of the run: on the path, or holding a slot that the path waited for. */
export function bestSavings({ steps, tasks }: Trace): Saving[] {
  const savings = new Map<TaskInstance, Saving>();
  for (const { instance, savingSeconds } of tasks) {
    savings.set(instance, { instance, runningSeconds: (instance.endMs! - instance.startMs!) / 1000, savingSeconds });
  }
  // A task that waited for another DAG is on the path before that DAG and after it.
  for (const [instance, parts] of group(steps, (step) => step.instance)) {
    const runningSeconds = sum(parts, (step) => splitOf(step).running);
    savings.set(instance, { instance, runningSeconds, savingSeconds: sum(parts, (step) => step.savingSeconds) });
  }
  const useful = [...savings.values()].filter(({ savingSeconds }) => savingSeconds >= NOTHING_SECONDS);
  return useful.sort((a, b) => b.savingSeconds - a.savingSeconds).slice(0, MOST_ITEMS);
}

export function waitSentences(trace: Trace, style: Style): string[] {
  const name = (instance: InstanceId): string => style.name(fullName(trace, instance));
  const slots = worstSteps(trace, 'slot').flatMap((step) => {
    if (!step.slotWait) return [];
    const limit = `${limitName(step.slotWait, style)} (${plural(step.slotWait.slots, 'slot')})`;
    const holders = someOf([...new Set(step.slotWait.holders.map(name))]);
    return `${name(step.instance)} waited ${duration(splitOf(step).slot)} for ${limit}, held by ${holders}.`;
  });
  const limited = trace.steps.filter(({ slotWait }) => slotWait?.kind === 'max_active_tis_per_dag');
  const ownLimits = limited.map(
    ({ instance, slotWait }) =>
      `The items of ${style.name(instance.taskId)} ran ${slotWait!.slots} at a time, as under ${limitName(slotWait!, style)}.`,
  );
  const retries = worstSteps(trace, 'retry').map(
    (step) => `${name(step.instance)} lost ${duration(splitOf(step).retry)} to failed tries and retry delays.`,
  );
  const sensors = trace.slotSensors
    .toSorted((a, b) => b.seconds - a.seconds)
    .map(({ instance, seconds }) => `${name(instance)} (${duration(seconds)})`);
  const poking = `Poke-mode sensors sat on slots: ${someOf(sensors, MOST_ITEMS)}. Enough of those deadlock a DAG, so make them deferrable or use reschedule mode.`;
  return [...slots, ...new Set(ownLimits), ...retries, ...(sensors.length > 0 ? [poking] : [])];
}

export function delayPhrase(trace: Trace, kind: DelayKind, style: Style): string {
  const [worst] = worstSteps(trace, kind);
  if (!worst || kind === 'scheduler' || splitOf(worst)[kind] < totalOf(trace, kind) / 2) return PART_NAMES[kind];
  if (kind === 'slot') return worst.slotWait ? `waiting for ${limitName(worst.slotWait, style)}` : PART_NAMES.slot;
  const task = style.name(fullName(trace, worst.instance));
  return kind === 'sensor' ? `waiting in the sensor ${task}` : `on failed tries of ${task}`;
}
