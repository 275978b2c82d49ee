import pLimit from 'p-limit';
import { RunReader } from '../airflow/reader.js';
import { RunList } from '../airflow/run-list.js';
import type { Session } from '../airflow/session.js';
import { checkedOutCommit } from '../checkout/git.js';
import { sameFiles, Sources } from '../checkout/sources.js';
import { sessionForRuns } from '../job/connect.js';
import type { Host } from '../job/host.js';
import { importErrorOf } from '../job/import-errors.js';
import { requireDag, type Target } from '../job/select.js';
import { LongpoleError, messageOf } from '../model/errors.js';
import { isSameCommit } from '../model/git.js';
import type { DagChange } from '../model/parse.js';
import type { Profile } from '../model/profile.js';
import type { Proof } from '../model/result.js';
import { type Dag, type DagRun, isFinished } from '../model/run.js';
import type { Warning } from '../model/warning.js';
import { byId } from '../model/workload.js';
import type { Settings } from '../settings/schema.js';
import { LOCAL } from '../settings/values.js';
import { type Code, codeWaitFor } from '../staging/code-wait.js';
import { isRewired } from '../staging/graphs.js';
import type { Passage } from '../staging/passing.js';
import { Prover } from '../staging/proof.js';
import { type Order, Trigger } from '../staging/trigger.js';
import { Journal } from '../staging/undo.js';
import { analyseEarlier, type Analysis } from '../trace/analysis.js';
import { InnerReader } from './inner.js';
import { namedRuns, newestFinishedRuns, noFinishedRun } from './locate.js';
import { missingRowsIn, Sampler } from './sampler.js';

export interface Handlers<T extends { warnings: Warning[] }> {
  sample(sampler: Sampler): Promise<T>;
  importError(target: Target, error: string): T;
  error(target: Target, error: string): T;
  /** Chooses among the finished runs, in place of taking the newest. */
  locate?: Locate;
}

export type Locate = (list: RunList, count: number, dag: Dag) => Promise<DagRun[]>;

/** The steps that `check` and `record` share: wait for each DAG's code, get its runs, and put Airflow back. */
export class Sampling {
  readonly inner: InnerReader;
  private readonly journal: Journal;
  private readonly prover: Prover;

  private constructor(
    private readonly session: Session,
    private readonly settings: Settings,
    private readonly host: Host,
    commits: readonly string[],
    /** The one commit that a triggered run is for, if that can be told. */
    private readonly commit: string | undefined,
    readonly sources: Sources,
  ) {
    this.inner = new InnerReader(session, host.log);
    this.journal = new Journal(session, host, settings.timeout);
    this.prover = new Prover(session, sources, commits);
  }

  /** `sources` are the files as staging should have them. */
  static async open(
    session: Session,
    settings: Settings,
    host: Host,
    sources = new Sources(host.root),
  ): Promise<Sampling> {
    const commits = await host.commits();
    // Of a pull request's head and its merge commit, a workflow deploys the one that it checked out.
    const checkedOut = commits.length > 1 ? await checkedOutCommit(host.root) : commits[0];
    return new Sampling(
      session,
      settings,
      host,
      commits,
      commits.find((commit) => commit === checkedOut),
      sources,
    );
  }

  /** Works through the DAGs, a few at a time. Whatever happens to one, Airflow is put back and the others go on. */
  async forEachDag<T extends { warnings: Warning[] }>(targets: Target[], handlers: Handlers<T>): Promise<T[]> {
    const { signal } = this.host;
    const limit = pLimit(this.settings.maxParallel);
    const unfinished = new Set(targets.map(({ dagId }) => dagId));
    const failing = (target: Target, error: unknown): T => handlers.error(target, this.explained(error));
    const sample = (target: Target, dag: Dag): Promise<T> =>
      this.tidily(
        target,
        handlers
          .sample(this.samplerFor(target, dag, unfinished, handlers.locate))
          .catch((error: unknown) => failing(target, error)),
      );
    const handle = async (target: Target): Promise<T> => {
      const code = await this.codeOf(target, targets.length);
      return 'importError' in code ? handlers.importError(target, code.importError) : limit(sample, target, code.dag);
    };

    const results = await Promise.all(
      targets.map((target) =>
        handle(target)
          .catch((error: unknown) => failing(target, error))
          .finally(() => unfinished.delete(target.dagId)),
      ),
    );
    signal.throwIfAborted();
    return results;
  }

  /** Puts Airflow back once some work on a DAG is done. */
  async tidily<T extends { warnings: Warning[] }>({ dagId }: Target, work: Promise<T>): Promise<T> {
    const result = await work;
    return { ...result, warnings: [...result.warnings, ...(await this.journal.undo(dagId))] };
  }

  explained(error: unknown): string {
    const { log, signal } = this.host;
    if (!(error instanceof LongpoleError) && !signal.aborted) log.debug(String((error as Error).stack));
    return messageOf(error);
  }

  /** One more run of a DAG whose code is in place: a new one, or some tasks of an earlier one again. */
  async turn(
    { target, reader }: Sampler,
    dag: Dag,
    overrides: Partial<Order>,
    again?: { run: DagRun; taskIds: readonly string[] },
  ): Promise<Analysis> {
    const { session } = reader;
    const trigger = new Trigger(session, this.journal, { ...this.host, onRunStarted: undefined });
    const order = { ...this.orderFor(target, dag), ...overrides };
    const run = await (again ? trigger.repeat(order, again.run, again.taskIds) : trigger.run(order));
    const record = await new RunReader(session, dag).read(run);
    if (!isFinished(run)) await this.journal.undo(target.dagId);
    if (record.missingRows > 0) throw new LongpoleError(missingRowsIn(record));
    return analyseEarlier(record, target.rules.endTaskId);
  }

  /** What is known, once the runs have ended, of the code that they had. */
  async proofOf({ target: { dagId }, runs, reader }: Sampler): Promise<{ proof: Proof; warnings: Warning[] }> {
    const { waitForCode, trigger } = this.settings;
    return waitForCode
      ? this.prover.through(reader.session).confirm(dagId, runs)
      : this.prover.ofRuns(dagId, runs, trigger);
  }

  /** The changed files that reach a DAG, if all that shows the deploy is the text of a DAG file that did not change. */
  unprovenFiles({ target: { changedFiles = [], declared }, reader }: Sampler, proof: Proof): string[] {
    const hasOwnFile = changedFiles.some((path) => sameFiles(path, [reader.dag.file]).length > 0);
    const isShown = hasOwnFile || this.settings.deploy !== undefined;
    return proof !== 'source' || isShown || (declared && isRewired(declared)) ? [] : changedFiles;
  }

  private async codeOf(target: Target, dagCount: number): Promise<Code> {
    const { dagId, dag: known, declared } = target;
    const { session, sources, settings, host } = this;
    const isNew = settings.trigger && !known && declared !== undefined;
    if (settings.waitForCode || isNew) {
      host.log.info(`${dagId}: waiting for Airflow to have this code.`);
      const job = { session, sources, prover: this.prover, settings, signal: host.signal, dagCount };
      return codeWaitFor(job, dagId, declared).untilReady();
    }
    const error = settings.dagRunId ? undefined : await importErrorOf(session, sources, dagId, known);
    if (error) return { importError: error.error };
    const dag = await requireDag(session, dagId, known);
    if (dag.isStale && (settings.trigger || (host.purpose === 'review' && !settings.dagRunId)))
      throw new LongpoleError(`No file defines ${dagId} any more. Check the deploy, or dag-id.`);
    return { dag };
  }

  /** Adds what is known of a run from outside Airflow's record of it. */
  withFacts(profile: Profile, { declared }: Target, dag: Dag): Profile {
    const { trigger, dagRunId } = this.settings;
    // Airflow keeps only the newest parse time, which says nothing of a run that ended long before.
    const isCurrent = trigger || !dagRunId || (dag.parsedMs ?? 0) < profile.endMs;
    const commit = profile.commit ?? this.settings.commit ?? null;
    const hadThisCode = trigger || (commit !== null && this.commit !== undefined && isSameCommit(commit, this.commit));
    return {
      ...profile,
      tasks: hadThisCode ? withFingerprints(profile.tasks, declared) : profile.tasks,
      commit,
      parseSeconds: isCurrent ? dag.parseSeconds : null,
    };
  }

  private samplerFor(target: Target, dag: Dag, peerIds: ReadonlySet<string>, locate?: Locate): Sampler {
    const { trigger } = this.settings;
    const withFacts = (profile: Profile): Profile => this.withFacts(profile, target, dag);
    const reader = new RunReader(sessionForRuns(this.session, this.settings, target, this.host.signal), dag);
    const source = (count: number): AsyncIterable<DagRun[]> =>
      trigger ? this.triggered(sampler, peerIds, count) : this.located(reader, count, locate);
    const sampler: Sampler = new Sampler(target, reader, source, withFacts);
    return sampler;
  }

  private async *triggered(sampler: Sampler, peerIds: ReadonlySet<string>, count: number): AsyncIterable<DagRun[]> {
    const { session, dag } = sampler.reader;
    const trigger = new Trigger(session, this.journal, this.host);
    const onPassage = (passage: Passage): void => void (sampler.passage ??= passage);
    for (let taken = 0; taken < count; taken++) {
      yield [await trigger.run({ ...this.orderFor(sampler.target, dag), peerIds, onPassage })];
    }
  }

  private orderFor(target: Target, dag: Dag): Order {
    const { logicalDate, unpause, airflowUrl } = this.settings;
    const commit = this.prover.taggedCommit(dag) ?? this.commit;
    const facts = { parsed: target.declared?.head, isAlone: airflowUrl === LOCAL };
    return { ...target, ...facts, purpose: this.host.purpose, commit, logicalDate, unpause };
  }

  private async *located({ dag, list }: RunReader, count: number, locate?: Locate): AsyncIterable<DagRun[]> {
    const { dagId } = dag;
    const { dagRunId } = this.settings;
    const runs = dagRunId?.length
      ? await namedRuns(this.session, dagId, dagRunId)
      : await (locate?.(list, count, dag) ?? newestFinishedRuns(list, count, this.host.purpose === 'review'));
    if (runs.length === 0) throw new LongpoleError(noFinishedRun(dagId));
    for (const run of runs) {
      if (!isFinished(run))
        throw new LongpoleError(`Run ${run.runId} of ${dagId} is still ${run.state}. Try again once it has finished.`);
    }
    yield runs;
  }
}

function withFingerprints(tasks: Profile['tasks'], declared: DagChange | undefined): Profile['tasks'] {
  if (!declared) return tasks;
  const parsed = byId(declared.head.tasks);
  return tasks.map((task) => ({ ...task, fingerprint: parsed.get(task.id)?.fingerprint }));
}
