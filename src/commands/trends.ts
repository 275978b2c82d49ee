import { RunReader } from '../airflow/reader.js';
import { movesOf } from '../judge/moves.js';
import type { Trends } from '../model/result.js';
import { locateRuns } from '../runs/locate.js';
import { selectOne } from '../runs/select.js';
import type { Settings } from '../settings/schema.js';
import { analyse, analyseEarlier } from '../trace/analysis.js';
import { trendsOf } from '../trace/trends.js';
import { connect } from './connect.js';
import type { Host } from './host.js';

/** About as many as a line of a table has room for. */
const TREND_RUNS = 20;

export async function trends(settings: Settings, host: Host): Promise<Trends> {
  const session = await connect(settings, host);
  const { dagId, dag } = await selectOne(session, settings);
  const reader = new RunReader(session, dag);
  const runs = await locateRuns(session, dagId, { count: settings.runs ?? TREND_RUNS, purpose: host.purpose });
  const analyses = await Promise.all(
    runs.map(async (run) =>
      (run === runs.at(-1) ? analyse : analyseEarlier)(await reader.read(run), settings.endTaskId),
    ),
  );
  const result = trendsOf(dagId, analyses);
  return { ...result, tasks: result.tasks.map((task) => ({ ...task, moves: movesOf(task.seconds) })) };
}
