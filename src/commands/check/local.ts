import { findDag } from '../../airflow/dags.js';
import { NO_PATIENCE } from '../../airflow/retries.js';
import type { Session } from '../../airflow/session.js';
import { jobSecrets } from '../../checkout/environment.js';
import { connect } from '../../job/connect.js';
import { located, quoterFor } from '../../job/declared.js';
import type { Host } from '../../job/host.js';
import type { Target } from '../../job/select.js';
import type { Side } from '../../model/control.js';
import { LongpoleError } from '../../model/errors.js';
import { messageIn } from '../../model/quoting.js';
import type { CheckResult, DagResult } from '../../model/result.js';
import type { Warning } from '../../model/warning.js';
import { Sampling } from '../../runs/sampling.js';
import type { Settings } from '../../settings/schema.js';
import type { Code } from '../../staging/code-wait.js';
import { type Loaded, type LoadOrder, LocalAirflow } from '../../staging/local-airflow.js';
import type { Stage } from '../../staging/stage.js';
import type { Stores } from '../../store/store.js';
import { decided } from '../../verdict/result.js';
import { plan, type Timing, type Touched } from '../plan.js';
import { checkDags } from './checks.js';
import { leftOpenBy, runIdsOf, timedIdsOf } from './local-tasks.js';

/** One DAG at a time has the machine to itself. */
const ALONE = { trigger: true, unpause: true, maxParallel: 1, waitForCode: 0, external: false };

/** A plan in which the tasks whose code changed are timed, on an Airflow of the job's own. */
export async function checkLocally(settings: Settings, host: Host, stores: Stores): Promise<CheckResult> {
  const { python = 'python3' } = settings;
  const airflow = new LocalAirflow(located(python, host), quoterFor(settings), host.signal);
  try {
    return await plan(settings, host, stores, {
      keep: (copies) => (airflow.copies = copies),
      takes: ({ target, change }) =>
        change.base !== undefined &&
        !change.isSupposed &&
        !change.unread &&
        !change.isOnlyReinstalled &&
        timedIdsOf({ target, change }).length > 0,
      time: (touched, timing) => timeOn(airflow, touched, timing, { ...settings, ...ALONE }, host),
    });
  } finally {
    await airflow.stop();
  }
}

async function timeOn(
  airflow: LocalAirflow,
  touched: readonly Touched[],
  { histories, breaks, parsed }: Timing,
  settings: Settings,
  host: Host,
): Promise<DagResult[]> {
  const { base, variables, pools } = parsed;
  const movedFiles = (base?.files ?? []).filter(({ dags }) =>
    touched.some(({ target }) => dags.some(({ dagId }) => dagId === target.dagId)),
  );
  const order: LoadOrder = {
    files: [...new Set([...touched.map(({ change }) => change.file), ...movedFiles.map(({ file }) => file)])],
    tasks: Object.fromEntries(touched.map(({ target, change }) => [target.dagId, [...runIdsOf({ target, change })]])),
    variables,
    pools,
  };
  host.log.info('Starting a local Airflow.');
  const first = await airflow.load('change', order);
  const login = { airflowUrl: `http://127.0.0.1:${first.port}`, username: 'longpole', password: airflow.password };
  const session = await connect({ ...settings, ...NO_LOGIN, ...login }, host, NO_PATIENCE, true);
  session.quoter.secrets.add(
    [variables?.base, variables?.head].flatMap((values) => jobSecrets(Object.fromEntries(values ?? []))),
  );
  const codeOf = (dagId: string, loaded: Loaded): Promise<Code> => codeIn(session, dagId, loaded);
  const stage: Stage = {
    by: 'local',
    baseCommit: base?.commit ?? '',
    serves: () => Promise.resolve(true),
    leftOpen: (target, inBase, inChange) => leftOpenBy(session, { target, change: target.declared! }, inBase, inChange),
    async place(side: Side, dags) {
      const loaded = await airflow.load(side, order);
      session.forget();
      return Promise.all(dags.map(({ dag }) => codeOf(dag.dagId, loaded)));
    },
  };

  const results: DagResult[] = [];
  const targets: Target[] = [];
  for (const { target, change } of touched) {
    const { dagId, rules } = target;
    const code = await codeOf(dagId, first);
    if ('importError' in code) {
      const why = messageIn(session.quoter.stackTrace(code.importError));
      const error = `The local Airflow could not load ${dagId} (${why}). Give the job the Variables and Connections that its file reads.`;
      results.push(decided(dagId, { rules, error }));
      continue;
    }
    // Both sides have the packages of one interpreter.
    const untimedIds = parsed.reading.environment.length > 0 ? [...change.touched.keys()] : first.passed[dagId];
    const reached = new Set(timedIdsOf({ target, change }));
    targets.push({ ...target, dag: code.dag, declared: change, isCompared: true, reached, untimedIds });
  }

  const sampling = await Sampling.open(session, settings, { ...host, onRunStarted: undefined, keepUndo: undefined });
  const context = { settings, host, sampling, histories, breaks, startedMs: session.nowMs };
  const timed = await checkDags(context, targets, { stages: [stage] }, (result) => {
    const taskIds = first.passed[result.dagId] ?? [];
    const passed: Warning[] = taskIds.length > 0 ? [{ kind: 'passed-alone', taskIds }] : [];
    const warnings = [...passed, ...result.warnings.filter(({ kind }) => kind !== 'end-task-not-run')];
    return Promise.resolve({ ...result, isLocal: true, warnings });
  });
  return [...results, ...timed];
}

const NO_LOGIN = { token: undefined, tokenCommand: undefined, mwaa: false, headers: undefined, caCert: undefined };

async function codeIn(session: Session, dagId: string, { errors, passed }: Loaded): Promise<Code> {
  if (!(dagId in passed)) return { importError: errors[0] ?? 'Its file made no such DAG.' };
  const dag = await findDag(session, dagId);
  if (dag) return { dag };
  throw new LongpoleError(
    `The local Airflow loaded ${dagId}, and did not store it. It may need a plugin that python lacks.`,
  );
}
