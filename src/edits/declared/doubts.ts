import type { DagChange, Parse, ParsedFile } from '../../model/parse.js';
import { changedAmong } from '../../model/paths.js';
import type { Effect } from './dag-change.js';

// What keeps a DAG from passing, though its parses show no cost.

type Base = NonNullable<Parse['base']>;

/** What of a change no DAG accounts for. */
export interface Open {
  changed: readonly string[];
  unexplained: readonly string[];
  unclaimed: readonly string[];
  untaken: ReadonlySet<string>;
}

function partsOf(branch: string): { place: string; file: string; functionName?: string } {
  const [, place = '', file = '', functionName] = /^((.*):\d+) (?:def:(.*)|\w+)$/s.exec(branch) ?? [];
  return { place, file, functionName };
}

function untakenIn(files: readonly ParsedFile[]): string[] {
  const taken = new Set(files.flatMap(({ branches }) => branches.taken));
  return files.flatMap(({ branches }) => branches.met.filter((branch) => !taken.has(branch)));
}

/** A branch that one DAG file takes is explained for all. */
export function untakenBranches(head: readonly ParsedFile[], base: Base): Set<string> {
  const untaken = [...untakenIn(head), ...untakenIn(base.files)];
  return new Set(untaken.filter((branch) => partsOf(branch).functionName === undefined));
}

/** Files that stay unexplained though a DAG may claim them. One is with a changed function that nothing ran or hashed. */
export function partlyExplained(head: readonly ParsedFile[], base: Base): string[] {
  const owners = head.flatMap(({ dags }) => dags.flatMap((dag) => [dag, ...dag.tasks]));
  const hashed = new Set(owners.flatMap(({ code = [] }) => code.map(({ file, name }) => `${file} ${name}`)));
  const files = new Set(base.withHiddenEdits);
  for (const { file, functionName } of untakenIn(head).map(partsOf)) {
    if (functionName === undefined) continue;
    const isHashed = hashed.has(`${file} ${functionName}`) || hashed.has(`${file} `);
    if (!isHashed && !base.spareFunctions.includes(`${file} ${functionName.split('.').at(-1)}`)) files.add(file);
  }
  return [...files];
}

/** `sides` are the DAG's file at the head, and at the base if it was parsed there. */
export function addDoubts({ change, used }: Effect, sides: readonly ParsedFile[], open: Open): void {
  const [file, old] = sides;
  const hasNewComplaint = old?.logged === null && file?.logged !== null && hasLostTasks(change);
  const asksAnew = file && old?.status === 'ok' ? filesThatAskAnew(file, old) : [];
  change.unexplained = used.filter(
    (path) => hasNewComplaint || open.unexplained.includes(path) || asksAnew.includes(path),
  );
  const branches = sides.flatMap(({ branches: { met } }) => met.filter((each) => open.untaken.has(each))).map(partsOf);
  change.untaken = [...new Set(branches.map(({ place }) => place))];

  const shared = file?.shared ?? [];
  // Any change may feed a generated DAG file or a manifest. A file of settings is seldom made from a DAG's own code.
  const isGenerated = shared.some((path) => path === change.file || path.endsWith('manifest.json'));
  const sources = isGenerated ? open.changed : [...open.unclaimed, ...changedAmong(shared, open.changed)];
  const feeding = sources.filter((path) => shared.length > 0 && (open.unclaimed.includes(path) || used.includes(path)));
  if (feeding.length > 0) change.unread = { kind: 'shared', shared, changed: feeding };

  const doubted = [...change.unexplained, ...branches.map((branch) => branch.file), ...feeding];
  change.files = [...new Set([...change.files, ...doubted])];
  change.isOnlyReinstalled &&= doubted.length === 0;
}

function hasLostTasks({ changes }: DagChange): boolean {
  return changes.some(({ name, to }) => name === 'task_id' && to === null);
}

/** Where one Variable is asked for in place of another, both may give the same default here and not in production. */
function filesThatAskAnew(file: ParsedFile, old: ParsedFile): string[] {
  const onlyIn = ({ inputs }: ParsedFile, other: ParsedFile): string[] =>
    inputs
      .filter(({ kind, name }) => !other.inputs.some((each) => each.kind === kind && each.name === name))
      .flatMap(({ place }) => place?.replace(/:\d+$/, '') ?? []);
  const dropped = onlyIn(old, file);
  return onlyIn(file, old).filter((path) => dropped.includes(path));
}
