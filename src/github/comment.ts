import { setTimeout as sleep } from 'node:timers/promises';
import type { RestEndpointMethodTypes } from '@octokit/rest';
import { ownAmong } from './authors.js';
import { type GitHub, refusal, statusOf } from './client.js';

type Listed = RestEndpointMethodTypes['issues']['listComments']['response']['data'][number];

const ATTEMPTS = 4;
const PAGE_SIZE = 100;
const MOST_PAGES = 10;

export function markerOf(key: string | undefined): string {
  return `<!-- longpole${key === undefined ? '' : `:${encodeURIComponent(key).replaceAll('-', '%2D')}`} -->`;
}

/** The marker of a check or a plan, with any key. */
const VERDICT_MARKER = /<!-- longpole(:(?!watch(%20| ))\S*)? -->\s*$/;

/** The texts of a key's comments, among the repository's that were edited last. */
export async function newestComments(github: GitHub, key: string): Promise<string[]> {
  const denied = refusal('look for its earlier comments', 'pull-requests: write');
  const texts: string[] = [];
  for (let page = 1; page <= MOST_PAGES; page++) {
    const query = { sort: 'updated', direction: 'desc', per_page: PAGE_SIZE, page } as const;
    const { data } = await github.api.issues.listCommentsForRepo({ ...github.repo, ...query }).catch(denied);
    for (const comment of data.filter(({ body }) => body?.trimEnd().endsWith(markerOf(key))))
      if (await ownAmong(github, [comment]).catch(denied)) texts.push(comment.body ?? '');
    if (data.length < PAGE_SIZE) break;
  }
  return texts;
}

/** The one comment that a key has on a pull request or an issue. Its last line is a marker. */
export class Comment {
  private readonly marker: string;
  private id?: number;
  private all: Listed[] = [];

  constructor(
    private readonly github: GitHub,
    private readonly number: number,
    key?: string,
    private readonly permission = 'pull-requests: write',
  ) {
    this.marker = markerOf(key);
  }

  /** Its text, if it exists. */
  read(): Promise<string | undefined> {
    return this.find().catch(refusal(`read the comments on #${this.number}`, this.permission));
  }

  /** The first line of the newest verdict on this pull request. Call `read` first. */
  async verdictLine(): Promise<string | undefined> {
    const verdicts = this.all.filter(({ body }) => VERDICT_MARKER.test(body ?? '')).reverse();
    const byLongpole = await ownAmong(this.github, verdicts).catch(
      refusal(`read the comments on #${this.number}`, this.permission),
    );
    return byLongpole?.body?.split('\n', 1)[0];
  }

  /** Returns whether there is a comment now. */
  write(text: string, mayCreate: boolean): Promise<boolean> {
    return this.upsert(`${text}\n\n${this.marker}`, mayCreate).catch(
      refusal(`write its comment on #${this.number}`, this.permission),
    );
  }

  private async upsert(body: string, mayCreate: boolean): Promise<boolean> {
    const { api, repo } = this.github;
    for (let attempt = 1; ; attempt++) {
      if (this.id === undefined) await this.find();
      const { id } = this;
      if (id === undefined && !mayCreate) return false;
      try {
        // A create that fails may have gone through, so it is sent again only after another look.
        if (id === undefined) await this.create(body);
        else await api.issues.updateComment({ ...repo, comment_id: id, body });
        return true;
      } catch (error) {
        const status = statusOf(error) ?? 500;
        const mayPass = id === undefined ? status >= 500 : status === 404;
        if (!mayPass || attempt === ATTEMPTS) throw error;
        this.id = undefined;
        await sleep(1000 * attempt);
      }
    }
  }

  /** Of two jobs that both found none, the later one takes its comment away again. */
  private async create(body: string): Promise<void> {
    const { api, repo } = this.github;
    const { data } = await api.issues.createComment({
      ...repo,
      issue_number: this.number,
      body,
      request: { retries: 0 },
    });
    await this.find().catch(() => undefined);
    if (this.id !== undefined && this.id < data.id) await api.issues.deleteComment({ ...repo, comment_id: data.id });
    else this.id = data.id;
  }

  private async find(): Promise<string | undefined> {
    const { api, repo } = this.github;
    this.all = await api.paginate(api.issues.listComments, { ...repo, issue_number: this.number, per_page: PAGE_SIZE });
    const ours = await ownAmong(
      this.github,
      this.all.filter(({ body }) => body?.trimEnd().endsWith(this.marker)),
    );
    this.id = ours?.id;
    return ours?.body;
  }
}
