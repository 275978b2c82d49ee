import { greatest } from 'd3-array';
import type { Difference, Doubt } from '../model/comparison.js';
import { DELAY_KINDS } from '../model/profile.js';
import type { DagResult } from '../model/result.js';
import { duration, someOf } from '../model/wording.js';
import { delayPhrase } from './advice.js';
import { leadSentence } from './causes.js';
import { signed, times } from './figures.js';
import type { Style } from './text.js';
import { workExplanation } from './work.js';

/** What follows the DAG's name in the headline. */
export function doubtPredicate({ kind, seconds }: Doubt, isForWork = false): string {
  if (kind === 'unproven') return 'shows no regression, but may have run the old code';
  if (isForWork) return 'did more work than its work-threshold allows, but this change may not be why';
  return `ran ${duration(seconds)} ${kind === 'waits' ? 'late' : 'longer'}, but this change may not be why`;
}

export function doubtSentence(result: DagResult, doubt: Doubt, change: Difference, style: Style): string {
  switch (doubt.kind) {
    case 'unproven':
      return `Airflow has the DAG's own file, which did not change. That does not show that it has ${someOf(doubt.files.map((file) => style.name(file)))}. Tag the DAG with its commit to prove that.`;
    case 'waits': {
      const { extraDelaySeconds } = change.observed!;
      const kind = greatest(DELAY_KINDS, (other) => extraDelaySeconds[other])!;
      return `It spent ${duration(extraDelaySeconds[kind])} more than usual ${delayPhrase(result.trace!, kind, style)}. Its own work changed by ${signed(change.seconds)}.`;
    }
    case 'busy':
      return `Its tasks all took about ${times(doubt.factor)} as long. Either the workers were busy, or this change slows every task alike.`;
    case 'familiar':
      return `${style.name(doubt.taskId)} went from ${duration(doubt.fromSeconds)} to ${duration(doubt.toSeconds)}, but it has now and then been as slow on the base branch too.`;
    case 'unexplained':
      return result.touched
        ? 'It was slower than any baseline run, but not in the tasks that this change reaches.'
        : "It was slower than any baseline run, yet nothing that would explain it is beyond the tasks' own noise.";
    case 'behind': {
      const { source, name = '' } = result.baseline!;
      const branch = source === 'artifact' ? style.name(name) : 'main, or whichever branch it is based on';
      const comparison = result.comparison!;
      const lead = comparison.isForWork ? workExplanation(comparison, style) : leadSentence(result, style);
      return `${lead} But this branch is behind ${branch}, so the difference may come from commits there. Merge or rebase, and run again.`;
    }
  }
}
