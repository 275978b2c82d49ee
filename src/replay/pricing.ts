import { sum } from 'd3-array';
import { tiedKeys } from '../model/chains.js';
import type { Edit, EditsByDag } from '../model/edit.js';
import type { History, RecordedRun } from '../model/history.js';
import type { Ledger } from '../model/ledger.js';
import type { Rules } from '../model/rules.js';
import { poolsOf } from './neighbours.js';
import { changeIn } from './price.js';
import { Replayer } from './replay.js';
import { type Effect, type Outcome, type Scope, AllDags } from './all-dags.js';
import { spareWorkersIn } from './workers.js';

/** A replay of this many takes a fifth of a second, and a report's causes and remedies take some twenty. */
const MOST_TASKS_FOR_ALL_RUNS = 50_000;

/** Prices edits on one DAG's runs: among all the others if there is a ledger, and otherwise each alone. */
export class Pricing {
  readonly replayer: Replayer;
  private known?: AllDags;

  /** `made` are a change's edits of this DAG, and `others` those of the rest. */
  constructor(
    readonly history: History,
    readonly rules: Rules,
    readonly ledger: Ledger | undefined,
    readonly made: readonly Edit[],
    readonly others: EditsByDag,
  ) {
    this.replayer = new Replayer(rules.endTaskId);
  }

  /** Fitting it takes every run of the ledger, so it waits until there is something to price. */
  get allDags(): AllDags | undefined {
    if (this.ledger) this.known ??= this.tiedPartOf(this.ledger) ?? AllDags.of(this.ledger, this.history);
    return this.known;
  }

  /** Of a large Airflow, the DAGs that links and pools tie to the change. The others matter only where workers run short. */
  private tiedPartOf(ledger: Ledger): AllDags | undefined {
    if (ledger.instances <= MOST_TASKS_FOR_ALL_RUNS) return undefined;
    const edits = this.withOthers(this.made);
    const tied = tiedKeys(edits.keys(), ledger, (key) => {
      const { tasks = [] } =
        (key === this.history.key ? this.history : ledger.historyOf(key))?.runs.at(-1)?.withIgnored ?? {};
      return [...tasks.map(({ pool }) => pool), ...(edits.get(key) ?? []).flatMap(poolsOf)];
    });
    const keys = ledger.keys.filter((key) => tied.has(key));
    if (keys.length === ledger.keys.length || spareWorkersIn(ledger) < 0) return undefined;
    const part = AllDags.of(ledger, this.history, keys);
    return part.outcomeWith(edits).addedWorkers <= spareWorkersIn(ledger) ? part : undefined;
  }

  withOthers(edits: readonly Edit[]): EditsByDag {
    return new Map([...this.others, [this.history.key, edits]]);
  }

  /** What edits do to every run of every DAG on the clock, where ignored tasks take time too. Undefined if nothing. */
  outcomeWith(edits: readonly Edit[]): Outcome | undefined {
    const all = this.withOthers(edits);
    return hasAny(all) ? this.allDags?.outcomeWith(all) : undefined;
  }

  /** The runs that the edits do away with are left out. If `among` is a single run, only the hours around it are replayed. */
  effectsOf(edits: EditsByDag, among?: readonly RecordedRun[]): Effect[] {
    const { key, runs } = this.history;
    const allDags = hasAny(edits) ? this.allDags : undefined;
    if (!allDags) {
      return (among ?? runs).map((run) => {
        const seconds = changeIn(run.workload, edits.get(key) ?? [], this.replayer);
        return { run, finishSeconds: seconds, shiftSeconds: 0, costSeconds: seconds, linkedSeconds: 0 };
      });
    }
    const ignoringKey = runs.some(({ withIgnored, workload }) => withIgnored !== workload) ? key : undefined;
    const { effects } = allDags.outcomeWith(edits, { ...(among && this.scopeOf(among)), ignoringKey });
    return (among ?? runs).flatMap((run) => effects.get(run) ?? []);
  }

  scopeOf(among: readonly RecordedRun[]): Scope {
    return { around: among.length === 1 && this.history.runs.length > 1 ? among[0] : undefined };
  }

  /** Whether each further price must be of one run, as all of them would take too long. */
  get isLarge(): boolean {
    const pastRuns = this.allDags?.deployment.pastRuns ?? [];
    const steps = sum(this.history.runs, ({ recorded }) => sum(recorded.tasks, (task) => task.steps?.length));
    return steps + sum(pastRuns, ({ profile }) => profile.tasks.length) > MOST_TASKS_FOR_ALL_RUNS;
  }
}

export function hasAny(edits: EditsByDag): boolean {
  return [...edits.values()].some((dagEdits) => dagEdits.length > 0);
}
