import { findDag, readSource } from '../airflow/dags.js';
import type { Session } from '../airflow/session.js';
import type { Sources } from '../checkout/sources.js';
import type { Side } from '../model/control.js';
import { LongpoleError } from '../model/errors.js';
import { COMMIT_ID, isSameCommit } from '../model/git.js';
import type { Proof } from '../model/result.js';
import type { Dag, DagRun } from '../model/run.js';
import type { Warning } from '../model/warning.js';
import { warningText } from '../report/warnings.js';

export interface CodeSign {
  proof: Proof;
  matches: boolean;
  /** What Airflow has, for when it does not match. */
  has: string;
}

/** Tells whether Airflow has the code under test. */
export class Prover {
  constructor(
    private readonly session: Session,
    private readonly sources: Sources,
    private readonly commits: readonly string[],
  ) {}

  /** The same, in another phase of the job. */
  through(session: Session): Prover {
    return new Prover(session, this.sources, this.commits);
  }

  /** The strongest sign decides: a matching file does not outweigh an old commit. */
  async signOf(dag: Dag): Promise<CodeSign> {
    return this.byBundle(dag.bundleVersion) ?? this.byTag(dag) ?? (await this.bySource(dag));
  }

  /** The commit under test that one of the DAG's tags names. */
  taggedCommit({ tags }: Dag): string | undefined {
    return this.commits.find((commit) => commitsIn(tags).some((id) => isSameCommit(commit, id)));
  }

  /** What the runs' own bundle versions show, where nothing was waited for. */
  ofRuns(dagId: string, runs: readonly DagRun[], wereTriggered: boolean): { proof: Proof; warnings: Warning[] } {
    const sign = this.byBundles(runs);
    if (sign?.matches !== false) return { proof: sign?.proof ?? 'none', warnings: [] };
    const problem: Warning = { kind: 'other-code', dagId, has: sign.has };
    if (wereTriggered)
      throw new LongpoleError(`${warningText(problem)} Set wait-for-code, or set commit to the one that is meant.`);
    return { proof: 'none', warnings: [problem] };
  }

  /** Checks that the code that was waited for is still there, now that the runs have ended. */
  async confirm(dagId: string, runs: readonly DagRun[]): Promise<{ proof: Proof; warnings: Warning[] }> {
    const sign = this.byBundles(runs) ?? (await this.signNow(dagId));
    if (sign?.matches) return { proof: sign.proof, warnings: [] };
    const state = sign?.has ?? 'the DAG is gone';
    throw new LongpoleError(
      `The code of ${dagId} changed during the run: ${state}. Run again, and let one job at a time deploy.`,
    );
  }

  private async signNow(dagId: string): Promise<CodeSign | undefined> {
    const dag = await findDag(this.session, dagId);
    return dag && this.signOf(dag);
  }

  private byBundles(runs: readonly DagRun[]): CodeSign | undefined {
    if (runs.some(({ bundleVersion }) => bundleVersion === null)) return undefined;
    const all = runs.flatMap(({ bundleVersion }) => this.byBundle(bundleVersion) ?? []);
    return all.find(({ matches }) => !matches) ?? all[0];
  }

  private byBundle(version: string | null): CodeSign | undefined {
    if (version === null || !COMMIT_ID.test(version) || this.commits.length === 0) return undefined;
    const matches = this.commits.some((commit) => isSameCommit(commit, version));
    return { proof: 'bundle', matches, has: `its Git bundle is at ${version.slice(0, 7)}` };
  }

  private byTag(dag: Dag): CodeSign | undefined {
    if (this.taggedCommit(dag) !== undefined) return { proof: 'tag', matches: true, has: 'its tag names this commit' };
    // A date or a word can be made of hex digits too, but is seldom a mix of digits and letters.
    const other = commitsIn(dag.tags).find((id) => /\d/.test(id) && /[a-f]/.test(id));
    if (other === undefined || this.commits.length === 0) return undefined;
    return { proof: 'tag', matches: false, has: `its tag names commit ${other.slice(0, 7)}` };
  }

  private async bySource(dag: Dag): Promise<CodeSign> {
    const [source, files] = await Promise.all([readSource(this.session, dag), this.sources.find(dag.file)]);
    const [first] = files;
    if (source === undefined || !first) {
      const cure =
        source === undefined
          ? "Let the Airflow user read the DAG's code"
          : `Check out the repository that holds ${dag.file}`;
      throw new LongpoleError(
        `wait-for-code cannot tell which code ${dag.dagId} has. ${cure}, or tag the DAG with its commit.`,
      );
    }
    const matches = files.some(({ text }) => clean(text) === clean(source));
    const lacksStamp =
      clean(first.text) !== withoutStamp(first.text) && withoutStamp(first.text) === withoutStamp(source);
    const has = lacksStamp
      ? `its ${first.path} lacks the last line that Longpole gave it, so deploy may not have copied its working folder`
      : `its source differs from ${first.path}`;
    return { proof: 'source', matches, has };
  }
}

const STAMP = '# Longpole deployed this as the';

/** The comment that tells one deploy of a DAG's file from another of the same text. */
export function stampOf(side: Side, id: string): string {
  return `\n${STAMP} ${side} of check ${id}.\n`;
}

export function withoutStamp(text: string): string {
  return clean(text.split(`\n${STAMP}`)[0] ?? '');
}

function clean(text: string): string {
  return text.replaceAll('\r\n', '\n').trim();
}

/** The last word of each tag, where that could be a commit's id. */
function commitsIn(tags: readonly string[]): string[] {
  return tags
    .flatMap((tag) =>
      tag
        .toLowerCase()
        .split(/[^\da-z]/)
        .slice(-1),
    )
    .filter((id) => COMMIT_ID.test(id));
}
