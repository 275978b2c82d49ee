import type { Bottleneck, WhatIf } from '../model/forecast.js';
import { duration, plural } from '../model/wording.js';
import { signed } from './figures.js';
import { deadlineSentences, finishSentence, rangePhrase } from './forecast.js';
import type { Style } from './text.js';

export function whatIfHeadline({ dagId, forecast, hasEdits }: WhatIf, style: Style): string {
  const { usualSeconds, changeSeconds } = forecast;
  if (!hasEdits) return `${style.name(dagId)} usually takes ${duration(usualSeconds)}`;
  const after = duration(usualSeconds + changeSeconds);
  if (after === duration(usualSeconds)) return `${style.name(dagId)} would still take ${after}${rangePhrase(forecast)}`;
  return `${style.name(dagId)} would take ${after}, not ${duration(usualSeconds)}: ${signed(changeSeconds)}${rangePhrase(forecast)}`;
}

export function whatIfSentences(
  { forecast, hasEdits, bottleneck, suggestions, source }: WhatIf,
  style: Style,
): string[] {
  return [
    ...(hasEdits && forecast.deadline ? [finishSentence(forecast.deadline)] : []),
    ...deadlineSentences(forecast, style),
    ...(bottleneck
      ? [`${hasEdits ? 'The next bottleneck' : 'Its bottleneck'} is ${bottleneckPhrase(bottleneck, style)}.`]
      : []),
    ...(hasEdits || suggestions.length > 0 ? [] : ['No single change that was tried would shorten it much.']),
    `This is priced on ${plural(forecast.runs, 'run')} in ${style.text(source)}, each with the waits that it had.`,
  ];
}

function bottleneckPhrase(bottleneck: Bottleneck, style: Style): string {
  const time = duration(bottleneck.seconds);
  switch (bottleneck.kind) {
    case 'task':
      return `${style.name(bottleneck.name)}, which takes ${time} of the critical path`;
    case 'sensor':
      return `the sensor ${style.name(bottleneck.name)}, which waits ${time} for its data`;
    case 'pool':
      return `the pool ${style.name(bottleneck.name)}, which the critical path waits ${time} for`;
    case 'max_active_tasks':
      return `${style.name('max_active_tasks')}, which the critical path waits ${time} for`;
  }
}
