import { readLog } from '../airflow/logs.js';
import { setNote } from '../airflow/runs.js';
import { whyIneligible } from '../baseline/eligibility.js';
import type { Baseline } from '../baseline/history.js';
import { withNeighbourWait } from '../compare/clock.js';
import { compare } from '../compare/compare.js';
import type { Comparison } from '../compare/result.js';
import { messageOf } from '../model/errors.js';
import type { Profile } from '../model/profile.js';
import { NOTE_PREFIX, noteOf } from '../report/note.js';
import { withoutDags, worstFirst, type CheckResult, type DagResult } from '../report/result.js';
import type { Failure } from '../trace/failure.js';
import { neighbourSeconds } from '../trace/holders.js';
import { inContext, type Analysis } from './analysis.js';
import { lineOfTask } from './checkout.js';
import { proofOfRuns } from './code.js';
import { loadConfig } from './config.js';
import { historyFor } from './history.js';
import { openJob, type Host, type Job } from './job.js';
import { forEachDag, type Sampler } from './sampler.js';
import { selectDags, type Target } from './select.js';
import type { Settings } from './settings.js';
import type { BaselineStore } from './store.js';

const QUOTED_LOG_LINES = 30;

export interface Check {
  result: CheckResult;
  /** The runs that are fit to join a baseline. */
  recordable: Baseline;
}

export async function check(settings: Settings, host: Host, store?: BaselineStore): Promise<Check> {
  const config = await loadConfig(settings, host.workspace);
  const job = await openJob(settings, host);
  const { targets, warnings } = await selectDags(job, config);
  const recordable = new Map<string, Profile[]>();
  if (targets.length === 0) {
    return { result: withoutDags('skipped', 'This change touches no DAG.', Date.now()), recordable };
  }
  const stored = (await store?.load()) ?? { baseline: new Map(), warnings: [] };

  const results = await forEachDag<DagResult>(job, targets, {
    sample: async (sampler) => {
      const result = await checkDag(job, sampler, stored.baseline, store);
      const fit = sampler.samples.filter(
        (sample) => !whyIneligible({ failed: !!sample.failure, cleared: sample.observation.cleared }),
      );
      if (fit.length > 0)
        recordable.set(
          sampler.target.baselineKey,
          fit.map(({ profile }) => profile),
        );
      return settings.note ? withNote(job, result) : result;
    },
    importError: (target, error) => ({ ...blank(target), verdict: 'failed', failure: { kind: 'import-error', error } }),
    error: (target, error) => ({ ...blank(target), verdict: 'error', error }),
  });
  const dags = worstFirst(results);
  return {
    result: { verdict: dags[0]!.verdict, dags, nowMs: Date.now(), warnings: [...warnings, ...stored.warnings] },
    recordable,
  };
}

/** 2 if any DAG could not be judged, 1 if the verdict blocks the merge. */
export function exitStatusOf({ verdict, acceptedBy }: CheckResult, failOn: Settings['failOn']): number {
  if (verdict === 'error') return 2;
  return Number(failOn !== 'never' && (verdict === 'failed' || (verdict === 'regression' && acceptedBy === undefined)));
}

function blank({ dagId, rules }: Target): Omit<DagResult, 'verdict'> {
  return { dagId, rules, runs: [], proof: 'none', warnings: [] };
}

async function checkDag(job: Job, sampler: Sampler, baseline: Baseline, store?: BaselineStore): Promise<DagResult> {
  const { settings, host } = job;
  const { target } = sampler;
  await sampler.take(settings.runs ?? 1);
  const history = sampler.failed ? undefined : await historyFor(job, sampler, baseline, store);
  let comparison: Comparison | undefined;
  for (let extra = 0; history && !sampler.failed; extra++) {
    comparison = compare(
      sampler.samples.map(({ profile }) => profile),
      history.profiles,
      target.rules,
    );
    if (
      !settings.trigger ||
      extra >= settings.confirmRuns ||
      !['regression', 'inconclusive'].includes(comparison.verdict)
    )
      break;
    host.log.info(`${target.dagId}: the run looks slower, so it runs again to confirm that.`);
    await sampler.take(1);
  }

  const { proof, warnings } = await proofOfRuns(job, target.dagId, sampler.runs);
  const shown = sampler.failed ?? sampler.samples[comparison!.judged]!;
  const trace = await inContext(job, shown.observation.record, shown.trace);
  const common = { ...blank(target), runs: sampler.runs, trace, proof, warnings: [...warnings, ...trace.warnings] };
  if (sampler.failed) return { ...common, verdict: 'failed', failure: await describeFailure(job, shown) };

  const { verdict, change } = comparison!;
  const [file] = verdict === 'regression' ? await job.checkout.find(sampler.reader.dag.file) : [];
  const taskId = change?.causes.find((cause) => cause.seconds > 0 && cause.taskId !== null)?.taskId;
  return {
    ...common,
    verdict,
    comparison: withNeighbourWait(comparison!, neighbourSeconds(shown.trace.steps, trace.steps)),
    baseline: history!.used,
    location: file && { file: file.path, line: taskId ? lineOfTask(file, taskId) : undefined },
    warnings: [...common.warnings, ...history!.warnings, ...comparison!.warnings],
  };
}

async function describeFailure({ session, settings }: Job, { failure }: Analysis): Promise<Failure> {
  if (failure!.kind !== 'task' || !settings.quoteLog) return failure!;
  const unread = (error: unknown): string[] => [`The log could not be read: ${messageOf(error)}`];
  const lines = (await readLog(session, failure!.first).catch(unread)).filter(
    (line) => line.trim() !== '' && !/::(end)?group::/.test(line),
  );
  return { ...failure!, log: session.secrets.redact(lines.join('\n')).split('\n').slice(-QUOTED_LOG_LINES).join('\n') };
}

async function withNote({ session }: Job, result: DagResult): Promise<DagResult> {
  const { run } = result.trace!;
  const warn = (warning: string): DagResult => ({ ...result, warnings: [...result.warnings, warning] });
  if (run.note && !run.note.startsWith(NOTE_PREFIX))
    return warn('The run has a note that a person wrote, so Longpole left it as it is.');
  return setNote(session, run, noteOf(result, Date.now())).then(
    () => result,
    (error: unknown) => warn(`The run's note was not written: ${messageOf(error)}`),
  );
}
