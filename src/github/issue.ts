import { isDeepStrictEqual } from 'node:util';
import type { RestEndpointMethodTypes } from '@octokit/rest';
import { sort } from 'd3-array';
import { LongpoleError } from '../model/errors.js';
import { JOB_LOGIN, ownAmong, ownLogin } from './authors.js';
import { type GitHub, refusal } from './client.js';
import { markerOf } from './comment.js';
import { hasPersonsLabel, labelAmong } from './labels.js';

type Listed = RestEndpointMethodTypes['issues']['listForRepo']['response']['data'][number];

export interface IssueState {
  number: number;
  /** Up to its marker. */
  body: string;
  isOpen: boolean;
  /** A person has said that what it lists is meant. */
  isAccepted: boolean;
}

const PAGE_SIZE = 100;
/** Other workflows open issues as the same bot. This one is updated whenever it matters, so it is among the newest. */
const MOST_PAGES = 3;

/** The one issue that a key has. A marker ends Longpole's text, and people may write below it. */
export class Issue {
  private readonly marker: string;
  private found?: Listed;

  constructor(
    private readonly github: GitHub,
    key: string,
    private readonly acceptLabel: string,
  ) {
    this.marker = markerOf(key);
  }

  /** Undefined if there is none yet. */
  async read(): Promise<IssueState | undefined> {
    const found = await this.find().catch(refusal('look for its issue', 'issues: write'));
    this.found = found;
    if (!found) return undefined;
    const isAccepted =
      (await hasPersonsLabel(this.github, found.number, labelsOn(found), this.acceptLabel)) ||
      (await this.wasDeclined(found));
    return {
      number: found.number,
      body: this.partsOf(found)?.written ?? '',
      isOpen: found.state === 'open',
      isAccepted,
    };
  }

  /** A write must not undo what a person or another job has done since `read`. */
  async requireUnchanged(): Promise<void> {
    const stateOf = (issue: Listed | undefined): unknown =>
      issue && [issue.number, issue.state, issue.body, labelsOn(issue)];
    const now = await this.find().catch(refusal('look for its issue', 'issues: write'));
    if (!isDeepStrictEqual(stateOf(now), stateOf(this.found)))
      throw new LongpoleError('The issue changed while this job ran, so the next job updates it.');
  }

  /** Call `read` first. A create that fails may have gone through, so it is left to the next job to look again. */
  async write(title: string, text: string, isOpen: boolean): Promise<void> {
    const { api, repo } = this.github;
    const { found } = this;
    const body = `${text}\n\n${this.marker}${(found && this.partsOf(found)?.below) ?? ''}`;
    if (!found) {
      await this.create(title, body).catch(refusal('open its issue', 'issues: write'));
      return;
    }
    // The label would accept later findings too, so it goes in the request that may add them.
    const label = labelAmong(labelsOn(found), this.acceptLabel);
    const labels = label === undefined ? undefined : labelsOn(found).filter((name) => name !== label);
    await api.issues
      .update({ ...repo, issue_number: found.number, body, labels, state: isOpen ? 'open' : 'closed' })
      .catch(refusal(`update issue #${found.number}`, 'issues: write'));
  }

  /** Of two jobs that both found none, the later one closes its issue and takes the marker out. An issue cannot be deleted. */
  private async create(title: string, body: string): Promise<void> {
    const { api, repo } = this.github;
    const { data } = await api.issues.create({ ...repo, title, body, request: { retries: 0 } });
    const first = await this.find().catch(() => undefined);
    if (!first || first.number >= data.number) return;
    const note = `Another job opened #${first.number} at the same time.`;
    await api.issues.update({
      ...repo,
      issue_number: data.number,
      body: note,
      state: 'closed',
      state_reason: 'not_planned',
    });
  }

  /** Undefined if it has no marker. */
  private partsOf({ body }: Listed): { written: string; below: string } | undefined {
    const [written = '', ...rest] = (body ?? '').split(`\n${this.marker}`);
    return rest.length > 0 ? { written: written.trimEnd(), below: rest.join('') } : undefined;
  }

  /**
   * Whether a person closed it as not planned. "Fixes #1" closes an issue as completed, in the name of whoever merged.
   * A stale bot may have a person's token, and labels the issue first.
   */
  private async wasDeclined(issue: Listed): Promise<boolean> {
    if (issue.state === 'open' || issue.state_reason !== 'not_planned') return false;
    if (labelsOn(issue).some((name) => /stale/i.test(name))) return false;
    const { api, repo } = this.github;
    // A list need not say who closed an issue.
    const closer =
      issue.closed_by ??
      (await api.issues.get({ ...repo, issue_number: issue.number }).catch(refusal('read its issue', 'issues: write')))
        .data.closed_by;
    return closer?.type === 'User';
  }

  private async find(): Promise<Listed | undefined> {
    const { github } = this;
    const login = await ownLogin(github);
    // An app's token does not tell its name.
    for (const creator of login ? [login] : [JOB_LOGIN, undefined]) {
      for (let page = 1; page <= MOST_PAGES; page++) {
        const query = { creator, state: 'all', sort: 'updated', per_page: PAGE_SIZE, page } as const;
        const { data } = await github.api.issues.listForRepo({ ...github.repo, ...query });
        const marked = data.filter((issue) => !issue.pull_request && this.partsOf(issue));
        const byLongpole = await ownAmong(
          github,
          sort(marked, ({ number }) => number),
        );
        if (byLongpole) return byLongpole;
        if (data.length < PAGE_SIZE) break;
      }
    }
    return undefined;
  }
}

function labelsOn({ labels = [] }: Listed): string[] {
  return labels.map((label) => (typeof label === 'string' ? label : (label.name ?? '')));
}
