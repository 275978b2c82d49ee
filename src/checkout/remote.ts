import { runGit } from './git.js';

/** Git's words for why it could not reach a remote. The rest of its complaint is left out, as a URL may hold a token. */
const REFUSALS: [words: RegExp, cure: string][] = [
  [
    /could not read (Username|Password)|Authentication failed|Permission denied|returned error: 40[13]|[Rr]epository not found/,
    "It has no credentials that the remote takes. Leave actions/checkout's persist-credentials on, or check out with fetch-depth: 0.",
  ],
  [
    /Could not resolve host|Failed to connect|Connection (refused|timed out)|returned error: 5\d\d|SSL certificate problem/,
    'Run the job again, or check out with fetch-depth: 0.',
  ],
  [
    /insufficient permission|Read-only file system/,
    'This user may not write to the checkout. Check out with fetch-depth: 0.',
  ],
];

/** The checkout's `origin`. */
export class Remote {
  /** Why the last request failed, with its cure, if Git said. */
  refusal?: string;

  constructor(private readonly root: string) {}

  async fetch(options: readonly string[], ...commits: string[]): Promise<void> {
    await this.ask(['fetch', '--quiet', '--no-tags', '--no-recurse-submodules', ...options, 'origin', ...commits]);
  }

  /** The commit of the first of these refs that it has. */
  async commitOf(refs: readonly string[]): Promise<string | undefined> {
    return /^\w+/.exec((await this.ask(['ls-remote', 'origin', ...refs])) ?? '')?.[0];
  }

  private async ask(args: readonly string[]): Promise<string | undefined> {
    const { output, complaint = '' } = await runGit({}, this.root, args);
    const [words, cure] = REFUSALS.find(([pattern]) => pattern.test(complaint)) ?? [];
    this.refusal = words && `Git could not fetch from origin ("${words.exec(complaint)?.[0]}"). ${cure}`;
    return output;
  }
}
