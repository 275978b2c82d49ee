import { dbtTasksNamedIn } from '../../edits/supposed/models.js';
import { modelHistoryOf } from '../../history/models.js';
import { readParse } from '../../job/declared.js';
import type { Host } from '../../job/host.js';
import { chainUpTo } from '../../model/chains.js';
import type { ModelHistory, ModelsIn } from '../../model/dbt.js';
import { LongpoleError } from '../../model/errors.js';
import type { History } from '../../model/history.js';
import { showsDbt } from '../../model/inner.js';
import type { Ledger } from '../../model/ledger.js';
import type { Warning } from '../../model/warning.js';
import { someOf } from '../../model/wording.js';
import { warningText } from '../../report/warnings.js';
import type { Config } from '../../settings/config.js';
import type { Settings } from '../../settings/schema.js';

/** A log may be missing now and then. */
const LOOKED_AT_RUNS = 3;

export interface KnownModels {
  all: ModelsIn[];
  /** Fails with the reason if the task's are not known. */
  of: (key: string, taskId: string) => ModelHistory;
  warnings: Warning[];
}

/**
 * The dbt models that `what-if` needs: those of the tasks that its flags name or, for its suggestions,
 * those of every dbt task in the DAG and before it. Only the checkout has their graphs.
 */
export async function knownModels(
  settings: Settings,
  host: Host,
  config: Config,
  { dagId, history, ledger }: { dagId: string; history: History; ledger: Ledger },
  isForSuggestions: boolean,
): Promise<KnownModels> {
  const historyOf = (key: string): History | undefined => (key === history.key ? history : ledger.historyOf(key));
  const wanted = isForSuggestions
    ? dbtTasksUpTo(history, ledger)
    : dbtTasksNamedIn(settings).map((name) => {
        const [taskId = '', key = history.key] = name.split(':').reverse();
        return { key, taskId };
      });
  const labelOf = (key: string, taskId: string): string => (key === history.key ? taskId : `${key}:${taskId}`);
  const found = new Map<string, ModelHistory | Warning>();
  const known: KnownModels = {
    all: [],
    warnings: [],
    of: (key, taskId) => {
      const models = found.get(labelOf(key, taskId));
      if (models && !('kind' in models)) return models;
      throw new LongpoleError(models ? warningText(models) : `${taskId} is a group. Name the task that runs dbt.`);
    },
  };
  if (wanted.length === 0) return known;
  if (isForSuggestions && settings.python === undefined && settings.dbt === undefined) {
    const names = someOf(wanted.map(({ key, taskId }) => labelOf(key, taskId)));
    return {
      ...known,
      warnings: [{ kind: 'dbt-needs-checkout', names }],
    };
  }

  const idOf = (key: string): string => (key === history.key ? dagId : key);
  const parse = await readParse(settings, host, config, {}, (id, task) =>
    wanted.some(({ key, taskId }) => idOf(key) === id && taskId === task),
  );
  const read = (key: string, taskId: string): ModelHistory | Warning => {
    const [reading, dagHistory, label] = [parse.dbt?.get(idOf(key))?.get(taskId), historyOf(key), labelOf(key, taskId)];
    if (!parse.head.some(({ dags }) => dags.some((dag) => dag.dagId === idOf(key))))
      return { kind: 'dbt-dag-unread', dagId: idOf(key) };
    if (!reading || 'onlySetsUp' in reading || !dagHistory) return { kind: 'dbt-unseen', taskId: label };
    if ('problem' in reading) return { kind: 'dbt-unread', taskId: label, problem: reading.problem };
    const models = modelHistoryOf(dagHistory, taskId, reading.head);
    return typeof models === 'string' ? { kind: 'dbt-misfit', taskId: label, misfit: models } : models;
  };
  for (const { key, taskId } of wanted) {
    const models = read(key, taskId);
    found.set(labelOf(key, taskId), models);
    if ('kind' in models) known.warnings.push(models);
    else known.all.push({ key: key === history.key ? '' : key, history: models });
  }
  return known;
}

function dbtTasksUpTo(history: History, ledger: Ledger): { key: string; taskId: string }[] {
  return chainUpTo(history.key, ledger).flatMap((key) => {
    const { runs = [] } = (key === history.key ? history : ledger.historyOf(key)) ?? {};
    const tasks = runs
      .slice(-LOOKED_AT_RUNS)
      .flatMap(({ recorded }) => recorded.tasks.filter(({ steps }) => showsDbt(steps)));
    return [...new Set(tasks.map(({ id }) => id))].map((taskId) => ({ key, taskId }));
  });
}
