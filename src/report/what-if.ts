import type { Bottleneck, SupposedChange, WhatIf } from '../model/forecast.js';
import { duration, plural } from '../model/wording.js';
import { deadlineTable, marginSentences } from './deadlines.js';
import { delayBlocks } from './downstream.js';
import { NOTHING_SECONDS, signed } from './figures.js';
import { originName } from './judgement.js';
import { code, joined, type Phrase, say, someNames, strong } from './phrase.js';
import { suggestionTable } from './suggestions.js';
import { bullets, paragraph, type View, viewOf, warningsBlock } from './view.js';
import { warningTexts } from './warnings.js';

function whatIfHeadline({ dagId, forecast, hasEdits }: WhatIf): Phrase {
  const { usualSeconds, finishSeconds: changeSeconds, shiftSeconds, lowSeconds, highSeconds, environment } = forecast;
  const usual = duration(usualSeconds);
  const where = environment === 'production' ? ' in production' : '';
  if (!hasEdits) return say`${code(dagId)} usually takes ${usual}${where}`;

  const after = duration(usualSeconds + changeSeconds);
  const range = highSeconds - lowSeconds < NOTHING_SECONDS ? '' : ` (${signed(lowSeconds)} to ${signed(highSeconds)})`;
  if (Math.abs(shiftSeconds) >= NOTHING_SECONDS) {
    if (Math.abs(changeSeconds) < NOTHING_SECONDS)
      return say`${code(dagId)} would end when it does now${where}${range}`;
    return say`${code(dagId)} would end ${duration(changeSeconds)} ${changeSeconds < 0 ? 'earlier' : 'later'}${where}${range}`;
  }
  if (after === usual) return say`${code(dagId)} would still take ${after}${where}${range}`;
  return say`${code(dagId)} would take ${after}${where}, not ${usual}: ${signed(changeSeconds)}${range}`;
}

function supposedPhrase(change: SupposedChange): Phrase {
  const name = code(change.name);
  const from = 'from' in change && change.from !== undefined ? `${change.from} → ` : '';
  switch (change.kind) {
    case 'pool':
      return say`pool ${name}: ${from}${plural(change.to, 'slot')}`;
    case 'max-active-tasks':
      return say`${code('max_active_tasks')} of ${name}: ${from}${change.to}`;
    case 'threads':
      return say`dbt in ${name}: ${from}${plural(change.to, 'thread')}`;
    case 'priority':
      return say`the priority of ${name}: ${from}${change.to}`;
    case 'schedule':
      return say`the schedule of ${name}: ${change.from === undefined ? '' : say`${code(change.from)} → `}${code(change.to)}`;
    case 'scale':
      return say`${name} takes ${Number(change.to.toFixed(3))} times as long`;
    case 'split':
      return say`${name} is split into ${plural(change.to, 'part')}`;
    case 'remove':
      return say`${name} is removed`;
    case 'add-dependency':
      return say`${name} waits for ${code(change.upstream)}`;
    case 'drop-dependency':
      return say`${name} no longer waits for ${code(change.upstream)}`;
  }
}

/** A page is read without its command line, so it says what was supposed. */
export function whatIfView(result: WhatIf, isPage = false): View {
  const { dagId, forecast, hasEdits, bottleneck, suggestions, origin, warnings } = result;
  const { costly, runs } = forecast;
  const lines: Phrase[] = [];
  if (isPage && result.supposed.length > 0)
    lines.push(say`${strong('The change:')} ${joined(result.supposed.map(supposedPhrase), '; ')}.`);
  // Times from a replay that lets the stopped runs end would mislead.
  if (result.stoppedIds.length > 0) {
    const title = say`${someNames(result.stoppedIds)} could no longer finish`;
    return viewOf({ kind: 'opening', title, lines }, warningsBlock(warningTexts(warnings)));
  }
  if (costly && forecast.changeSeconds <= forecast.toleranceSeconds)
    lines.push(say`It costs ${costly.runs} of the ${plural(runs, 'run')} ${duration(costly.changeSeconds)}.`);
  if (bottleneck)
    lines.push(say`${hasEdits ? 'The next bottleneck' : 'Its bottleneck'} is ${bottleneckPhrase(bottleneck)}.`);
  if (!hasEdits && suggestions.length === 0) lines.push(say`No single change that was tried would shorten it much.`);

  return viewOf(
    { kind: 'opening', title: whatIfHeadline(result), lines },
    deadlineTable(dagId, forecast, hasEdits),
    ...delayBlocks(forecast),
    suggestions.length > 0 && paragraph(strong('What would gain most')),
    suggestionTable(suggestions, 'Effect'),
    bullets([
      ...marginSentences(forecast),
      ...result.dbtTasks.map(
        (dbtTask) =>
          say`${code(dbtTask.dagId === dagId ? dbtTask.taskId : `${dbtTask.dagId}:${dbtTask.taskId}`)} has ${plural(dbtTask.threads, 'thread')} today, and gains nothing from more than ${dbtTask.enoughThreads}.`,
      ),
      say`This is priced on ${plural(runs, 'run')} in ${originName(origin)}, each with the waits that it had.`,
    ]),
    warningsBlock(warningTexts(warnings)),
  );
}

function bottleneckPhrase(bottleneck: Bottleneck): Phrase {
  const time = duration(bottleneck.seconds);
  switch (bottleneck.kind) {
    case 'task':
      return say`${code(bottleneck.name)}, which takes ${time} of the critical path`;
    case 'sensor':
      return say`the sensor ${code(bottleneck.name)}, which waits ${time} for its data`;
    case 'pool':
      return say`the pool ${code(bottleneck.name)}, which the critical path waits ${time} for`;
    case 'max_active_tasks':
    case 'parallelism':
      return say`${code(bottleneck.kind)}, which the critical path waits ${time} for`;
  }
}
