import { placeOfCause } from '../../checkout/places.js';
import { graphDiffOf } from '../../edits/declared/graph-diff.js';
import { touchedTasksOf } from '../../edits/declared/touched.js';
import type { Host } from '../../job/host.js';
import type { Target } from '../../job/select.js';
import type { BrokenFile, DagChange, Declared } from '../../model/parse.js';
import { nameMatcher } from '../../model/paths.js';
import type { DagResult } from '../../model/result.js';
import { withAlertOf } from '../../model/rules.js';
import { type Evidence, worstCauseOf } from '../../model/verdict.js';
import { planDrawings } from '../../report/timeline/verdict.js';
import { type Config, isGlob, settingsFor } from '../../settings/config.js';
import type { Settings } from '../../settings/schema.js';
import { evidenceOfCode } from '../../verdict/evidence.js';
import { remediesFor } from '../../verdict/remedies.js';
import { decided } from '../../verdict/result.js';
import {
  alertWarnings,
  catchUpWarnings,
  deadlineWarnings,
  moveWarnings,
  newDagWarnings,
} from '../../verdict/warnings.js';
import type { Chosen } from '../histories.js';

/** Prices what a change declares of one DAG. */
export async function planDag(
  target: Target,
  change: DagChange,
  chosen: Chosen,
  fromCode: Pick<Evidence, 'breaks' | 'longerWait'>,
  host: Host,
  draws: boolean,
): Promise<DagResult> {
  const { dagId } = target;
  const rules = withAlertOf(change.head, target.rules);
  const { found, production } = chosen;
  const { evidence, working } = evidenceOfCode(change, found?.records, rules, production);
  const result = decided(dagId, { ...evidence, ...fromCode });
  const isNew = change.isSupposed === true || (!change.base && !change.isBaseUnread);
  const isRegression = result.verdict === 'regression' || result.reason.kind === 'break';
  return {
    ...result,
    baseline: change.isSupposed ? undefined : found?.used,
    touched: touchedTasksOf(change, evidence.comparison?.difference),
    changes: change.changes,
    isBaseUnread: change.isBaseUnread,
    isNew: isNew && (change.isSupposed === true || !found),
    isEdited: change.isEdited,
    lacksExpectedTimes:
      isNew &&
      production !== undefined &&
      change.head.tasks.some(({ id }) => rules.expectedSecondsOf?.(id) === undefined),
    files: change.files,
    isOnlyReinstalled: change.isOnlyReinstalled,
    graphDiff: graphDiffOf(change),
    remedies: remediesFor(result, working?.basis),
    drawings: working && draws ? planDrawings(result, working.basis, working.history) : undefined,
    location: isRegression ? await placeOfCause(host.root, change, worstCauseOf(result)) : undefined,
    warnings: [
      ...(isNew && (change.isSupposed || !found) ? catchUpWarnings(change.head, Date.now()) : []),
      ...change.warnings,
      ...(evidence.comparison?.warnings ?? []),
      ...moveWarnings(evidence.comparison?.forecast),
      ...chosen.warnings,
      ...deadlineWarnings(target.rules, production !== undefined),
      ...alertWarnings(change.head, target.rules),
      ...(production && !change.base ? newDagWarnings(change.head, production.ledger) : []),
    ],
  };
}

/** A file whose DAGs are not known stands under its own path. `mayHoldNamed` says that dag-id names a DAG that was not found. */
export function resultsOfBroken(
  broken: BrokenFile,
  settings: Settings,
  config: Config,
  mayHoldNamed: boolean,
): DagResult[] {
  const { file, error, isBlamed, dagIds } = broken;
  const patterns = settings.dagId ?? ['*'];
  const names = dagIds.filter(nameMatcher(patterns));
  if (dagIds.length === 0 && (mayHoldNamed || patterns.some(isGlob))) names.push(file);

  const unread = broken.unread ?? { kind: 'file', file, error };
  return names.map((dagId) => {
    const { rules } = settingsFor(dagId, settings, config);
    const evidence: Evidence = isBlamed ? { rules, failure: { kind: 'import-error', error } } : { rules, unread };
    return { ...decided(dagId, evidence), location: { file } };
  });
}

/** The DAGs that may be in files which were not read stand under their folder. None can be a named DAG that was found. */
export function resultsOfUnread(
  { unread, reading }: Declared,
  settings: Settings,
  config: Config,
  mayHoldNamed: boolean,
): DagResult[] {
  if (!unread || !(mayHoldNamed || (settings.dagId ?? ['*']).some(isGlob))) return [];
  const name = `${reading.dagsFolder || '.'}/`;
  return [decided(name, { rules: settingsFor(name, settings, config).rules, unread })];
}
