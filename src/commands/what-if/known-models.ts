import { problemWarning } from '../../edits/declared/dbt-change.js';
import { dbtTasksNamedIn } from '../../edits/supposed/models.js';
import { modelHistoryOf } from '../../history/models.js';
import type { ModelHistory, ModelsIn } from '../../model/dbt.js';
import { LongpoleError } from '../../model/errors.js';
import { chainUpTo, type Ledger, type History } from '../../model/history.js';
import { showsDbt } from '../../model/inner.js';
import { someOf } from '../../model/wording.js';
import type { Config } from '../../settings/config.js';
import type { Settings } from '../../settings/schema.js';
import { misfitWarning } from '../../verdict/models.js';
import { readParse } from '../../job/declared.js';
import type { Host } from '../../job/host.js';

/** A log may be missing now and then. */
const LOOKED_AT_RUNS = 3;

export interface KnownModels {
  all: ModelsIn[];
  /** Fails with the reason if the task's are not known. */
  of: (key: string, taskId: string) => ModelHistory;
  warnings: string[];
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
  const found = new Map<string, ModelHistory | string>();
  const known: KnownModels = {
    all: [],
    warnings: [],
    of: (key, taskId) => {
      const models = found.get(labelOf(key, taskId));
      if (typeof models === 'object') return models;
      throw new LongpoleError(models ?? `${taskId} is a group. Name the task that runs dbt.`);
    },
  };
  if (wanted.length === 0) return known;
  if (isForSuggestions && settings.python === undefined && settings.dbt === undefined) {
    const names = someOf(wanted.map(({ key, taskId }) => labelOf(key, taskId)));
    return {
      ...known,
      warnings: [`For suggestions on the dbt models of ${names}, run this in the checkout and set python.`],
    };
  }

  const idOf = (key: string): string => (key === history.key ? dagId : key);
  const parse = await readParse(settings, host, config, {}, (id, task) =>
    wanted.some(({ key, taskId }) => idOf(key) === id && taskId === task),
  );
  const read = (key: string, taskId: string): ModelHistory | string => {
    const [reading, own, label] = [parse.dbt?.get(idOf(key))?.get(taskId), historyOf(key), labelOf(key, taskId)];
    if (!parse.head.some(({ dags }) => dags.some((dag) => dag.dagId === idOf(key))))
      return `No file that was read has the DAG ${idOf(key)}, so its dbt models are not known. Run longpole doctor.`;
    if (!reading || !own)
      return `${label} is not seen to run a dbt project of this repository. Give its command under dbt-commands in the config file.`;
    if ('problem' in reading) return problemWarning(label, reading.problem);
    const models = modelHistoryOf(own, taskId, reading.head);
    return typeof models === 'string' ? misfitWarning(label, models) : models;
  };
  for (const { key, taskId } of wanted) {
    const models = read(key, taskId);
    found.set(labelOf(key, taskId), models);
    if (typeof models === 'string') known.warnings.push(models);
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
