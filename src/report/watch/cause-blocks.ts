import { min } from 'd3-array';
import { mergesOf, type Together, type WatchFinding } from '../../model/watch.js';
import { plural } from '../../model/wording.js';
import { code, joined, type Phrase, say, someNames } from '../phrase.js';
import { bullets, type MaybeBlock, paragraph } from '../view.js';
import { afterPhrase, attributionSentence, ownersSentence } from './blame.js';
import { missTable } from './deadline-tables.js';
import {
  causeOf,
  changePhrase,
  dayName,
  headlineOf,
  ICONS,
  latePhrase,
  missSentence,
  opening,
  stoppedPhrase,
  traitPhrase,
} from './sentences.js';

// One cause is told once, with all of its findings. The first of them speaks for the rest.

const MOST_IN_A_LINE = 2;
const MOST_LISTED = 10;

/** The answer, without its full stop. */
export function titleOf(cause: Together): Phrase {
  const [first] = cause;
  if (!first.shared) return headlineOf(first);
  const sinceMs = min(cause, (finding) => finding.sinceMs) ?? first.sinceMs;
  const when = first.kind === 'late' && first.isOver ? 'slowed together on' : 'have slowed together since';
  return say`${first.shared.dagIds.length} DAGs ${when} ${dayName(sinceMs)}${afterPhrase(mergesOf(first))}`;
}

export function explanationOf(cause: Together): Phrase {
  const [first] = cause;
  const { shared } = first;
  const why = shared
    ? joined([
        say`${opening(traitPhrase(shared))} took about ${shared.factor.toFixed(1)} times as long: ${someNames(shared.dagIds, MOST_LISTED)}.`,
        attributionSentence(first),
      ])
    : causeOf(first);
  return joined([why, ownersSentence(cause)]);
}

/** The findings that its title does not tell. */
export function othersIn(cause: Together): WatchFinding[] {
  return cause.slice(cause[0].shared ? 0 : 1);
}

/** One of a cause's findings, in a sentence that does not name the merge again. */
export function consequenceOf(finding: WatchFinding): Phrase {
  if (finding.kind === 'late') return say`${latePhrase(finding)}.`;
  if (finding.kind === 'stopped') return say`${stoppedPhrase(finding)}.`;
  return finding.kind === 'growing'
    ? say`${headlineOf(finding)}.`
    : say`${code(finding.dagId)}: ${changePhrase(finding)}.`;
}

/** What follows a cause's title and explanation. `mostMisses` are listed of a row. */
export function detailsOf(cause: Together, mostMisses = Infinity): MaybeBlock[] {
  const others = othersIn(cause);
  const late = cause.find((finding) => finding.kind === 'late');
  const lines = others
    .slice(0, MOST_LISTED)
    .map((finding) => joined([consequenceOf(finding), finding === late && missSentence(finding)]));
  return [
    bullets(others.length > lines.length ? [...lines, say`And ${others.length - lines.length} more.`] : lines),
    late && late.misses.length > 1 && missTable({ ...late, misses: late.misses.slice(-mostMisses) }),
  ];
}

export function causeBlocks(cause: Together, { isMarkedNew = false, mostMisses = Infinity } = {}): MaybeBlock[] {
  const title = joined([say`${ICONS[cause[0].kind]}`, [{ strong: titleOf(cause) }], isMarkedNew && say`(new)`]);
  return [paragraph(say`${title}.`, explanationOf(cause)), ...detailsOf(cause, mostMisses)];
}

/** All of a cause in one line, with the misses and the stops that it led to. */
export function causeLine(cause: Together): Phrase {
  const [first] = cause;
  const others = othersIn(cause);
  const grave = others.filter(({ kind }) => kind === 'late' || kind === 'stopped').slice(0, MOST_IN_A_LINE);
  const rest = others.length - grave.length;
  return joined([
    say`${titleOf(cause)}.`,
    first.shared &&
      say`${opening(traitPhrase(first.shared))} took about ${first.shared.factor.toFixed(1)} times as long.`,
    ...grave.map(consequenceOf),
    rest > 0 && !first.shared && say`It has ${plural(rest, 'more finding')}.`,
    ownersSentence(cause),
  ]);
}
