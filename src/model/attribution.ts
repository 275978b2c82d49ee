import { group } from 'd3-array';

/** A commit of the branch that production deploys. */
export interface Merge {
  commit: string;
  subject: string;
  pullNumber?: number;
}

/** What reached production between the last usual run and the first changed one. */
export interface Attribution {
  /** The ids of those two runs. */
  between: string;
  /** The commits that touched the task or the model most closely. */
  merges: Merge[];
  /** The others that could not be cleared. */
  nearby: Merge[];
  /** Suspects that were told, and that later runs have cleared. */
  released?: Merge[];
  /** How many commits there were in all. */
  arrived: number;
  /** The runs named their commits, so `deploy-delay` had no part. */
  isByBundle: boolean;
  /** Some commit was judged by its files' names, and not by loading the DAGs. */
  isCoarse: boolean;
  /** `dag` is the DAG itself or most of its tasks. Absent if there is no merge, or only one of what all workers have installed. */
  reach?: 'task' | 'dag';
  /** Those merges are known to have changed this very task, and not most of its DAG with it. */
  isDirect?: boolean;
  /** Why there may be commits that were not read. */
  unknown?: string;
}

/** With no commit that touched it, the others of that time are no suspects either. */
export function suspectsIn(attribution: Attribution | undefined): Merge[] {
  return attribution?.merges.length ? [...attribution.merges, ...attribution.nearby] : [];
}

/** One for each pull request, and one for each commit that has none. */
export function changesAmong(merges: readonly Merge[]): Merge[] {
  return [...group(merges, ({ pullNumber, commit }) => pullNumber ?? commit).values()].map((alike) => alike[0]!);
}

/** The one change that is accused: it touched the task, and every other commit of that time was read and cleared. */
export function accusedIn(attribution: Attribution | undefined): Merge | undefined {
  const [first, ...others] = changesAmong(suspectsIn(attribution));
  return others.length === 0 && attribution?.unknown === undefined ? first : undefined;
}

export function pullNumbersOf(merges: readonly Merge[]): number[] {
  return [...new Set(merges.flatMap(({ pullNumber }) => pullNumber ?? []))];
}
