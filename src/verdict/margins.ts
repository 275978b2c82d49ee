import { least } from 'd3-array';
import { waitersOf } from '../model/chains.js';
import type { Edit } from '../model/edit.js';
import type { Margin } from '../model/forecast.js';
import { DAY_MS } from '../model/time.js';
import type { Pricing } from '../replay/pricing.js';
import { nightMarginsOf } from './deadline-count.js';
import { leastLateRunsOf } from './slowdowns.js';

/** Each task costs a few replays of the whole Airflow. */
const MOST_TASKS = 12;
const MOST_REPLAYS = 12;
/** A report rounds more than this away. */
const CLOSE_SHARE = 0.002;
const CLOSE_SECONDS = 0.5;

/**
 * How much longer each of the first few tasks can take, beyond a change's own edits, before that would block it.
 * `placed` are edits that let its new tasks run. A task that no deadline waits for has none.
 */
export function marginsOf(taskIds: readonly string[], pricing: Pricing, placed: readonly Edit[]): Map<string, Margin> {
  const { ledger, history, rules, made } = pricing;
  const margins = new Map<string, Margin>();
  if (!ledger || taskIds.length === 0) return margins;
  const held = [history.key, ...waitersOf(history.key, ledger)].flatMap((dagId) => {
    const dagRules = dagId === history.key ? rules : ledger.rulesOf(dagId);
    const runs = dagRules.deadline && (dagId === history.key ? history : ledger.historyOf(dagId));
    return runs && dagRules.deadline ? { dagId, deadline: dagRules.deadline, runs, rules: dagRules } : [];
  });
  if (held.length === 0) return margins;

  /** The time that is left on the night that would be one too many, for the DAG that has the least. */
  const leftWith = (edits: readonly Edit[]): Margin | undefined => {
    const clock = {
      ledger,
      allDags: () => pricing.allDags!,
      changed: pricing.outcomeWith([...made, ...placed, ...edits]),
    };
    const left = held.flatMap(({ dagId, deadline, runs, rules: dagRules }) => {
      const nights = nightMarginsOf(runs, dagRules, clock);
      const onTime = nights.filter(({ before }) => before >= 0).map(({ after }) => after);
      const seconds = onTime.sort((a, b) => a - b)[Math.min(leastLateRunsOf(nights.length), onTime.length) - 1];
      return seconds === undefined ? [] : { dagId, deadline, seconds };
    });
    return least(left, ({ seconds }) => seconds);
  };
  const now = leftWith([]);
  for (const taskId of now ? taskIds.slice(0, pricing.isLarge ? 1 : MOST_TASKS) : []) {
    const margin = growthUntilLate(now!, (seconds) => leftWith([{ kind: 'lengthen', taskId, seconds }]));
    if (margin) margins.set(taskId, margin);
  }
  return margins;
}

/** A second more of a task costs a deadline a second or nothing, so the time that is left is mostly the very next guess. */
function growthUntilLate(now: Margin, leftAfter: (seconds: number) => Margin | undefined): Margin | undefined {
  if (now.seconds <= 0) return { ...now, seconds: 0 };
  let [safe, late, guess] = [0, Infinity, now.seconds];
  let missed: Margin | undefined;
  for (let replays = 0; replays < MOST_REPLAYS && guess < DAY_MS / 1000; replays++) {
    const left = leftAfter(guess);
    if (left && left.seconds >= 0) safe = guess;
    else [late, missed] = [guess, left ?? now];
    const close = Math.max(CLOSE_SECONDS, CLOSE_SHARE * guess);
    if (left && Math.abs(left.seconds) <= CLOSE_SECONDS) return { ...left, seconds: guess };
    if (late - safe <= close) break;
    const next = left && left.seconds >= now.seconds ? 3 * guess : guess + (left?.seconds ?? NaN);
    guess = next > safe && next < late ? next : (safe + late) / 2;
  }
  return missed && { ...missed, seconds: safe };
}
