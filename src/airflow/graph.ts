import { z } from 'zod';
import { LongpoleError } from '../model/errors.js';
import type { Task, TaskKind } from '../model/run.js';
import { groupBy } from '../model/statistics.js';
import { tolerate } from './replies.js';
import { maybe, taskSchema } from './schemas.js';
import type { Session } from './session.js';

/** BaseSensorOperator's colour, which gives away a subclass of any name. */
const SENSOR_COLOUR = '#e6f1f2';

function kindOf(names: string, fields: readonly string[] = [], colour?: string | null): TaskKind {
  if (/SubDagOperator/.test(names)) return 'subdag';
  if (fields.includes('trigger_dag_id')) return 'trigger';
  if (fields.includes('external_dag_id') && !/Marker/.test(names)) return 'external-sensor';
  return /Sensor(?![a-z])|\.sensors?(\.|\s|$)/.test(names) || colour === SENSOR_COLOUR ? 'sensor' : 'task';
}

/** The newest version's graph. */
export async function readTasks(session: Session, dagId: string): Promise<Task[]> {
  const { tasks } = await session.get(z.object({ tasks: z.array(taskSchema) }), session.path('dags', dagId, 'tasks'));
  return tasks
    .map((task) => {
      // A DAG file's own name is in the module path of the classes that it defines.
      const module = task.class_ref?.module_path?.replace(/^unusual_prefix.*/, '');
      return {
        taskId: task.task_id,
        downstream: (task.downstream_task_ids ?? []).sort(),
        triggerRule: task.trigger_rule ?? 'all_success',
        kind: kindOf(
          `${task.class_ref?.class_name} ${task.operator_name} ${module}`,
          task.template_fields ?? [],
          task.ui_color,
        ),
        isMapped: task.is_mapped === true,
      };
    })
    .sort((a, b) => (a.taskId < b.taskId ? -1 : 1));
}

export async function readNewestVersion(session: Session, dagId: string): Promise<number | undefined> {
  if (session.major === 2) return undefined;
  const schema = z.object({ dag_versions: z.array(z.object({ version_number: z.number() })) });
  const query = { limit: 1, order_by: '-version_number' };
  const reply = await session.get(schema, session.path('dags', dagId, 'dagVersions'), query).catch(tolerate(403, 404));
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
  const structure = await session
    .get(structureSchema, '/ui/structure/structure_data', { dag_id: dagId, version_number: version })
    .catch((error: unknown) => (error instanceof LongpoleError ? undefined : Promise.reject(error as Error)));
  if (!structure) return undefined;

  const leaves = (node: StructureNode): StructureNode[] => node.children?.flatMap(leaves) ?? [node];
  const nodes = structure.nodes.flatMap(leaves);
  const joins = new Set(nodes.filter((node) => node.type === 'join').map((node) => node.id));
  const edges = groupBy(structure.edges, (edge) => edge.source_id);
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
        kind: kindOf(operator ?? ''),
        isMapped: is_mapped === true,
      }),
      downstream: downstreamOf(id),
    }))
    .sort((a, b) => (a.taskId < b.taskId ? -1 : 1));
}
