import { group } from 'd3-array';
import type { RecordResult } from '../model/result.js';
import { plural } from '../model/wording.js';
import { code, joined, type Phrase, quoted, say, someNames } from './phrase.js';
import { bullets, type View, viewOf, warningsBlock } from './view.js';
import { warningTexts } from './warnings.js';

type RecordedDag = RecordResult['dags'][number];

/** One line for each DAG. */
export function recordView({ dags, warnings }: RecordResult): View {
  const lines = dags.length > 0 ? dags.map(lineOf) : [say`There were no DAGs to record.`];
  return viewOf(bullets(lines), warningsBlock(warningTexts(warnings)));
}

function lineOf({ dagId, runs, error, keepsAll }: RecordedDag): Phrase {
  if (error !== undefined) return say`Nothing was recorded for ${code(dagId)}: ${quoted(error)}`;
  const added = runs.filter(({ outcome }) => (keepsAll ? outcome !== 'known' : outcome === 'added'));
  const known = runs.filter(({ outcome }) => outcome === 'known');
  const leftOut = group(
    runs.filter(({ reason }) => reason !== undefined),
    ({ reason = '' }) => reason,
  );

  const [only] = added;
  const what = only && added.length === 1 ? say`run ${code(only.runId)}` : plural(added.length, 'run');
  return joined([
    only ? say`Recorded ${what} of ${code(dagId)}.` : say`${code(dagId)} has no new run to record.`,
    known.length > 0 && say`Already had ${plural(known.length, 'run')}.`,
    ...[...leftOut].map(([reason, ofReason]) => {
      const ids = someNames(
        ofReason.map(({ runId }) => runId),
        2,
      );
      const why = say`${ofReason.length > 1 ? ', each' : ','} as ${quoted(reason)}.`;
      return keepsAll ? say`Its usual times leave out ${ids}${why}` : say`Left out ${ids}${why}`;
    }),
  ]);
}
