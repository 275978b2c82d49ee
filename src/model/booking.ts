import type { Deadline } from './deadline.js';
import type { Profile } from './profile.js';
import type { Workload, WorkloadTask } from './workload.js';

export type LimitKind = 'pool' | 'parallelism' | 'max_active_tasks' | 'max_active_tis_per_dag';

/** One instance in a replay, or a hub that joins several. Times are seconds on the replay's clock. */
export interface Booking {
  /** Its index among the schedule's bookings. */
  order: number;
  task: WorkloadTask;
  item: number;
  /** Null for a hub, and for an instance that does not run. */
  workSeconds: number | null;
  /** What it had to wait for. Under a rule such as one_success, only the upstream that released it. */
  upstream: readonly Booking[];
  readySeconds: number;
  /** When it got its slots. Its hop comes first, then its work. */
  startSeconds: number;
  endSeconds: number;
  /** Its failed tries, its hop and its work. A sensor may end later, when its data comes. */
  ownSeconds: number;
  /** What it waits for came after it first looked. */
  hasWaited: boolean;
  /** If it waited for a slot: the instance whose end let it in. */
  admittedBy?: Booking;
  /** With that: the limit that last kept it out. */
  fullLimit?: LimitKind;
  /** What it waited for last, in any run: an upstream, the holder of its slot, or what it senses. */
  heldBy?: Booking;
}

/** A run after its replay. */
export interface PlayedRun {
  key: string;
  /** Absent for a run that a new schedule adds. */
  profile?: Profile;
  workload: Workload;
  bookings: readonly Booking[];
  /** What its finish is measured to. */
  last?: Booking;
  /** The end that let it start. */
  startedBy?: Booking;
  /** What its tasks, or with no task its start, waited for in other runs. */
  links: { taskId: string | null; other: PlayedRun; otherTaskId: string | null }[];
  due?: { deadline: Deadline; seconds: number };
}

/** The runs of one day, in the order in which they were due. */
export interface PlayedDay {
  /** The date of the clock's zero. A run that is replayed alone has none. */
  zeroMs?: number;
  zone: string;
  runs: PlayedRun[];
  /** The run that a change was priced on. */
  subject?: PlayedRun;
}
