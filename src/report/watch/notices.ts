import { sort } from 'd3-array';
import { deadlineName } from '../../model/deadline.js';
import { accusedIn, changesAmong } from '../../model/attribution.js';
import { byCause, isCurrent, isStep, mergesOf, type Together, type WatchFinding } from '../../model/watch.js';
import type { Ended, Unaccounted } from '../../model/watch-result.js';
import { plural } from '../../model/wording.js';
import { code, joined, type Phrase, quoted, say, someNames, written } from '../phrase.js';
import { type MaybeBlock, paragraph, type View, viewOf } from '../view.js';
import { attributionSentence, ownersSentence } from './blame.js';
import { causeBlocks, causeLine, consequenceOf } from './cause-blocks.js';
import {
  effectPhrase,
  headlineOf,
  ICONS,
  lateSentence,
  missSentence,
  stepFacts,
  stepSentence,
  stoppedCause,
} from './sentences.js';
import { unaccountedBlocks } from './unaccounted.js';

// What `watch` tells people outside the job's summary: on a pull request, in its issue, and in a chat.

/** These keep a comment or an issue well within GitHub's 65,536 characters, and a message within a chat's. */
const MOST_IN_A_COMMENT = 10;
const MOST_IN_A_MESSAGE = 10;
const MOST_CONSEQUENCES = 4;

export interface PullNotice {
  pullNumber: number;
  /** Those of which it is a suspect, the gravest first. */
  findings: readonly WatchFinding[];
  /** Those of which it was one. */
  released: readonly WatchFinding[];
  ended: readonly Ended[];
  /** The first line of what Longpole said there before the merge, as Markdown. */
  before?: string;
  acceptLabel: string;
}

export function pullView({ pullNumber, findings, released, ended, before, acceptLabel }: PullNotice): View {
  const causes = sort(byCause(findings), ([first]) => !isCurrent(first));
  const blocks = causes.slice(0, MOST_IN_A_COMMENT).map((cause): MaybeBlock => {
    const [first] = cause;
    const stands = isCurrent(first);
    const others = stands ? cause.slice(1).filter(({ state }) => state === 'standing') : [];
    const lines = [
      joined([
        factsOf(first),
        ...others.slice(0, MOST_CONSEQUENCES).map(consequenceOf),
        others.length > MOST_CONSEQUENCES && say`The job summary has ${others.length - MOST_CONSEQUENCES} more.`,
      ]),
      stands ? joined([attributionSentence(first, pullNumber), ownersSentence(cause)]) : [],
    ];
    return { kind: 'opening', ...openingOf(first), lines: lines.filter((line) => line.length > 0) };
  });
  const note = (icon: string, title: Phrase): MaybeBlock => ({ kind: 'opening', icon, title, lines: [] });
  const dagsOf = (some: readonly { dagId: string }[]): Phrase =>
    someNames([...new Set(some.map(({ dagId }) => dagId))]);
  const isRunning = ended.length > 0 && !findings.some(({ kind }) => kind === 'late');
  const isOpen = findings.some((finding) => finding.kind !== 'faster' && isCurrent(finding));
  return viewOf(
    ...blocks,
    causes.length > MOST_IN_A_COMMENT && paragraph(say`The job summary has ${causes.length - MOST_IN_A_COMMENT} more.`),
    isRunning && note('✅', say`The stop of ${dagsOf(ended)} in production is over`),
    released.length > 0 &&
      note('⚪', say`Taken back: later runs show that this is not why ${dagsOf(released)} changed`),
    paragraph(
      before === undefined
        ? say`Longpole left no comment here before the merge.`
        : say`Before the merge, Longpole said: “${phraseIn(before)}”.`,
      isOpen && say`To accept what this change did, add the label ${code(acceptLabel)} to this pull request.`,
    ),
  );
}

function factsOf(finding: WatchFinding): Phrase {
  if (isStep(finding)) return finding.state === 'standing' ? stepFacts(finding) : stepSentence(finding);
  if (finding.kind === 'late') return joined([lateSentence(finding), missSentence(finding)]);
  return finding.kind === 'stopped' ? stoppedCause(finding) : [];
}

function openingOf(finding: WatchFinding): { icon: string; title: Phrase } {
  const { kind, state, dagId } = finding;
  const others = changesAmong(mergesOf(finding)).length - 1;
  const since = others > 0 ? `this and ${plural(others, 'other change')} were merged` : 'this was merged';
  const title = say`Since ${since}, ${harmPhrase(finding)} in production`;
  if (state === 'withdrawn')
    return { icon: '⚪', title: say`Taken back: the later runs of ${code(dagId)} did not bear this out` };
  if (state === 'fixed' && kind === 'slower')
    return { icon: '✅', title: say`${code(dagId)} is back at its usual time in production` };
  if (state === 'fixed') return { icon: '⚪', title: say`${code(dagId)} has lost this gain again in production` };
  if (finding.kind === 'late' && finding.isOver)
    return { icon: '✅', title: say`${code(dagId)} is on time again in production` };
  if (state === 'accepted' && kind !== 'faster') return { icon: '☑️', title: say`${title} (accepted)` };
  return { icon: kind === 'faster' || accusedIn(finding.attribution) ? ICONS[kind] : '🟠', title };
}

function harmPhrase(finding: WatchFinding): Phrase {
  const dag = code(finding.dagId);
  const { shared } = finding;
  if (shared) return say`${shared.dagIds.length} DAGs have slowed together`;
  if (isStep(finding)) return effectPhrase(finding);
  if (finding.kind === 'late') return say`${dag} has missed its ${deadlineName(finding.deadline)} deadline`;
  if (finding.kind === 'growing') return headlineOf(finding);
  return say`${dag} ${{ hangs: 'has been stuck', fails: 'has been failing', silent: 'has not run' }[finding.how]}`;
}

/** An earlier comment's headline. Whoever may edit it could put anything there, so it is taken as text. */
function phraseIn(markdown: string): Phrase {
  const bare = markdown.replace(/^\*\*|\*\*\s*$/g, '').replace(/\[([^\]]*)\]\([^)]*\)/g, '$1');
  const parts = bare.replace(/^[^\w`]+/, '').split('`');
  const spaced = (part: string): Phrase => [
    /^\s/.test(part) ? ' ' : '',
    ...quoted(part),
    /\S\s+$/.test(part) ? ' ' : '',
  ];
  return parts.flatMap((part, index) => (index % 2 === 1 ? code(part) : spaced(part)));
}

export const ISSUE_TITLE = 'Longpole: findings in production';

export interface IssueNotice {
  findings: readonly WatchFinding[];
  unaccounted: readonly Unaccounted[];
  acceptLabel: string;
}

/** It names `most` causes, and gives a tenth of those in full. */
export function issueView({ findings, unaccounted, acceptLabel }: IssueNotice, most: number): View {
  if (findings.length + unaccounted.length === 0)
    return viewOf(
      paragraph(say`Every finding that stood here has cleared, has been accepted, or is told on its pull request.`),
    );
  const causes = byCause(findings);
  const inFull = Math.ceil(most / 10);
  return viewOf(
    paragraph(
      say`These findings are told on no pull request. Longpole updates this issue, and closes it when they have cleared.`,
    ),
    ...causes.slice(0, inFull).flatMap((cause) => causeBlocks(cause, { mostMisses: 7 })),
    ...causes.slice(inFull, most).map((cause) => paragraph(say`${ICONS[cause[0].kind]} ${causeLine(cause)}`)),
    causes.length > most && paragraph(say`The job summary has the rest.`),
    ...unaccountedBlocks(unaccounted, most),
    paragraph(howToAccept(acceptLabel), say`The issue opens again for a new finding.`),
  );
}

function howToAccept(acceptLabel: string): Phrase {
  return say`To accept all that this issue lists, close it as “not planned”, or give it the label ${code(acceptLabel)}.`;
}

/** A comment of its own, since GitHub tells nobody of an edit. */
export function newsView(causes: readonly Together[]): View {
  return viewOf(
    ...causes
      .slice(0, MOST_IN_A_COMMENT)
      .map((cause) => paragraph(say`${ICONS[cause[0].kind]} New: ${causeLine(cause)}`)),
    causes.length > MOST_IN_A_COMMENT && paragraph(say`And ${causes.length - MOST_IN_A_COMMENT} more.`),
    paragraph(say`Longpole's first post here has the details.`),
  );
}

export function reopeningView(acceptLabel: string): View {
  return viewOf(
    paragraph(
      say`Longpole has opened this again, as its findings have not cleared and nobody has accepted them.`,
      say`If a fix is on its way, the issue closes once production's runs show it.`,
      howToAccept(acceptLabel),
      say`A bot can do neither, and closing does not count while one of its labels says “stale”.`,
    ),
  );
}

/** A line for each cause that is new, or has led to its first miss or stop. */
export function chatMessage(causes: readonly Together[]): string {
  const lines = causes.slice(0, MOST_IN_A_MESSAGE).map((cause) => say`${ICONS[cause[0].kind]} ${causeLine(cause)}`);
  if (causes.length > lines.length) lines.push(say`And ${causes.length - lines.length} more.`);
  return chatText(lines);
}

/** Plain text. Chats read mentions and links between angle brackets, or after an at sign. */
export function chatText(lines: readonly Phrase[]): string {
  return lines
    .map((line) => written(line))
    .join('\n')
    .replace(/[<>@]/g, ' ');
}
