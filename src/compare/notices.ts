import type { Profile } from '../model/profile.js';
import { median, sum } from '../model/statistics.js';
import { duration, plural } from '../model/wording.js';
import { levelOf, noiseBound } from './series.js';

const FEWEST_FOR_DRIFT = 5;

/** Growth over the history made of steps each too small to be a regression, or null if there is little. */
export function driftOf(historySeconds: readonly number[], limitOf: (seconds: number) => number): number | null {
  if (historySeconds.length < FEWEST_FOR_DRIFT) return null;
  const level = levelOf(historySeconds, median(historySeconds));
  const { expected } = level;
  const steps = expected.slice(1).map((seconds, index) => seconds - expected[index]!);
  const isMerge = (step: number, index: number): boolean =>
    Math.abs(step) > limitOf(expected[index]!) &&
    Math.abs(historySeconds[index + 1]! - historySeconds[index]!) > limitOf(expected[index]!);
  const drift = sum(steps.filter((step, index) => !isMerge(step, index)));
  return drift > Math.max(limitOf(expected[0]!), noiseBound(level, 1.5, 1)) ? drift : null;
}

export function confNotice(run: Profile, history: readonly Profile[]): string[] {
  const others = history.filter((other) => other.confHash !== run.confHash).length;
  if (others * 2 <= history.length && history.at(-1)!.confHash === run.confHash) return [];
  return [
    `This run's conf differs from that of ${plural(others, 'baseline run')}, so the two may not do the same work.`,
  ];
}

export function parseTimeNotice({ parseSeconds }: Profile, history: readonly Profile[]): string[] {
  const known = history.flatMap((run) => run.parseSeconds ?? []);
  const usual = Math.max(median(known), known.at(-1) ?? 0);
  if (parseSeconds === null || known.length === 0 || parseSeconds < Math.max(2 * usual, usual + 1)) return [];
  return [
    `The DAG's file takes ${duration(parseSeconds)} to parse, up from ${duration(usual)}. Airflow parses it over and over, so look for slow top-level code.`,
  ];
}
