import { type Comparison, decidingCostOf } from '../model/comparison.js';
import type { Environment } from '../model/history.js';
import type { Change } from '../model/parse.js';
import type { DagResult } from '../model/result.js';
import type { ComparedReason } from '../model/verdict.js';
import { duration, plural } from '../model/wording.js';
import { totalOf } from './advice.js';
import { breakPredicate, breakSentence, longerWaitAnswer } from './breaks.js';
import { causeRowsOf } from './cause-table.js';
import { causePhrase } from './causes.js';
import { changeLines } from './changes.js';
import { lostAnswer, placeOf, turnsSentence } from './control.js';
import { deadlineCostOf, mayBeMet, missPredicate, rangeSentence } from './deadlines.js';
import { doubtAnswer } from './doubts.js';
import { delayedAmong, delayPredicate, reachSentence } from './downstream.js';
import { failurePredicate, failureSentence } from './failure.js';
import { NOTHING_SECONDS, shareOf, signed, sizeFigure } from './figures.js';
import { gapSentence, missingProductionSentence } from './gaps.js';
import { leadSentence } from './lead.js';
import { code, joined, type Phrase, quoted, say, someNames } from './phrase.js';
import { unreadAnswer } from './reading.js';
import { factAnswer } from './unpriced.js';

/** The two lines that open a DAG's report. */
export interface Answer {
  /** What follows the DAG's name. */
  predicate: Phrase;
  /** In place of the name and the predicate. */
  headline?: Phrase;
  cause: Phrase;
}

export function headlineOf(result: DagResult): Phrase {
  const { headline, predicate } = answerOf(result);
  return headline ?? say`${code(result.dagId)} ${predicate}`;
}

/** Both lines as one, for an annotation, a note or JSON. */
export function summaryOf(result: DagResult): Phrase {
  return joined([say`${headlineOf(result)}.`, answerOf(result).cause]);
}

/** Puts the reason for a verdict into words. */
export function answerOf(result: DagResult): Answer {
  const { reason } = result;
  switch (reason.kind) {
    case 'error':
      return { predicate: say`could not be checked`, cause: say`Why: ${quoted(reason.error)}` };
    case 'failure':
      return { predicate: [failurePredicate(reason.failure)], cause: failureSentence(reason.failure) };
    case 'break':
      return { predicate: breakPredicate(reason.first, result.dagId), cause: breakSentence(reason.first) };
    case 'budget':
      return budgetAnswer(reason.seconds, reason.budgetSeconds, result);
    case 'longer-wait':
      return longerWaitAnswer(reason.wait);
    case 'unread':
      return unreadAnswer(reason.why);
    case 'no-production': {
      const cause = missingProductionSentence(reason.origin);
      return (
        (isPlan(result) && factAnswer(result, cause)) || {
          predicate: say`cannot be cleared without production's history`,
          cause,
        }
      );
    }
    case 'no-control':
      return lostAnswer(reason.lost);
    case 'no-history':
      return firstAnswer(result);
    default: {
      const answer = comparedAnswer(reason, reason.comparison, result);
      const headline = harmsOthersByPool(result) ? say`This change ${answer.predicate}` : answer.headline;
      return { ...answer, headline, cause: joined([answer.cause, turnsSentence(reason.comparison)]) };
    }
  }
}

/** Only the size of one of its pools has changed, so what that does to other DAGs is not its doing. */
export function harmsOthersByPool({ dagId, reason, changes = [] }: DagResult): boolean {
  const isToOther = reason.kind === 'delays' || (reason.kind === 'deadline' && reason.count.dagId !== dagId);
  return isToOther && isOnlyResized(changes);
}

function isOnlyResized(changes: readonly Change[]): boolean {
  return changes.length > 0 && changes.every(({ name }) => name.startsWith('pools.'));
}

function isPlan({ runs }: DagResult): boolean {
  return runs.length === 0;
}

function comparedAnswer(reason: ComparedReason, comparison: Comparison, result: DagResult): Answer {
  const { difference, forecast } = comparison;
  const lead = (): Phrase => leadSentence(reason, comparison, result);
  switch (reason.kind) {
    case 'deadline': {
      const other = forecast.downstream.find(({ deadline }) => deadline === reason.count);
      return {
        predicate: missPredicate(
          reason.count,
          forecast,
          mayBeMet(reason.count, forecast) ? 'may' : 'would',
          result.dagId,
        ),
        cause: joined([lead(), reachSentence(other), mayBeMet(reason.count, forecast) && rangeSentence(forecast)]),
      };
    }
    case 'delays':
      return {
        predicate: delayPredicate(reason.other, forecast),
        cause: joined([lead(), reachSentence(reason.other)]),
      };
    case 'slower':
      return { predicate: changePredicate(comparison, reason.environment, 'slower'), cause: lead() };
    case 'some-runs': {
      const { runs, newestRuns, changeSeconds } = reason.costly;
      const which =
        newestRuns === runs
          ? `each of its last ${plural(runs, 'run')}`
          : `${runs} of its last ${plural(forecast.runs, 'run')}`;
      const size = sizeFigure(changeSeconds, forecast.isEstimate);
      const predicate = say`would be ${size} slower on ${which} in ${forecast.environment}`;
      return { predicate, cause: lead() };
    }
    case 'work': {
      const { changeSeconds, usualSeconds } = difference.work;
      const more = `${duration(changeSeconds)} more work in ${comparison.staging ? 'staging' : 'production'}`;
      return {
        predicate: say`does ${more}${shareOf(changeSeconds, usualSeconds)}, over its work-threshold of ${reason.thresholdPercent}%`,
        cause: say`${lead()} The run's own length changed by ${signed(difference.seconds)}.`,
      };
    }
    case 'behind': {
      const origin = result.baseline?.origin;
      const branch = origin?.source === 'artifact' ? code(origin.name) : 'main, or whichever branch it is based on';
      return {
        predicate: say`${comparedAnswer(reason.slowdown, comparison, result).predicate}, but this change may not be why`,
        cause: say`${lead()} But this branch is behind ${branch}, so the difference may come from commits there. Merge or rebase, and run again.`,
      };
    }
    case 'removed':
      return {
        predicate: say`has a slower task, which may do the work of one that is removed`,
        cause: say`${lead()} The base did not run ${someNames(reason.taskIds)}, so only production's history can weigh that.`,
      };
    case 'doubt':
      return doubtAnswer(reason.doubt, result, comparison);
    case 'tentative':
      return {
        predicate: missPredicate(reason.count, forecast, 'may', result.dagId),
        cause: say`${lead()} ${reason.count.newlyLate > 1 ? 'So small a difference may be chance' : 'One run is too few to go by'}.`,
      };
    case 'unproven':
      return {
        predicate: say`shows no regression, but may have run the old code`,
        cause: say`Airflow has the DAG's own file, which did not change. That does not show that it has ${someNames(reason.files)}. Tag the DAG with its commit to prove that.`,
      };
    case 'gap': {
      const cause = gapSentence(reason.gap);
      return (
        (isPlan(result) && factAnswer(result, cause)) || {
          predicate: say`has a change that could not be priced`,
          cause,
        }
      );
    }
    case 'touched': {
      const why = result.isLocal ? 'the local Airflow could not time that' : 'did not run in staging';
      const cause = say`${someNames(result.untimedTaskIds ?? [])} changed, and ${why}.`;
      return (
        (isPlan(result) && factAnswer(result)) || { predicate: say`has changes that this run did not time`, cause }
      );
    }
    case 'faster':
      return { predicate: changePredicate(comparison, forecast.environment, 'faster'), cause: lead() };
    case 'same':
      return unchangedAnswer(comparison, result);
  }
}

function changePredicate(comparison: Comparison, environment: Environment, direction: string): Phrase {
  const { difference, forecast } = comparison;
  if (environment === 'production') {
    const { changeSeconds, usualSeconds, isEstimate } = forecast;
    return say`would be ${sizeFigure(changeSeconds, isEstimate)} ${direction} in production${shareOf(changeSeconds, usualSeconds)}`;
  }
  const { seconds, baselineSeconds, observed } = difference;
  return say`${observed ? 'is' : 'would be'} ${duration(seconds)} ${direction} in ${placeOf(comparison)}${shareOf(seconds, baselineSeconds)}`;
}

function budgetAnswer(seconds: number, budgetSeconds: number, result: DagResult): Answer {
  const { comparison, graphDiff } = result;
  const predicate = say`${graphDiff ? 'would take' : 'takes'} ${duration(seconds)} in staging, over its budget of ${duration(budgetSeconds)}`;
  if (!comparison) return { predicate, cause: firstAnswer(result).cause };
  const { difference } = comparison;
  if (difference.seconds > difference.detectableSeconds) {
    return { predicate, cause: leadSentence({ kind: 'slower', environment: 'staging' }, comparison, result) };
  }
  return {
    predicate,
    cause: say`This change hardly adds to that: it usually takes ${duration(difference.baselineSeconds)}.`,
  };
}

function firstAnswer(result: DagResult): Answer {
  const { firstRunSeconds, trace, isRecorded, isNew, unpriced = [] } = result;
  if (firstRunSeconds === undefined) {
    const [gap] = unpriced.filter(({ kind }) => kind === 'unexplained' || kind === 'untaken');
    const caveat = isNew ? say`It has no runs to price it on.` : say`There is no history to price that on.`;
    return factAnswer(result, caveat) ?? { predicate: say`may have changed`, cause: gap ? gapSentence(gap) : caveat };
  }
  const waitedSeconds = trace ? totalOf(trace, 'total') - firstRunSeconds : 0;
  return {
    predicate: say`takes ${duration(firstRunSeconds)} in staging, and ${isRecorded ? 'this starts its baseline' : 'has no baseline yet'}`,
    cause: joined([
      isRecorded ? say`Later runs will be compared with this one.` : say`There is no earlier run to compare it with.`,
      waitedSeconds >= 1 && say`That time leaves out ${duration(waitedSeconds)} of waiting.`,
    ]),
  };
}

function unchangedAnswer(comparison: Comparison, result: DagResult): Answer {
  const { forecast, difference } = comparison;
  const { observed, absorbed } = difference;
  const isForProduction = forecast.environment === 'production';
  const { changeSeconds, toleranceSeconds } = decidingCostOf(comparison);
  const seconds = isForProduction ? forecast.usualSeconds : difference.baselineSeconds + difference.seconds;
  const how = Math.abs(changeSeconds) < NOTHING_SECONDS ? `at ${duration(seconds)}` : 'within its threshold';
  if (result.isNew) {
    const end = forecast.usualEnd === undefined ? '' : `, and end at ${forecast.usualEnd}`;
    const heldSeconds = forecast.causes.find(({ kind }) => kind === 'other_dag')?.seconds ?? 0;
    return {
      predicate: say`is new, and would take ${duration(changeSeconds - heldSeconds)} by its expected times${end}`,
      cause: deadlineCostOf(forecast),
    };
  }
  if (isForProduction && Math.abs(forecast.finishSeconds - changeSeconds) >= NOTHING_SECONDS) {
    return movedAnswer(comparison, result);
  }
  const predicate = say`is unchanged in ${isForProduction ? 'production' : placeOf(comparison)}, ${how}`;
  const hasCause = causeRowsOf(comparison).length > 0;
  const [slower] = absorbed;
  const excusedSeconds = observed?.excusedSeconds ?? 0;
  let finding = observed
    ? say`No task moved by more than it usually varies.`
    : say`Its new shape costs a usual run nothing.`;
  if (isOnlyResized(result.changes ?? []))
    finding = joined([...changeLines(result.changes ?? []), say`That costs a usual run nothing.`]);
  if (comparison.control?.tasks.length) finding = say`It takes about as long with this change as without.`;
  if (hasCause && Math.abs(changeSeconds) >= NOTHING_SECONDS) {
    const effect = `${changeSeconds > 0 ? 'costs' : 'saves'} ${isForProduction || !result.isLocal ? forecast.environment : 'the run'} ${sizeFigure(changeSeconds, forecast.isEstimate)}`;
    const lead = leadSentence({ kind: changeSeconds > 0 ? 'same' : 'faster' }, comparison, result);
    finding = say`${lead} In all, the change ${effect}, which is under the threshold of ${duration(toleranceSeconds)}.`;
  } else if (hasCause && (isForProduction || !slower)) {
    finding = say`${leadSentence({ kind: 'same' }, comparison, result)} That costs a usual run in ${forecast.environment} nothing.`;
  } else if (slower) {
    finding = say`${causePhrase(slower)}, but the run does not wait for it.`;
  }

  const { costly } = forecast;
  const [delayed] = delayedAmong(forecast);
  return {
    predicate,
    cause: joined([
      finding,
      costly &&
        say`It would have cost ${costly.runs} of the last ${plural(forecast.runs, 'run')} ${sizeFigure(costly.changeSeconds, forecast.isEstimate)}.`,
      delayed && say`It ${delayPredicate(delayed, forecast)}, which is within that DAG's limits.`,
      excusedSeconds > 0 &&
        say`It also waited ${duration(excusedSeconds)} for slots that other runs held, which does not count.`,
    ]),
  };
}

/** A move is meant, so only a deadline or the run's own length can fail it. */
function movedAnswer(comparison: Comparison, result: DagResult): Answer {
  const { forecast } = comparison;
  const { finishSeconds, changeSeconds, toleranceSeconds, usualEnd } = forecast;
  const isEarlier = finishSeconds < 0;
  const end =
    Math.abs(finishSeconds) < NOTHING_SECONDS
      ? 'when it does now'
      : `${duration(finishSeconds)} ${isEarlier ? 'earlier' : 'later'}`;
  const length = changeSeconds < -toleranceSeconds ? `take ${duration(changeSeconds)} less` : 'takes about as long';
  return {
    predicate: say`would end ${end} in production${usualEnd === undefined ? '' : `, at ${usualEnd}`}, and ${length}`,
    cause: joined([
      leadSentence({ kind: isEarlier ? 'faster' : 'same' }, comparison, result),
      deadlineCostOf(forecast),
    ]),
  };
}
