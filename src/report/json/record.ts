import type { RecordResult } from '../../model/result.js';
import { warningTexts } from '../warnings.js';

export function recordJson({ dags, warnings }: RecordResult): object {
  return {
    dags: dags.map(({ dagId, baselineKey, runs, error }) => ({
      dag_id: dagId,
      baseline_key: baselineKey,
      runs: runs.map(({ runId, outcome, reason }) => ({ run_id: runId, outcome, reason: reason ?? null })),
      error: error ?? null,
    })),
    warnings: warningTexts(warnings),
  };
}
