import { max, range } from 'd3-array';
import { definedOnly } from './lists.js';
import { iterationOf, type MayLoop, unitsOf } from './loops.js';
import { upstreamsOf, type Wiring } from './workload.js';

/** A place in the network: one instance of a task, or a hub that joins several. */
export interface Place<Task, Node> {
  /** Its index among the network's nodes. */
  order: number;
  task: Task;
  /** The index of the instance within its task, or HUB. */
  item: number;
  upstream: readonly Node[];
  release: Wiring['release'];
}

export const HUB = -1;

interface Expanded<Node> {
  items: readonly Node[];
  /** Done when all of the task's instances are. */
  exit: Node;
  /** Its items are those of all iterations, and no task outside its loop starts before the last has ended. */
  isLooped?: true;
}

export interface Network<Node> {
  /** In dependency order. */
  nodes: Node[];
  tasks: Map<string, Expanded<Node>>;
}

type Add<Task, Node> = (task: Task, item: number, upstream: readonly Node[], release: Wiring['release']) => Node;

/**
 * Expands tasks, given in dependency order, into one node for each instance. A mapped task gets a
 * hub before it and another after it, so that n instances feeding m cost n + m edges, not n × m.
 */
export function expand<Task extends MayLoop, Node>(
  tasks: readonly Task[],
  sizeOf: (task: Task) => number,
  makeNode: (place: Place<Task, Node>) => Node,
): Network<Node> {
  const network: Network<Node> = { nodes: [], tasks: new Map() };
  const add: Add<Task, Node> = (task, item, upstream, release) => {
    const node = makeNode({ order: network.nodes.length, task, item, upstream, release });
    network.nodes.push(node);
    return node;
  };
  const expandPlain = (plain: readonly Task[]): void => {
    for (const task of plain) {
      const shared = sharedUpstream(task, network.tasks);
      network.tasks.set(task.id, expandTask(task, 0, sizeOf(task), shared, network.tasks, add));
    }
  };

  if (!tasks.some(({ iterations }) => iterations)) expandPlain(tasks);
  else {
    for (const unit of unitsOf(tasks)) {
      if (unit.isLoop) expandLoop(unit.tasks, sizeOf, network, add);
      else expandPlain(unit.tasks);
    }
  }
  return network;
}

/** Makes `size` instances, from the one at index `first` on. */
function expandTask<Task extends Wiring, Node>(
  task: Task,
  first: number,
  size: number,
  upstream: readonly Node[],
  known: Network<Node>['tasks'],
  add: Add<Task, Node>,
): Expanded<Node> {
  const { release } = task;
  const shared = size > 1 && upstream.length > 1 ? [add(task, HUB, upstream, release)] : upstream;
  const items = new Array<Node>(size);
  for (let item = 0; item < size; item++) {
    const all = task.afterItem.length === 0 ? shared : [...shared, ...pairedUpstream(task, item, known)];
    items[item] = add(task, first + item, all, release);
  }
  const only = size === 1 ? items[0] : undefined;
  return { items, exit: only ?? add(task, HUB, size > 0 ? items : shared, 'all') };
}

/** Each iteration is a copy of the loop's graph, which starts when the one before it has ended. */
function expandLoop<Task extends MayLoop, Node>(
  members: readonly Task[],
  sizeOf: (task: Task) => number,
  network: Network<Node>,
  add: Add<Task, Node>,
): void {
  const ids = new Set(members.map(({ id }) => id));
  const awaited = new Set(members.flatMap(upstreamsOf));
  const numbers = members.map((task) => range(sizeOf(task)).map((item) => iterationOf(task, item)));
  const made = members.map((): Node[] => []);
  const last = max(numbers.flat()) ?? 1;

  let previous: Node[] = [];
  for (let iteration = 1; iteration <= last; iteration++) {
    // Tasks outside the loop hold up only its first iteration.
    const known: Network<Node>['tasks'] = iteration === 1 ? network.tasks : new Map<string, Expanded<Node>>();
    const ends: Node[] = [];
    for (const [index, task] of members.entries()) {
      const items = made[index]!;
      let size = 0;
      while ((numbers[index]![items.length + size] ?? Infinity) <= iteration) size++;
      const isEntry = !upstreamsOf(task).some((id) => ids.has(id));
      const shared = isEntry && iteration > 1 ? previous : sharedUpstream(task, known);
      const expanded = expandTask(task, items.length, size, shared, known, add);
      known.set(task.id, expanded);
      for (const node of expanded.items) items.push(node);
      if (!awaited.has(task.id)) ends.push(expanded.exit);
    }
    previous = ends;
    if (iteration < last) continue;
    for (const [index, { id }] of members.entries())
      network.tasks.set(id, { items: made[index]!, exit: known.get(id)!.exit, isLooped: true });
  }
}

/** What every instance of a task waits for. */
function sharedUpstream<Node>({ after, release }: Wiring, known: Network<Node>['tasks']): Node[] {
  if (release === 'all') return definedOnly(after.map((id) => known.get(id)?.exit));
  return after.flatMap((id) => {
    const upstream = known.get(id);
    if (!upstream) return [];
    return upstream.items.length > 0 && !upstream.isLooped ? upstream.items : [upstream.exit];
  });
}

function pairedUpstream<Node>({ afterItem }: Wiring, item: number, known: Network<Node>['tasks']): Node[] {
  return afterItem.flatMap((id) => {
    const upstream = known.get(id);
    return upstream ? [upstream.items[item] ?? upstream.exit] : [];
  });
}
