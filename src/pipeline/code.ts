import { setTimeout as sleep } from 'node:timers/promises';
import { askToParse, findDag, readSource } from '../airflow/dags.js';
import { LongpoleError } from '../model/errors.js';
import type { Dag, DagRun } from '../model/run.js';
import { duration } from '../model/wording.js';
import type { Proof } from '../report/result.js';
import { importErrorOf, isFromOtherCode } from './import-errors.js';
import type { Job } from './job.js';
import { requireDag, type Target } from './select.js';

interface Evidence {
  proof: Proof;
  matches: boolean;
  /** What Airflow has, for when it does not match. */
  has: string;
}

export type CodeState = { dag: Dag; proof: Proof } | { importError: string };

const ASK_AGAIN_MS = 10_000;
const COMMIT = /^[\da-f]{7,64}$/;

const isOneOf = (commits: readonly string[], id: string): boolean =>
  commits.some((commit) => commit.startsWith(id) || id.startsWith(commit));

function bundleEvidence(version: string | null, commits: readonly string[]): Evidence | undefined {
  if (version === null || !COMMIT.test(version) || commits.length === 0) return undefined;
  return { proof: 'bundle', matches: isOneOf(commits, version), has: `its Git bundle is at ${version.slice(0, 7)}` };
}

function tagEvidence(tags: readonly string[], commits: readonly string[]): Evidence | undefined {
  const ids = tags
    .map((tag) =>
      tag
        .toLowerCase()
        .split(/[^\da-z]/)
        .at(-1)!,
    )
    .filter((id) => COMMIT.test(id));
  // A date or a word can be made of hex digits too, but is seldom a mix of digits and letters.
  const other = ids.find((id) => /\d/.test(id) && /[a-f]/.test(id));
  const matches = ids.some((id) => isOneOf(commits, id));
  return matches || (other && commits.length > 0)
    ? { proof: 'tag', matches, has: `its tag names commit ${other?.slice(0, 7)}` }
    : undefined;
}

/** The strongest evidence that there is decides: a matching file does not outweigh an old commit. */
async function evidenceOf({ session, host, checkout }: Job, dag: Dag): Promise<Evidence> {
  const commits = await host.commits();
  const byCommit = bundleEvidence(dag.bundleVersion, commits) ?? tagEvidence(dag.tags, commits);
  if (byCommit) return byCommit;
  const [source, files] = await Promise.all([readSource(session, dag), checkout.find(dag.file)]);
  if (source === undefined || files.length === 0) {
    const cure =
      source === undefined
        ? "Let the Airflow user read the DAG's code"
        : `Check out the repository that holds ${dag.file}`;
    throw new LongpoleError(
      `wait-for-code cannot tell which code ${dag.dagId} has. ${cure}, or tag the DAG with its commit.`,
    );
  }
  const clean = (text: string): string => text.replaceAll('\r\n', '\n').trim();
  return {
    proof: 'source',
    matches: files.some(({ text }) => clean(text) === clean(source)),
    has: `its source differs from ${files[0]!.path}`,
  };
}

/**
 * Waits until Airflow has the code under test. The scheduler's copy of the graph may lag behind
 * the first parse of new code, so only a parse that comes code-settle later ends the wait.
 */
export async function waitForCode(job: Job, target: Target, pollMs: number): Promise<CodeState> {
  const { session, settings, host } = job;
  const { dagId } = target;
  const settleMs = settings.codeSettle * 1000;
  const startMs = Date.now();
  let evidence: (Evidence & { parsedMs: number | null }) | undefined;
  let firstMatch: { parsedMs: number; seenMs: number } | undefined;
  let askedMs = 0;
  host.log.info(`${dagId}: waiting for Airflow to have this code.`);

  for (;;) {
    const dag = await findDag(session, dagId);
    const late = Date.now() - startMs >= settings.waitForCode * 1000;
    const error = await importErrorOf(job, dagId, dag);
    // An error from before the wait may be the very one that this commit fixes, so it gets one more parse.
    const isFresh = error && (error.atMs >= startMs || Date.now() - startMs > settleMs);
    if (error && (late || (isFresh && !(await isFromOtherCode(job, error))))) return { importError: error.error };

    if (dag && !error && !dag.isStale) {
      if (evidence?.parsedMs !== dag.parsedMs) evidence = { ...(await evidenceOf(job, dag)), parsedMs: dag.parsedMs };
      const parsedMs = dag.parsedMs ?? 0;
      firstMatch = evidence.matches ? (firstMatch ?? { parsedMs, seenMs: Date.now() }) : undefined;
      if (firstMatch && parsedMs > firstMatch.parsedMs && parsedMs - firstMatch.parsedMs >= settleMs)
        return { dag, proof: evidence.proof };
    }
    if (late) {
      await requireDag(job, { ...target, dag });
      const state = firstMatch
        ? 'it has not parsed the file a second time'
        : (evidence?.has ?? 'no file defines the DAG any more');
      throw new LongpoleError(
        `Airflow does not have this code for ${dagId} after ${duration(settings.waitForCode)}: ${state}. Check the deploy, or raise wait-for-code.`,
      );
    }
    const dueMs =
      firstMatch && askedMs < firstMatch.seenMs + settleMs ? firstMatch.seenMs + settleMs : askedMs + ASK_AGAIN_MS;
    if (dag && Date.now() >= dueMs) {
      askedMs = Date.now();
      await askToParse(session, dag);
    }
    await sleep(pollMs, undefined, { signal: host.signal });
  }
}

/** What is known, once the runs have ended, of the code that they had. */
export async function proofOfRuns(
  job: Job,
  dagId: string,
  runs: readonly DagRun[],
): Promise<{ proof: Proof; warnings: string[] }> {
  const versioned = runs.every((run) => run.bundleVersion !== null);
  const commits = versioned ? await job.host.commits() : [];
  const own = runs.flatMap((run) => bundleEvidence(run.bundleVersion, commits) ?? []);
  let evidence = own.find(({ matches }) => !matches) ?? own[0];
  if (!job.settings.waitForCode) {
    if (evidence?.matches !== false) return { proof: evidence?.proof ?? 'none', warnings: [] };
    const problem = `The run of ${dagId} had other code than the commit under test: ${evidence.has}.`;
    if (job.settings.trigger)
      throw new LongpoleError(`${problem} Set wait-for-code, or set commit to the one that is meant.`);
    return { proof: 'none', warnings: [problem] };
  }
  const dag = evidence ? undefined : await findDag(job.session, dagId);
  evidence ??= dag && (await evidenceOf(job, dag));
  if (evidence?.matches) return { proof: evidence.proof, warnings: [] };
  const state = evidence?.has ?? 'the DAG is gone';
  throw new LongpoleError(
    `The code of ${dagId} changed during the run: ${state}. Run again, and let one job at a time deploy.`,
  );
}
