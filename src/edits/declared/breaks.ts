import { findRenames } from '../../history/renames.js';
import { isFaultOfCode } from '../../model/dbt-faults.js';
import { changedCode, tasksBefore } from './differences.js';
import { faultsOf, hasId } from './faults.js';
import { deadlocks } from './sensors.js';
import type { Fault, Side } from './side.js';
import type { Break } from '../../model/breaks.js';
import type { DagChange, Declared, ParsedDag } from '../../model/parse.js';
import { assetsIn, isMet } from '../../model/schedule.js';
import { isTypo, suggest } from '../../model/suggest.js';

/** A break, with the DAGs whose change may have caused it, the likeliest first. */
export interface Blamed {
  broken: Break;
  suspectIds: string[];
}

/** The faults that a change adds. `recordedIds` are DAGs that Airflow has, whether or not this repository does. */
export function newBreaks(declared: Declared, base: Side, head: Side, recordedIds: readonly string[]): Blamed[] {
  const isChanged = (dagId: string): boolean => declared.dags.get(dagId)?.files.length !== 0;
  const stuck = unlessOld(deadlocks(head), deadlocks(base), declared);
  // Of the sensors that fill a pool together, the one that was there before is not to blame.
  const edited = stuck.filter(({ dagId }) => isChanged(dagId));
  const blamed = (edited.length > 0 ? edited : stuck).map(blamedFor);
  for (const change of declared.dags.values()) {
    const { head: dag, base: old, isBaseUnread } = change;
    const linkedIds = dag.tasks.flatMap(({ waiting }) =>
      [waiting?.sensed?.dagId ?? [], waiting?.triggers?.dagId ?? []].flat(),
    );
    if (!isBaseUnread && [dag.dagId, ...linkedIds].some(isChanged)) {
      const ofDag = unlessOld(faultsOf(dag, head), old ? faultsOf(old, base) : [], declared);
      const breaks = ofDag.filter((broken) => isSure(broken, declared, base, head, recordedIds));
      blamed.push(...[...breaks, ...lostScripts(change, declared.removedFiles, breaks)].map(blamedFor));
    }
    const unparsed = dbtBreak(dag.dagId, declared);
    if (unparsed) blamed.push(blamedFor(unparsed));
    // What was not read may hold whatever seems to be missing.
    if (old && declared.broken.length === 0) blamed.push(...startBreaks(old, dag, base, head));
  }
  return blamed;
}

/** What stops a DAG as the checkout stands, whoever broke it. */
export function standingBreaks(side: Side, isWhole: boolean): Break[] {
  const faults = [...[...side.dags.values()].flatMap((dag) => faultsOf(dag, side)), ...deadlocks(side)];
  return faults
    .map(({ broken }) => broken)
    .filter((broken) => {
      if (broken.kind === 'branch') return !isAnyDagsId(broken.chosenId, side);
      return !lacksDag(broken) || (isWhole && isSlip(broken.otherId, broken.dagId, side));
    });
}

function blamedFor(broken: Break): Blamed {
  const isForOther = 'otherId' in broken && broken.kind !== 'deadlock';
  return { broken, suspectIds: isForOther ? [broken.otherId, broken.dagId] : [broken.dagId] };
}

function unlessOld(faults: readonly Fault[], oldFaults: readonly Fault[], { dags }: Declared): Break[] {
  const keysOf = ({ broken, marks }: Fault, taskId: string | null): string[] =>
    marks.map((mark) => JSON.stringify([broken.kind, 'lacks' in broken && broken.lacks, broken.dagId, taskId, mark]));
  const known = new Set<string>();
  for (const fault of oldFaults) {
    const { dagId, taskId } = fault.broken;
    const { base, head } = dags.get(dagId) ?? {};
    for (const key of keysOf(fault, (base && head && findRenames(base, head).get(taskId ?? '')) ?? taskId))
      known.add(key);
  }
  return faults
    .filter((fault) => keysOf(fault, fault.broken.taskId).some((key) => !known.has(key)))
    .map(({ broken }) => broken);
}

function lacksDag(broken: Break): broken is Break & { otherId: string } {
  return 'lacks' in broken && (broken.lacks === 'dag' || broken.lacks === 'target');
}

/** A DAG that this repository has never had may be another's, unless its id is a slip for one here. */
function isSlip(id: string, ownId: string, { dags }: Side): boolean {
  const others = [...dags.keys()].filter((dagId) => dagId !== ownId);
  return suggest(id, others) !== '';
}

/** Several DAGs may share a branch's code, each with some of its choices. */
function isAnyDagsId(id: string, { dags }: Side): boolean {
  return [...dags.values()].some((dag) => hasId(dag, id));
}

/** What the checkout lacks may be elsewhere. */
function isSure(broken: Break, declared: Declared, base: Side, head: Side, recordedIds: readonly string[]): boolean {
  const old = base.dags.get(broken.dagId);
  if (broken.kind === 'branch') return (old && hasId(old, broken.chosenId)) || !isAnyDagsId(broken.chosenId, head);
  if (!lacksDag(broken)) return true;
  const { otherId, dagId, taskId } = broken;
  if (declared.broken.some(({ dagIds }) => dagIds.includes(otherId))) return false;
  if (base.dags.has(otherId)) return true;
  const { waiting } = (old && tasksBefore(old, head.dags.get(dagId)!).get(taskId ?? '')) ?? {};
  const oldId = (waiting?.sensed ?? waiting?.triggers)?.dagId;
  // A DAG that is removed may have moved to another repository, under another id.
  const hasLeftTarget = (recordedIds.length > 0 ? base : head).dags.has(oldId ?? '');
  return !recordedIds.includes(otherId) && (hasLeftTarget || isSlip(otherId, dagId, head));
}

/** The scripts that are gone from where a task still looks for them. `known` are the DAG's other breaks. */
function lostScripts({ base, head }: DagChange, removedFiles: readonly string[], known: readonly Break[]): Break[] {
  const before = base && removedFiles.length > 0 ? tasksBefore(base, head) : undefined;
  const breaks: Break[] = [];
  for (const task of head.tasks) {
    const old = before?.get(task.id);
    if (!old || known.some(({ kind, taskId }) => kind === 'file' && taskId === task.id)) continue;
    for (const [name, { file, isExact }] of old.scripts ?? []) {
      const now = task.scripts?.get(name);
      if (!now || now.isExact || file === null || !removedFiles.includes(file)) continue;
      // Other code may work out the new place in a way that is not seen.
      const hasOtherCode = changedCode(old, task).some((piece) => piece.name !== '');
      if (now.file === null || (isExact && !hasOtherCode))
        breaks.push({ kind: 'file', dagId: head.dagId, taskId: task.id, file, isTemplate: false });
    }
  }
  return breaks;
}

/** Another version of dbt may take what this one does not. */
function dbtBreak(dagId: string, { dbt, reading }: Declared): Break | undefined {
  for (const [taskId, each] of dbt?.get(dagId) ?? []) {
    const problem = 'problem' in each && each.problem.kind === 'parse' && each.problem;
    if (!problem || problem.side !== 'change' || !isFaultOfCode(problem.fault)) continue;
    if (problem.fault !== 'code' || !reading.packages.some(({ name }) => name.startsWith('dbt')))
      return { kind: 'dbt', dagId, taskId, problem };
  }
  return undefined;
}

/** A DAG that only other DAGs start, and that none does any more. */
function startBreaks(old: ParsedDag, dag: ParsedDag, base: Side, head: Side): Blamed[] {
  const { dagId, schedule: { timetable, assets } = {} } = dag;
  if (timetable || head.triggers.has(dagId)) return [];
  if (assets === undefined) {
    const otherId = base.triggers.get(dagId);
    const hadSchedule = old.schedule?.timetable !== undefined || old.schedule?.assets !== undefined;
    // A trigger whose target became a template, or a slip, is said for itself.
    const isStillTriggering = head.dags
      .get(otherId ?? '')
      ?.tasks.some(
        ({ settings, waiting }) => settings?.has('trigger_dag_id') && !head.dags.has(waiting?.triggers?.dagId ?? ''),
      );
    if (otherId === undefined || hadSchedule || isStillTriggering) return [];
    return [{ broken: { dagId, taskId: null, kind: 'trigger', lacks: 'source', otherId }, suspectIds: [otherId] }];
  }

  // An asset that no DAG here ever produced gets its events from elsewhere, unless it replaces or misspells one that a DAG did.
  const before = assetsIn(old.schedule?.assets);
  const replaced = before.filter((asset) => base.producers.has(asset) && !assetsIn(assets).includes(asset));
  const isMistyped = (asset: string): boolean =>
    [...head.dags.values()].some(({ assetNames = [] }) =>
      [...assetNames].some(
        ([other, name]) => head.producers.has(other) && isTypo(dag.assetNames?.get(asset) ?? '', name),
      ),
    );
  const isLost = (asset: string): boolean =>
    !head.producers.has(asset) &&
    (base.producers.has(asset) || (!before.includes(asset) && (replaced.length > 0 || isMistyped(asset))));
  if (isMet(assets, (asset) => !isLost(asset))) return [];
  const lost = assetsIn(assets).filter(isLost);
  const suspectIds = lost.flatMap((asset) => (base.producers.get(asset) ?? []).map((producer) => producer.dagId));
  const names = lost.map((asset) => dag.assetNames?.get(asset) ?? asset);
  return [{ broken: { dagId, taskId: null, kind: 'asset', assets: names }, suspectIds: [...suspectIds, dagId] }];
}
