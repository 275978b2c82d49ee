import { stripVTControlCharacters } from 'node:util';
import { MOST_INNER_STEPS, type InnerStep, type LogLine } from '../../model/inner.js';
import { toMillisecond } from '../../statistics/summary.js';
import { DbtSteps } from './dbt.js';
import { GroupSteps } from './groups.js';

/** The steps that a task's log shows, in order of their starts. Of very many, only the longest are kept. */
export function innerStepsOf(lines: Iterable<LogLine>): InnerStep[] {
  const dbt = new DbtSteps();
  const groups = new GroupSteps();
  let firstMs: number | undefined;
  let atSeconds = 0;
  for (const { atMs, text } of lines) {
    // Airflow puts undated notes on where it found the log at the top.
    firstMs ??= atMs;
    if (firstMs === undefined) continue;
    if (atMs !== undefined) atSeconds = Math.max(atSeconds, (atMs - firstMs) / 1000);
    const plain = stripVTControlCharacters(text);
    dbt.read(plain, atSeconds);
    groups.read(plain, atSeconds);
  }
  groups.closeAll(atSeconds);

  const longest = [...groups.steps, ...dbt.steps].sort((a, b) => b.seconds - a.seconds).slice(0, MOST_INNER_STEPS);
  return longest
    .map((step) => ({ ...step, startSeconds: toMillisecond(step.startSeconds), seconds: toMillisecond(step.seconds) }))
    .sort((a, b) => a.startSeconds - b.startSeconds);
}
