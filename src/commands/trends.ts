import { RunReader } from '../airflow/reader.js';
import { changePointsOf } from '../statistics/change-points.js';
import type { Trends } from '../model/result.js';
import { runsToShow } from '../runs/locate.js';
import { selectOne } from '../runs/select.js';
import type { Settings } from '../settings/schema.js';
import { analyse, analyseEarlier, type Analysis } from '../trace/analysis.js';
import { trendsOf } from '../trace/trends.js';
import { connect } from '../runs/connect.js';
import type { Host } from '../runs/host.js';

/** About as many as a line of a table has room for. */
const TREND_RUNS = 20;

export async function trends(settings: Settings, host: Host): Promise<Trends> {
  const session = await connect(settings, host);
  const { dagId, dag } = await selectOne(session, settings);
  const reader = new RunReader(session, dag);
  const { runs, warnings } = await runsToShow(reader.list, settings.runs ?? TREND_RUNS, settings.includePullRequests);
  const analyses: Analysis[] = [];
  for (const [index, run] of runs.entries()) {
    const record = await reader.read(run, runs.slice(index + 1));
    analyses.push((run === runs.at(-1) ? analyse : analyseEarlier)(record, settings.endTaskId));
  }
  const result = trendsOf(dagId, analyses);
  return {
    ...result,
    tasks: result.tasks.map((task) => ({ ...task, changePoints: changePointsOf(task.seconds) })),
    warnings: [...warnings, ...result.warnings],
  };
}
