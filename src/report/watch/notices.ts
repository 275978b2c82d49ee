import {
  type LateFinding,
  mergesOf,
  type StepFinding,
  type Unaccounted,
  type WatchFinding,
} from '../../model/watch.js';
import { plural } from '../../model/wording.js';
import { code, joined, type Phrase, quoted, say, written } from '../phrase.js';
import { type MaybeBlock, paragraph, type View, viewOf } from '../view.js';
import {
  attributionSentence,
  changesAmong,
  delaysSentence,
  effectPhrase,
  headlineOf,
  ICONS,
  lateSentence,
  stepSentence,
} from './sentences.js';
import { findingBlocks } from './summary.js';
import { unaccountedBlocks } from './unaccounted.js';

// What `watch` tells people outside the job's summary: on a pull request, in its issue, and in a chat.

/** These keep a comment or an issue well within GitHub's 65,536 characters, and a message within a chat's. */
const MOST_IN_A_COMMENT = 10;
const MOST_IN_A_MESSAGE = 10;

export interface PullNotice {
  pullNumber: number;
  /** The gravest first. */
  steps: readonly StepFinding[];
  lates: readonly LateFinding[];
  /** The first line of what Longpole said there before the merge, as Markdown. */
  before?: string;
  acceptLabel: string;
}

export function pullView({ pullNumber, steps, lates, before, acceptLabel }: PullNotice): View {
  const isStanding = ({ state }: StepFinding): boolean => state === 'standing';
  const ordered = [...steps.filter(isStanding), ...steps.filter((step) => !isStanding(step))];
  const blocks = ordered.slice(0, MOST_IN_A_COMMENT).map((step): MaybeBlock => {
    const missed = lates.filter(({ behind }) => behind.some(({ id }) => id === step.id));
    const lines = [
      joined([stepSentence(step), isStanding(step) && delaysSentence(step), ...missed.slice(0, 3).map(lateSentence)]),
      isStanding(step) ? attributionSentence(step, pullNumber) : [],
    ];
    return { kind: 'opening', ...headOf(step), lines: lines.filter((line) => line.length > 0) };
  });
  const isOpen = steps.some((step) => step.kind === 'slower' && isStanding(step));
  return viewOf(
    ...blocks,
    ordered.length > MOST_IN_A_COMMENT &&
      paragraph(say`The job summary has ${ordered.length - MOST_IN_A_COMMENT} more.`),
    paragraph(
      before === undefined
        ? say`Longpole left no comment here before the merge.`
        : say`Before the merge, Longpole said: “${phraseIn(before)}”.`,
      isOpen && say`If the slowdown is meant, add the label ${code(acceptLabel)} to this pull request.`,
    ),
  );
}

function headOf(step: StepFinding): { icon: string; title: Phrase } {
  const { kind, state, dagId } = step;
  const others = changesAmong(mergesOf(step)).length - 1;
  const since = others > 0 ? `this and ${plural(others, 'other change')} were merged` : 'this was merged';
  const title = say`Since ${since}, ${effectPhrase(step)} in production`;
  if (state === 'withdrawn')
    return { icon: '⚪', title: say`Taken back: the later runs of ${code(dagId)} did not bear this out` };
  if (state === 'fixed' && kind === 'slower')
    return { icon: '✅', title: say`${code(dagId)} is back at its usual time in production` };
  if (state === 'fixed') return { icon: '⚪', title: say`${code(dagId)} has lost this gain again in production` };
  if (state === 'accepted' && kind === 'slower') return { icon: '☑️', title: say`${title} (accepted)` };
  return { icon: others > 0 && kind === 'slower' ? '🟠' : ICONS[kind], title };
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

/** It names `most` findings, and gives a tenth of those in full. */
export function issueView({ findings, unaccounted, acceptLabel }: IssueNotice, most: number): View {
  if (findings.length + unaccounted.length === 0)
    return viewOf(
      paragraph(say`Every finding that stood here has cleared, has been accepted, or is told on its pull request.`),
    );
  const inFull = Math.ceil(most / 10);
  return viewOf(
    paragraph(
      say`These findings are told on no pull request. Longpole updates this issue, and closes it when they have cleared.`,
    ),
    ...findings
      .slice(0, inFull)
      .flatMap((finding) =>
        findingBlocks(finding.kind === 'late' ? { ...finding, misses: finding.misses.slice(-7) } : finding),
      ),
    ...findings.slice(inFull, most).map((finding) => paragraph(say`${ICONS[finding.kind]} ${headlineOf(finding)}.`)),
    findings.length > most && paragraph(say`The job summary has the rest.`),
    ...unaccountedBlocks(unaccounted, most),
    paragraph(howToAccept(acceptLabel), say`The issue opens again for a new finding.`),
  );
}

function howToAccept(acceptLabel: string): Phrase {
  return say`To accept all that this issue lists, close it as “not planned”, or give it the label ${code(acceptLabel)}.`;
}

/** A comment of its own, since GitHub tells nobody of an edit. */
export function newsView(findings: readonly WatchFinding[]): View {
  return viewOf(
    ...findings
      .slice(0, MOST_IN_A_COMMENT)
      .map((finding) => paragraph(say`${ICONS[finding.kind]} New: ${headlineOf(finding)}.`)),
    findings.length > MOST_IN_A_COMMENT && paragraph(say`And ${findings.length - MOST_IN_A_COMMENT} more.`),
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

/** Plain text, a line for each finding. Chats read mentions and links between angle brackets, or after an at sign. */
export function chatMessage(findings: readonly WatchFinding[]): string {
  const lines = findings
    .slice(0, MOST_IN_A_MESSAGE)
    .map((finding) => `${ICONS[finding.kind]} ${written(headlineOf(finding))}.`);
  if (findings.length > lines.length) lines.push(`And ${findings.length - lines.length} more.`);
  return lines.join('\n').replace(/[<>@]/g, ' ');
}
