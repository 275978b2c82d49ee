import { type InnerStep, type LogLine, MOST_DBT_STEPS, MOST_GROUPS } from '../../model/inner.js';
import { largest } from '../../model/lists.js';
import { toMillisecond } from '../../statistics/summary.js';
import { LogClock } from './clock.js';
import { DbtSteps } from './dbt.js';
import { withoutEscapes } from './escapes.js';
import { GroupSteps } from './groups.js';

/** The steps that a task's log shows, in order of their starts. Of very many, only the longest are kept. */
export function innerStepsOf(lines: readonly LogLine[]): InnerStep[] {
  const dbt = new DbtSteps();
  const groups = new GroupSteps();
  const clock = new LogClock(lines);
  let hasBegun = false;
  for (const { atMs, text } of lines) {
    // Airflow puts undated notes on where it found the log at the top.
    hasBegun ||= atMs !== undefined;
    if (!hasBegun) continue;
    if (atMs !== undefined) clock.advanceTo(atMs);
    const plain = withoutEscapes(text);
    dbt.read(plain, clock.seconds);
    groups.read(plain, clock.seconds);
  }
  groups.closeAll(clock.seconds);

  const secondsOf = ({ seconds }: InnerStep): number => seconds;
  return [...largest(groups.steps, MOST_GROUPS, secondsOf), ...largest(dbt.steps(), MOST_DBT_STEPS, secondsOf)]
    .map((step) => ({ ...step, startSeconds: toMillisecond(step.startSeconds), seconds: toMillisecond(step.seconds) }))
    .sort((a, b) => a.startSeconds - b.startSeconds || b.seconds - a.seconds);
}
