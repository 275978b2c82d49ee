import { JOB_LOGIN, ownAmong, ownLogin } from './authors.js';
import { refusal, type GitHub } from './client.js';
import { markerOf } from './comment.js';

export interface IssueState {
  body: string;
  isOpen: boolean;
}

const PAGE_SIZE = 100;
/** Other workflows open issues as the same bot. This one is updated whenever it matters, so it is among the newest. */
const MOST_PAGES = 3;

/** The one issue that a key has. Its last line is a marker. */
export class Issue {
  private readonly marker: string;
  private number?: number;

  constructor(
    private readonly github: GitHub,
    key: string,
  ) {
    this.marker = markerOf(key);
  }

  /** Undefined if there is none yet. The body is without its marker. */
  read(): Promise<IssueState | undefined> {
    return this.find().catch(refusal('look for its issue', 'issues: write'));
  }

  /** Call `read` first. A create that fails may have gone through, so it is left to the next job to look again. */
  async write(title: string, { body: text, isOpen }: IssueState): Promise<void> {
    const { api, repo } = this.github;
    const body = `${text}\n\n${this.marker}`;
    const sent =
      this.number === undefined
        ? api.issues.create({ ...repo, title, body, request: { retries: 0 } })
        : api.issues.update({ ...repo, issue_number: this.number, body, state: isOpen ? 'open' : 'closed' });
    await sent.catch(refusal('write its issue', 'issues: write'));
  }

  private async find(): Promise<IssueState | undefined> {
    const { github } = this;
    const login = await ownLogin(github);
    // An app's token does not tell its name.
    for (const creator of login ? [login] : [JOB_LOGIN, undefined]) {
      for (let page = 1; page <= MOST_PAGES; page++) {
        const query = { creator, state: 'all', sort: 'updated', per_page: PAGE_SIZE, page } as const;
        const { data } = await github.api.issues.listForRepo({ ...github.repo, ...query });
        const marked = data.filter(({ body, pull_request }) => !pull_request && body?.trimEnd().endsWith(this.marker));
        const own = await ownAmong(github, marked);
        this.number = own?.number;
        if (own) return { body: (own.body ?? '').replace(this.marker, '').trimEnd(), isOpen: own.state === 'open' };
        if (data.length < PAGE_SIZE) break;
      }
    }
    return undefined;
  }
}
