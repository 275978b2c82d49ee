import { group } from 'd3-array';
import type { Edit, EditsByDag } from '../model/edit.js';
import { type Producers, producersIn, type Sensed, sensedAmong } from '../model/parse.js';
import type { DagLink } from '../model/profile.js';
import { kindOfRun, starterOf } from '../model/run-ids.js';
import { type AssetCondition, assetsIn, ON_TIME_MS, operandsOf, type Schedule } from '../model/schedule.js';
import { DAY_MS } from '../model/time.js';
import { type DeployedDag, type Deployment, firstDueFrom, nameIn, type PastRun } from './deployment.js';
import { nearestTick, ticksFor } from './moves.js';
import type { End, Moment, Play } from './play.js';

/** A replay's runs, before they are linked. */
export interface Unlinked {
  deployment: Deployment;
  edits: EditsByDag;
  plays: ReadonlyMap<PastRun, Play>;
  dueMsOf: (pastRun: PastRun) => number;
}

export function lastEdit<Kind extends Edit['kind']>(
  edits: readonly Edit[] | undefined,
  kind: Kind,
): Extract<Edit, { kind: Kind }> | undefined {
  return edits?.findLast((edit): edit is Extract<Edit, { kind: Kind }> => edit.kind === kind);
}

function allOf(moments: readonly Moment[]): Moment | undefined {
  return moments.length > 1 ? { all: moments } : moments[0];
}

/** Finds what each run waits for in other runs: as it was recorded or, where that is lacking or edited, as the code says. */
export class Linker {
  private readonly baseProducers: Producers;
  private readonly producers: Producers;
  private readonly triggers = new Map<string, { dag: DeployedDag; taskId: string; waits: boolean }[]>();

  constructor(private readonly state: Unlinked) {
    const dags = [...state.deployment.dags.values()];
    this.baseProducers = producersIn(dags.flatMap(({ base }) => base ?? []));
    this.producers = withOutlets(this.baseProducers, state.edits);
    for (const dag of dags) {
      for (const { id: taskId, waiting: { triggers } = {} } of dag.base?.tasks ?? []) {
        if (!triggers) continue;
        this.triggers.set(triggers.dagId, [...(this.triggers.get(triggers.dagId) ?? []), { dag, taskId, ...triggers }]);
      }
    }
  }

  /** What starts a run that the clock does not. Undefined if that is not in the replay. */
  originOf(pastRun: PastRun): Moment | undefined {
    const { dag, profile, run } = pastRun;
    const links = profile.links.filter(({ kind }) => kind === 'origin');
    const before = dag.base?.schedule?.assets;
    const after = this.scheduleOf(dag)?.assets;
    const isForAssets = starterOf(profile) === 'asset' || (links.length > 0 && !this.triggers.has(dag.key));
    const isEdited =
      JSON.stringify(before) !== JSON.stringify(after) || assetsIn(after).some((asset) => this.hasMoved(asset));
    if (run && after !== undefined && isForAssets && (isEdited || links.length === 0))
      return this.assetsOf(pastRun, after);
    if (links.length > 0) return allOf(links.flatMap((link) => this.startOf(link, pastRun) ?? []));
    const parent = this.parentOf(pastRun);
    return parent && this.endOf(parent.pastRun, parent.taskId, parent.waits);
  }

  /** Each asset's first event from halfway since the run before, so that a run stays with the night that it had. */
  assetsOf(pastRun: PastRun, condition: AssetCondition): Moment {
    if (typeof condition !== 'string') {
      const pastRuns = operandsOf(condition).map((operand) => this.assetsOf(pastRun, operand));
      const known = pastRuns.filter((moment) => !('atSeconds' in moment));
      return 'all' in condition ? { all: pastRuns } : { any: known.length > 0 ? known : pastRuns };
    }
    const { dag, profile } = pastRun;
    const previous = dag.pastRuns[firstDueFrom(dag.pastRuns, profile.dueMs) - 1];
    const fromMs = (profile.dueMs + (previous?.profile.dueMs ?? profile.dueMs - DAY_MS)) / 2;
    const events = (this.producers.get(condition) ?? []).flatMap(({ dagId, taskId }) => {
      const producer = this.state.deployment.dags.get(dagId);
      const link = profile.links.find((dagLink) => dagLink.kind === 'origin' && dagLink.dagId === dagId);
      const recorded = link && producer?.byRunId.get(link.runId);
      const source =
        recorded ??
        producer?.pastRuns.find((candidate) => candidate !== pastRun && endMsOf(candidate, taskId) > fromMs);
      return this.endOf(source, taskId) ?? [];
    });
    return events.length > 0 ? { any: events } : { atSeconds: (profile.dueMs - this.state.deployment.zeroMs) / 1000 };
  }

  /** By the id of the sensor that waits. `isNew` says that its recorded wait was for something else. */
  sensedBy(pastRun: PastRun): Map<string, { moment: Moment; isNew: boolean }> {
    const { dag, profile, run } = pastRun;
    const recorded = group(
      profile.links.filter(({ kind }) => kind === 'sensor'),
      ({ taskId }) => nameIn(pastRun, taskId ?? ''),
    );
    const declared = new Map<string, Sensed | null>();
    for (const { id, waiting } of (run && dag.base?.tasks) ?? [])
      if (waiting?.sensed) declared.set(nameIn(pastRun, id), waiting.sensed);
    const edited = new Map(declared);
    for (const edit of (run && this.state.edits.get(dag.key)) ?? [])
      if (edit.kind === 'sense') edited.set(edit.taskId, edit.sensed);

    const found = new Map<string, { moment: Moment; isNew: boolean }>();
    for (const taskId of new Set([...recorded.keys(), ...edited.keys()])) {
      const [before, after] = [declared.get(taskId), edited.get(taskId)];
      const links = recorded.get(taskId) ?? [];
      const isMoved = after && (this.isRescheduled(dag.key) || this.isRescheduled(after.dagId));
      const byCode =
        after && (after !== before || isMoved || links.length === 0) && this.sensedAs(after, before, links, pastRun);
      const moment = byCode || allOf(links.flatMap((link) => this.endOf(this.pastRunOf(link), link.otherTaskId) ?? []));
      if (moment) found.set(taskId, { moment, isNew: Boolean(byCode) && after !== before });
    }
    return found;
  }

  /** The runs that each trigger of a run waits for. */
  childrenOf(pastRun: PastRun): Map<string, Moment> {
    const { dag, profile } = pastRun;
    const children: [taskId: string, child: PastRun | undefined][] = [];
    for (const link of profile.links)
      if (link.kind === 'child') children.push([link.taskId ?? '', this.pastRunOf(link)]);
    for (const { id, waiting: { triggers } = {} } of children.length > 0 ? [] : (dag.base?.tasks ?? [])) {
      const { pastRuns = [] } = (triggers?.waits && this.state.deployment.dags.get(triggers.dagId)) || {};
      const during = pastRuns.slice(firstDueFrom(pastRuns, profile.startMs), firstDueFrom(pastRuns, profile.endMs));
      children.push([id, during.find((child) => this.parentOf(child)?.pastRun === pastRun)]);
    }
    const found = new Map<string, Moment>();
    for (const [taskId, ofTask] of group(children, ([id]) => nameIn(pastRun, id))) {
      const moment = allOf(ofTask.flatMap(([, child]) => this.endOf(child, null) ?? []));
      if (moment) found.set(taskId, moment);
    }
    return found;
  }

  private scheduleOf({ key, base }: DeployedDag): Schedule | undefined {
    return lastEdit(this.state.edits.get(key), 'schedule')?.schedule ?? base?.schedule;
  }

  private isRescheduled(key: string): boolean {
    return lastEdit(this.state.edits.get(key), 'schedule') !== undefined;
  }

  private hasMoved(asset: string): boolean {
    return JSON.stringify(this.baseProducers.get(asset)) !== JSON.stringify(this.producers.get(asset));
  }

  private pastRunOf({ dagId, runId }: DagLink): PastRun | undefined {
    return this.state.deployment.dags.get(dagId)?.byRunId.get(runId);
  }

  private endOf(pastRun: PastRun | undefined, taskId: string | null, isStart = false): End | undefined {
    const play = pastRun && this.state.plays.get(pastRun);
    return play && { play, taskId: taskId === null ? null : nameIn(pastRun, taskId), isStart };
  }

  /** A trigger that waits for its child starts it before it ends. Which item of a mapped one did so is not known. */
  private startOf(link: DagLink, child: PastRun): End | undefined {
    const parent = this.pastRunOf(link);
    if (!parent || link.otherTaskId === null) return this.endOf(parent, null);
    const waits = parent.profile.links.some((link) => link.kind === 'child' && this.pastRunOf(link) === child);
    const task = parent.profile.tasks.find(({ id }) => id === nameIn(parent, link.otherTaskId ?? ''));
    return waits && task?.workSeconds.length !== 1 ? undefined : this.endOf(parent, link.otherTaskId, waits);
  }

  /** The run that was going when this one was asked for, among those whose code triggers its DAG. */
  private parentOf({ dag, profile }: PastRun): { pastRun: PastRun; taskId: string; waits: boolean } | undefined {
    if (kindOfRun(profile) !== 'manual' && starterOf(profile) !== 'trigger') return undefined;
    for (const { dag: other, taskId, waits } of this.triggers.get(dag.key) ?? []) {
      const pastRun = other.pastRuns[firstDueFrom(other.pastRuns, profile.dueMs) - 1];
      if (pastRun && pastRun.profile.endMs >= profile.dueMs) return { pastRun, taskId, waits };
    }
    return undefined;
  }

  private sensedAs(
    sensed: Sensed,
    before: Sensed | null | undefined,
    links: readonly DagLink[],
    pastRun: PastRun,
  ): Moment | undefined {
    const isSameRun =
      before?.dagId === sensed.dagId && JSON.stringify(before.offsetsSeconds) === JSON.stringify(sensed.offsetsSeconds);
    const recorded = isSameRun ? [...new Set(links.flatMap((link) => this.pastRunOf(link) ?? []))] : [];
    const ends: End[] = [];
    for (const other of this.datedFor(sensed, pastRun) ?? recorded) {
      const ids = sensedAmong(sensed, this.state.plays.get(other)?.workload.tasks ?? []);
      for (const taskId of ids.length > 0 ? ids : [null]) ends.push(...[this.endOf(other, taskId) ?? []].flat());
    }
    return allOf(ends);
  }

  /** The runs with the logical dates that a sensor pokes for. Undefined unless the history has them all. */
  private datedFor({ dagId, offsetsSeconds }: Sensed, pastRun: PastRun): PastRun[] | undefined {
    const { deployment, dueMsOf } = this.state;
    const other = deployment.dags.get(dagId);
    const waiterTick = nearestTick(
      ticksFor(pastRun.dag, this.scheduleOf(pastRun.dag)?.timetable) ?? [],
      dueMsOf(pastRun),
    );
    const ticks = other && ticksFor(other, this.scheduleOf(other)?.timetable);
    if (!waiterTick || !ticks || !offsetsSeconds || Math.abs(waiterTick.dueMs - dueMsOf(pastRun)) > ON_TIME_MS)
      return undefined;
    const found = offsetsSeconds.flatMap((seconds) => {
      const dueMs = ticks.find(({ logicalMs }) => logicalMs === waiterTick.logicalMs - 1000 * seconds)?.dueMs ?? NaN;
      return other.pastRuns.find((run) => Math.abs(dueMsOf(run) - dueMs) <= ON_TIME_MS) ?? [];
    });
    return found.length === offsetsSeconds.length ? found : undefined;
  }
}

/** When a task of a recorded run ended or, if that is not known, when the run did. -Infinity if it gave no event. */
function endMsOf(pastRun: PastRun, taskId: string): number {
  const { tasks, startMs, endMs, isUnfit } = pastRun.profile;
  const task = tasks.find(({ id }) => id === nameIn(pastRun, taskId));
  if (isUnfit || task?.workSeconds.every((seconds) => seconds === null)) return -Infinity;
  const ended = task?.endedSeconds?.[0];
  return ended == null ? endMs : startMs + 1000 * ended;
}

function withOutlets(producers: Producers, edits: EditsByDag): Producers {
  const edited = new Map(producers);
  for (const [dagId, dagEdits] of edits) {
    for (const edit of dagEdits) {
      if (edit.kind !== 'outlets') continue;
      const { taskId, assets } = edit;
      for (const [asset, tasks] of edited) {
        edited.set(
          asset,
          tasks.filter((task) => task.dagId !== dagId || task.taskId !== taskId),
        );
      }
      for (const asset of assets) edited.set(asset, [...(edited.get(asset) ?? []), { dagId, taskId }]);
    }
  }
  return edited;
}
