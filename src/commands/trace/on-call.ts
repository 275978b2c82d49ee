import type { RunReader } from '../../airflow/reader.js';
import { dagUrl } from '../../airflow/urls.js';
import { nextDeadlineMsOf } from '../../model/deadline.js';
import { LongpoleError } from '../../model/errors.js';
import type { Diagnosis } from '../../model/forecast.js';
import type { History } from '../../model/history.js';
import type { Ledger, Occurrence } from '../../model/ledger.js';
import { isNonEmpty } from '../../model/lists.js';
import { hasOrigin } from '../../model/profile.js';
import type { TraceResult } from '../../model/result.js';
import type { Rules } from '../../model/rules.js';
import { mergedPools, type RunRecord } from '../../model/run.js';
import { ON_TIME_MS } from '../../model/schedule.js';
import type { Trace } from '../../model/trace.js';
import type { Warning } from '../../model/warning.js';
import { type OpenRun, outlookOf } from '../../replay/outlook.js';
import { median } from '../../statistics/summary.js';
import type { EarlierChain } from './earlier-chain.js';
import { TonightReader } from './tonight.js';

type Rest = Pick<Diagnosis, 'outlook' | 'waits'> & { warnings: Warning[] };

/** The histories of the other DAGs on a path, each up to the run that the path goes through. */
export async function historiesOn({ linked }: Trace, earlier: EarlierChain): Promise<Map<string, History>> {
  const histories = new Map<string, History>();
  for (const { run, tasks } of linked) {
    const history = await earlier.historyOf(run.dagId, { run, size: tasks.length });
    if (history) histories.set(run.dagId, history);
  }
  return histories;
}

/** What a run that is going still waits for, and when it should end. */
export async function restOf(
  tonight: TonightReader,
  reader: RunReader,
  record: RunRecord,
  rules: Rules,
  deadlineMs: number | undefined,
): Promise<Rest> {
  const going = await tonight.add(reader, record);
  return restAfter(tonight, going, rules, { nowMs: reader.session.nowMs, deadlineMs });
}

/** There is no finish to give for a run that waits for something which is not coming, or cannot be timed. */
function restAfter(
  { openRuns, waits, warnings }: TonightReader,
  openRun: OpenRun | undefined,
  rules: Rules,
  clock: { nowMs: number; deadlineMs?: number },
): Rest {
  const isOpen = warnings.length > 0 || waits.some(({ stuck }) => stuck !== undefined && stuck !== 'overdue');
  const outlook = openRun && !isOpen && isNonEmpty(openRuns) ? outlookOf({ openRuns, ...clock }, rules) : undefined;
  return { outlook, waits, warnings };
}

/** For a DAG that has no run going: its next one, going by its schedule or by the runs that will start it. */
export async function nextRunOf(
  reader: RunReader,
  earlier: EarlierChain,
  rules: Rules,
  ledgerAround: (records: RunRecord[]) => Promise<Ledger>,
): Promise<TraceResult> {
  const { session, dag } = reader;
  const tonight = new TonightReader(session, earlier, true);
  const upcoming = await tonight.add(reader, undefined);
  const chainStart = upcoming && chainStartOf(upcoming, tonight.openRuns);
  const isComing = (upcoming && hasOrigin(upcoming)) || dag.nextDueMs !== null;
  if (!upcoming || !chainStart || !isComing || dag.isPaused) {
    const why = dag.isPaused
      ? 'it is paused'
      : upcoming
        ? 'no schedule or other DAG is known to start one'
        : 'no earlier run to go by';
    throw new LongpoleError(
      `${dag.dagId} has no run that is still going, and ${why}. Leave out running to trace the newest finished one.`,
    );
  }
  const { deadline } = rules;
  const ledger = deadline?.kind === 'time' ? await ledgerAround([]) : undefined;
  const isForIt = ({ chainDueMs, finishMs }: Occurrence): boolean =>
    finishMs === undefined && Math.abs(chainDueMs - chainStart.dueMs) <= ON_TIME_MS;
  const deadlineMs =
    ledger?.occurrencesOf(dag.dagId).find(isForIt)?.deadlineMs ??
    (deadline && nextDeadlineMsOf(deadline, chainStart.dueMs));
  const { warnings, ...rest } = restAfter(tonight, upcoming, rules, { nowMs: session.nowMs, deadlineMs });
  const { runs } = upcoming.history;
  const usualSeconds = median(runs.map(({ seconds }) => seconds));
  const unset = {
    logicalMs: null,
    queuedMs: null,
    startMs: null,
    endMs: null,
    confHash: null,
    note: null,
    bundleVersion: null,
    commit: null,
    dagVersion: null,
  };
  const run = {
    ...unset,
    dagId: dag.dagId,
    runId: '',
    state: 'expected',
    runType: '',
    dueMs: upcoming.dueMs,
    url: dagUrl(session, dag.dagId),
  };
  const limits = { ...mergedPools([]), maxActiveTasks: dag.maxActiveTasks };
  return {
    trace: {
      run,
      segments: [],
      tasks: [],
      graph: [],
      limits,
      linked: [],
      slotSensors: [],
      warnings: [...warnings, ...earlier.warnings],
    },
    diagnosis: { runs: runs.length, usualSeconds, usualByTask: new Map(), lateStartSeconds: 0, ...rest },
  };
}

function chainStartOf(openRun: OpenRun, openRuns: readonly OpenRun[]): OpenRun {
  const others = openRuns.filter((other) => other !== openRun);
  const origin = others.find(({ key }) => openRun.links.some(({ kind, dagId }) => kind === 'origin' && dagId === key));
  return origin ? chainStartOf(origin, others) : openRun;
}
