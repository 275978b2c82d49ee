import type { Identity } from './finding-ids.js';
import type { DeadlineRecord } from './ledger.js';
import type { Noted } from './memory.js';
import type { RecordResult } from './result.js';
import type { Review } from './review.js';
import type { DayDrawing } from './timeline.js';
import type { Warning } from './warning.js';
import type { StepFinding, WatchFinding } from './watch.js';

/** A miss or a stop that was put down to a merge, and is over. */
export type Ended = Noted & { dagId: string };

/** A finding that stood, and of which this job cannot tell whether it is over. */
export interface Unaccounted extends Identity {
  /** The history has no record of it, or its DAG is no longer watched, could not be read, or has lost its deadline. */
  why: 'no-record' | 'unwatched' | 'unread' | 'no-deadline';
}

/** A reason to withhold the green mark that is no finding. */
export type WatchDoubt =
  | { kind: 'lost-history' | 'unread-feedback' | 'few-runs' }
  | { kind: 'unaccounted'; count: number }
  | { kind: 'old-history'; readMs: number }
  | {
      kind:
        | 'unread'
        | 'unknown-deadline'
        | 'failing'
        | 'no-runs'
        | 'no-end-task'
        | 'accepted-miss'
        | 'accepted-stop'
        | 'slow-lately';
      dagIds: string[];
    };

export interface WatchResult {
  verdict: 'clear' | 'findings' | 'unknown';
  /** The gravest first. */
  doubts: WatchDoubt[];
  /** Those that stand, the gravest first. */
  findings: WatchFinding[];
  /** The ids of those that nobody has been told of. */
  newIds: ReadonlySet<string>;
  /** Those that were told, and have since been accepted, fixed or taken back. */
  closed: WatchFinding[];
  ended: Ended[];
  unaccounted: Unaccounted[];
  /** Set if there was no history to load. It is `lost` where Longpole has told of findings before, so that there was one. */
  missingHistory?: 'new' | 'lost';
  /** Slow levels over the limits that more runs must bear out. */
  pending: StepFinding[];
  deadlines: DeadlineRecord[];
  /** The DAGs that were judged, and those with too few runs for a step to show. */
  watchedIds: string[];
  youngIds: string[];
  /** The DAGs whose new runs Airflow did not give. */
  unreadIds: string[];
  /** Absent if the history was only read. */
  recorded?: RecordResult;
  /** When the history's newest run ended. */
  newestMs?: number;
  /** For the production page. It costs replays, so it is made only when it is asked for. */
  page: () => Promise<ProductionPage>;
  /** What kept the job from doing all of its work. */
  errors: string[];
  warnings: Warning[];
}

export interface ProductionPage {
  review: Review;
  /** One for each day that was recorded or had a miss. */
  days: () => DayDrawing[];
}
