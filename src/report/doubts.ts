import type { Comparison, Doubt } from '../model/comparison.js';
import type { DagResult } from '../model/result.js';
import { duration } from '../model/wording.js';
import { delayPhrase } from './advice.js';
import type { Answer } from './answer.js';
import { causePhrase } from './causes.js';
import { signed, sizeFigure, times } from './figures.js';
import { code, joined, type Phrase, say } from './phrase.js';

export function doubtAnswer(doubt: Doubt, result: DagResult, { difference }: Comparison): Answer {
  const unsure = (how: string): Phrase =>
    say`ran ${duration(doubt.seconds)} ${how} in staging, but this change may not be why`;
  switch (doubt.kind) {
    case 'waits': {
      const move = difference.costless.find(({ kind }) => kind === 'pool');
      return {
        predicate: unsure('late'),
        cause: joined([
          say`It spent ${duration(doubt.delaySeconds)} more than usual ${delayPhrase(result.trace, doubt.delay)}.`,
          move ? say`${causePhrase(move)}.` : say`Its own work changed by ${signed(difference.seconds)}.`,
        ]),
      };
    }
    case 'busy':
      return {
        predicate: unsure('longer'),
        cause: say`Its tasks all took about ${times(doubt.factor)} as long. Either the workers were busy, or this change slows every task alike.`,
      };
    case 'familiar':
      return {
        predicate: say`had a slow task in staging, but this change may not be why`,
        cause: say`${code(doubt.taskId)} went from ${duration(doubt.fromSeconds)} to ${duration(doubt.toSeconds)}, but it has risen like that on the base branch too.`,
      };
    case 'turns':
      return {
        predicate: say`may be slower, but its turns do not agree`,
        cause: say`${code(doubt.taskId)} may have gone from ${duration(doubt.fromSeconds)} to ${duration(doubt.toSeconds)}, but the two sides' times overlap. Run the job again, or raise ${code('max-turns')}.`,
      };
    case 'unexplained':
      return {
        predicate: unsure('longer'),
        cause: result.touched
          ? say`No task that this change reaches is slower by more than it usually varies.`
          : say`No one task is slower by more than it usually varies.`,
      };
    case 'noisy':
      return {
        predicate: say`varies too much in staging to clear this change`,
        cause: say`${code(doubt.taskId)} varies so much from run to run that a slowdown costing ${doubt.environment} ${sizeFigure(doubt.seconds, true)} could go unseen. More runs would narrow that: raise ${code('confirm-runs')}.`,
      };
  }
}
