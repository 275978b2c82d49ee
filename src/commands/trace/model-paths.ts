import { group, sum } from 'd3-array';
import type { History } from '../../model/history.js';
import { type InnerStep, showsDbt } from '../../model/inner.js';
import type { ModelPath } from '../../model/result.js';
import type { TaskInstance } from '../../model/run.js';
import { type PathSegment, splitOf, type Trace } from '../../model/trace.js';
import { median, toMillisecond } from '../../statistics/summary.js';
import { isNamedForDbt, mayRunDbt } from '../../trace/inner/operators.js';
import { pathThrough } from '../../trace/inner/path.js';
import type { InnerReader } from '../../runs/inner.js';

/** A trace is asked for while Airflow is in trouble. */
const MOST_LOGS = 3;
/** Any shell or container may run dbt, which is worth a request only for a task that takes much of the path. */
const LEAST_SHARE = 0.25;
const LEAST_SECONDS = 3;
const MOST_CONSIDERED = 20;
const USUAL_RUNS = 10;

/** The path through the models of each dbt task on a trace's path. */
export async function modelPathsOf(
  { segments: path }: Trace,
  histories: ReadonlyMap<string, History | undefined>,
  reader: InnerReader,
): Promise<Map<TaskInstance, ModelPath>> {
  const workOf = (segment: PathSegment): number => splitOf(segment).work;
  const earlierOf = ({ dagId, taskId }: TaskInstance): (readonly InnerStep[])[] =>
    (histories.get(dagId)?.runs ?? []).flatMap(({ recorded }) => {
      const { steps } = recorded.tasks.find(({ id }) => id === taskId) ?? {};
      return steps ? [steps] : [];
    });
  const isLikely = (segment: PathSegment): boolean => {
    const { instance } = segment;
    const earlier = earlierOf(instance);
    if (isNamedForDbt(instance) || earlier.some(showsDbt)) return true;
    return earlier.length === 0 && mayRunDbt(instance) && workOf(segment) >= LEAST_SHARE * sum(path, workOf);
  };
  const ended = path.filter((segment) => segment.instance.endMs !== null && workOf(segment) >= LEAST_SECONDS);
  const likely = ended
    .sort((a, b) => workOf(b) - workOf(a))
    .slice(0, MOST_CONSIDERED)
    .filter(isLikely);

  const paths = new Map<TaskInstance, ModelPath>();
  for (const { instance } of likely.slice(0, MOST_LOGS)) {
    const steps = (await reader.of(instance, 'dbt')) ?? [];
    if (!showsDbt(steps)) continue;
    const earlier = group(earlierOf(instance).slice(-USUAL_RUNS).flat(), ({ kind, name }) => `${kind} ${name}`);
    const onPath = pathThrough(steps).map((step) => {
      const times = earlier.get(`${step.kind} ${step.name}`)?.map(({ seconds }) => seconds);
      return { ...step, usualSeconds: times && toMillisecond(median(times)) };
    });
    paths.set(instance, { threads: steps.find(({ threads }) => threads)?.threads, steps: onPath });
  }
  return paths;
}
