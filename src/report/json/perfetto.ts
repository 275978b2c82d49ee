import { lanesOf } from '../../model/lanes.js';
import { PART_LABELS, partsOf, placedSteps, type Bar, type Interval, type Timeline } from '../../model/timeline.js';
import { taskUrl } from '../../model/urls.js';

// Chrome's trace-event format. A run is a process. Slices on one thread must not overlap, so threads are lanes.

type TraceEvent = Record<string, unknown>;
interface Place {
  pid: number;
  tid: number;
}

/** The lanes of steps come after those of tasks. */
const FIRST_STEP_LANE = 1_000_000;

export function perfettoJson(timeline: Timeline): object {
  const { runs, tasks, bars, path, limits, originMs, deadline } = timeline;
  const firstSeconds = bars.reduce((first, { times }) => Math.min(first, times?.[0] ?? 0), 0);
  const at = (seconds: number): number => Math.round((seconds - firstSeconds) * 1e6);
  const slice = ([start, end]: Interval): TraceEvent => ({ ph: 'X', ts: at(start), dur: at(end) - at(start) });
  const critical = new Set(path.map(({ bar }) => bars[bar]));
  const events: TraceEvent[] = [];
  const places = new Map<Bar, Place>();

  for (const [run, { dagId, runId, url = '' }] of runs.entries()) {
    const pid = run + 1;
    const nameLane = (tid: number, name: string): void => {
      events.push({ ph: 'M', name: 'thread_name', pid, tid, args: { name } });
    };
    events.push({ ph: 'M', name: 'process_name', pid, tid: 0, args: { name: `${dagId} ${runId}` } });
    const ofRun = bars.filter(({ task, times }) => times && tasks[task]!.run === run);
    for (const [bar, { lane, isNew }] of lanesOf(ofRun, ({ times }) => [times![0], times![4]])) {
      const place = { pid, tid: lane + 1 };
      places.set(bar, place);
      if (isNew) nameLane(place.tid, 'Tasks');
      for (const { part, span } of partsOf(bar)) {
        if (part === 'slot' || part === 'scheduler')
          events.push({ ...slice(span), ...place, name: PART_LABELS[part], cat: 'wait' });
      }
      const name = tasks[bar.task]!.id;
      const cat = critical.has(bar) ? 'task,critical' : 'task';
      events.push({
        ...slice([bar.times![2], bar.times![4]]),
        ...place,
        name,
        cat,
        args: argsOf(bar, bar.url ?? taskUrl(url, name, bar.mapIndex)),
      });
    }
    const steps = ofRun.flatMap((bar) =>
      placedSteps(bar).map((placed) => ({ ...placed, taskId: tasks[bar.task]!.id })),
    );
    for (const [{ step, span, taskId }, { lane, isNew }] of lanesOf(steps, ({ span }) => span)) {
      const tid = FIRST_STEP_LANE + lane;
      if (isNew) nameLane(tid, 'Steps inside tasks');
      events.push({
        ...slice(span),
        pid,
        tid,
        name: step.name,
        cat: 'step',
        args: { task_id: taskId, kind: step.kind },
      });
    }
  }

  // A flow's ends bind to the slices that they lie in, and it must not go back in time.
  for (const [index, next] of path.slice(1).entries()) {
    const [from, to] = [bars[path[index]!.bar]!, bars[next.bar]!];
    const flow = { name: 'Critical path', cat: 'critical', id: index + 1 };
    const leavesAt = Math.max(at(from.times![2]), at(path[index]!.span[1]) - 1);
    events.push({ ...flow, ...places.get(from), ph: 's', ts: leavesAt });
    const isWaiting = at(to.times![2]) <= leavesAt;
    const arrivesAt = isWaiting ? Math.max(leavesAt, Math.min(leavesAt + 1, at(to.times![4]) - 1)) : at(to.times![2]);
    // Perfetto reverses a flow into a slice that began before its source, so the rest of a wait gets a slice of its own.
    const rest = { ph: 'X', ts: arrivesAt, dur: Math.max(0, at(to.times![4]) - arrivesAt) };
    if (isWaiting) events.push({ ...rest, ...places.get(to), name: 'On the critical path', cat: 'path' });
    events.push({ ...flow, ...places.get(to), ph: 'f', bp: 'e', ts: arrivesAt });
  }
  for (const { name, levels } of limits) {
    for (const [seconds, used] of levels)
      events.push({ ph: 'C', name, pid: 1, tid: 0, ts: Math.max(0, at(seconds)), args: { used } });
  }
  if (deadline)
    events.push({
      ph: 'i',
      s: 'g',
      name: `Deadline ${deadline.name}`,
      pid: 1,
      tid: 0,
      ts: Math.max(0, at(deadline.seconds)),
    });
  const start_date = new Date(originMs! + firstSeconds * 1000).toISOString();
  return { traceEvents: events, displayTimeUnit: 'ms', otherData: { start_date } };
}

function argsOf({ mapIndex = -1, iteration, state = 'success', pool, slack, saving }: Bar, url: string): object {
  return {
    map_index: mapIndex,
    loop_iteration: iteration,
    state,
    pool,
    slack_seconds: slack,
    saving_seconds: saving,
    url,
  };
}
