import type { Target } from '../../model/inquiry.js';
import type { Ledger } from '../../model/ledger.js';
import { isEnvironmentFile, isWithin, mayBePipelineFile, modelOfFile, nameParts } from '../../model/paths.js';
import type { ProfileTask } from '../../model/profile.js';
import { bareName, type Touch } from './touches.js';

/** What is known of a changed file without loading any DAG. */
export interface FileFacts {
  path: string;
  /** The files that name it, and those that name them. Undefined with no checkout to read. */
  users?: readonly string[];
  /** The models that it describes, if it is dbt's YAML. */
  described: readonly string[];
}

export interface Layout {
  dagsFolder: string;
  variablesFile?: string;
  poolsFile?: string;
  /** Whether a path is the target's DAG file, or among its `paths`. */
  isOwn: (path: string) => boolean;
  /** Whether a path is the file of any DAG that the history knows. */
  isDagFile: (path: string) => boolean;
  /** Whether any task's log shows a model. */
  isLogged: (model: string) => boolean;
}

const MANY_DAG_FILES = 3;
const FOR_DEVELOPERS = /(^|[-_.])(dev|tests?|docs?|lint|ci)([-_.]|$)/i;

/** Docs, tests, CI and a repository's own housekeeping, which are not worth loading the DAGs for. */
export function isAside(path: string, dagsFolder: string): boolean {
  if (
    /\.(md|rst|png|jpe?g|svg)$|(^|\/)(CODEOWNERS|LICENSE|\.(gitignore|editorconfig|pre-commit-config\.yaml))$/.test(
      path,
    )
  )
    return true;
  return /^(\.github|docs?|tests?)\//.test(path) && !isWithin(path, dagsFolder || '/');
}

/** Whether a path in the repository is the file that Airflow knows by another. */
export function isServedAs(path: string, file: string): boolean {
  return `/${file}`.endsWith(`/${path}`) || `/${path}`.endsWith(`/${file}`);
}

/** By a file's name, and by the files that name it. A file is cleared only if it is seen to be another task's. */
export function touchOfFile(file: FileFacts, target: Target, layout: Layout, ledger: Ledger): Touch {
  const { path, users = [] } = file;
  const { dagsFolder, isOwn, isDagFile } = layout;
  if (isAside(path, dagsFolder) && !isOwn(path)) return 'none';
  if (path === layout.poolsFile) return target.isPooled ? 'own' : 'none';
  if (isEnvironmentFile(path, dagsFolder)) {
    if (FOR_DEVELOPERS.test(nameParts(path).stem)) return 'none';
    return target.shape ? 'near' : 'environment';
  }
  if (target.aspect === 'workers')
    return mayBePipelineFile(path, dagsFolder) && !/(^|\/)(plugins|config)\//.test(path) ? 'none' : 'near';
  if (path === layout.variablesFile) return 'environment';
  const inModels = touchInModels(file, target, layout, ledger);
  if (inModels) return inModels;

  const isUsed = [path, ...users].some(isOwn);
  const isOthers = !isUsed && [path, ...users].some(isDagFile);
  const taskIds =
    ledger
      .factsOf(target.dagId)
      .profiles.at(-1)
      ?.tasks.map(({ id }) => bareName(id)) ?? [];
  const { stem, extension } = nameParts(path);
  // A task's SQL or script is often named after it, by a template that no search finds.
  if (!isOthers && !isDagFile(path) && !target.shape && target.taskId !== null) {
    if (stem === bareName(target.taskId) && (isUsed || /^\.[sh]ql$/.test(extension))) return 'own';
    if (isUsed && extension !== '.py' && taskIds.includes(stem)) return 'none';
  }
  // A module that many DAGs import says as little of any one of them as the requirements do.
  if (isUsed) return !isOwn(path) && users.filter(isDagFile).length >= MANY_DAG_FILES ? 'environment' : 'file';
  const isLoneModule = file.users?.length === 0 && extension === '.py' && isWithin(path, dagsFolder || '/');
  return isOthers || isLoneModule ? 'none' : 'near';
}

/** dbt names a model after its file, a test after its model, and Cosmos a task after either. Undefined if that does not tell. */
function touchInModels(
  { path, users = [], described }: FileFacts,
  target: Target,
  layout: Layout,
  ledger: Ledger,
): Touch | undefined {
  const { dagId, taskId, step, shape } = target;
  const model = modelOfFile(path);
  if (shape || (model === undefined && described.length === 0)) return undefined;
  const names = step !== null ? [bareName(step)] : [...loggedModelsOf(dagId, taskId, ledger), modelOfTask(taskId)];
  const isAmong = (other: string | undefined): boolean =>
    other !== undefined &&
    (names.includes(other) || (step !== null && !layout.isLogged(bareName(step)) && `${step}_`.includes(`_${other}_`)));
  if (isAmong(model)) return taskId === null ? 'file' : 'own';
  // Most edits of such YAML are descriptions, or of another model. A model that it reads may have grown, or become a view.
  if ([...described, ...users.map(modelOfFile)].some(isAmong)) return 'near';
  const isKnown = step !== null || [model, ...described].some((other) => other !== undefined && layout.isLogged(other));
  return isKnown ? 'none' : undefined;
}

/** The dbt models in the newest log of a task, or of all of a DAG's. */
export function loggedModelsOf(dagId: string, taskId: string | null, ledger: Ledger): string[] {
  const isLogged = ({ id, steps }: ProfileTask): boolean => steps !== undefined && (taskId ?? id) === id;
  const run = ledger.factsOf(dagId).profiles.findLast(({ tasks }) => tasks.some(isLogged));
  const steps = run?.tasks.filter(isLogged).flatMap((task) => task.steps ?? []) ?? [];
  return steps.filter(({ kind }) => kind !== 'group' && kind !== 'test').map(({ name }) => bareName(name));
}

/** The model that Cosmos has named a task after. */
export function modelOfTask(taskId: string | null): string | undefined {
  return /(?:^|\.)(\w+)[._](?:run|seed|snapshot|test)$/.exec(taskId ?? '')?.[1];
}

/** As Airflow names it. An older history does not. */
export function fileOfDag(dagId: string, ledger: Ledger): string | undefined {
  const { setups, profiles } = ledger.factsOf(dagId);
  return setups.at(-1)?.setup.file ?? profiles.findLast(({ setup }) => setup?.file)?.setup?.file;
}
