import { group, sum } from 'd3-array';
import type { DelayKind } from '../model/profile.js';
import { type InstanceId, instanceName, type TaskInstance } from '../model/run.js';
import { type PathSegment, type SlotLimit, type Split, splitOf, type Trace } from '../model/trace.js';
import { duration, plural } from '../model/wording.js';
import { NOTHING_SECONDS } from './figures.js';
import { code, joined, type Phrase, say, someNames } from './phrase.js';
import { type MaybeBlock, tableOf } from './view.js';

const MOST_ITEMS = 5;
const NOTABLE_SECONDS = 1;

/** With its DAG's id, if that is not the traced DAG. */
export function fullName({ run }: Trace, instance: InstanceId): string {
  return instance.dagId === run.dagId ? instanceName(instance) : `${instance.dagId}:${instanceName(instance)}`;
}

export function totalOf({ segments }: Trace, part: keyof Split): number {
  return sum(segments.map((segment) => splitOf(segment)[part]));
}

const PART_NAMES = {
  work: 'working',
  sensor: 'waiting in sensors',
  retry: 'on failed tries and retry delays',
  slot: 'waiting for slots',
  scheduler: 'waiting for the scheduler or a worker',
} as const;

export function timeSplitSentence(trace: Trace): Phrase {
  const parts = Object.entries(PART_NAMES).flatMap(([part, words]) => {
    const seconds = totalOf(trace, part as keyof Split);
    return seconds >= NOTHING_SECONDS ? `${duration(seconds)} ${words}` : [];
  });
  return say`The path took ${duration(totalOf(trace, 'total'))} on the clock${parts.length > 0 ? ': ' : ''}${parts.join(', ')}.`;
}

function limitName({ kind, pool }: SlotLimit): Phrase {
  return pool === null ? code(kind) : say`pool ${code(pool)}`;
}

/** The steps that lost the most to one part of their time, the worst first. */
function worstSteps({ segments }: Trace, part: keyof Split): PathSegment[] {
  const notable = segments.filter((segment) => splitOf(segment)[part] >= NOTABLE_SECONDS);
  return notable.sort((a, b) => splitOf(b)[part] - splitOf(a)[part]).slice(0, MOST_ITEMS);
}

interface Saving {
  instance: TaskInstance;
  runningSeconds: number;
  savingSeconds: number;
}

/** The instances whose work matters most to the end of the run: on the path, or holding a slot that the path waited for. */
function bestSavings({ segments, tasks }: Trace): Saving[] {
  const savings = new Map<TaskInstance, Saving>();
  for (const { instance, segment, savingSeconds } of tasks) {
    if (savingSeconds > 0) savings.set(instance, { instance, runningSeconds: splitOf(segment).running, savingSeconds });
  }
  // A task that waited for another DAG is on the path before that DAG and after it.
  for (const [instance, parts] of group(segments, (segment) => segment.instance)) {
    const runningSeconds = sum(parts, (segment) => splitOf(segment).running);
    savings.set(instance, { instance, runningSeconds, savingSeconds: sum(parts, (segment) => segment.savingSeconds) });
  }
  const useful = [...savings.values()].filter(({ savingSeconds }) => savingSeconds >= NOTHING_SECONDS);
  return useful.sort((a, b) => b.savingSeconds - a.savingSeconds).slice(0, MOST_ITEMS);
}

export function savingsTable(trace: Trace): MaybeBlock {
  return tableOf(bestSavings(trace), [
    { head: 'Task', cell: ({ instance }) => code(fullName(trace, instance)) },
    { head: 'Ran', isFigure: true, cell: ({ runningSeconds }) => duration(runningSeconds) },
    { head: 'Saved if it were instant', isFigure: true, cell: ({ savingSeconds }) => duration(savingSeconds) },
  ]);
}

export function waitSentences(trace: Trace): Phrase[] {
  const nameOf = (instance: InstanceId): Phrase => code(fullName(trace, instance));
  const sentences: Phrase[] = [];

  for (const segment of worstSteps(trace, 'slot')) {
    if (!segment.slotWait) continue;
    const limit = say`${limitName(segment.slotWait)} (${plural(segment.slotWait.slots, 'slot')})`;
    const holders = someNames([...new Set(segment.slotWait.holders.map((holder) => fullName(trace, holder)))]);
    sentences.push(
      say`${nameOf(segment.instance)} waited ${duration(splitOf(segment).slot)} for ${limit}, held by ${holders}.`,
    );
  }

  const ownLimits = new Map<string, SlotLimit>();
  for (const { instance, slotWait } of trace.segments) {
    if (slotWait?.kind === 'max_active_tis_per_dag') ownLimits.set(instance.taskId, slotWait);
  }
  for (const [taskId, limit] of ownLimits) {
    sentences.push(say`The items of ${code(taskId)} ran ${limit.slots} at a time, as under ${limitName(limit)}.`);
  }

  for (const segment of worstSteps(trace, 'retry')) {
    sentences.push(
      say`${nameOf(segment.instance)} lost ${duration(splitOf(segment).retry)} to failed tries and retry delays.`,
    );
  }
  return trace.slotSensors.length > 0 ? [...sentences, pokingSentence(trace)] : sentences;
}

function pokingSentence(trace: Trace): Phrase {
  const longestFirst = trace.slotSensors.toSorted((a, b) => b.seconds - a.seconds);
  const shown = longestFirst
    .slice(0, MOST_ITEMS)
    .map(({ instance, seconds }) => say`${code(fullName(trace, instance))} (${duration(seconds)})`);
  const more = longestFirst.length > shown.length ? ` and ${longestFirst.length - shown.length} more` : '';
  return say`Poke-mode sensors sat on slots: ${joined(shown, ', ')}${more}. Enough of those deadlock a DAG, so make them deferrable or use reschedule mode.`;
}

/** What one kind of delay was spent on, by name where one task or limit had most of it. */
export function delayPhrase(trace: Trace | undefined, kind: DelayKind): Phrase {
  const [worst] = trace ? worstSteps(trace, kind) : [];
  if (!trace || !worst || kind === 'scheduler' || splitOf(worst)[kind] < totalOf(trace, kind) / 2)
    return [PART_NAMES[kind]];
  if (kind === 'slot') return worst.slotWait ? say`waiting for ${limitName(worst.slotWait)}` : [PART_NAMES.slot];
  const task = code(fullName(trace, worst.instance));
  return kind === 'sensor' ? say`waiting in the sensor ${task}` : say`on failed tries of ${task}`;
}
