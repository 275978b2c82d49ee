import { greatest } from 'd3-array';
import { deadlineName, deadlineWithZone, finishWithMargin } from '../model/deadline.js';
import { type DeadlineCount, deadlinesOf, type Forecast } from '../model/forecast.js';
import { duration, plural } from '../model/wording.js';
import { NOTHING_SECONDS, signed } from './figures.js';
import { code, type Phrase, say, strong } from './phrase.js';
import { type MaybeBlock, tableOf } from './view.js';

/** What follows the name `dagId` in a headline. `verb` is `would` or `may`. Production may have another id for that DAG. */
export function missPredicate(count: DeadlineCount, forecast: Forecast, verb: string, dagId = count.dagId): Phrase {
  const { deadline, runs, metBefore, metAfter } = count;
  const before = metBefore === runs ? 'none' : runs - metBefore;
  const miss = `miss its ${deadlineName(deadline)} deadline on ${runs - metAfter} of the last ${plural(runs, 'run')}, up from ${before}`;
  const isOwn = count === forecast.deadline && (count.dagId === dagId || forecast.environment === 'staging');
  return isOwn ? say`${verb} ${miss}` : say`${verb} make ${code(count.dagId)} ${miss}`;
}

/** Whether the low end of an estimate would leave the usual run on time. */
export function mayBeMet({ marginBeforeSeconds }: DeadlineCount, { isEstimate, lowSeconds }: Forecast): boolean {
  return isEstimate && lowSeconds <= marginBeforeSeconds;
}

export function rangeSentence({ lowSeconds, highSeconds }: Forecast): Phrase {
  return say`In production that could be anything from ${signed(lowSeconds)} to ${signed(highSeconds)}.`;
}

/** When each DAG that has a deadline ends, and how often it is on time. `dagId` is the forecast's own in staging. */
export function deadlineTable(dagId: string, forecast: Forecast, hasEdits = true): MaybeBlock {
  const endOf = ({ deadline }: DeadlineCount, marginSeconds: number): string =>
    finishWithMargin(deadline, marginSeconds) + (deadline.kind === 'after' ? ' after due' : '');
  const endAfter = (count: DeadlineCount): Phrase => {
    const end = (forecast.isEstimate ? 'about ' : '') + endOf(count, count.marginAfterSeconds);
    return count.marginAfterSeconds < 0 && count.newlyLate > 0 ? strong(end) : [end];
  };
  const onTime = ({ metBefore, metAfter, runs }: DeadlineCount): Phrase =>
    metBefore === metAfter ? say`${metBefore} of ${runs}` : say`${metBefore} → ${strong(`${metAfter}`)} of ${runs}`;

  return tableOf(deadlinesOf(forecast), [
    {
      head: forecast.environment === 'production' ? 'In production' : 'DAG',
      cell: (count) => code(count === forecast.deadline && forecast.environment === 'staging' ? dagId : count.dagId),
    },
    { head: 'Usually ends', isFigure: true, cell: (count) => endOf(count, count.marginBeforeSeconds) },
    hasEdits && { head: 'With this change', isFigure: true, cell: endAfter },
    { head: 'Deadline', isFigure: true, cell: ({ deadline }) => [deadlineWithZone(deadline)] },
    { head: 'On time', isFigure: true, cell: onTime },
  ]);
}

/** For a change that passes. */
export function deadlineCostOf(forecast: Forecast): Phrase {
  const worst = greatest(deadlinesOf(forecast), ({ newlyLate }) => newlyLate);
  if (!worst) return say`It has no deadline to be held to.`;
  if (worst.runs === 0) return say`No recorded run was owed for its deadline.`;
  if (worst.newlyLate === 0) return say`That makes no run late that was on time.`;
  return say`That makes ${code(worst.dagId)} late on ${worst.newlyLate} of ${plural(worst.runs, 'run')}, which is too few to fail.`;
}

function marginPhrase(seconds: number): string {
  if (Math.abs(seconds) < NOTHING_SECONDS) return 'with no margin';
  return seconds < 0 ? `and usually ${duration(seconds)} late` : `usually with ${duration(seconds)} to spare`;
}

/** One sentence for each deadline. */
export function marginSentences(forecast: Forecast): Phrase[] {
  return deadlinesOf(forecast).map((count) => {
    const { runs, metBefore, metAfter, marginBeforeSeconds, marginAfterSeconds } = count;
    const subject = count === forecast.deadline ? say`On time` : say`${code(count.dagId)} is on time`;
    const before = say`${subject} on ${metBefore} of ${plural(runs, 'run')}, ${marginPhrase(marginBeforeSeconds)}.`;
    const isSame = metBefore === metAfter && Math.abs(marginAfterSeconds - marginBeforeSeconds) < NOTHING_SECONDS;
    return isSame ? before : say`${before} With the change: on ${metAfter}, ${marginPhrase(marginAfterSeconds)}.`;
  });
}
