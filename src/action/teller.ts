import { createHash } from 'node:crypto';
import type { Audience } from '../commands/watch.js';
import { type GitHub, isDenied, statusOf } from '../github/client.js';
import { Comment, newestComments } from '../github/comment.js';
import type { Event } from '../github/event.js';
import { Issue, type IssueState } from '../github/issue.js';
import { hasPersonsLabel } from '../github/labels.js';
import { labelsOf } from '../github/pulls.js';
import { messageOf, StatusError } from '../model/errors.js';
import { shortId } from '../model/finding-ids.js';
import type { Warning } from '../model/warning.js';
import { type Merge, pullNumbersOf, suspectsIn } from '../model/attribution.js';
import { isCurrent, mergesOf, type Together, type WatchFinding } from '../model/watch.js';
import type { Ended, WatchResult } from '../model/watch-result.js';
import { toMarkdown } from '../report/markdown/layout.js';
import { COMMENT, fittedMarkdown, withFooter } from '../report/markdown/pages.js';
import { code, joined, link, say } from '../report/phrase.js';
import type { View } from '../report/view.js';
import { ISSUE_TITLE, issueView, newsView, pullView, reopeningView } from '../report/watch/notices.js';
import { dayName } from '../report/watch/sentences.js';
import type { Settings } from '../settings/schema.js';
import { forIssue, newsAmong, pullsToTell } from '../verdict/watch/audience.js';
import type { Feedback } from '../verdict/watch/findings.js';
import { idsIn, idsLine, stateLine } from './id-lines.js';

/** A job may send 1,000 requests an hour, and each pull request takes up to six. */
const MOST_PULLS = 50;
const MOST_IN_ISSUE = 100;

interface Thread {
  comment: Comment;
  text?: string;
  before?: string;
}

/**
 * Tells people of the findings, on their pull requests and in one issue. What it has said is read back from GitHub, so
 * that nothing is repeated when the history is lost, and what a failed job left out is said by the next. Its failures are only warnings.
 */
export class Teller implements Audience {
  readonly warnings = new Set<Warning>();
  private readonly key: string;
  private readonly threads = new Map<number, Thread>();
  private readonly issue: Issue;
  private issueRead: { state?: IssueState; error?: unknown } = {};

  constructor(
    private readonly github: GitHub,
    private readonly settings: Settings,
    { branch, defaultBranch }: Event,
  ) {
    // Each branch has its own history, so a trial on another must not touch what the default branch has said.
    this.key = `watch ${settings.key ?? ''}`.trim() + (branch === defaultBranch ? '' : ` on ${branch}`);
    this.issue = new Issue(github, this.key, settings.acceptLabel);
  }

  async listen(findings: readonly WatchFinding[], ended: readonly Ended[], hasHistory: boolean): Promise<Feedback> {
    const toldIds = new Set<string>();
    const acceptedIds = new Set<string>();
    const numbers = pullsToTell(findings, ended);
    if (numbers.length > MOST_PULLS)
      this.warnings.add({ kind: 'too-many-pulls', told: MOST_PULLS, count: numbers.length });
    for (const number of numbers.slice(0, MOST_PULLS)) {
      try {
        // The misses behind a step go with it only while it stands, so they are accepted by themselves.
        const losses = findings.filter(
          ({ kind, attribution }) => kind !== 'faster' && pullNumbersOf(suspectsIn(attribution)).includes(number),
        );
        const labels = losses.some(({ state }) => state === 'standing') ? await labelsOf(this.github, number) : [];
        const isAccepted = await hasPersonsLabel(this.github, number, labels, this.settings.acceptLabel);
        for (const { id } of isAccepted ? losses : []) acceptedIds.add(shortId(id));
        const comment = new Comment(this.github, number, this.key);
        const text = await comment.read();
        this.threads.set(number, { comment, text, before: await comment.verdictLine() });
        for (const id of idsIn(text, 'findings')) toldIds.add(id);
      } catch (error) {
        this.note(error);
      }
    }

    this.issueRead = await this.issue.read().then(
      (state) => ({ state }),
      (error: unknown) => ({ error }),
    );
    const { state, error } = this.issueRead;
    const failures: unknown[] = error ? [error] : [];
    // When Longpole closes the issue, it takes the findings out of it.
    const listedIds = new Set(idsIn(state?.body, 'findings'));
    for (const id of listedIds) (state?.isAccepted ? acceptedIds : toldIds).add(id);
    for (const id of idsIn(state?.body, 'accepted')) acceptedIds.add(id);

    // Without a history, only the comments know of a finding that was told on a pull request alone.
    const comments = hasHistory
      ? []
      : await newestComments(this.github, this.key).catch((failure: unknown) => {
          failures.push(failure);
          return [];
        });
    for (const text of comments) for (const id of idsIn(text, 'findings')) listedIds.add(id);
    const hasSpoken =
      state !== undefined || comments.length > 0 || [...this.threads.values()].some(({ text }) => text !== undefined);
    for (const failure of failures.filter(mayPass)) this.note(failure);
    return { toldIds, acceptedIds, listedIds, hasSpoken, isPartial: failures.some(mayPass) };
  }

  /** Call `listen` first. */
  async tell(result: WatchResult): Promise<boolean> {
    if (this.settings.comment === 'never') return true;
    const reached = new Set<number>();
    for (const [pullNumber, thread] of this.threads) {
      await this.tellPull(pullNumber, thread, result).then(
        () => reached.add(pullNumber),
        (error: unknown) => this.note(error),
      );
    }
    try {
      await this.tellIssue(result, reached);
      return true;
    } catch (error) {
      this.note(error);
      return !mayPass(error);
    }
  }

  private async tellPull(pullNumber: number, { comment, text, before }: Thread, result: WatchResult): Promise<void> {
    const all = [...result.findings, ...result.closed];
    const isAmong = (merges: readonly Merge[] = []): boolean => pullNumbersOf(merges).includes(pullNumber);
    const findings = all.filter((finding) => isAmong(mergesOf(finding)));
    const released = all.filter((finding) => isAmong(finding.attribution?.released) && !findings.includes(finding));
    const ended = result.ended.filter(({ attribution }) => isAmong(suspectsIn(attribution)));
    const open = findings.filter(({ state }) => state === 'standing');
    const state = stateLine(findings, [...released, ...ended]);
    if (text?.includes(state)) return;
    const view = pullView({ pullNumber, findings, released, ended, before, acceptLabel: this.settings.acceptLabel });
    const said = `${toMarkdown(view)}\n\n${idsLine('findings', open)}\n\n${state}`;
    const news = text === undefined ? [] : newsIn(open, text, said, result);
    if (news.length > 0) await this.notify(pullNumber, newsView(news), `${text} ${idsLine('findings', news.flat())}`);
    await comment.write(this.signed(said, result), open.some(isCurrent));
  }

  private async tellIssue(result: WatchResult, reached: ReadonlySet<number>): Promise<void> {
    const { state, error } = this.issueRead;
    const { acceptLabel } = this.settings;
    const listedIds = idsIn(state?.body, 'findings');
    // A pull request that could not even be read may well have been told on an earlier day.
    const isUntold = ({ id }: WatchFinding, pulls: readonly number[]): boolean =>
      !pulls.some((number) => reached.has(number)) &&
      (pulls.some((number) => this.threads.has(number)) || result.newIds.has(id) || listedIds.includes(shortId(id)));
    const { listed, isWanted } = forIssue(result, isUntold);
    if (error instanceof Error && isWanted) throw error;
    if (error || !(isWanted || state?.isOpen || listedIds.length > 0)) return;

    const { unaccounted, closed } = result;
    const findings = isWanted ? listed : [];
    const accepted = closed.filter((finding) => finding.state === 'accepted' && finding.kind !== 'faster');
    const lines = [
      idsLine('findings', [...unaccounted, ...findings]),
      idsLine('accepted', accepted),
      stateLine(findings, unaccounted),
    ];
    const ids = lines.join('\n\n');
    const viewWith = (most: number): View => issueView({ findings, unaccounted, acceptLabel }, most);
    const said = `${fittedMarkdown(viewWith, MOST_IN_ISSUE, COMMENT.mostBytes - ids.length)}\n\n${ids}`;
    if (state?.isOpen === isWanted && lines.every((line) => state.body.includes(line)) && !state.isAccepted) return;

    await this.issue.requireUnchanged();
    const news = state ? newsIn(findings, state.body, said, result) : [];
    if (state && isWanted && (news.length > 0 || !state.isOpen)) {
      const view = news.length > 0 ? newsView(news) : reopeningView(acceptLabel);
      const occasion = `${state.body} ${idsLine('findings', news.flat())}`;
      await this.notify(state.number, view, occasion, 'issues: write').catch((failure: unknown) => {
        // Once the issue lists a finding, no later job would send its comment. A lasting refusal is not waited out.
        if (!(failure instanceof StatusError && failure.status === 403)) throw failure;
        this.note(failure);
      });
    }
    await this.issue.write(ISSUE_TITLE, this.signed(said, result), isWanted);
  }

  /** Posts once for an occasion, also if the edit that was to follow it failed. */
  private async notify(number: number, view: View, occasion: string, permission?: string): Promise<void> {
    const key = `${this.key} ${createHash('sha256').update(occasion).digest('hex').slice(0, 12)}`;
    await new Comment(this.github, number, key, permission).write(this.signed(toMarkdown(view)), true);
  }

  /** A post that is edited only when a state changes says of when its figures are. */
  private signed(text: string, result?: WatchResult): string {
    const { key } = this.settings;
    const date = result?.newestMs !== undefined && say`as of ${dayName(result.newestMs)}`;
    return withFooter(
      text,
      joined([say`Longpole`, key !== undefined && code(key), date, link(say`job summary`, this.github.jobUrl)], ' · '),
    );
  }

  private note(error: unknown): void {
    this.warnings.add({ kind: 'error', message: messageOf(error) });
  }
}

/** A missing permission, or issues that are switched off, will be the same tomorrow. */
function mayPass(error: unknown): boolean {
  return !isDenied(error) && statusOf(error) !== 410;
}

/** The losses that a post is about to gain. Where there are more than it has room for, the history tells which are new. */
function newsIn(findings: readonly WatchFinding[], before: string, after: string, { newIds }: WatchResult): Together[] {
  const [oldIds, nextIds] = [new Set(idsIn(before, 'findings')), new Set(idsIn(after, 'findings'))];
  const isNew = ({ id }: WatchFinding): boolean =>
    !oldIds.has(shortId(id)) && (nextIds.has(shortId(id)) || newIds.has(id));
  return newsAmong(findings, isNew).filter(([{ kind }]) => kind !== 'faster');
}
