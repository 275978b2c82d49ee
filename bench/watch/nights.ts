// A workflow's runs as the nights of a DAG, and `watch` on them with its merges known.
import { ledgerOf } from '../../src/ledger/ledger.js';
import type { Profile } from '../../src/model/profile.js';
import { DAY_MS } from '../../src/model/time.js';
import type { Memory } from '../../src/model/memory.js';
import { isStep } from '../../src/model/watch.js';
import { type Attribute, findSteps } from '../../src/commands/watch/findings.js';
import { Baseline } from '../../src/store/baseline.js';
import { forecastOf } from '../../src/verdict/forecast.js';
import { overLimitIn } from '../../src/verdict/slowdowns.js';
import { newsAmong } from '../../src/verdict/watch/audience.js';
import { concluded, NO_FEEDBACK, findingsOf } from '../../src/verdict/watch/findings.js';
import { profileOf } from '../gate/trials.js';
import { recordOf, type Workflow } from '../gate/workflows.js';

export const RULES = { thresholdPercent: 10, minChangeSeconds: 5 };
const FIRST_MS = Date.UTC(2026, 0, 1);

export function nightOf(workflow: Workflow, seconds: number[], night: number): Profile {
  const run = profileOf(recordOf(workflow, seconds));
  const dueMs = FIRST_MS + night * DAY_MS;
  return { ...run, runId: `scheduled__${night}`, dueMs, startMs: dueMs, endMs: dueMs + 1000 * run.wallSeconds };
}

/** The runs of one DAG, or of each of several. */
type Runs = Profile[] | Map<string, Profile[]>;
const ledgerWith = (runs: Runs) =>
  ledgerOf(Baseline.of(Array.isArray(runs) ? new Map([['dag', runs]]) : runs), 'production', () => RULES);

/** `touched` gives the task that was merged before each night. With null, the merge touched the DAG's file, and no more is known. */
export async function watched(runs: Runs, touched: Map<number, string | null>, memory?: Memory) {
  const attribute: Attribute = async ({ window, targets }) => {
    const isBetween = (night: number) =>
      FIRST_MS + night * DAY_MS > window.usualMs && FIRST_MS + night * DAY_MS <= window.changedMs;
    const arrived = [...touched].filter(([night]) => isBetween(night));
    const touching = arrived.filter(([, id]) =>
      targets.some(({ taskId, aspect }) => aspect !== 'workers' && (id === null || id === taskId)),
    );
    return {
      between: window.between,
      merges: touching.map(([night]) => ({ commit: `${night}`.padStart(40, '0'), subject: '', pullNumber: night })),
      nearby: [],
      arrived: arrived.length,
      isByBundle: true,
      isCoarse: false,
      reach: touching.length > 0 ? 'task' : undefined,
      isDirect: touching.some(([, id]) => id !== null),
    };
  };
  const ledger = ledgerWith(runs);
  const { dags } = await findSteps(ledger.keys, ledger, memory, attribute);
  const told = concluded(findingsOf(dags, ledger), memory ?? { atMs: 0, dags: new Map() }, NO_FEEDBACK, ledger.nowMs);
  const slower = told.findings.filter(isStep).filter(({ kind }) => kind === 'slower');
  const news = newsAmong(told.findings, ({ id }) => told.newIds.has(id));
  return { slower, news, newIds: told.newIds, memory: told.memory };
}

export interface Supposed {
  runs: Profile[];
  taskId: string;
  /** The first run after the merge. */
  night: number;
  /** What the merge really adds to its task. */
  seconds: number;
}

/** Whether a pull request would fail for making a merge's task so much longer. */
export function isOverLimits({ runs, taskId, night }: Supposed, seconds: number) {
  const modifications = [{ edits: [{ kind: 'lengthen', taskId, seconds } as const] }];
  const history = ledgerWith(runs.slice(0, night)).historyOf('dag')!;
  return overLimitIn(forecastOf(history, { modifications, bounds: [], rules: RULES })) !== undefined;
}
