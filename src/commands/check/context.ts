import type { Base } from '../../history/ancestry.js';
import type { Host } from '../../job/host.js';
import type { Break } from '../../model/breaks.js';
import type { Production } from '../../model/history.js';
import type { Warning } from '../../model/warning.js';
import type { BaselineRuns } from '../../runs/earlier.js';
import { Sampling } from '../../runs/sampling.js';
import type { Settings } from '../../settings/schema.js';
import { evidenceOfRuns } from '../../verdict/evidence.js';
import { Histories } from '../histories.js';

/** What the DAGs of one check share. */
export interface CheckContext {
  settings: Settings;
  host: Host;
  sampling: Sampling;
  histories: Histories;
  /** What the code shows each DAG to stop. */
  breaks: ReadonlyMap<string, readonly Break[]>;
  /** When the check began, by Airflow's clock. */
  startedMs: number;
}

export type Judged = ReturnType<typeof evidenceOfRuns>;

/** What a DAG's runs are set beside. */
export interface Past {
  /** Absent for the local Airflow, whose machine no earlier run had. */
  earlier?: BaselineRuns;
  base: Base;
  production?: Production;
  warnings: Warning[];
}

/** Runs of commits that the change lacks are no baseline, where the base itself can run. */
export function hasBaseline({ base }: Past): boolean {
  return base.runs.length > 0 && !base.isAhead;
}
