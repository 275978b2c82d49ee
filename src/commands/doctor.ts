import { posix } from 'node:path';
import { listDags } from '../airflow/dags.js';
import { likelyDagsFolder } from '../checkout/dag-folders.js';
import { hasFolder } from '../checkout/parser.js';
import { standingBreaks } from '../edits/declared/breaks.js';
import { lostRefWarnings } from '../edits/declared/dbt-change.js';
import { readingOf } from '../edits/declared/reading.js';
import { unparsedTasks } from '../history/unparsed.js';
import { connect } from '../job/connect.js';
import { declaredIn, readParse } from '../job/declared.js';
import type { Host } from '../job/host.js';
import { recordsIn } from '../ledger/ledger.js';
import { messageOf } from '../model/errors.js';
import type { Parse } from '../model/parse.js';
import type { DoctorResult, Problem } from '../model/reading.js';
import { plural } from '../model/wording.js';
import { type Config, loadConfig, settingsFor, strayKeys } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import type { BaselineStore, Stores } from '../store/store.js';
import { sidesOf } from '../verdict/breaks.js';
import { Histories } from './histories.js';

/** Loads the checkout's DAGs once, and tries Airflow and the histories that are set. */
export async function doctor(settings: Settings, host: Host, stores: Stores): Promise<DoctorResult> {
  const { dagsFolder, prepare, airflowUrl } = settings;
  const config = await loadConfig(settings, host.workspace, host.root);
  const parse: Parse =
    prepare !== undefined || (await hasFolder(host.root, dagsFolder))
      ? await readParse(settings, host, config, {}, () => true)
      : { head: [], likelyFolder: await likelyDagsFolder(host.workspace, dagsFolder) };
  const dagIds = parse.head.flatMap(({ dags }) => dags.map(({ dagId }) => dagId));
  const reading = readingOf(parse, dagsFolder);
  const result: DoctorResult = { reading, findings: [], breaks: [], warnings: strayKeys(config, dagIds) };
  tryDbt(result, parse);

  const noteFailure = (kind: Problem['kind'], place: string) => (error: unknown) => {
    host.signal.throwIfAborted();
    result.reading.problems.push({ kind, place, files: [], error: messageOf(error), names: [], foundAt: null });
  };
  if (airflowUrl !== undefined)
    await tryAirflow(result, dagIds, settings, host).catch(noteFailure('airflow', 'airflow-url'));
  for (const [place, store] of [
    ['production-file', stores.production],
    ['baseline-file', stores.baseline],
  ] as const) {
    if (store) await tryHistory(result, parse, store, place, settings, config).catch(noteFailure('history', place));
  }
  // A history that cannot be read is among the problems already.
  const known = await new Histories(stores, settings, config, host).known().catch(() => ({ dagIds: [] }));
  const { head } = sidesOf(declaredIn(parse, settings, config), known, Date.now());
  return { ...result, breaks: standingBreaks(head, reading.filesUnread.length === 0) };
}

/** A project that does not parse is one problem, however many tasks run it. */
function tryDbt({ reading, findings, warnings }: DoctorResult, { dbt }: Parse): void {
  const problems = new Map<string, Problem>();
  let known = 0;
  for (const [dagId, tasks] of dbt ?? []) {
    for (const [taskId, each] of tasks) {
      if ('head' in each) known++;
      if (!('problem' in each)) continue;
      const { problem } = each;
      if (problem.kind === 'selection' || problem.kind === 'project') {
        warnings.push({ kind: 'dbt-unread', taskId: `${dagId}:${taskId}`, problem });
        continue;
      }
      const place = problem.kind === 'parse' ? (problem.file ?? posix.join(problem.folder, 'dbt_project.yml')) : 'dbt';
      problems.set(place, { kind: 'dbt', place, files: [], error: '', names: [], foundAt: null, dbt: problem });
    }
  }
  reading.problems.push(...problems.values());
  warnings.push(...lostRefWarnings(dbt));
  if (known > 0) findings.push(`dbt parses what ${plural(known, 'task')} ${known === 1 ? 'runs' : 'run'}.`);
}

async function tryAirflow(result: DoctorResult, dagIds: string[], settings: Settings, host: Host): Promise<void> {
  const listed = (await listDags(await connect(settings, host))).map(({ dagId }) => dagId);
  const lacking = listed.filter((id) => !dagIds.includes(id));
  result.findings.push(`Airflow answers, and has ${listed.length - lacking.length} of these DAGs.`);
  if (lacking.length > 0) result.warnings.push({ kind: 'only-in-airflow', dagIds: lacking });
}

async function tryHistory(
  result: DoctorResult,
  { head }: Parse,
  store: Pick<BaselineStore, 'load'>,
  place: string,
  settings: Settings,
  config: Config,
): Promise<void> {
  const { baseline, isMissing, warnings } = await store.load();
  if (isMissing) throw new Error(`The ${place} does not exist.`);
  let known = 0;
  for (const { file, dags, inputs } of head) {
    for (const dag of dags) {
      const { baselineKey } = settingsFor(dag.dagId, settings, config);
      const records = recordsIn(baseline, baseline.has(baselineKey) ? baselineKey : dag.dagId, 'production');
      if (!records) continue;
      known++;
      const names = unparsedTasks(dag, records, inputs);
      const asked = inputs.find(({ answer }) => answer !== 'given')?.place ?? file;
      if (names.length > 0)
        result.reading.problems.push({
          kind: 'other-dag',
          place: asked,
          files: [file],
          error: dag.dagId,
          names,
          foundAt: null,
        });
    }
  }
  result.findings.push(`The ${place} has runs of ${plural(known, 'DAG')} among these.`);
  result.warnings.push(...warnings);
}
