import { randomUUID } from 'node:crypto';
import type { GitHub } from '../github/client.js';
import { Comment } from '../github/comment.js';
import type { Event, Pull } from '../github/event.js';
import { labelAmong } from '../github/labels.js';
import { findPull, pullsAhead } from '../github/pulls.js';
import { messageOf } from '../model/errors.js';
import type { Outlook } from '../model/forecast.js';
import type { Acceptance, CheckResult, Outcome } from '../model/result.js';
import type { DagRun } from '../model/run.js';
import type { Warning } from '../model/warning.js';
import { toMarkdown } from '../report/markdown/layout.js';
import { checkMarkdown, COMMENT, withFooter } from '../report/markdown/pages.js';
import { cancelledView, runningView, signatureOf } from '../report/progress.js';
import type { Settings } from '../settings/schema.js';
import { exitStatusOf } from '../verdict/exit-status.js';
import { state } from './state.js';

const QUIET_ON_CHANGE: readonly Outcome[] = ['unchanged', 'untimed', 'no-baseline', 'inconclusive', 'skipped'];
/** Each update waits three times as long as the last, so any number of runs costs few requests. */
const FIRST_UPDATE_GAP_MS = 10_000;

/** Decides what the pull request's comment says at each stage of a job. Its failures are only warnings. */
export class Commenter {
  readonly warnings = new Set<Warning>();
  private comment?: Comment;
  private lastPull?: Pull;
  private readonly stamp = state.running() || `<!-- running ${randomUUID()} -->`;
  private readonly runs: { run: DagRun; outlook?: Outlook }[] = [];
  private showsRunning = state.running() !== '';
  private isCurrent = false;
  private updates = { notBeforeMs: 0, gapMs: FIRST_UPDATE_GAP_MS };

  constructor(
    private readonly github: GitHub,
    private readonly event: Event,
    private readonly settings: Settings,
  ) {}

  /** The pull request as it is now, or else as the event has it. */
  async pull(): Promise<Pull | undefined> {
    const { event, settings } = this;
    const pull = await findPull(this.github, event).catch((error: unknown) => {
      this.note(error);
      return this.lastPull ?? event.pull;
    });
    this.lastPull = pull;
    this.isCurrent = !event.pull || pull?.headSha === event.pull.headSha;
    // A plan shares a check's key, to read its artifact, and has a comment of its own. A fork's job may write none.
    const isPlan = settings.command === 'plan';
    const key = isPlan ? `plan ${settings.key ?? ''}`.trim() : settings.key;
    const mayComment = settings.comment !== 'never' && event.name !== 'merge_group' && !(isPlan && event.isOutsider);
    if (pull && mayComment) this.comment ??= new Comment(this.github, pull.number, key);
    return pull;
  }

  /** The label on this pull request or, in a merge queue, on one ahead of it, whose change this job runs too. */
  async acceptance(): Promise<Acceptance | undefined> {
    const labelOn = (pull: Pull | undefined): string | undefined =>
      labelAmong(pull?.labels ?? [], this.settings.acceptLabel);
    const onThisPull = labelOn(await this.pull());
    if (onThisPull !== undefined) return { label: onThisPull };

    const ahead = await pullsAhead(this.github, this.event).catch((error: unknown) => this.note(error));
    for (const pull of ahead ?? []) {
      const label = labelOn(pull);
      if (label !== undefined) return { label, pullAhead: pull.number };
    }
    return undefined;
  }

  /** Takes down the verdict on an earlier commit. */
  async begin(): Promise<void> {
    if (!this.event.pull || this.settings.comment === 'never') return;
    await this.pull();
    await this.showRunning(false);
  }

  async runStarted(run: DagRun, outlook?: Outlook): Promise<void> {
    this.runs.push({ run, outlook });
    const { notBeforeMs, gapMs } = this.updates;
    if (Date.now() < notBeforeMs || !(this.showsRunning || this.settings.comment === 'always')) return;
    this.updates = { notBeforeMs: Date.now() + gapMs, gapMs: gapMs * 3 };
    if (notBeforeMs > 0 && this.event.pull) await this.pull();
    await this.showRunning(true);
  }

  /** Call `pull` first. A job that a newer commit has overtaken replaces only its own "running" comment. */
  async finish(result: CheckResult): Promise<void> {
    const verdicts = [result.verdict, ...result.dags.map(({ verdict }) => verdict)];
    const quiet = this.settings.comment === 'always' ? ['skipped'] : QUIET_ON_CHANGE;
    const losesTest = result.warnings.some(({ kind }) => kind === 'dbt-lost-ref');
    const isNews =
      losesTest || result.unclaimedFiles.length > 0 || verdicts.some((verdict) => !quiet.includes(verdict));
    // A check that fails always says why.
    const wanted = isNews || exitStatusOf(result, this.settings.failOn) !== 0;
    if (this.isCurrent || (await this.stillShowsRunning())) {
      if (!(await this.write(checkMarkdown(result, COMMENT), wanted))) return;
    }
    state.keepRunning('');
  }

  /** For the post step. */
  async abandon(): Promise<void> {
    await this.pull();
    if (await this.stillShowsRunning()) await this.write(toMarkdown(cancelledView()), false);
  }

  private async showRunning(mayCreate: boolean): Promise<void> {
    if (!this.isCurrent || !this.comment) return;
    state.keepRunning(this.stamp);
    this.showsRunning = await this.write(`${toMarkdown(runningView(this.runs))}\n\n${this.stamp}`, mayCreate);
  }

  private async stillShowsRunning(): Promise<boolean> {
    const text = this.showsRunning ? await this.comment?.read().catch((error: unknown) => this.note(error)) : undefined;
    return text?.includes(this.stamp) ?? false;
  }

  private async write(text: string, mayCreate: boolean): Promise<boolean> {
    const signed = withFooter(text, signatureOf(this.event.commits[0], this.github.jobUrl, this.settings.key));
    return (await this.comment?.write(signed, mayCreate).catch((error: unknown) => this.note(error))) ?? false;
  }

  private note(error: unknown): undefined {
    this.warnings.add({ kind: 'error', message: messageOf(error) });
  }
}
