import type { RecordResult } from '../model/result.js';
import type { Style } from './text.js';

/** One line for each run, as a list that reads the same in a terminal and in Markdown. */
export function recordText({ dags, warnings }: RecordResult, style: Style): string {
  const lines = dags.flatMap(({ dagId, runs, error }) => {
    if (error !== undefined) return `Nothing was recorded for ${style.name(dagId)}: ${style.text(error)}`;
    return runs.map(({ runId, outcome, reason }) => {
      const run = `run ${style.name(runId)} of ${style.name(dagId)}`;
      if (outcome === 'added') return `Recorded ${run}.`;
      return outcome === 'known' ? `Already had ${run}.` : `Left out ${run}, as ${reason}.`;
    });
  });
  const all = [...lines, ...warnings.map((warning) => `Warning: ${style.text(warning)}`)];
  return (all.length > 0 ? all : ['There were no new runs to record.']).map((line) => `- ${line}`).join('\n');
}
