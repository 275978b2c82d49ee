import type { GitHub } from '../github/client.js';
import { Comment } from '../github/comment.js';
import { Issue, type IssueState } from '../github/issue.js';
import { labelsOf } from '../github/pulls.js';
import { messageOf } from '../model/errors.js';
import { isStep, mergesOf, pullNumbersOf, type WatchFinding, type WatchResult } from '../model/watch.js';
import { toMarkdown } from '../report/markdown/layout.js';
import { withFooter } from '../report/markdown/pages.js';
import { code, joined, link, say } from '../report/phrase.js';
import { ISSUE_TITLE, issueView, pullView } from '../report/watch/notices.js';
import type { Settings } from '../settings/schema.js';
import { forIssue, pullsToTell } from '../verdict/watch/audience.js';
import type { Heard } from '../verdict/watch/review.js';

/** A job may send 1,000 requests an hour, and each pull request takes up to four. */
const MOST_PULLS = 50;
/** A finding's id has up to three names in it, and GitHub takes 65,536 characters. */
const MOST_IDS = 100;

interface Thread {
  comment: Comment;
  text?: string;
  before?: string;
}

/**
 * Tells people of the findings, on their pull requests and in one issue. What it has said is read back from GitHub, so
 * that nothing is repeated when the history is lost, and what a failed job left out is said by the next. Its failures are only warnings.
 */
export class Teller {
  readonly warnings = new Set<string>();
  private readonly key: string;
  private readonly threads = new Map<number, Thread>();
  private readonly issue: Issue;
  private issueRead: { state?: IssueState; error?: unknown } = {};

  constructor(
    private readonly github: GitHub,
    private readonly settings: Settings,
  ) {
    this.key = `watch ${settings.key ?? ''}`.trim();
    this.issue = new Issue(github, this.key);
  }

  async listen(findings: readonly WatchFinding[]): Promise<Heard> {
    const toldIds = new Set<string>();
    const acceptedIds = new Set<string>();
    const numbers = pullsToTell(findings);
    if (numbers.length > MOST_PULLS)
      this.warnings.add(`Only ${MOST_PULLS} of ${numbers.length} pull requests were told.`);
    for (const number of numbers.slice(0, MOST_PULLS)) {
      try {
        const steps = findings.filter((own) => own.kind === 'slower' && pullNumbersOf(mergesOf(own)).includes(number));
        const labels = steps.some(({ state }) => state === 'standing') ? await labelsOf(this.github, number) : [];
        const isAccepted = labels.some((label) => label.toLowerCase() === this.settings.acceptLabel.toLowerCase());
        for (const { id } of isAccepted ? steps : []) acceptedIds.add(id);
        const comment = new Comment(this.github, number, this.key);
        const text = await comment.read();
        this.threads.set(number, { comment, text, before: await comment.verdictLine() });
        for (const id of idsIn(text, 'findings')) toldIds.add(id);
      } catch (error) {
        this.warnings.add(messageOf(error));
      }
    }

    this.issueRead = await this.issue.read().then(
      (state) => ({ state }),
      (error: unknown) => ({ error }),
    );
    const { body, isOpen } = this.issueRead.state ?? {};
    // When Longpole closes the issue, it takes the findings out of it.
    for (const id of idsIn(body, 'findings')) (isOpen ? toldIds : acceptedIds).add(id);
    for (const id of idsIn(body, 'accepted')) acceptedIds.add(id);
    return { toldIds, acceptedIds };
  }

  /** Call `listen` first. */
  async tell(result: WatchResult): Promise<void> {
    if (this.settings.comment === 'never') return;
    const all = [...result.findings, ...result.closed];
    for (const [pullNumber, { comment, text, before }] of this.threads) {
      const own = all.filter((finding) => pullNumbersOf(mergesOf(finding)).includes(pullNumber));
      const steps = own.filter(isStep);
      const lates = own.filter((finding) => finding.kind === 'late');
      const open = own.filter(({ state }) => state === 'standing');
      const view = pullView({ pullNumber, steps, lates, before, acceptLabel: this.settings.acceptLabel });
      const said = `${toMarkdown(view)}\n\n${idsLine('findings', open)}`;
      if (text?.startsWith(said)) continue;
      await comment
        .write(this.signed(said), open.length > 0)
        .catch((error: unknown) => this.warnings.add(messageOf(error)));
    }
    await this.tellIssue(result).catch((error: unknown) => this.warnings.add(messageOf(error)));
  }

  private async tellIssue(result: WatchResult): Promise<void> {
    const { state, error } = this.issueRead;
    const { listed, isWanted } = forIssue(result);
    if (error && isWanted) this.warnings.add(messageOf(error));
    // The findings of a DAG that was not read may look as if they had cleared.
    const mayClose = state?.isOpen === true && result.unreadIds.length === 0;
    if (error || !(isWanted || mayClose)) return;
    const shown = isWanted ? listed : [];
    const accepted = result.closed.filter((own) => own.state === 'accepted' && own.kind !== 'faster');
    const said = [toMarkdown(issueView(shown)), idsLine('findings', shown), idsLine('accepted', accepted)].join('\n\n');
    if (state?.isOpen === isWanted && state.body.startsWith(said)) return;
    await this.issue.write(ISSUE_TITLE, { body: this.signed(said), isOpen: isWanted });
  }

  private signed(text: string): string {
    const { key } = this.settings;
    return withFooter(
      text,
      joined([say`Longpole`, key !== undefined && code(key), link(say`job summary`, this.github.jobUrl)], ' · '),
    );
  }
}

function idsLine(name: string, findings: readonly WatchFinding[]): string {
  return `<!-- ${[name, ...findings.slice(0, MOST_IDS).map(({ id }) => id)].join(' ')} -->`;
}

function idsIn(text: string | undefined, name: string): string[] {
  return new RegExp(`^<!-- ${name} (.+) -->\\r?$`, 'm').exec(text ?? '')?.[1]?.split(' ') ?? [];
}
