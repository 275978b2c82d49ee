import type { Outlook } from '../model/forecast.js';
import type { DagRun } from '../model/run.js';
import { outlookSentence } from './diagnosis.js';
import { code, joined, link, type Phrase, say } from './phrase.js';
import { bullets, type View, viewOf } from './view.js';

const MOST_RUNS_LISTED = 10;

export function runningView(runs: readonly { run: DagRun; outlook?: Outlook }[]): View {
  const newest = new Map(runs.slice(-MOST_RUNS_LISTED).map((listed) => [listed.run.url, listed]));
  const lines = [say`It is timing this commit in Airflow. The verdict will replace this comment.`];
  return viewOf(
    { kind: 'opening', icon: '⏳', title: say`Longpole is running`, lines },
    bullets(
      [...newest.values()].map(({ run, outlook }) =>
        joined([link(code(run.dagId), run.url), outlook && outlookSentence(outlook)], '. '),
      ),
    ),
  );
}

export function cancelledView(): View {
  const lines = [say`The job ended before this commit had a verdict. Run it again to get one.`];
  return [{ kind: 'opening', icon: '⚠️', title: say`Longpole was stopped`, lines }];
}

/** Says which commit a comment is about, so that an old one does not pass for current. */
export function signatureOf(commit: string, jobUrl: string, key?: string): Phrase {
  const parts = [say`Longpole`, key !== undefined && code(key), say`commit ${code(commit.slice(0, 7))}`];
  return joined([...parts, link(say`job summary`, jobUrl)], ' · ');
}
