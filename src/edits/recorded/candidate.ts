import type { ShapeChange } from '../../model/cause.js';
import type { Modification } from '../../model/edit.js';
import type { Profile } from '../../model/profile.js';
import type { Subject } from '../../model/subject.js';
import type { Certainty, Slots } from '../../model/watch.js';

/** A step that a DAG's runs show, before it is priced and put down to a merge. */
export interface Candidate extends Subject {
  kind: 'slower' | 'faster';
  shape?: ShapeChange;
  certainty: Certainty;
  /** The first run at the new level, and the runs between which the change must have come. */
  since: Profile;
  lastUsual: Pick<Profile, 'runId' | 'dueMs' | 'startMs' | 'commit'>;
  firstChanged: Profile;
  /** The middle of the runs that give its old level. */
  usualMs: number;
  /** Present if only some weekdays or hours show it. */
  slots?: Slots;
  /** Present for a dbt task whose models have all changed alike. The longest of them. */
  models?: string[];
  runs: number;
  fromSeconds: number;
  toSeconds: number;
  /** What the newest runs take. */
  todaySeconds?: number;
  /** What would make the runs before it like those after. */
  modifications: Modification[];
  /** It only takes back a short step the other way. */
  isReturn?: boolean;
  /** Present if it has been told. */
  id?: string;
}
