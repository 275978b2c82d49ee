import { setTimeout as sleep } from 'node:timers/promises';
import { askToParse, findDag } from '../airflow/dags.js';
import { readTasks } from '../airflow/graph.js';
import type { ImportError } from '../airflow/import-errors.js';
import type { Session } from '../airflow/session.js';
import type { Sources } from '../checkout/sources.js';
import { importErrorOf, isFromOtherCode } from '../job/import-errors.js';
import { requireDag } from '../job/select.js';
import type { Side } from '../model/control.js';
import { LongpoleError } from '../model/errors.js';
import type { DagChange, ParsedDag } from '../model/parse.js';
import type { Dag } from '../model/run.js';
import { duration } from '../model/wording.js';
import { type Settings, USUAL_CODE_WAIT_SECONDS } from '../settings/schema.js';
import { expectedGraph, hasGraph, isRewired } from './graphs.js';
import type { CodeSign, Prover } from './proof.js';

export type Code = { dag: Dag } | { importError: string };

interface Pace {
  mostSeconds: number;
  /** How long after the first parse of new code the scheduler's copy of the graph may still be the old one. */
  settleSeconds: number;
  pollMs: number;
  signal: AbortSignal;
}

interface Expected {
  graph: ParsedDag;
  /** Nothing else shows that the deploy has landed, as when only a factory's input changed. */
  isNeeded: boolean;
}

/** A parse takes a few seconds, and each request for one jumps Airflow's own queue. */
const ASK_AGAIN_MS = 10_000;

/** With many DAGs each is asked about less often, so that Airflow gets about four requests a second. */
const POLL_MS_FOR_EACH_DAG = 250;
const SHORTEST_POLL_MS = 1000;

export interface WaitingJob {
  session: Session;
  sources: Sources;
  prover: Prover;
  settings: Settings;
  signal: AbortSignal;
  dagCount: number;
}

/** `declared` leads from what Airflow had to what it is to have. */
export function codeWaitFor(
  job: WaitingJob,
  dagId: string,
  declared: DagChange | undefined,
  side: Side = 'change',
): CodeWait {
  const { session, sources, prover, settings, signal, dagCount } = job;
  const pace = {
    mostSeconds: settings.waitForCode || USUAL_CODE_WAIT_SECONDS,
    settleSeconds: settings.codeSettle,
    pollMs: Math.max(SHORTEST_POLL_MS, POLL_MS_FOR_EACH_DAG * dagCount),
    signal,
  };
  const graph = declared && expectedGraph(declared);
  const expected = graph && { graph, isNeeded: isRewired(declared) && !declared.files.includes(declared.file) };
  return new CodeWait(session, sources, prover, { dagId, side }, pace, expected);
}

/** Waits until Airflow has the code under test for one DAG, and has its graph or has parsed it a second time. */
class CodeWait {
  private readonly startMs = Date.now();
  private latest?: { sign: CodeSign; parsedMs: number };
  private firstMatch?: { parsedMs: number; seenMs: number };
  private lacksGraph = false;
  private askedMs = 0;

  constructor(
    private readonly session: Session,
    private readonly sources: Sources,
    private readonly prover: Prover,
    private readonly wanted: { dagId: string; side: Side },
    private readonly pace: Pace,
    private readonly expected?: Expected,
  ) {}

  async untilReady(): Promise<Code> {
    const { session, pace } = this;
    const { dagId } = this.wanted;
    for (;;) {
      const dag = await findDag(session, dagId);
      const isLate = Date.now() - this.startMs >= pace.mostSeconds * 1000;
      const error = await importErrorOf(session, this.sources, dagId, dag);
      if (error && (isLate || (await this.isOfThisCode(error)))) return { importError: error.error };
      if (dag?.isStale && !error && this.wanted.side === 'base') return { importError: 'No file defines it.' };
      if (dag && !error && !dag.isStale && (await this.hasSettled(dag))) return { dag };
      if (isLate) return this.giveUp(dag);
      if (dag) await this.askToParseIfDue(dag);
      await sleep(pace.pollMs, undefined, { signal: pace.signal });
    }
  }

  /** An error from before the wait may be the very one that this commit fixes, so it gets one more parse. */
  private async isOfThisCode(error: ImportError): Promise<boolean> {
    const waitedMs = Date.now() - this.startMs;
    const isFresh = error.atMs >= this.session.nowMs - waitedMs || waitedMs > this.pace.settleSeconds * 1000;
    return isFresh && !(await isFromOtherCode(this.sources, error));
  }

  private async hasSettled(dag: Dag): Promise<boolean> {
    const parsedMs = dag.parsedMs ?? 0;
    const isNewParse = this.latest?.parsedMs !== parsedMs;
    if (isNewParse || !this.latest) this.latest = { sign: await this.prover.signOf(dag), parsedMs };
    if (!this.latest.sign.matches) {
      this.firstMatch = undefined;
      return false;
    }
    if (isNewParse && this.expected) {
      this.lacksGraph = !hasGraph(dag, await readTasks(this.session, dag.dagId), this.expected.graph);
      if (!this.lacksGraph) return true;
    }
    this.firstMatch ??= { parsedMs, seenMs: Date.now() };
    const sinceFirstMs = parsedMs - this.firstMatch.parsedMs;
    const isAwaited = this.lacksGraph && this.expected?.isNeeded;
    return !isAwaited && sinceFirstMs > 0 && sinceFirstMs >= this.pace.settleSeconds * 1000;
  }

  private async askToParseIfDue(dag: Dag): Promise<void> {
    const settledMs = this.firstMatch && this.firstMatch.seenMs + this.pace.settleSeconds * 1000;
    const dueMs = settledMs !== undefined && this.askedMs < settledMs ? settledMs : this.askedMs + ASK_AGAIN_MS;
    if (Date.now() < dueMs) return;
    this.askedMs = Date.now();
    await askToParse(this.session, dag);
  }

  private async giveUp(dag: Dag | undefined): Promise<never> {
    const { dagId, side } = this.wanted;
    await requireDag(this.session, dagId, dag);
    let state = this.latest?.sign.has ?? 'no file defines the DAG any more';
    if (this.firstMatch) state = 'it has not parsed the file a second time';
    if (this.firstMatch && this.lacksGraph && this.expected?.isNeeded)
      state = 'its graph is not the one that the code declares';
    throw new LongpoleError(
      `Airflow does not have ${side === 'base' ? "the base's" : 'this'} code for ${dagId} after ${duration(this.pace.mostSeconds)}: ${state}. Check the deploy, or raise wait-for-code.`,
    );
  }
}
