import { instanceName, type InstanceId } from '../model/run.js';
import { sum } from '../model/statistics.js';
import { splitOf, type Split, type Step } from '../model/step.js';
import { duration, plural, someOf } from '../model/wording.js';
import type { Trace } from '../trace/trace.js';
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

export const PART_NAMES = {
  work: 'working',
  sensor: 'waiting in sensors',
  retry: 'on failed tries and retry delays',
  slot: 'waiting for slots',
  scheduler: 'waiting for the scheduler or a worker',
} as const;

export function timeSplitSentence(trace: Trace): string {
  const parts = Object.entries(PART_NAMES).flatMap(([part, words]) => {
    const seconds = totalOf(trace, part as keyof Split);
    return seconds >= 0.05 ? `${duration(seconds)} ${words}` : [];
  });
  return `The path took ${duration(totalOf(trace, 'total'))} on the clock${parts.length > 0 ? ': ' : ''}${parts.join(', ')}.`;
}

export function limitName({ pool }: NonNullable<Step['slotWait']>, style: Style): string {
  return pool === null ? style.name('max_active_tasks') : `pool ${style.name(pool)}`;
}

/** The steps that lost the most to one part of their time, the worst first. */
export function worstSteps({ steps }: Trace, part: keyof Split): Step[] {
  const notable = steps.filter((step) => splitOf(step)[part] >= NOTABLE_SECONDS);
  return notable.sort((a, b) => splitOf(b)[part] - splitOf(a)[part]).slice(0, MOST_ITEMS);
}

/** The steps whose work matters most to the end of the run. */
export function bestSavings({ steps }: Trace): Step[] {
  const useful = steps.filter((step) => (step.savingSeconds ?? 0) >= 0.05);
  return useful.sort((a, b) => b.savingSeconds! - a.savingSeconds!).slice(0, MOST_ITEMS);
}

export function waitSentences(trace: Trace, style: Style): string[] {
  const name = (instance: InstanceId): string => style.name(fullName(trace, instance));
  const slots = worstSteps(trace, 'slot').flatMap((step) => {
    if (!step.slotWait) return [];
    const limit = `${limitName(step.slotWait, style)} (${plural(step.slotWait.slots, 'slot')})`;
    const holders = someOf([...new Set(step.slotWait.holders.map(name))]);
    return `${name(step.instance)} waited ${duration(splitOf(step).slot)} for ${limit}, held by ${holders}.`;
  });
  const retries = worstSteps(trace, 'retry').map(
    (step) => `${name(step.instance)} lost ${duration(splitOf(step).retry)} to failed tries and retry delays.`,
  );
  const sensors = trace.slotSensors
    .toSorted((a, b) => b.seconds - a.seconds)
    .map(({ instance, seconds }) => `${name(instance)} (${duration(seconds)})`);
  const poking = `Poke-mode sensors sat on slots: ${someOf(sensors, MOST_ITEMS)}. Enough of those deadlock a DAG, so make them deferrable or use reschedule mode.`;
  return [...slots, ...retries, ...(sensors.length > 0 ? [poking] : [])];
}
