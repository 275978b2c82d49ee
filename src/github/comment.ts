import { setTimeout as sleep } from 'node:timers/promises';
import { isDenied, refusal, statusOf, type GitHub } from './client.js';

const ATTEMPTS = 4;

/** The one comment that a key has on a pull request. Its last line is a marker. */
export class Comment {
  private readonly marker: string;
  private id?: number;

  constructor(
    private readonly github: GitHub,
    private readonly pullNumber: number,
    key?: string,
  ) {
    const suffix = key === undefined ? '' : `:${encodeURIComponent(key).replaceAll('-', '%2D')}`;
    this.marker = `<!-- longpole${suffix} -->`;
  }

  /** Its text, if it exists. */
  read(): Promise<string | undefined> {
    return this.find().catch(refusal('read the comments', 'pull-requests: write'));
  }

  /** Returns whether there is a comment now. */
  write(text: string, mayCreate: boolean): Promise<boolean> {
    return this.upsert(`${text}\n\n${this.marker}`, mayCreate).catch(
      refusal('write its comment', 'pull-requests: write'),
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
        if (id === undefined)
          this.id = (
            await api.issues.createComment({ ...repo, issue_number: this.pullNumber, body, request: { retries: 0 } })
          ).data.id;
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

  /** Anyone can paste the marker, so the author must match too. */
  private async find(): Promise<string | undefined> {
    const { api, repo } = this.github;
    const all = await api.paginate(api.issues.listComments, { ...repo, issue_number: this.pullNumber, per_page: 100 });
    const marked = all.filter(({ body }) => body?.trimEnd().endsWith(this.marker));
    const login = marked.length > 0 ? await this.ownLogin() : undefined;
    const bots = marked.filter(({ user }) => user?.type === 'Bot');
    const ours = login
      ? marked.find(({ user }) => user?.login === login)
      : (bots.find(({ user }) => user?.login === 'github-actions[bot]') ?? bots[0]);
    this.id = ours?.id;
    return ours?.body;
  }

  /** Undefined for the job's token and an app's, which are not users and write as a bot. */
  private async ownLogin(): Promise<string | undefined> {
    try {
      return (await this.github.api.users.getAuthenticated()).data.login;
    } catch (error) {
      if (!isDenied(error)) throw error;
      return undefined;
    }
  }
}
