import type { Edit, EditsByDag } from '../model/edit.js';
import type { Estate, History, RecordedRun } from '../model/history.js';
import type { Rules } from '../model/rules.js';
import { changeIn } from './price.js';
import { Replayer } from './replay.js';
import { type Effect, type Outcome, WholeAirflow } from './whole.js';

/** Prices edits on one DAG's runs: among all the others if there is an estate, and otherwise each alone. */
export class Pricing {
  readonly replayer: Replayer;
  private known?: WholeAirflow;

  /** `others` are the edits that the same change makes to other DAGs. */
  constructor(
    readonly history: History,
    readonly rules: Rules,
    readonly estate: Estate | undefined,
    readonly others: EditsByDag,
  ) {
    this.replayer = new Replayer(rules.endTaskId);
  }

  /** Fitting it takes every run of the estate, so it waits until there is something to price. */
  get whole(): WholeAirflow | undefined {
    if (this.estate) this.known ??= WholeAirflow.of(this.estate, this.history);
    return this.known;
  }

  withOthers(edits: readonly Edit[]): EditsByDag {
    return new Map([...this.others, [this.history.key, edits]]);
  }

  /** What edits do to every run of every DAG on the clock, where ignored tasks take time too. Undefined if nothing. */
  outcomeWith(edits: readonly Edit[]): Outcome | undefined {
    const all = this.withOthers(edits);
    return hasAny(all) ? this.whole?.outcomeWith(all) : undefined;
  }

  /** The runs that the edits do away with are left out. */
  effectsOf(edits: EditsByDag, runs: readonly RecordedRun[] = this.history.runs): Effect[] {
    const { key } = this.history;
    const whole = hasAny(edits) ? this.whole : undefined;
    if (!whole) {
      return runs.map((run) => {
        const seconds = changeIn(run.workload, edits.get(key) ?? [], this.replayer);
        return { run, finishSeconds: seconds, shiftSeconds: 0, costSeconds: seconds };
      });
    }
    const ignoringKey = runs.some(({ whole, workload }) => whole !== workload) ? key : undefined;
    const around = runs.length === 1 && this.history.runs.length > 1 ? runs[0] : undefined;
    const { effects } = whole.outcomeWith(edits, { around, ignoringKey });
    return runs.flatMap((run) => effects.get(run) ?? []);
  }
}

function hasAny(edits: EditsByDag): boolean {
  return [...edits.values()].some((own) => own.length > 0);
}
