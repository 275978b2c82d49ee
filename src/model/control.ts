import type { Profile } from './profile.js';

export type Side = 'base' | 'change';

/** How a side's code is put in place. */
export type Placement = 'deploy' | 'bundle' | 'local';

/** One side's code at work, once. */
export interface Turn {
  side: Side;
  /** Only the suspect tasks' times count. */
  run: Profile;
  /** It cleared those tasks in a run that had ended, and ran nothing else. */
  isRepeat: boolean;
}

/** Turns of the base and of the change on one Airflow, so that whatever slows that slows both. */
export interface Control {
  by: Placement;
  /** The tasks that the turns time. None, as long as the change's first run is clearly fine. */
  taskIds: readonly string[];
  /** In the order in which they ran. The change's first run is the first. */
  turns: readonly Turn[];
}

export interface TimedTask {
  taskId: string;
  baseSeconds: number[];
  changeSeconds: number[];
}

/** What turns have shown so far. */
export interface Controlled {
  by: Placement;
  tasks: TimedTask[];
  /** The tasks for which a further turn could change the verdict. */
  openIds: string[];
  /** A task that took far less time in a side's later turns than it does as a rule, as an incremental load does. */
  hollow?: { taskId: string; isOnBothSides: boolean };
}

/** Why a control that was needed says nothing. */
export type LostControl =
  | { kind: 'base-failed'; taskId?: string; url?: string }
  | { kind: 'base-unloaded' }
  | { kind: 'hollow'; taskId: string };

export function runsOf({ turns }: Pick<Control, 'turns'>, side: Side): Profile[] {
  return turns.filter((turn) => turn.side === side).map(({ run }) => run);
}

/** What runs of only a part of a DAG cannot show. */
export interface LeftOpen {
  /** These gave later tasks another result than the base did, and those did not run. */
  changedResultIds: string[];
  /** The change removes these, and the base did not run them. */
  removedIds: string[];
}
