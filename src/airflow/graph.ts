import { group } from 'd3-array';
import * as z from 'zod';
import { LongpoleError, StatusError } from '../model/errors.js';
import type { Task, TaskKind } from '../model/run.js';
import { withoutDetail } from './retries.js';
import { maybe, taskSchema } from './schemas.js';
import type { Session } from './session.js';

/** BaseSensorOperator's colour, which gives away a subclass of any name. */
const SENSOR_COLOUR = '#e6f1f2';

/** Airflow loads a whole DAG to list its versions. From this size on, it is cheaper to fetch its source, which names the newest. */
const LARGE_DAG_TASKS = 500;

/** What in a DAG makes Airflow 2 refuse to send its tasks. */
const CURES: [reason: RegExp, cure: string][] = [
  [/ui_(fg)?color|#\[a-f/, "Give each operator's ui_color and ui_fgcolor as a hex code, such as #ff0000."],
  [/start_date/, 'Give the DAG a start_date.'],
];

interface Operator {
  /** Its class, and the name that Airflow shows for it. */
  names: (string | null | undefined)[];
  module?: string | null;
  fields?: readonly string[] | null;
  colour?: string | null;
}

function kindOf({ names, module, fields, colour }: Operator): TaskKind {
  const isNamed = (pattern: RegExp): boolean => names.some((name) => pattern.test(name ?? ''));
  if (isNamed(/SubDagOperator/)) return 'subdag';
  // A YAML DAG takes each field that it sets out of the templated ones.
  if (fields?.includes('trigger_dag_id') || isNamed(/^TriggerDagRunOperator$/)) return 'trigger';
  if (isNamed(/^ExternalTaskSensor$/) || (fields?.includes('external_dag_id') && !isNamed(/Marker/)))
    return 'external-sensor';
  // "Sensor" inside a name, as in LoadSensorDataOperator, tells what the task handles and not what it is.
  const hasSensorName = isNamed(/(Sensor(Async|Operator|V?\d+)?|\.sensor)$/);
  const isAmongSensors = /\.sensors?(\.|$)/.test(module ?? '') && !isNamed(/Operator$/);
  return hasSensorName || isAmongSensors || colour === SENSOR_COLOUR ? 'sensor' : 'task';
}

/** The newest version's graph. */
export async function readTasks(session: Session, dagId: string): Promise<Task[]> {
  const path = session.path('dags', dagId, 'tasks');
  const { tasks } = await session.get(z.object({ tasks: z.array(taskSchema) }), path).catch(withCure);
  return tasks
    .map((task): Task => ({
      taskId: task.task_id,
      downstream: (task.downstream_task_ids ?? []).sort(),
      triggerRule: task.trigger_rule ?? 'all_success',
      kind: kindOf({
        names: [task.class_ref?.class_name, task.operator_name],
        module: task.class_ref?.module_path,
        fields: task.template_fields,
        colour: task.ui_color,
      }),
      isMapped: task.is_mapped === true,
      pool: task.pool ?? undefined,
      poolSlots: task.pool_slots ?? undefined,
      needsPast: task.wait_for_downstream ? 'downstream' : task.depends_on_past ? 'own' : undefined,
      settings: {
        operator: task.operator_name ?? task.class_ref?.class_name ?? undefined,
        queue: task.queue ?? undefined,
        timeoutSeconds: task.execution_timeout || undefined,
      },
    }))
    .sort((a, b) => (a.taskId < b.taskId ? -1 : 1));
}

function withCure(error: unknown): never {
  if (!(error instanceof StatusError) || error.status !== 500) throw error;
  const cure = CURES.find(([reason]) => reason.test(error.message))?.[1] ?? 'Change that in the DAG.';
  throw new LongpoleError(`${error.message} ${cure}`);
}

/** Undefined on Airflow 2, or if it cannot be read. */
export async function readNewestVersion(
  session: Session,
  dagId: string,
  taskCount: number,
): Promise<number | undefined> {
  if (session.major === 2) return undefined;
  const numbered = z.object({ version_number: z.number() });
  if (taskCount >= LARGE_DAG_TASKS) {
    const source = await session.get(numbered, session.path('dagSources', dagId), {}, 'once').catch(withoutDetail());
    if (source) return source.version_number;
  }
  const path = session.path('dags', dagId, 'dagVersions');
  const query = { limit: 1, order_by: '-version_number' };
  const reply = await session
    .get(z.object({ dag_versions: z.array(numbered) }), path, query, 'detail')
    .catch(withoutDetail());
  return reply?.dag_versions[0]?.version_number;
}

interface StructureNode {
  id: string;
  type: string;
  operator: string | null;
  is_mapped: boolean | null;
  children: StructureNode[] | null;
}

const nodeSchema: z.ZodType<StructureNode> = z.object({
  id: z.string(),
  type: z.string(),
  operator: maybe(z.string()),
  is_mapped: maybe(z.boolean()),
  children: z.lazy(() => maybe(z.array(nodeSchema))),
});
const structureSchema = z.object({
  nodes: z.array(nodeSchema),
  edges: z.array(z.object({ source_id: z.string(), target_id: z.string() })),
});

/**
 * An older version's graph, from the private API behind Airflow 3's own UI, or undefined if that
 * fails. It lacks trigger rules, which are taken from `newest`.
 */
export async function readOldTasks(
  session: Session,
  dagId: string,
  version: number,
  newest: Task[],
): Promise<Task[] | undefined> {
  const query = { dag_id: dagId, version_number: version };
  const structure = await session
    .get(structureSchema, '/ui/structure/structure_data', query, 'detail')
    .catch(withoutDetail());
  if (!structure) return undefined;

  const leaves = (node: StructureNode): StructureNode[] => node.children?.flatMap(leaves) ?? [node];
  const nodes = structure.nodes.flatMap(leaves);
  const joins = new Set(nodes.filter((node) => node.type === 'join').map((node) => node.id));
  const edges = group(structure.edges, (edge) => edge.source_id);
  const downstreamOf = (id: string): string[] => {
    const reached = new Set([id]);
    for (const from of reached) {
      if (from === id || joins.has(from)) edges.get(from)?.forEach((edge) => reached.add(edge.target_id));
    }
    return [...reached].filter((other) => other !== id && !joins.has(other)).sort();
  };
  const known = new Map(newest.map((task) => [task.taskId, task]));
  return nodes
    .filter((node) => node.type === 'task')
    .map(({ id, operator, is_mapped }) => ({
      ...(known.get(id) ?? {
        taskId: id,
        triggerRule: 'all_success',
        kind: kindOf({ names: [operator] }),
        isMapped: is_mapped === true,
      }),
      downstream: downstreamOf(id),
    }))
    .sort((a, b) => (a.taskId < b.taskId ? -1 : 1));
}
